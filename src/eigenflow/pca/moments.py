"""Count, mean and scatter of rows: all that a PCA needs, in a form that merges."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, reduce
from operator import add

import numpy as np
from threadpoolctl import ThreadpoolController

_BLOCK_CELLS = 2**15
_CELLS_PER_THREAD = 2**19
_MAX_THREADED_COLUMNS = 1024
"""Each thread holds p x p matrices of its own; past this, BLAS shares out one product better."""

_blas_is_borrowed = threading.Lock()


@dataclass(frozen=True)
class Moments:
    """The moments of n rows of p columns. `a + b` gives those of both sets of rows together.

    >>> X = np.array([[1.0], [2.0], [6.0]])
    >>> (Moments.of(X[:1]) + Moments.of(X[1:])).covariance
    array([[7.]])
    """

    rows: int
    mean: np.ndarray
    """Shape (p,)."""
    scatter: np.ndarray
    """Shape (p, p): sums of products of deviations from the mean."""
    remainder: np.ndarray | float = 0.0
    """What rounding cut from `mean`. On large offsets, merging needs those digits."""

    @classmethod
    def of(cls, X: np.ndarray) -> "Moments":
        """One pass over rows of shape (n, p), in float64, whatever their type and layout.

        A NaN or an infinity is not refused here: it shows on the diagonal of `scatter`.
        """
        n, p = X.shape
        if n == 0:
            return cls(0, np.zeros(p), np.zeros((p, p)))
        shares = X.size // _CELLS_PER_THREAD
        # BLAS has one thread limit for the whole process, so one caller at a time may lower it.
        if shares < 2 or p > _MAX_THREADED_COLUMNS or not _blas_is_borrowed.acquire(blocking=False):
            return _accumulate(X)
        try:
            workers = min(shares, min((lib["num_threads"] for lib in _blas().info()), default=1))
            if workers < 2:
                return _accumulate(X)
            with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
                return reduce(add, pool.map(_accumulate, np.array_split(X, workers)))
        finally:
            _blas_is_borrowed.release()

    @property
    def covariance(self) -> np.ndarray:
        return self.scatter / (self.rows - 1)

    @np.errstate(invalid="ignore", over="ignore")
    def __add__(self, other: "Moments") -> "Moments":
        if len(self.mean) != len(other.mean):
            raise ValueError(
                f"Cannot merge moments of {len(self.mean)} and {len(other.mean)} columns."
            )
        if not (self.rows and other.rows):
            return self if self.rows else other
        rows = self.rows + other.rows
        gap = (other.mean - self.mean) + (other.remainder - self.remainder)
        scatter = np.outer(gap, gap)
        scatter *= self.rows * other.rows / rows
        scatter += self.scatter
        scatter += other.scatter
        return _around(self.mean, self.remainder + gap * (other.rows / rows), rows, scatter)


def rough_mean(X: np.ndarray) -> np.ndarray:
    """A point amid the rows. Subtracting it makes a constant column exactly zero."""
    first = X[0].astype(np.float64)
    return first + (X[:: len(X) // 32 + 1] - first).mean(axis=0)


@np.errstate(invalid="ignore", over="ignore")
def _accumulate(X: np.ndarray) -> Moments:
    n, p = X.shape
    # Blocks fit the cache, but are never so short that adding up their products dominates.
    step = min(n, max(_BLOCK_CELLS // p, min(8 * p, 4096)))
    buffer = np.empty_like(X[:step], dtype=np.float64)
    origin = rough_mean(X)
    # NumPy subtracts two like arrays in one loop, but broadcasts a short row one row at a time.
    tiled = n > step and p < 64 and X.flags.c_contiguous
    shift = np.tile(origin, (step, 1)) if tiled else origin[np.newaxis]
    ones, sums, scatter = np.ones(step), np.zeros(p), np.zeros((p, p))
    product = np.empty((p, p))
    for start in range(0, n, step):
        size = min(step, n - start)
        block = np.subtract(X[start : start + size], shift[:size], out=buffer[:size])
        sums += ones[:size] @ block
        scatter += np.matmul(block.T, block, out=product)
    root = sums / np.sqrt(n)
    scatter -= np.outer(root, root, out=product)
    return _around(origin, sums / n, n, scatter)


def _around(origin: np.ndarray, offset: np.ndarray, rows: int, scatter: np.ndarray) -> Moments:
    mean = origin + offset
    return Moments(rows, mean, scatter, offset - (mean - origin))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
