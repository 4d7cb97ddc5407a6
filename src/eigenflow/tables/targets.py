"""Turn the target column into labels or quantities, and decide the task."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eigenflow.config import Task
from eigenflow.errors import InputError
from eigenflow.findings import Finding, flag
from eigenflow.tables.columns import Column
from eigenflow.tables.names import listing, words
from eigenflow.tables.records import Roles

MAX_CLASSES = 1_000
_CLASS_WORDS = {"class", "label", "category", "species", "digit", "letter", "type", "cluster"}


@dataclass(frozen=True)
class Target:
    values: pd.Series
    task: Task
    classes: tuple[Any, ...] = ()
    findings: tuple[Finding, ...] = ()


def read_target(column: Column, roles: Roles) -> Target:
    """The target from a column without missing values."""
    name = column.name
    if column.kind == "date":
        raise InputError(
            f"The target {name!r} holds dates. Choose another target, or pass "
            f"{flag('categorical', name)}."
        )
    if column.distinct < 2:
        raise InputError(
            f"The target {name!r} has the same value in every row, so there is nothing to predict."
        )
    if column.is_labels and (roles.threshold is not None or roles.task == "regression"):
        need = "regression" if roles.threshold is None else "a threshold"
        raise InputError(
            f"The target {name!r} holds labels such as {listing(column.values.categories[-2:])}, "
            f"but {need} needs numbers. If the words mean missing, pass {flag('numeric', name)}."
        )
    if roles.threshold is not None:
        return _binary(column, roles.threshold)
    task = roles.task or _infer_task(column)
    findings: tuple[Finding, ...] = ()
    if roles.task is None and column.is_whole and 2 < column.distinct <= 50:
        other = "regression" if task == "classification" else "classification"
        message = (
            f"The target {name!r} has {column.distinct} distinct whole numbers, which was taken "
            f"for {task}."
        )
        if other == "regression" or not _too_many_classes(column):
            message += f" For {other}, pass --task {other}."
        findings = (Finding("task-inferred", message, (name,)),)
    if task == "regression":
        return Target(pd.Series(column.values, name=name), task, (), findings)
    _check_classes(column)
    labels = pd.Series(_labels(column), name=name)
    return Target(labels, task, tuple(sorted(labels.unique().tolist())), findings)


def _binary(column: Column, threshold: float) -> Target:
    above = column.values >= threshold
    if above.all() or not above.any():
        raise InputError(
            f"threshold: {threshold:g} puts every row in one class, as {column.name!r} runs from "
            f"{column.values.min():g} to {column.values.max():g}. Choose a value between them."
        )
    return Target(pd.Series(above.astype(np.int64), name=column.name), "classification", (0, 1))


def _infer_task(column: Column) -> Task:
    if column.kind != "number" or column.distinct == 2:
        return "classification"
    if not column.is_whole or 3 * column.distinct > len(column.values):
        return "regression"
    counts = np.bincount(column.codes)
    designed = column.distinct <= 50 and counts.min() >= max(5, 0.8 * counts.max())
    named = bool(_CLASS_WORDS.intersection(words(column.name)[-1:]))
    return "classification" if column.distinct <= 10 or designed or named else "regression"


def _too_many_classes(column: Column) -> bool:
    rows = len(column.values)
    return column.distinct == rows or column.distinct > min(MAX_CLASSES, max(10, rows // 2))


def _check_classes(column: Column) -> None:
    rows = len(column.values)
    if _too_many_classes(column):
        remedy = (
            f"If it holds numbers among words, pass {flag('numeric', column.name)}; "
            "otherwise choose another target."
            if column.is_labels
            else "Pass --task regression, or make two classes with --threshold."
        )
        raise InputError(
            f"The target {column.name!r} has {column.distinct:,} different values in {rows:,} "
            f"rows: too many to be classes. {remedy}"
        )


def _labels(column: Column) -> Any:
    if column.kind == "boolean":
        return column.values.astype(bool)
    if column.is_whole and np.abs(column.values).max() < 2**53:
        return column.values.astype(np.int64)
    if not column.is_labels:
        return column.values.astype(str)
    # A categorical of codes, as in a DataFrame, keeps its integers.
    if column.values.categories.str.fullmatch(r"0|-?[1-9]\d{0,14}").all():
        return column.values.categories.astype(np.int64).to_numpy()[column.values.codes]
    return column.values.astype("str")
