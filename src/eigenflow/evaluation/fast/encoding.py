"""The output of a plain `Preprocessing`, from integer codes.

A study preprocesses dozens of times, and scikit-learn's encoders compare strings each time.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenflow.arms.columns import MISSING, POOLED, Rows
from eigenflow.arms.preprocessing import SCALERS, Preprocessing
from eigenflow.arms.scaling import shared
from eigenflow.config import Scaler
from eigenflow.config.sections import PreprocessingSettings
from eigenflow.errors import InputError
from eigenflow.tables.records import Table

MAX_WIDTH = 100_000
MAX_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Dummies:
    """One categorical column's dummies, as learned from training rows."""

    levels: list[str]
    slots: np.ndarray
    """For each code, the dummy that it sets, or -1 for none."""
    pooled: int = 0
    """How many of the training rows' categories were pooled."""


@dataclass(frozen=True)
class Categories:
    """One categorical column: `codes` point into the sorted `levels`, of which `MISSING` is one."""

    name: str
    levels: list[str]
    codes: np.ndarray
    binary: bool

    def dummies(self, train: Rows, settings: PreprocessingSettings) -> Dummies:
        counts = np.bincount(self.codes[train], minlength=len(self.levels))
        seen = np.flatnonzero(counts)
        slots = np.full(len(counts), -1)
        if self.binary:
            slots[seen[1:]] = 0
            slots[counts == 0] = slots[counts.argmax()]
            return Dummies([self.levels[seen[-1]]], slots)
        kept = seen[counts[seen] >= settings.min_category_rows]
        if len(kept) >= settings.max_categories:
            by_count = kept[np.argsort(counts[kept], kind="stable")]
            kept = np.sort(by_count[1 - settings.max_categories :])
        levels = [self.levels[code] for code in kept]
        if pooled := len(seen) - len(kept):
            slots[:] = len(kept)
            levels.append(POOLED)
        slots[kept] = np.arange(len(kept))
        if settings.drop_first:
            if not (pooled and settings.pools_unseen):
                slots[counts == 0] = slots[counts.argmax()]
            return Dummies(levels[1:], slots - 1, pooled)
        return Dummies(levels, slots, pooled)


@dataclass(frozen=True)
class EncodedColumns:
    """Some columns of a table as plain arrays. Nothing in it is learned from the rows."""

    settings: PreprocessingSettings
    number_names: list[str]
    numbers: np.ndarray
    """Shape (n, a): numeric columns, then the ranks of ordinal ones."""
    incomplete: np.ndarray
    """The positions of the columns of `numbers` that have missing values."""
    categories: list[Categories]
    vectors: list[slice]

    @classmethod
    def of(cls, table: Table, preprocessing: Preprocessing, rows: Rows = slice(None)) -> Self:
        kinds, levels = preprocessing.main, table.schema.levels

        def codes(name: str) -> np.ndarray:
            return table.features[name].cat.set_categories(levels[name]).cat.codes.to_numpy()[rows]

        numbers = table.features[kinds.numeric].to_numpy(dtype=float)[rows]
        if kinds.ordinal:
            ranks = np.column_stack([codes(name) for name in kinds.ordinal])
            numbers = np.hstack([numbers, np.where(ranks < 0, np.nan, ranks)])
        categories = []
        for name in kinds.binary + kinds.nominal:
            # A missing value has the code -1, which picks the last entry.
            spellings, order = np.unique(
                np.array([*levels[name], MISSING], object), return_inverse=True
            )
            binary = name in kinds.binary
            categories.append(Categories(name, list(spellings), order[codes(name)], binary))
        incomplete = np.flatnonzero(np.isnan(numbers.sum(axis=0)))
        names = [*kinds.numeric, *kinds.ordinal]
        return cls(preprocessing.settings, names, numbers, incomplete, categories, kinds.vectors)

    def dummies(self, train: Rows = slice(None)) -> dict[str, Dummies]:
        return {column.name: column.dummies(train, self.settings) for column in self.categories}

    def width(self) -> int:
        """The number of encoded columns on all rows, refused if it is past the limits."""
        dummies = sum(len(column.levels) for column in self.dummies().values())
        rows, width = len(self.numbers), len(self.number_names) + dummies
        if width > MAX_WIDTH or rows * dummies > MAX_CELLS:
            raise InputError(
                f"Encoding gives {width:,} columns, {dummies:,} of them dummies, on {rows:,} rows. "
                f"The limits are {MAX_WIDTH:,} columns and {MAX_CELLS:,} cells of dummies. "
                "Lower max_categories, or drop columns."
            )
        if not width:
            raise InputError(
                "No column is left after pooling rare categories. Lower min_category_rows."
            )
        return width

    def matrices(
        self, train: np.ndarray, test: np.ndarray, scaler: Scaler
    ) -> tuple[np.ndarray, np.ndarray]:
        """The training and test rows, imputed, encoded and scaled as the training rows dictate."""
        rows, n = np.concatenate([train, test]), len(train)
        dummies = self.dummies(train)
        start = len(self.number_names)
        width = start + sum(len(column.levels) for column in dummies.values())
        X = np.zeros((len(rows), width), order="F")
        # Column by column is how pandas stores numbers, and how the sweeps read them.
        np.take(self.numbers.T, rows, axis=1, out=X.T[:start], mode="clip")
        average = np.mean if self.settings.impute == "mean" else np.median
        for j in self.incomplete:
            missing = np.isnan(X[:, j])
            known = X[:n, j][~missing[:n]]
            X[missing, j] = average(known) if len(known) else 0.0
        for column in self.categories:
            slots = dummies[column.name].slots[column.codes[rows]]
            hits = np.flatnonzero(slots >= 0)
            X[hits, start + slots[hits]] = 1.0
            start += len(dummies[column.name].levels)
        X = _scaled(X, n, scaler, self.vectors)
        return X[:n], X[n:]


def _scaled(X: np.ndarray, n: int, scaler: Scaler, vectors: list[slice]) -> np.ndarray:
    """`X`, scaled by its first `n` rows, in place where that is possible."""
    if scaler == "none" or not X.shape[1]:
        return X
    if scaler != "standard":
        return np.asarray(SCALERS[scaler]().fit(X[:n]).transform(X))
    mean = X[:n].mean(axis=0)
    X -= mean
    deviation = np.sqrt(np.einsum("ij,ij->j", X[:n], X[:n]) / n)
    # StandardScaler's bound: a smaller deviation is the rounding error of a constant column.
    deviation[deviation <= n * np.abs(mean) * np.finfo(float).eps] = 0.0
    deviation = shared(deviation, vectors)
    deviation[deviation == 0] = 1.0
    X /= deviation
    return X
