"""All rows, preprocessed, as PCA sees them. They describe the table, and no score rests on them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenflow.arms.arm import Trainer
from eigenflow.arms.columns import POOLED, raw_features, raw_target
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.arms.quiet import quiet
from eigenflow.config import Scaler
from eigenflow.errors import InputError, brief
from eigenflow.evaluation.fast.encoding import EncodedColumns
from eigenflow.findings import Finding
from eigenflow.pca import sparse
from eigenflow.tables.records import Table

DOMINANT_SHARE = 0.8


@dataclass(frozen=True)
class Design:
    matrix: np.ndarray
    """Shape (n, p), float64: imputed, encoded and scaled, without the columns that bypass PCA.

    That of a sparse table is sparse, and so not centred.
    """
    names: tuple[str, ...]
    """Length p: `column` for a number or a rank, `column=level` for a dummy."""
    origins: tuple[str, ...]
    """Length p: the table's column behind each, or the name itself if a step has made it."""
    findings: tuple[Finding, ...] = ()


def build_design(table: Table, preprocessing: Preprocessing) -> Design:
    if table.schema.sparse:
        return _sparse_design(table, preprocessing)
    encoded = EncodedColumns.of(table, preprocessing)
    pairs = column_names(encoded)
    findings = tuple(pooled_categories(encoded)) if preprocessing.encoder is None else ()
    if preprocessing.is_plain:
        encoded.width()
        matrix, _ = encoded.matrices(np.arange(table.rows), np.arange(0), preprocessing.scaler)
    else:
        matrix, pairs = _through_steps(table, preprocessing, pairs)
    names, origins = zip(*pairs, strict=True)
    findings += tuple(dominant_column(matrix, origins, preprocessing.scaler))
    return Design(matrix, names, origins, findings)


def width_of(table: Table, preprocessing: Preprocessing) -> int:
    """The number of preprocessed columns. What cannot be preprocessed is refused."""
    if preprocessing.is_plain:
        return EncodedColumns.of(table, preprocessing).width()
    return len(build_design(table, preprocessing).names)


def column_names(encoded: EncodedColumns) -> list[tuple[str, str]]:
    """Each encoded column's name and origin."""
    return [(name, name) for name in encoded.number_names] + [
        (f"{name}={level}", name)
        for name, column in encoded.dummies().items()
        for level in column.levels
    ]


def _sparse_design(table: Table, preprocessing: Preprocessing) -> Design:
    pipeline, matrix = _preprocessed(table, preprocessing)
    names = tuple(_output_names(pipeline, list(table.schema.columns), matrix.shape[1]))
    return Design(matrix, names, names, tuple(dominant_column(matrix, names, preprocessing.scaler)))


def _preprocessed(table: Table, preprocessing: Preprocessing) -> tuple[Any, np.ndarray]:
    try:
        with quiet():
            trainer = Trainer(raw_features(table), raw_target(table))
            pipeline, matrix = trainer.preprocessed(preprocessing)
        if not np.isfinite(matrix.data if table.schema.sparse else matrix).all():
            raise ValueError("some of its results are missing or infinite")
    except Exception as error:
        raise InputError(
            f"A step, or a transformer in a model's pipeline, failed on this table ({brief(error)}"
            "). Steps get the numeric features and give numbers. To reach the other features, "
            "start with a ColumnTransformer; `eigenflow inspect` lists them."
        ) from None
    return pipeline, matrix


def _through_steps(
    table: Table, preprocessing: Preprocessing, plain: list[tuple[str, str]]
) -> tuple[np.ndarray, list[tuple[str, str]]]:
    pipeline, matrix = _preprocessed(table, preprocessing)
    encode, pairs = pipeline["encode"], []
    for kind, branch, columns in encode.transformers_:
        width, given = len(range(matrix.shape[1])[encode.output_indices_[kind]]), set(columns)
        known = [pair for pair in plain if pair[1] in given]
        if kind.startswith("date"):
            cycles = preprocessing.cycles[name := columns[0]]
            waves = (f"{name}: {wave} of {cycle}" for wave in ("sin", "cos") for cycle in cycles)
            known = [(label, name) for label in (name, *waves)]
        elif kind in ("numeric", "own") or len(known) != width:
            known = [(name, name) for name in _output_names(branch, columns, width)]
        pairs += known[:width]
    return matrix, pairs


def _output_names(branch: Any, columns: list[str], width: int) -> list[str]:
    with suppress(Exception):
        if len(set(names := branch.get_feature_names_out(columns))) == width:
            return [str(name).removeprefix("all__") for name in names]
    return columns if len(columns) == width else [f"output {j + 1}" for j in range(width)]


def pooled_categories(encoded: EncodedColumns) -> Iterator[Finding]:
    dummies, settings = encoded.dummies(), encoded.settings
    if counts := {name: column.pooled for name, column in dummies.items() if column.pooled}:
        listed = ", ".join(f"{count:,} in {name!r}" for name, count in list(counts.items())[:5])
        yield Finding(
            "pooled-categories",
            f"Rare categories are pooled as {POOLED}: {listed}{', ...' if len(counts) > 5 else ''}"
            f". A category needs {settings.min_category_rows} rows (min_category_rows), and a "
            f"column gets {settings.max_categories} dummies at most (max_categories).",
            tuple(counts),
        )


def dominant_column(X: np.ndarray, origins: tuple[str, ...], scaler: Scaler) -> Iterator[Finding]:
    if scaler == "standard" or X.shape[1] < 2:
        return
    variances = sparse.variances(X)
    widest = int(variances.argmax())
    others = np.delete(variances, widest)
    if variances[widest] > DOMINANT_SHARE * variances.sum() or (
        variances[widest] > max(others.sum(), 2 * others.max())
    ):
        yield Finding(
            "dominant-column",
            f"{origins[widest]!r} holds {variances[widest] / variances.sum():.0%} of the variance "
            f"with scaler {scaler}, so PC1 is little more than that column. Unless its "
            "units deserve that weight, use the standard scaler.",
            (origins[widest],),
            attention=True,
        )
