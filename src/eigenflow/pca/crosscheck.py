"""Hold the manual PCA against scikit-learn's."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.decomposition import PCA

from eigenflow.errors import EigenflowError
from eigenflow.pca.decompose import decompose
from eigenflow.pca.sampling import sample_rows
from eigenflow.pca.sparse import decompose_sparse, nearly_centred, stock_pca
from eigenflow.pca.spectrum import Spectrum

TOLERANCE = 1e-9
_SPARSE_ROWS, _SPARSE_K = 3_000, 10


@dataclass(frozen=True)
class CrossCheck:
    disagreement: float
    """The largest difference between the engines, relative to the largest eigenvalue."""
    eigenvalues: np.ndarray
    """scikit-learn's own, on the rows that were compared."""
    rows: int
    """Fewer than the spectrum's when a sample was compared."""


def cross_check(X: np.ndarray, spectrum: Spectrum, seed: int = 0) -> CrossCheck:
    """Compare both engines on `X`, the rows behind `spectrum` or a sample of them.

    If `X` is large or a sample, both decompose the same bounded sample, scaled as `spectrum` says.
    """
    check = (_check_sparse if issparse(X) else _check_dense)(X, spectrum, seed)
    if not (found := check.disagreement) <= TOLERANCE:
        raise EigenflowError(
            f"The manual PCA and scikit-learn's disagree by {found:.1e} of the largest eigenvalue "
            f"on {check.rows:,} rows; the limit is {TOLERANCE:.0e}. No result can be trusted. "
            "Reinstall NumPy and SciPy, and report this as a bug if it stays."
        )
    return check


def _check_dense(X: np.ndarray, spectrum: Spectrum, seed: int) -> CrossCheck:
    Z = spectrum.standardise(_sample(X, spectrum, seed))
    ours = spectrum if len(Z) == spectrum.rows else decompose(Z)
    theirs = PCA(svd_solver="full").fit(Z)
    found = _disagreement(ours, theirs.explained_variance_, theirs.components_)
    return CrossCheck(found, theirs.explained_variance_[: ours.rank], len(Z))


def _check_sparse(X: csr_array, spectrum: Spectrum, seed: int) -> CrossCheck:
    """The leading eigenvalues, against scikit-learn's. ARPACK may skip copies of a tied one."""
    if X.shape[0] > _SPARSE_ROWS:
        # The furthest row makes sure that the sample's rows are not all alike.
        drawn = np.random.default_rng(seed).choice(X.shape[0], _SPARSE_ROWS, replace=False)
        drawn[0] = spectrum.squared_distances(X).argmax()
        X = X[np.unique(drawn)]
        spectrum = decompose_sparse(X, _SPARSE_K)
    k = min(_SPARSE_K, spectrum.rank)
    # scikit-learn centres after it multiplies, which loses digits on large offsets.
    Z, _ = nearly_centred(X)
    theirs = stock_pca(k, Z.shape).fit(Z).explained_variance_
    ours = spectrum.eigenvalues[:k]
    distances = np.abs(theirs[:, np.newaxis] - ours).min(axis=1)
    found = max(abs(theirs[0] - ours[0]), distances[theirs > ours[-1]].max(initial=0))
    return CrossCheck(float(found / theirs[0]), theirs, X.shape[0])


def _sample(X: np.ndarray, spectrum: Spectrum, seed: int) -> np.ndarray:
    rows = sample_rows(X, np.random.default_rng(seed), cells=2_000_000, work=500_000_000)
    if len(rows) != spectrum.rows and np.allclose(rows, rows[0], rtol=1e-14, atol=0):
        # A sample can miss the few rows that differ, and would then have no spectrum at all.
        return np.vstack([rows, spectrum.reconstruct(np.sqrt(spectrum.eigenvalues[None, :1]))])
    return rows


def _disagreement(ours: Spectrum, values: np.ndarray, vectors: np.ndarray) -> float:
    """Eigenvalues are compared in order, and each of our components v by the size of C v - l v.

    C is scikit-learn's covariance. That residual weighs each of its components in v by the gap
    between the two eigenvalues: any basis passes where eigenvalues tie, with no cut-off for ties.
    """
    V, own = ours.components, ours.eigenvalues
    if ours.rank > len(values):
        return np.inf
    in_order = np.pad(own, (0, len(values) - ours.rank)) - values
    residuals = (V @ vectors.T * values) @ vectors - own[:, np.newaxis] * V
    overlaps = (V @ V.T - np.eye(ours.rank)) * np.outer(np.sqrt(own), np.sqrt(own))
    return float(np.max([np.abs(d).max() for d in (in_order, residuals, overlaps)]) / values[0])
