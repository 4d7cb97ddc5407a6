"""A split's reduced columns. One fit of a nested reducer serves every k and model."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from eigenflow.arms.arm import Arm, fitted_on
from eigenflow.arms.pls import responses
from eigenflow.arms.reducers import Reducer
from eigenflow.evaluation.fast.pls import rotations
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
    """Numbers, or the user's labels, as the reducer that ships gets them."""
    centred: bool
    sparse_k: int = 0
    """If the columns are sparse, how many components to take."""
    _held: dict[tuple[Reducer, int], Pair] = field(default_factory=dict)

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

    def reduced(self, arm: Arm) -> Pair:
        reducer, k = arm.reducer, arm.k
        assert reducer
        key = reducer, k if reducer.sized and not reducer.nested else 0
        if key not in self._held or (reducer.nested and self._held[key][0].shape[1] < k):
            shortcut = SHORTCUTS.get(reducer.kind)
            sides: Any = shortcut(self, k) if shortcut else self._as_defined(arm)
            train, test = (X.toarray() if issparse(X) else np.asarray(X, float) for X in sides)
            self._held[key] = train, test
        train, test = self._held[key]
        return (train[:, :k], test[:, :k]) if reducer.nested else (train, test)

    def _as_defined(self, arm: Arm) -> Pair:
        train, test = self.train, self.test
        for name, step in arm.reduction(train, self.y.dtype.kind != "f"):
            transform = fitted_on(name, step, train, self.y)
            train, test = transform(train), transform(test)
        return train, test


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


def _whitened(columns: Preprocessed, k: int) -> Pair:
    assert columns.spectrum
    deviations = np.sqrt(columns.spectrum.eigenvalues[:k])
    train, test = _pca(columns, k)
    return train / deviations, test / deviations


def _pls(columns: Preprocessed, k: int) -> Pair:
    assert columns.spectrum
    mean, Y = columns.spectrum.mean, responses(columns.y, columns.y.dtype.kind != "f")
    train, test = (X if columns.centred else X - mean for X in (columns.train, columns.test))
    R = rotations(columns.spectrum, train.T @ (Y - Y.mean(axis=0)), k)
    return (R @ train.T).T, (R @ test.T).T


def _select(columns: Preprocessed, k: int) -> Pair:
    """By falling F statistic, where `SelectKBest` keeps the same columns in the table's order."""
    from sklearn.feature_selection import f_classif, f_regression

    test = f_regression if columns.y.dtype.kind == "f" else f_classif
    F = np.nan_to_num(test(columns.train, columns.y)[0], nan=-1)
    best = np.argsort(F, kind="stable")[::-1][:k]  # Of equals, it too takes the last.
    return columns.train[:, best], columns.test[:, best]


SHORTCUTS: dict[str, Callable[[Preprocessed, int], Pair]] = {
    "pca": _pca,
    "whitened": _whitened,
    "pls": _pls,
    "select": _select,
}
"""By kind of reducer. The others are fitted as their pipelines define them."""
