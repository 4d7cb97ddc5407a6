"""Reducers whose first k outputs do not depend on k, so that one fit serves every k and model."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eigenflow.pca.decompose import NoVarianceError, decompose
from eigenflow.pca.sparse import EXACT, decompose_sparse
from eigenflow.pca.spectrum import Spectrum

EXACT_SIDE, ROUGH = 5_000, 0.03
"""Past this size, a fold does not tell apart sparse components whose eigenvalues are this close.

Those that stand clear of the rest are exact long before. The others take most of the time.
"""

Pair = tuple[np.ndarray, np.ndarray]
"""The training rows, and the test rows."""


@dataclass
class Preprocessed:
    """One split's main columns."""

    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    centred: bool
    sparse_k: int = 0
    """If the columns are sparse, how many components to take."""
    _widest: dict[str, Pair] = field(default_factory=dict)

    @cached_property
    def spectrum(self) -> Spectrum | None:
        """`None` if the training rows are all alike."""
        with suppress(NoVarianceError):
            if not self.sparse_k:
                return decompose(self.train)
            tolerance = EXACT if min(self.train.shape) <= EXACT_SIDE else ROUGH
            return decompose_sparse(self.train, self.sparse_k, tolerance)
        return None

    @property
    def rank(self) -> int:
        return self.spectrum.rank if self.spectrum else 1

    @property
    def least_rank(self) -> int:
        """Of a partial spectrum, `rank` counts only the components that were taken."""
        return self.rank + bool(self.spectrum and self.spectrum.is_partial)

    def reduced(self, reducer: str, k: int) -> Pair:
        if reducer not in self._widest or self._widest[reducer][0].shape[1] < k:
            self._widest[reducer] = NESTED[reducer](self, k)
        train, test = self._widest[reducer]
        return train[:, :k], test[:, :k]


def _pca(columns: Preprocessed, k: int) -> Pair:
    assert columns.spectrum
    if columns.sparse_k:
        return columns.spectrum.project(columns.train, k), columns.spectrum.project(columns.test, k)
    V, mean = columns.spectrum.components[:k], columns.spectrum.mean
    # Transposing keeps each component contiguous.
    train, test = (
        (V @ (X if columns.centred else X - mean).T).T for X in (columns.train, columns.test)
    )
    return train, test


def _select(columns: Preprocessed, k: int) -> Pair:
    """By falling F statistic, where `SelectKBest` keeps the same columns in the table's order."""
    from sklearn.feature_selection import f_classif, f_regression

    test = f_regression if columns.y.dtype.kind == "f" else f_classif
    best = np.argsort(-np.nan_to_num(test(columns.train, columns.y)[0]), kind="stable")[:k]
    return columns.train[:, best], columns.test[:, best]


NESTED: dict[str, Callable[[Preprocessed, int], Pair]] = {"pca": _pca, "select": _select}
