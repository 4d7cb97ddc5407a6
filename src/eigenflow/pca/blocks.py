"""Passes over a tall matrix that copy none of it: row ranges on threads, in cache-sized blocks."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_BLOCK_CELLS = 2**17
_CELLS_PER_THREAD = 2**19
_MAX_THREADED_COLUMNS = 1024
"""A thread may hold p x p matrices of its own; past this, BLAS shares out one product better."""

_blas_is_borrowed = threading.Lock()


def over_row_ranges(work: Callable[..., T], X: np.ndarray, *others: np.ndarray) -> list[T]:
    """Call `work` on matching row ranges of the arrays, with as many threads as BLAS may use."""
    shares = X.size // _CELLS_PER_THREAD if X.shape[1] <= _MAX_THREADED_COLUMNS else 1
    # BLAS has one thread limit for the whole process, so one caller at a time may lower it.
    if shares < 2 or not _blas_is_borrowed.acquire(blocking=False):
        return [work(X, *others)]
    try:
        workers = min(shares, min((lib["num_threads"] for lib in _blas().info()), default=1))
        if workers < 2:
            return [work(X, *others)]
        with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
            return list(pool.map(work, *(np.array_split(A, workers) for A in (X, *others))))
    finally:
        _blas_is_borrowed.release()


def shifted_blocks(X: np.ndarray, origin: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Which rows, and those rows minus `origin` in float64. Each block overwrites the last."""
    n, p = X.shape
    # Blocks fit the cache, but are never so short that handling their p x p products dominates.
    step = max(_BLOCK_CELLS // p, min(8 * p, 4096))
    buffer = np.empty_like(X[:step], dtype=np.float64)
    # NumPy subtracts two like arrays in one loop, but broadcasts a short row one row at a time.
    tiled = n > step and p < 32 and X.flags.c_contiguous
    shift = np.tile(origin, (step, 1)) if tiled else origin[np.newaxis]
    for start in range(0, n, step):
        size = min(step, n - start)
        rows = slice(start, start + size)
        yield rows, np.subtract(X[rows], shift[:size], out=buffer[:size])


def shifted_product(X: np.ndarray, origin: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(X - origin) @ weights."""
    if np.size(X) <= _BLOCK_CELLS:
        return (X - origin) @ weights

    def fill(part: np.ndarray, out: np.ndarray) -> None:
        for rows, block in shifted_blocks(part, origin):
            np.matmul(block, weights, out=out[rows])

    product = np.empty((len(X), weights.shape[1]))
    over_row_ranges(fill, np.asarray(X), product)
    return product


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
