"""Finished work, kept so that running again after a failure does not repeat it."""

import math
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from eigenflow.runtime.home import folder, replacing

T = TypeVar("T")

MAX_BYTES = 1_000_000_000
MAX_ENTRIES = 2000
IN_USE_SECONDS = 3600
"""Another process may still be reading or writing a file this recent."""


def remembered(key: str, compute: Callable[[], T], keep: Callable[[T], bool] = lambda _: True) -> T:
    """The value stored under `key`, or else `compute()`, which is stored if `keep` approves."""
    path = folder("cache", "work") / key
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        value: T = pickle.loads(path.read_bytes())
        path.touch()
        return value
    value = compute()
    if keep(value):
        with suppress(OSError):  # A study does not fail for want of a cache.
            with replacing(path) as draft:
                draft.write_bytes(pickle.dumps(value))
            evict(path.parent, MAX_BYTES, MAX_ENTRIES)
    return value


def forget(prefix: str) -> None:
    """Drop the entries whose key starts with `prefix`."""
    for path in folder("cache", "work").iterdir():
        if path.name.startswith(prefix):
            path.unlink(missing_ok=True)


def evict(
    cache: Path, max_bytes: int, max_entries: float = math.inf, spare_recent: bool = False
) -> None:
    """Delete abandoned drafts, and the least recently used files beyond the limits."""
    files = []
    for path in cache.iterdir():
        with suppress(FileNotFoundError):
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total = 0
    for count, (used, size, path) in enumerate(sorted(files, reverse=True), start=1):
        total += size
        idle = time.time() - used > IN_USE_SECONDS
        surplus = (total > max_bytes or count > max_entries) and (idle or not spare_recent)
        if idle if path.name.startswith(".draft") else surplus:
            path.unlink(missing_ok=True)
