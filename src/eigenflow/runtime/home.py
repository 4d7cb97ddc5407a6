"""Where Eigenflow keeps its state, and how it writes files."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`EIGENFLOW_HOME`, or the user's data folder. It may not exist yet."""
    return (
        Path(os.environ.get("EIGENFLOW_HOME") or user_data_path("eigenflow")).expanduser().resolve()
    )


def folder(*parts: str) -> Path:
    """A folder inside the home, created if need be. A new home is for its owner alone."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home().joinpath(*parts)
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
