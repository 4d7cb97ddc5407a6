"""Hotelling's T2 and the Q residual of rows, and their textbook limits for normal data."""

import numpy as np
from scipy.sparse import issparse
from scipy.special import chdtri, fdtri, ndtri

from eigenflow.errors import InputError
from eigenflow.pca.spectrum import Spectrum


def distances(spectrum: Spectrum, X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """T2 and Q, each of shape (n,): squared distances within and from the first k components."""
    _check(spectrum, k)
    if issparse(X):
        scores = spectrum.project(X, k)
        q = (spectrum.squared_distances(X) - np.einsum("ij,ij->i", scores, scores)).clip(min=0)
    else:
        Z = spectrum.standardise(X)
        scores = Z @ spectrum.components[:k].T
        Z -= scores @ spectrum.components[:k]
        q = np.einsum("ij,ij->i", Z, Z)
    if k == spectrum.rank and not spectrum.is_partial:
        # The limit is then 0, and what is left of a decomposed row is rounding.
        q[q < 1e-9 * spectrum.total_variance] = 0.0
    return scores**2 @ (1 / spectrum.eigenvalues[:k]), q


def t2_limit(spectrum: Spectrum, k: int, alpha: float = 0.05) -> float:
    """The T2 that a share `alpha` of rows exceeds: k (n - 1) / (n - k) F(k, n - k)."""
    _check(spectrum, k, alpha)
    n = spectrum.rows
    return float(k * (n - 1) / (n - k) * fdtri(k, n - k, 1 - alpha))


def q_limit(spectrum: Spectrum, k: int, alpha: float = 0.05, q: np.ndarray | None = None) -> float:
    """The Q that a share `alpha` of rows exceeds, after Jackson and Mudholkar; 0 at full rank.

    A partial spectrum lacks the eigenvalues for that. Box's scaled chi-square then matches the
    mean and variance of the rows' own `q`.
    """
    _check(spectrum, k, alpha)
    if spectrum.is_partial and q is not None:
        freedom = 2 / max(q.var() / q.mean() ** 2, 1e-12)
        return float(q.mean() * chdtri(freedom, alpha) / freedom)
    spectrum.require_whole("The limit of Q")
    if k == spectrum.rank:
        return 0.0
    unit = spectrum.eigenvalues[k]
    theta1, theta2, theta3 = (np.sum((spectrum.eigenvalues[k:] / unit) ** i) for i in (1, 2, 3))
    h0 = 1 - 2 * theta1 * theta3 / (3 * theta2**2)
    if h0 < 1e-3:
        # One large eigenvalue before a long flat tail: no power of Q is near normal. Pearson's
        # shifted chi-square matches the same three moments.
        freedom = theta2**3 / theta3**2
        return float(unit * (theta1 + theta3 / theta2 * (chdtri(freedom, alpha) - freedom)))
    z = ndtri(1 - alpha)
    base = 1 + z * h0 * np.sqrt(2 * theta2) / theta1 + theta2 * h0 * (h0 - 1) / theta1**2
    return float(unit * theta1 * max(base, 0.0) ** (1 / h0))


def _check(spectrum: Spectrum, k: int, alpha: float = 0.05) -> None:
    if not 1 <= k <= spectrum.rank:
        raise InputError(f"k must lie between 1 and the rank, {spectrum.rank}, but got {k}.")
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, such as 0.05, but got {alpha}.")
