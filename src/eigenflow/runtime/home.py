"""Where Eigenflow keeps its state, and how it writes files."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`EIGENFLOW_HOME`, or the user's data folder. It may not exist yet."""
    return (
        Path(os.environ.get("EIGENFLOW_HOME") or user_data_path("eigenflow")).expanduser().resolve()
    )


def folder(*parts: str) -> Path:
    """A folder inside the home, created if need be. The home is for its owner alone."""
    root = home()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = root.stat().st_mode
    if mode & 0o077 and not mode & stat.S_ISVTX:  # A sticky folder, such as /tmp, is everyone's.
        with suppress(OSError):  # Another user's, or on a disk without permissions.
            root.chmod(mode & 0o700)
    path = root.joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with the same ending, that takes its place only when whole."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
