"""The leading components of a sparse matrix, which is centred without being filled."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.decomposition import PCA
from sklearn.utils.sparsefuncs import mean_variance_axis
from threadpoolctl import threadpool_limits

from eigenflow.findings import Finding
from eigenflow.pca.decompose import divisor_and_total, require_rows, signed_spectrum
from eigenflow.pca.eigen import Eigenpairs, above_noise, solve_scatter
from eigenflow.pca.spectrum import Spectrum

WHOLE_CELLS = 4_000_000
"""A matrix of up to this size gets all its components."""
USUAL_K, MAX_K = 100, 500
_COMPONENT_CELLS = 50_000_000
"""Components and their scores are dense: k times the columns, and k times the rows."""
_DIRECT_SIDE = 1_000
EXACT = 1e-9


def is_small(shape: tuple[int, ...]) -> bool:
    return shape[0] * shape[1] <= WHOLE_CELLS


def component_cap(shape: tuple[int, ...]) -> int:
    """The most components that are taken of a sparse matrix.

    >>> component_cap((100_000, 50_000)), component_cap((20_000, 2**20)), component_cap((900, 700))
    (500, 47, 700)
    """
    if is_small(shape):
        return min(shape)
    return min(*shape, MAX_K, max(2, _COMPONENT_CELLS // max(shape)))


def decompose_sparse(X: csr_array, k: int, tolerance: float = EXACT) -> Spectrum:
    """The first k components, each with a residual below `tolerance` times its eigenvalue."""
    n, p = X.shape
    require_rows(n, p)
    Z, mean = nearly_centred(X)
    left = Z.mean(axis=0)
    squares = np.bincount(Z.indices, Z.data**2, p) - n * left**2
    divisor, total = divisor_and_total(squares, mean, n, scale=False)
    # A' A has the eigenvalues that are sought, and the shorter side of the centred Z for its size.
    ones = np.ones(n)
    A, u, v = (Z, ones, left) if n >= p else (Z.T, left, ones)
    if min(n, p) <= max(_DIRECT_SIDE, 3 * k):
        cross = np.outer(A.T @ u - v * (u @ u) / 2, v)
        values, vectors = solve_scatter((A.T @ A).toarray() - cross - cross.T, k)
    else:
        values, vectors = _lanczos(A, u, v, k, squares.sum() / min(n, p), tolerance)
    values, vectors = values[:k], vectors[:k]
    if n < p:
        vectors = vectors @ Z - np.outer(vectors.sum(axis=1), left)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    spectrum = signed_spectrum((values, vectors), mean, divisor, total, n)
    if spectrum.rank < k or k >= min(n - 1, p) or spectrum.cumulative_variance[-1] > 1 - 1e-12:
        return spectrum
    return replace(spectrum, all_variances=squares.clip(min=0) / (n - 1))


def blas_for(X: object) -> AbstractContextManager[object]:
    """One thread for a sparse matrix: between ARPACK's many short calls, more would only spin."""
    return threadpool_limits(1, "blas") if issparse(X) else nullcontext()


def stock_pca(k: int, shape: tuple[int, ...]) -> PCA:
    """scikit-learn's, unfitted. Both solvers centre implicitly; ARPACK cannot find the last one."""
    solver = "arpack" if k < min(shape) else "covariance_eigh"
    return PCA(k, svd_solver=solver, tol=EXACT**0.5, random_state=0)  # SciPy squares `tol`.


def partial_finding(spectrum: Spectrum) -> list[Finding]:
    cap = component_cap((spectrum.rows, len(spectrum.mean)))
    message = (
        f"Only the first {spectrum.rank} components of this sparse matrix were taken. They hold "
        f"{spectrum.cumulative_variance[-1]:.1%} of its whole variance. The cap on k at this size "
        f"is {cap}{'; set components to take more' if spectrum.rank < cap else ''}."
    )
    return [Finding("partial-spectrum", message)] if spectrum.is_partial else []


def variances(X: np.ndarray | csr_array) -> np.ndarray:
    """Of each column, dividing by n."""
    return mean_variance_axis(X, axis=0)[1] if issparse(X) else X.var(axis=0)


def nearly_centred(X: csr_array) -> tuple[csr_array, np.ndarray]:
    """X with its fuller columns centred, and its mean.

    Subtracting the mean after a product loses digits only where it outweighs the deviation, which
    takes a column that is more than half filled. Filling those at most doubles them.
    """
    mean = X.mean(axis=0)
    full = np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2
    if full.any():
        X = X - csr_array(np.ones((X.shape[0], 1))) @ csr_array([mean * full])
    return X, mean


def _lanczos(
    A: csr_array, u: np.ndarray, v: np.ndarray, k: int, shift: float, tolerance: float
) -> Eigenpairs:
    """Of the scatter of A - u v'. The shift lets eigenvalues of 0 meet a relative tolerance."""
    transposed, side = A.T, len(v)

    def scatter_times(x: np.ndarray) -> np.ndarray:
        y = A @ x - u * (v @ x)
        return transposed @ y - v * (u @ y) + shift * x

    start = np.random.default_rng(0).standard_normal(side)
    operator = LinearOperator((side, side), scatter_times, dtype=float)
    values, vectors = eigsh(operator, k, v0=start, tol=tolerance)
    order = np.argsort(-values)
    return above_noise(values[order] - shift, vectors.T[order])
