"""The result of a decomposition."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import issparse

from eigenflow.errors import InputError
from eigenflow.pca.blocks import shifted_product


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
    all_variances: np.ndarray | None = None
    """Shape (p,): the columns' variances, if the r components are only the first of more."""

    @property
    def is_partial(self) -> bool:
        return self.all_variances is not None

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
        if self.is_partial:
            lost += self.total_variance - self.eigenvalues.sum()
        return lost * (self.rows - 1) / (self.rows * len(self.mean))

    @property
    def column_variances(self) -> np.ndarray:
        """Shape (p,): the diagonal of `covariance()`."""
        if self.all_variances is not None:
            return self.all_variances
        return np.einsum("k,kj,kj->j", self.eigenvalues, self.components, self.components)

    @property
    def varying(self) -> np.ndarray:
        """Shape (p,): False for each constant column."""
        variances = self.column_variances
        return variances > 1e-26 * variances.max()

    def require_whole(self, need: str) -> None:
        if self.is_partial:
            raise InputError(
                f"{need} needs the whole spectrum, and only the first {self.rank} components of "
                "this sparse matrix were taken."
            )

    def first(self, k: int | None) -> "Spectrum":
        """Only the leading k components, so that the memory of the others can be freed."""
        if k is None or k >= self.rank:
            return self
        return replace(
            self, eigenvalues=self.eigenvalues[:k], components=self.components[:k].copy()
        )

    def covariance(self, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The covariance that was decomposed, that is after scaling, among `columns`."""
        self.require_whole("The covariance")
        root = self.components[:, columns] * np.sqrt(self.eigenvalues)[:, np.newaxis]
        return root.T @ root

    def standardise(self, X: np.ndarray) -> np.ndarray:
        """Rows of shape (n, p), centred and scaled as the decomposed rows were."""
        Z = X - self.mean
        Z /= self.scale
        return Z

    def project(self, X: np.ndarray, k: int | None = None) -> np.ndarray:
        """Scores of shape (n, k) for rows of shape (n, p)."""
        weights = (self.components[:k] / self.scale).T
        if issparse(X):
            return X @ weights - self.mean @ weights
        return shifted_product(X, self.mean, weights)

    def squared_distances(self, X: np.ndarray) -> np.ndarray:
        """Shape (n,): of each row from the mean, after scaling."""
        if not issparse(X):
            return np.square(self.standardise(X)).sum(axis=1)
        weights = self.scale**-2
        return (X * X) @ weights - 2 * (X @ (self.mean * weights)) + self.mean**2 @ weights

    def reconstruct(self, scores: np.ndarray) -> np.ndarray:
        """Rows of shape (n, p) from their scores on the first k components."""
        return scores @ (self.components[: scores.shape[1]] * self.scale) + self.mean
