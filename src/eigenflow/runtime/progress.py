"""What is going on right now, for whoever shows it."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import TypeVar

T = TypeVar("T")

logger = logging.getLogger("eigenflow.progress")
logger.propagate = False
logger.setLevel(logging.INFO)


@dataclass(frozen=True)
class Count:
    done: int
    total: int
    ends: float | None
    """When all may be done, by `time.monotonic`."""


def announce(step: str, count: Count | None = None) -> None:
    logger.info("%s", step, extra={"count": count})


def counted(
    step: str, items: Iterable[T], total: int, at_once: int = 1, seconds: float | None = None
) -> Iterator[T]:
    """The items, announcing how many have come. `seconds` is a guess, until the first has."""
    start = time.monotonic()
    announce(step, Count(0, total, seconds and start + seconds))
    for done, item in enumerate(items, start=1):
        each_round = (time.monotonic() - start) / ceil(done / at_once)
        announce(step, Count(done, total, start + each_round * ceil(total / at_once)))
        yield item
