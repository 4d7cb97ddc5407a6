"""What the components mean: the tables that textbooks read from a PCA."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from eigenflow.pca.limits import distances, q_limit, t2_limit
from eigenflow.pca.rules import for_variance
from eigenflow.pca.spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class PCATables:
    """DataFrames with one column per component, each computed when first asked for.

    `X` holds the rows behind `spectrum`, or a sample of them. Shares run from 0 to 1.
    """

    spectrum: Spectrum
    X: np.ndarray = field(repr=False)
    names: Sequence[str]
    row_names: Sequence[Hashable] | pd.Index | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        held = f"{'first' if self.spectrum.is_partial else 'rank'} {self.spectrum.rank}"
        return f"PCATables({self.X.shape[0]} rows, {len(self.names)} columns, {held})"

    @cached_property
    def eigenvalues(self) -> pd.DataFrame:
        """One row per component: its variance, its share of the total, and the running share."""
        return pd.DataFrame(
            {
                "eigenvalue": self.spectrum.eigenvalues,
                "ratio": self.spectrum.explained_variance_ratio,
                "cumulative": self.spectrum.cumulative_variance,
            },
            index=self._components,
        )

    @cached_property
    def eigenvectors(self) -> pd.DataFrame:
        """The weight of each column in each component."""
        return pd.DataFrame(self.spectrum.components.T, list(self.names), self._components)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Eigenvectors times the square roots of their eigenvalues."""
        return self.eigenvectors * np.sqrt(self.spectrum.eigenvalues)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Pearson's, of each column with each component's scores; NaN for a constant column."""
        deviations = np.sqrt(self.spectrum.column_variances)
        return _shares(self.loadings, deviations, self.spectrum.varying).clip(-1, 1)

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """The share of each component that each column supplies."""
        return self.eigenvectors**2

    @cached_property
    def cos2(self) -> pd.DataFrame:
        """The share of each column's variance that each component holds; NaN if it has none."""
        return self.correlations**2

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The p x p matrix that was decomposed."""
        return pd.DataFrame(self.spectrum.covariance(), list(self.names), list(self.names))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The coordinates of each row."""
        return pd.DataFrame(self.spectrum.project(self.X), self.row_names, self._components)

    @cached_property
    def row_contributions(self) -> pd.DataFrame:
        """The share of each component's variance that each row supplies, among all rows."""
        return self.scores**2 / (self.spectrum.eigenvalues * (self.spectrum.rows - 1))

    @cached_property
    def row_cos2(self) -> pd.DataFrame:
        """The share of each row's squared distance from the mean that each component holds.

        A row at the mean has NaN.
        """
        squares = self.scores**2
        totals = squares.sum(axis=1).to_numpy()
        if self.spectrum.is_partial:
            totals = self.spectrum.squared_distances(self.X)
        return _shares(squares, totals, totals > 1e-24 * self.spectrum.total_variance)

    @property
    def outlier_components(self) -> int:
        """A k that describes the table, whatever a model needs: 90 % of the variance, or 2.

        It leaves Q something to measure, and five rows per component: in a wide table, more
        components would each follow a few rows, and hide them.
        """
        wanted = min(for_variance(self.spectrum, 0.9), self.spectrum.rows // 5)
        return max(1, min(max(wanted, 2), self.spectrum.rank - 1))

    def outliers(self, k: int | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Each row's `t2` and `q` with k components, and `beyond_t2`, `beyond_q` and `outlier`."""
        k = self.outlier_components if k is None else k
        t2, q = distances(self.spectrum, self.X, k)
        far, off = t2 > t2_limit(self.spectrum, k, alpha), q > q_limit(self.spectrum, k, alpha, q)
        return pd.DataFrame(
            {"t2": t2, "q": q, "beyond_t2": far, "beyond_q": off, "outlier": far | off},
            index=self.row_names,
        )

    @property
    def _components(self) -> list[str]:
        return [f"PC{number}" for number in range(1, self.spectrum.rank + 1)]


def _shares(parts: pd.DataFrame, totals: np.ndarray, defined: np.ndarray) -> pd.DataFrame:
    """Each row over its total, and NaN in the rows that are not `defined`."""
    return parts / np.where(defined, totals, np.nan)[:, np.newaxis]
