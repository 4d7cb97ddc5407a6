"""All of PLS's components from a spectrum that is at hand."""

import numpy as np

from eigenflow.pca.spectrum import Spectrum

EXHAUSTED = 1e-12
"""The share of the covariance with the responses below which the rest is rounding."""


def rotations(spectrum: Spectrum, cross: np.ndarray, k: int) -> np.ndarray:
    """Shape (k, p): `PLSRegression.x_rotations_`, transposed, from X'Y of shape (p, responses).

    This is the kernel algorithm of Dayal and MacGregor (1997), which never visits the rows. It
    runs in the eigenvectors' basis, where X'X is diagonal.
    """
    V, scatter = spectrum.components, spectrum.eigenvalues
    left = V @ cross
    W, R, P = np.zeros((3, k, len(V)))
    floor = EXHAUSTED * np.linalg.norm(left)
    for j in range(k):
        if np.linalg.norm(left) <= floor:
            break
        w = left @ np.linalg.eigh(left.T @ left)[1][:, -1]
        w -= (W[:j] @ w) @ W[:j]  # As it is in theory; rounding would undo that in a few steps.
        W[j] = w / np.linalg.norm(w)
        R[j] = W[j] - (P[:j] @ W[j]) @ R[:j]
        P[j] = scatter * R[j] / (scatter @ R[j] ** 2)
        left = left - np.outer(P[j], R[j] @ left)
    weights = W @ V
    signs = np.sign(weights[np.arange(k), np.abs(weights).argmax(axis=1)])
    return (R * signs[:, None]) @ V
