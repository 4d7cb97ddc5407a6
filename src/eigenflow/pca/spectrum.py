"""The result of a decomposition."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues and eigenvectors of the covariance of p columns, up to its numerical rank r."""

    eigenvalues: np.ndarray
    """Shape (r,), largest first. The covariance divides by n - 1."""
    components: np.ndarray
    """Shape (r, p): unit eigenvectors as rows, each with its largest entry positive."""
    mean: np.ndarray
    """Shape (p,)."""
    scale: np.ndarray
    """Shape (p,): what each column is divided by after centring."""
    total_variance: float
    rows: int

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def explained_variance_ratio(self) -> np.ndarray:
        return self.eigenvalues / self.total_variance

    @property
    def cumulative_variance(self) -> np.ndarray:
        return np.cumsum(self.explained_variance_ratio)

    @property
    def reconstruction_error(self) -> np.ndarray:
        """Shape (r,): the mean squared error per cell of rows rebuilt from 1, 2, ... components."""
        lost = np.append(np.cumsum(self.eigenvalues[:0:-1])[::-1], 0.0)
        return lost * (self.rows - 1) / (self.rows * len(self.mean))

    def project(self, X: np.ndarray, k: int | None = None) -> np.ndarray:
        """Scores of shape (n, k) for rows of shape (n, p)."""
        return (X - self.mean) @ (self.components[:k] / self.scale).T

    def reconstruct(self, scores: np.ndarray) -> np.ndarray:
        """Rows of shape (n, p) from their scores on the first k components."""
        return scores @ (self.components[: scores.shape[1]] * self.scale) + self.mean
