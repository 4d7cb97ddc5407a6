"""A table cut into pieces of work, and the simplest way to work on them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

from eigenflow.config import Config
from eigenflow.runtime.progress import counted
from eigenflow.sources.parts import Part
from eigenflow.tables.chunks import Span, spans_of

R = TypeVar("R")

PIECE_BYTES = 2**26
MAX_PIECES = 128
"""Roughly. Each piece is a task, and returns a matrix of columns by columns."""
READERS = 1
"""Unless the config sets `workers`. A reader has threads of its own, and buffers per column."""


@dataclass(frozen=True)
class Piece:
    """Consecutive rows that one worker reads. Pieces depend on the files alone."""

    index: int
    spans: tuple[Span, ...]

    @property
    def size(self) -> int:
        return sum(span.size for span in self.spans)


class Spread(Protocol):
    """Does `work` on each piece, wherever it likes, and gives the results in order."""

    def __call__(
        self, config: Config, doing: str, work: Callable[[Piece], R], pieces: Sequence[Piece]
    ) -> Iterator[R]: ...


def cut(parts: Sequence[Part]) -> list[Piece]:
    """Small parts are gathered, and large Parquet parts divided."""
    size = max(PIECE_BYTES, sum(part.size for part in parts) // MAX_PIECES)
    groups: list[list[Span]] = []
    filled = size
    for span in (span for part in parts for span in spans_of(part, size)):
        if filled >= size:
            groups.append([])
            filled = 0
        groups[-1].append(span)
        filled += span.size
    return [Piece(index, tuple(spans)) for index, spans in enumerate(groups)]


def on_threads(
    config: Config, doing: str, work: Callable[[Piece], R], pieces: Sequence[Piece]
) -> Iterator[R]:
    """The `Spread` of a study without Prefect."""
    threads = ThreadPoolExecutor(config.workers or READERS)
    try:
        with threadpool_limits(1, "blas"):
            yield from counted(doing, threads.map(work, pieces), len(pieces))
    finally:
        threads.shutdown(cancel_futures=True)
