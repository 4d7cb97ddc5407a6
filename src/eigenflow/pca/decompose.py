"""The manual PCA: mean, covariance, symmetric eigendecomposition, sort."""

import numpy as np

from eigenflow.errors import InputError
from eigenflow.pca.moments import Moments, rough_mean
from eigenflow.pca.spectrum import Spectrum

_EPS = np.finfo(np.float64).eps

Eigenpairs = tuple[np.ndarray, np.ndarray]
"""Eigenvalues, largest first, and their eigenvectors as rows."""


def decompose(X: np.ndarray, scale: bool = False) -> Spectrum:
    """The spectrum of rows of shape (n, p); with `scale`, of their standardised columns."""
    n, p = X.shape
    _require_rows(n, p)
    return from_moments(Moments.of(X), scale) if n >= p else _from_wide(X, scale)


def from_moments(moments: Moments, scale: bool = False) -> Spectrum:
    """The spectrum of the rows behind `moments`."""
    n = moments.rows
    _require_rows(n, len(moments.mean))
    divisor, total = _divisor_and_total(moments.scatter.diagonal(), moments.mean, n, scale)
    scatter = moments.scatter / np.outer(divisor, divisor) if scale else moments.scatter
    return _spectrum(_solve_scatter(scatter), moments.mean, divisor, total, n)


def _from_wide(X: np.ndarray, scale: bool) -> Spectrum:
    n = len(X)
    with np.errstate(invalid="ignore", over="ignore"):
        origin = rough_mean(X)
        Z = X - origin
        offset = np.ones(n) @ Z / n
        Z -= offset
        squares = np.einsum("ij,ij->j", Z, Z)
        mean = origin + offset
    divisor, total = _divisor_and_total(squares, mean, n, scale)
    if scale:
        Z *= 1 / divisor
    return _spectrum(_solve_wide(Z), mean, divisor, total, n)


def _solve_scatter(scatter: np.ndarray) -> Eigenpairs:
    values, vectors = _eigh(scatter)
    squares = scatter.diagonal()
    varying = squares > 0
    is_graded = squares.max() > 1e3 * squares[varying].min()
    if not is_graded or values[varying.sum() - 1] > 1e-11 * values[0]:
        return _above_noise(values, vectors)
    # Beside a column in large units, the others' eigenvalues drown in rounding. Correlations have
    # no units, so they tell the rank, and give a square root of the scatter: half the digits.
    norms = np.sqrt(np.where(varying, squares, 1.0))
    values, vectors = _above_noise(*_eigh(scatter / np.outer(norms, norms)))
    return _solve_root(np.sqrt(values)[:, np.newaxis] * vectors * (norms * varying))


def _solve_wide(Z: np.ndarray) -> Eigenpairs:
    """Z Z' is only n x n, and shares its eigenvalues with the p x p scatter Z' Z."""
    values, left = _eigh(Z @ Z.T)
    # Mapped back through Z, eigenvectors are orthogonal to about eps * largest / own eigenvalue.
    sound = np.count_nonzero(values > 1e-7 * values[0])
    rest = left[sound:] @ Z
    if np.vdot(rest, rest) > 1e-22 * values[0]:
        return _solve_root(Z)
    return values[:sound], (left[:sound] / np.sqrt(values[:sound, np.newaxis])) @ Z


def _solve_root(root: np.ndarray) -> Eigenpairs:
    """The eigenpairs of root' root, without forming it."""
    vectors, singular, _ = np.linalg.svd(root.T, full_matrices=False)
    singular, vectors = _above_noise(singular, vectors.T)
    return singular**2, vectors


def _eigh(matrix: np.ndarray) -> Eigenpairs:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], np.ascontiguousarray(vectors.T[::-1])


def _above_noise(values: np.ndarray, vectors: np.ndarray) -> Eigenpairs:
    # The floor of 100 covers the rounding of long sums, which does not shrink with the columns.
    rank = np.count_nonzero(values > values[0] * _EPS * max(vectors.shape[1], 100))
    return values[:rank], vectors[:rank]


def _spectrum(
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


def _divisor_and_total(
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
    varying = deviation > 4 * _EPS * np.abs(mean)
    if not varying.any():
        raise InputError(
            f"Every column is constant over these {n:,} rows, so there is no variance for PCA to "
            "explain. Give it at least one column whose values differ."
        )
    divisor = np.where(varying, deviation, 1.0) if scale else np.ones(len(mean))
    return divisor, float((squares / divisor**2).sum() / (n - 1))


def _require_rows(n: int, p: int) -> None:
    if n < 2 or p < 1:
        raise InputError(f"PCA needs at least 2 rows and 1 column, but got {n} and {p}.")
