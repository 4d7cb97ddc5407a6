"""A table cut into pieces of work, and the simplest way to work on them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

from eigenflow.runtime.progress import counted
from eigenflow.sources.parts import Part
from eigenflow.tables.reading.chunks import divided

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
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


class Executor(Protocol):
    """Does `work` on each piece, wherever it likes, and gives the results in order."""

    def __call__(
        self, doing: str, work: Callable[[Piece], R], pieces: Sequence[Piece]
    ) -> Iterator[R]: ...


def cut(parts: Sequence[Part]) -> list[Piece]:
    """Small parts are gathered, and large Parquet parts divided."""
    size = max(PIECE_BYTES, sum(part.size for part in parts) // MAX_PIECES)
    groups: list[list[Part]] = []
    filled = size
    for part in (share for whole in parts for share in divided(whole, size)):
        if filled >= size:
            groups.append([])
            filled = 0
        groups[-1].append(part)
        filled += part.size
    return [Piece(index, tuple(group)) for index, group in enumerate(groups)]


def on_threads(
    doing: str, work: Callable[[Piece], R], pieces: Sequence[Piece], workers: int | None = None
) -> Iterator[R]:
    """The `Executor` of a study without Prefect."""
    threads = ThreadPoolExecutor(workers or READERS)
    try:
        with threadpool_limits(1, "blas"):
            yield from counted(doing, threads.map(work, pieces), len(pieces))
    finally:
        threads.shutdown(cancel_futures=True)
