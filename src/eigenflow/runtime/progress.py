"""What is going on right now, for whoever shows it. The command line does."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

logger = logging.getLogger("eigenflow.progress")
logger.propagate = False
logger.setLevel(logging.INFO)


def announce(step: str) -> None:
    logger.info("%s", step)


def counted(step: str, items: Iterable[T], total: int) -> Iterator[T]:
    """The items, announcing how many have come."""
    announce(step)
    for count, item in enumerate(items, start=1):
        announce(f"{step}: {count} of {total}")
        yield item
