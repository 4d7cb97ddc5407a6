"""Prefect answers each listing with 200 entries at most."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def every(read: Callable[..., Sequence[T]], **query: Any) -> list[T]:
    """All that one of the client's `read_...` methods finds."""
    found: list[T] = []
    while page := read(offset=len(found), **query):
        found += page
    return found
