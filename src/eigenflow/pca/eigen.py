"""Symmetric eigenproblems, solved as far as rounding allows and no further."""

import numpy as np

EPS = np.finfo(np.float64).eps

_WELL_CONDITIONED = 1e-7

Eigenpairs = tuple[np.ndarray, np.ndarray]
"""Eigenvalues, largest first, and their eigenvectors as rows."""


def solve_scatter(scatter: np.ndarray, k: int | None = None) -> Eigenpairs:
    """The eigenpairs of a p x p scatter up to its rank. With `k`, later ones may be left out."""
    if leading := _leading(scatter, k):
        return leading
    values, vectors = _eigh(scatter)
    squares = scatter.diagonal()
    varying = squares > 0
    is_graded = squares.max() > 1e3 * squares[varying].min()
    if not is_graded or values[:k][: varying.sum()][-1] > 1e-11 * values[0]:
        return above_noise(values, vectors)
    # Beside a column in large units, the others' eigenvalues drown in rounding. Correlations have
    # no units, so they tell the rank, and give a square root of the scatter: half the digits.
    norms = np.sqrt(np.where(varying, squares, 1.0))
    values, vectors = above_noise(*_eigh(scatter / np.outer(norms, norms)))
    return _solve_root(np.sqrt(values)[:, np.newaxis] * vectors * (norms * varying))


def solve_wide(Z: np.ndarray, k: int | None = None) -> Eigenpairs:
    """The same for the scatter Z' Z, through Z Z', which is only n x n and has its eigenvalues."""
    gram = Z @ Z.T
    values, left = _leading(gram, k) or _eigh(gram)
    values, left = values[:k], left[:k]
    # Mapped back through Z, eigenvectors are orthogonal to about eps * largest / own eigenvalue.
    sound = np.count_nonzero(values > _WELL_CONDITIONED * values[0])
    rest = left[sound:] @ Z
    if np.vdot(rest, rest) > 1e-22 * values[0]:
        return _solve_root(Z)
    return values[:sound], (left[:sound] / np.sqrt(values[:sound, np.newaxis])) @ Z


def _leading(A: np.ndarray, k: int | None) -> Eigenpairs | None:
    """The first k eigenpairs to full precision by block Lanczos, or None if that does not pay.

    A block wider than k finds every copy of a tied eigenvalue, which a single vector can miss.
    """
    if k is None or len(A) < max(400, 25 * (k + 2)):
        return None
    p, width = len(A), k + 2
    Q, AQ = np.empty((2, p // 3, p))
    block = np.random.default_rng(0).standard_normal((width, p))
    for step, start in enumerate(range(0, len(Q) - width + 1, width), 1):
        end = start + width
        for _ in range(2):
            block = np.linalg.qr((block - block @ Q[:start].T @ Q[:start]).T)[0].T
        Q[start:end] = block
        AQ[start:end] = block = block @ A
        if step % (2 if step <= 16 else 8):
            continue
        values, mixes = _eigh(AQ[:end] @ Q[:end].T)
        values, vectors = values[:k], mixes[:k] @ Q[:end]
        if values[-1] < _WELL_CONDITIONED * values[0]:
            return None
        residuals = mixes[:k] @ AQ[:end] - values[:, np.newaxis] * vectors
        if np.linalg.norm(residuals / values[0], axis=1).max() < 1e-14:
            # On a matrix of very low rank, blocks run out of new directions and may repeat some.
            is_basis = np.allclose(vectors @ vectors.T, np.eye(k), rtol=0, atol=1e-12)
            return (values, vectors) if is_basis else None
    return None


def _solve_root(root: np.ndarray) -> Eigenpairs:
    """The eigenpairs of root' root, without forming it."""
    vectors, singular, _ = np.linalg.svd(root.T, full_matrices=False)
    singular, vectors = above_noise(singular, vectors.T)
    return singular**2, vectors


def _eigh(matrix: np.ndarray) -> Eigenpairs:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], np.ascontiguousarray(vectors.T[::-1])


def above_noise(values: np.ndarray, vectors: np.ndarray) -> Eigenpairs:
    # The floor of 100 covers the rounding of long sums, which does not shrink with the columns.
    rank = np.count_nonzero(values > values[0] * EPS * max(vectors.shape[1], 100))
    return values[:rank], vectors[:rank]
