"""A table's columns as a pipeline takes them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from eigenflow.errors import InputError
from eigenflow.tables.records import Table

MISSING, POOLED = "(missing)", "(other)"

Rows = np.ndarray | slice


@dataclass(frozen=True)
class ColumnKinds:
    """Columns by how they are encoded, in the order in which they come out."""

    numeric: list[str]
    dates: list[str]
    ordinal: dict[str, list[str]]
    """Each with its levels, from lowest to highest."""
    binary: list[str]
    nominal: list[str]
    names: list[str]
    """All of them, in the table's order."""
    vectors: list[slice] = field(default_factory=list)
    """Where each vector's numbers lie in `numeric`."""

    @classmethod
    def of(cls, table: Table, columns: Collection[str]) -> Self:
        kinds, levels = cls([], [], {}, [], [], list(columns)), table.schema.levels
        for name in columns:
            if name not in levels:
                (kinds.dates if name in table.schema.dates else kinds.numeric).append(name)
            elif name in table.roles.ordinal:
                kinds.ordinal[name] = list(levels[name])
            elif len(levels[name]) + table.features[name].hasnans <= 2:
                kinds.binary.append(name)
            else:
                kinds.nominal.append(name)
        places = {name: place for place, name in enumerate(kinds.numeric)}
        for parts in table.schema.vectors.values():
            if found := [places[name] for name in parts if name in places]:
                kinds.vectors.append(slice(found[0], found[-1] + 1))
        return kinds


def pca_columns(table: Table) -> list[str]:
    """The features that go through PCA."""
    bypass = set(table.roles.bypass)
    if columns := [name for name in table.schema.columns if name not in bypass]:
        return columns
    raise InputError("Every feature bypasses PCA. Take at least one out of bypass.")


def bypass_columns(table: Table) -> list[str]:
    """The features that reach the model beside the components."""
    return [name for name in table.schema.columns if name in table.roles.bypass]


def as_numbers(X: Any) -> Any:
    """What a preprocessing pipeline gave, as an array of floats unless it is sparse."""
    return X if issparse(X) else np.asarray(X, float)


def as_rows(table: Table, positions: np.ndarray) -> Rows:
    """A slice if these are all of the table's rows, so that taking them copies nothing."""
    return positions if len(positions) < table.rows else slice(None)


def take_rows(X: Any, rows: Rows) -> Any:
    """Of a frame, an array or a sparse matrix, or of weights that may be `None`."""
    if X is None or (isinstance(rows, slice) and rows == slice(None)):
        return X  # SciPy would copy it.
    return getattr(X, "iloc", X)[rows]


def raw_features(table: Table, rows: Rows = slice(None)) -> pd.DataFrame:
    if table.schema.sparse:
        return take_rows(table.features, rows)
    features = table.features.iloc[rows].copy(deep=False)
    # `astype` with a dictionary would visit every column, which takes seconds on wide tables.
    for name in table.schema.categorical:
        features[name] = features[name].astype(object)
    return features


def raw_target(table: Table, rows: Rows = slice(None)) -> np.ndarray | None:
    """The user's own labels, or numbers."""
    return None if table.target is None else table.target.to_numpy()[rows]
