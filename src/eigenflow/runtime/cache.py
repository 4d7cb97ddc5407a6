"""Finished work, kept so that running again after a failure does not repeat it."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from eigenflow.runtime.home import folder, replacing

T = TypeVar("T")

MAX_BYTES = 1_000_000_000
MAX_ENTRIES = 2000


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
            _forget_oldest(path.parent)
    return value


def forget(prefix: str) -> None:
    """Drop the entries whose key starts with `prefix`."""
    for path in folder("cache", "work").iterdir():
        if path.name.startswith(prefix):
            path.unlink(missing_ok=True)


def _forget_oldest(cache: Path) -> None:
    entries = sorted(((p.stat(), p) for p in cache.iterdir()), key=lambda e: -e[0].st_mtime)
    size = 0
    for count, (status, path) in enumerate(entries, start=1):
        size += status.st_size
        if size > MAX_BYTES or count > MAX_ENTRIES:
            path.unlink(missing_ok=True)
