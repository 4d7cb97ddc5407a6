"""Count, mean and scatter of rows: all that a PCA needs, in a form that merges."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from eigenflow.pca.blocks import over_row_ranges, shifted_blocks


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
        return reduce(add, over_row_ranges(_accumulate, np.asarray(X)))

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
    origin = rough_mean(X)
    sums, scatter, product = np.zeros(p), np.zeros((p, p)), np.empty((p, p))
    for _, block in shifted_blocks(X, origin):
        sums += np.ones(len(block)) @ block
        scatter += np.matmul(block.T, block, out=product)
    root = sums / np.sqrt(n)
    scatter -= np.outer(root, root, out=product)
    return _around(origin, sums / n, n, scatter)


def _around(origin: np.ndarray, offset: np.ndarray, rows: int, scatter: np.ndarray) -> Moments:
    mean = origin + offset
    return Moments(rows, mean, scatter, offset - (mean - origin))
