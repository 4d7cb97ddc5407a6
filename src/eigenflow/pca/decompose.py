"""The manual PCA: mean, covariance, symmetric eigendecomposition, sort."""

import numpy as np

from eigenflow.errors import InputError
from eigenflow.pca.eigen import EPS, Eigenpairs, solve_scatter, solve_wide
from eigenflow.pca.moments import Moments, rough_mean
from eigenflow.pca.spectrum import Spectrum


class NoVarianceError(InputError):
    """The rows are too few or all the same, so they have no spectrum."""


def decompose(X: np.ndarray, scale: bool = False, k: int | None = None) -> Spectrum:
    """The spectrum of rows of shape (n, p); with `scale`, of their standardised columns.

    With `k`, it holds only the first k components, which can be found sooner.
    """
    X = np.asarray(X)
    n, p = X.shape
    require_rows(n, p)
    return from_moments(Moments.of(X), scale, k) if n >= p else _from_wide(X, scale, k)


def from_moments(moments: Moments, scale: bool = False, k: int | None = None) -> Spectrum:
    """The spectrum of the rows behind `moments`."""
    n = moments.rows
    require_rows(n, len(moments.mean))
    divisor, total = divisor_and_total(moments.scatter.diagonal(), moments.mean, n, scale)
    scatter = moments.scatter / np.outer(divisor, divisor) if scale else moments.scatter
    return signed_spectrum(solve_scatter(scatter, k), moments.mean, divisor, total, n).first(k)


def _from_wide(X: np.ndarray, scale: bool, k: int | None) -> Spectrum:
    n = len(X)
    with np.errstate(invalid="ignore", over="ignore"):
        origin = rough_mean(X)
        Z = X - origin
        offset = np.ones(n) @ Z / n
        Z -= offset
        squares = np.einsum("ij,ij->j", Z, Z)
        mean = origin + offset
    divisor, total = divisor_and_total(squares, mean, n, scale)
    if scale:
        Z *= 1 / divisor
    return signed_spectrum(solve_wide(Z, k), mean, divisor, total, n).first(k)


def signed_spectrum(
    pairs: Eigenpairs, mean: np.ndarray, divisor: np.ndarray, total: float, n: int
) -> Spectrum:
    values, vectors = pairs[0][: n - 1], np.ascontiguousarray(pairs[1][: n - 1])
    each = np.arange(len(vectors))
    high, low = vectors.argmax(axis=1), vectors.argmin(axis=1)
    lead = vectors[each, high] + vectors[each, low]
    # Between entries of equal size the first decides, so that rounding cannot flip a component.
    flip = np.where(np.abs(lead) < 1e-12, low < high, lead < 0)
    vectors *= np.where(flip, -1.0, 1.0)[:, np.newaxis]
    return Spectrum(values / (n - 1), vectors, mean, divisor, total, n)


def divisor_and_total(
    squares: np.ndarray, mean: np.ndarray, n: int, scale: bool
) -> tuple[np.ndarray, float]:
    """What each column is divided by, and the total variance after that."""
    if not np.isfinite(squares.sum()):
        raise InputError(
            f"Column {np.argmax(np.nan_to_num(squares, nan=np.inf, posinf=np.inf))} (counting "
            "from 0) holds NaN, infinity or a value too large to square. Impute or drop such "
            "values before PCA."
        )
    deviation = np.sqrt(np.maximum(squares, 0) / n)
    # A column that differs only in its last bits, like 0.3 and 0.1 + 0.2, is constant.
    varying = deviation > 4 * EPS * np.abs(mean)
    if not varying.any():
        raise NoVarianceError(
            f"Every column is constant over these {n:,} rows, so there is no variance for PCA to "
            "explain. Give it at least one column whose values differ."
        )
    divisor = np.where(varying, deviation, 1.0) if scale else np.ones(len(mean))
    return divisor, float((squares / divisor**2).sum() / (n - 1))


def require_rows(n: int, p: int) -> None:
    if n < 2 or p < 1:
        raise NoVarianceError(f"PCA needs at least 2 rows and 1 column, but got {n} and {p}.")
