"""Tell the work of a dead process from that of a live one.

A claim is a locked file. The operating system frees the lock however its holder ends, so a file
that is there but not locked marks work that nobody will finish.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from eigenflow.runtime.home import folder


def claims_on(subject: str) -> Path:
    """The folder of claims on one server or store."""
    return folder("claims", sha256(subject.encode()).hexdigest()[:16])


@contextmanager
def claim(claims: Path, name: str) -> Iterator[None]:
    """Hold a claim. If the block raises, the claim is left behind as abandoned."""
    draft = claims / f".{name}"
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        path = draft.replace(claims / name)  # Never visible without its lock.
        yield
        path.unlink(missing_ok=True)


def abandoned(claims: Path) -> Iterator[str]:
    """Yield the names of abandoned claims, removing each once the caller has dealt with it."""
    for path in claims.glob("[!.]*"):
        try:
            file = path.open()
        except FileNotFoundError:
            continue
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if path.exists():
                yield path.name
                path.unlink(missing_ok=True)


def any_live(claims: Path) -> bool:
    """Forget the abandoned claims, and say whether any others remain."""
    list(abandoned(claims))
    return any(claims.glob("[!.]*"))
