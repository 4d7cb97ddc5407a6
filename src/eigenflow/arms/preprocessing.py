"""From a table's raw columns to the numbers that PCA and the models see."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from eigenflow.config import Config
from eigenflow.evaluation.fast.encoding import (
    GAP,
    POOLED,
    SCALERS,
    Dummies,
    EncodedColumns,
    Kinds,
    pca_columns,
)
from eigenflow.evaluation.records import Design
from eigenflow.findings import Finding
from eigenflow.tables.records import Table

DOMINANT_SHARE = 0.8


def preprocessor(table: Table, columns: Sequence[str] | None = None) -> Pipeline:
    """The unfitted steps `encode` and `scale` for `columns`, by default those that PCA sees.

    This defines preprocessing; `encoding` computes the same numbers faster.
    """
    config = table.config
    kinds = Kinds.of(table, pca_columns(table) if columns is None else columns)
    ranks = [list(table.schema.levels[name]) for name in kinds.ordinal]
    dummies = OneHotEncoder(
        drop="first" if config.drop_first else None,
        handle_unknown="infrequent_if_exist",
        min_frequency=config.min_category_rows,
        max_categories=config.max_categories,
        sparse_output=False,
    )
    # OneHotEncoder warns of unseen levels once it drops a dummy, so then it is shown none.
    nominal = [*(_codes("most_frequent") if config.drop_first else []), ("dummies", dummies)]
    branches = [
        ("numeric", SimpleImputer(strategy=config.impute, keep_empty_features=True), kinds.numeric),
        ("ordinal", _from_text(_codes(config.impute, ranks)), kinds.ordinal),
        ("binary", _from_text(_codes("most_frequent")), kinds.binary),
        ("nominal", _from_text(nominal), kinds.nominal),
    ]
    encode = ColumnTransformer([branch for branch in branches if branch[2]], sparse_threshold=0)
    scale = [("scale", SCALERS[config.scaler]())] if config.scaler != "none" else []
    return Pipeline([("encode", encode), *scale])


def _from_text(steps: list[tuple[str, Any]]) -> Pipeline:
    gaps = [
        (name, SimpleImputer(missing_values=gap, strategy="constant", fill_value=GAP,
                             keep_empty_features=True))
        for name, gap in (("nan", np.nan), ("none", None))
    ]  # fmt: skip
    return Pipeline([*gaps, *steps])


def _codes(unseen: str, levels: list[list[str]] | str = "auto") -> list[tuple[str, Any]]:
    """Steps that number the levels, and fill in for unseen ones by the strategy `unseen`."""
    codes = OrdinalEncoder(
        categories=levels, handle_unknown="use_encoded_value", unknown_value=np.nan
    )
    return [("codes", codes), ("unseen", SimpleImputer(strategy=unseen, keep_empty_features=True))]


def build_design(table: Table) -> Design:
    """All rows, preprocessed. No score ever rests on it."""
    coded = EncodedColumns.of(table, pca_columns(table))
    coded.width()
    matrix, _ = coded.matrices(np.arange(table.rows), np.arange(0))
    dummies = coded.dummies()
    pairs = [(name, level) for name, column in dummies.items() for level in column.levels]
    origins = (*coded.number_names, *(name for name, _ in pairs))
    return Design(
        matrix=matrix,
        names=(*coded.number_names, *(f"{name}={level}" for name, level in pairs)),
        origins=origins,
        findings=(*_pooled(dummies, table.config), *dominant_column(matrix, origins, table.config)),
    )


def _pooled(dummies: dict[str, Dummies], config: Config) -> Iterator[Finding]:
    if counts := {name: column.pooled for name, column in dummies.items() if column.pooled}:
        listed = ", ".join(f"{count:,} in {name!r}" for name, count in list(counts.items())[:5])
        yield Finding(
            "pooled-categories",
            f"Rare categories are pooled as {POOLED}: {listed}{', ...' if len(counts) > 5 else ''}"
            f". A category needs {config.min_category_rows} rows (min_category_rows), and a column "
            f"gets {config.max_categories} dummies at most (max_categories).",
            tuple(counts),
        )


def dominant_column(X: np.ndarray, origins: tuple[str, ...], config: Config) -> Iterator[Finding]:
    if config.scaler == "standard" or X.shape[1] < 2:
        return
    variances = X.var(axis=0)
    widest = int(variances.argmax())
    others = np.delete(variances, widest)
    if variances[widest] > DOMINANT_SHARE * variances.sum() or (
        variances[widest] > max(others.sum(), 2 * others.max())
    ):
        yield Finding(
            "dominant-column",
            f"{origins[widest]!r} holds {variances[widest] / variances.sum():.0%} of the variance "
            f"with scaler {config.scaler}, so PC1 is little more than that column. Unless its "
            "units deserve that weight, use the standard scaler.",
            (origins[widest],),
            attention=True,
        )
