"""A matrix: one study for each combination of tables, scalers and models, and their summary."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress, product
from math import prod
from typing import Any

import pandas as pd

from eigenflow.config import Config, Matrix
from eigenflow.config.files import load_config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import default_name
from eigenflow.study.outcome import Outcome, digits_for

MAX_CELLS = 1000

_SCORES = ("without_pca", "with_pca", "components", "gain", "interval", "verdict")


@dataclass(frozen=True)
class Cell:
    """One study of a matrix. It keeps no table, so that a matrix needs one study's memory."""

    name: str
    data: str
    scaler: str
    study: Outcome | None
    """`None` if the study failed."""
    error: str | None = None
    bad_input: bool = False
    """Whether the error was the table's or the config's fault."""


@dataclass(frozen=True, repr=False)
class Summary:
    """What `eigenflow.run_matrix` returns."""

    name: str
    cells: tuple[Cell, ...]
    run_id: str | None = None
    """The MLflow run that holds this summary."""
    url: str | None = None

    @property
    def failed(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.study is None]

    @property
    def headline(self) -> str:
        outcomes = Counter(_answer(cell.study) for cell in self.cells)
        counts = ", ".join(f"{outcome} {count}" for outcome, count in outcomes.most_common())
        return f"{len(self.cells)} {'study' if len(self.cells) == 1 else 'studies'}: {counts}"

    def to_frame(self) -> pd.DataFrame:
        """One row per study and model; a study of PCA alone, or one that failed, has one row.

        `ship` and, to compress, `saving` are the study's, and stand beside its recommended model.
        """
        keys = ["study", "data", "scaler", "model", "metric", *_SCORES, "run_id", "error"]
        keys += ["ship", "saving", "neighbours_kept"]
        rows = [row for cell in self.cells for row in _rows(cell)]
        return pd.DataFrame(rows, columns=keys).astype({"components": "Int64"})

    def overview(self) -> pd.DataFrame:
        """The same rows, as short text."""
        frame = self.to_frame()
        frame[["without_pca", "with_pca", "gain"]] = list(map(_written, frame.itertuples()))
        formats = {
            "study": ("study", "{}"),
            "model": ("model", "{}"),
            "metric": ("metric", "{}"),
            "without PCA": ("without_pca", "{}"),
            "with PCA": ("with_pca", "{}"),
            "k": ("components", "{:.0f}"),
            "gain": ("gain", "{}"),
            "verdict": ("verdict", "{}"),
            "neighbours kept": ("neighbours_kept", "{:.1%}"),
            "saving": ("saving", "{}"),
            "ship": ("ship", "{}"),
            "run": ("run_id", "{:.8}"),
        }
        texts = {
            title: frame[key].astype(object).map(template.format, na_action="ignore")
            for title, (key, template) in formats.items()
        }
        return pd.DataFrame(texts).dropna(axis=1, how="all").fillna("")

    def to_dict(self) -> dict[str, Any]:
        """The document that `eigenflow run --json` prints for a matrix."""
        cells = [vars(cell) | {"study": cell.study and cell.study.to_dict()} for cell in self.cells]
        return vars(self) | {"headline": self.headline, "cells": cells}

    def __repr__(self) -> str:
        return f"{self.headline}\n{self.overview().to_string(index=False)}"

    def _repr_html_(self) -> str:
        return f"<p><strong>{self.headline}</strong></p>{self.overview().to_html(index=False)}"


def matrix_name(config: Config) -> str:
    return config.name or (default_name(config.data) if config.data else "matrix")


def expand(config: Config) -> list[Config]:
    """The config of each study. Its name says what sets it apart from the others."""
    matrix = config.matrix or Matrix()
    if config.register_as:
        raise InputError(
            "A matrix has no single pipeline to register. Leave register out, then register the "
            "study you choose with `eigenflow register RUN NAME`."
        )
    if not (matrix.data or config.data):
        raise InputError("This matrix names no table. List some under matrix.data, or pass --data.")
    axes: dict[str, dict[str, Any]] = {
        "data": _labelled(matrix.data, default_name),
        "scaler": {scaler: scaler for scaler in matrix.scaler},
        "models": _labelled(matrix.models, lambda models: "+".join(models) or "default"),
    }
    axes = {key: values for key, values in axes.items() if values}
    if (count := prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(
            f"This matrix has {count:,} studies; the limit is {MAX_CELLS:,}. Split it."
        )
    varied = [len(values) > 1 for values in axes.values()]
    base = config.model_copy(update={"matrix": None})
    return [
        load_config(
            base,
            name=" / ".join([matrix_name(config), *compress(labels, varied)]),
            **{key: axes[key][label] for key, label in zip(axes, labels, strict=True)},
        )
        for labels in product(*axes.values())
    ]


def _labelled(entries: list[Any], label: Callable[[Any], str]) -> dict[str, Any]:
    """Each entry once under its label, numbered by its place in the list where labels repeat."""
    distinct = [entry for place, entry in enumerate(entries) if entry not in entries[:place]]
    names = list(map(label, distinct))
    counts = Counter(names)
    return {
        name if counts[name] == 1 else f"{name} #{place}": entry
        for place, (name, entry) in enumerate(zip(names, distinct, strict=True), start=1)
    }


def _written(row: Any) -> list[str | None]:
    """Its two scores and its gain, with the digits that its metric's units need."""
    if pd.isna(row.without_pca):
        return [None] * 3
    digits = digits_for(row.metric, [row.without_pca])
    return [digits(row.without_pca), digits(row.with_pca), digits(row.gain, "+")]


def _answer(study: Outcome | None) -> str:
    if study and study.saving:
        return "saving" if study.saving.shown else "no saving"
    return (study.verdict or "PCA alone") if study else "failed"


def _rows(cell: Cell) -> list[dict[str, Any]]:
    row = {"study": cell.name, "data": cell.data, "scaler": cell.scaler, "error": cell.error}
    if not (study := cell.study):
        return [row | {"verdict": "failed"}]
    row |= {"run_id": study.run_id, "metric": study.metric}
    answer = {"ship": study.choice, "saving": study.saving and str(study.saving)}
    best = study.recommended and study.recommended.model
    rows = [
        row | {"model": name} | dict(scores) | (answer if name == best else {})
        for name, scores in study.models.items()
    ]
    for name, error in study.failed.items():
        rows.append(row | {"model": name, "verdict": "failed", "error": error})
    alone = {"components": study.pca.components, "neighbours_kept": study.neighbours_kept}
    return rows or [row | answer | alone]
