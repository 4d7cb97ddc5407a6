"""Find features that give the target away."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from eigenflow.findings import Finding, flag
from eigenflow.tables.columns import Column
from eigenflow.tables.names import listing

_LEAST_ROWS = 10
_PROBED_ROWS = 64
_MOST_TERMS = 300
_MOST_PARTS = 4
_PARTS_TRIED = 40
_SPELLED_ROWS = 2_000


def relabelling(columns: Sequence[Column], target: Column) -> list[str]:
    """The columns that are the target in other words, codes or units."""
    rows = len(target.values)
    if rows < _LEAST_ROWS:
        return []
    probe = _spread(rows, _PROBED_ROWS)
    numbers = [column for column in columns if not column.is_labels]
    found = set()
    if numbers and not target.is_labels and target.distinct > 2:
        probed = np.array([column.values[probe] for column in numbers])
        close = ~(_unexplained(probed, target.values[probe]) > 1e-6)
        found = {
            c.name for c, near in zip(numbers, close, strict=True) if near and _is_line(c, target)
        }
    if 4 * target.distinct <= rows:
        found |= {c.name for c in columns if _is_recoding(c, target, probe)}
    return [column.name for column in columns if column.name in found]


def formula(columns: Sequence[Column], target: Column) -> list[Finding]:
    """Flag numeric features from which a numeric target can be computed exactly."""
    numbers = [column for column in columns if not column.is_labels]
    if target.kind != "number" or target.distinct <= 2 or not 2 <= len(numbers) <= _MOST_TERMS:
        return []
    rows = _spread(len(target.values), 2 * len(numbers) + 100)
    X, y = np.column_stack([c.values[rows] for c in numbers]), target.values[rows]
    usable = np.flatnonzero(np.isnan(X).mean(axis=0) < 0.1)
    complete = ~np.isnan(X[:, usable]).any(axis=1)
    X, y = X[np.ix_(complete, usable)], y[complete]
    if not usable.size or len({row.tobytes() for row in X}) < len(usable) + _LEAST_ROWS:
        return []
    X, y = _standardised(X.T).T, _standardised(y)
    # A faint ridge copes with collinear columns, at a fraction of the cost of an SVD.
    weights = np.linalg.solve(X.T @ X + 1e-11 * np.eye(len(usable)), X.T @ y)
    if not y.any() or np.abs(X @ weights - y).max() > 1e-7:
        return []
    names = tuple(numbers[j].name for j in usable[np.abs(weights) > 1e-4])
    message = (
        f"{listing(names)} add up exactly to the target {target.name!r} (allowing for factors), so "
        f"scores will flatter. {_leave_out(names, columns)}"
    )
    return [Finding("target-sum", message, names, attention=True)]


def spelling(columns: Sequence[Column], target: Column) -> list[Finding]:
    """Flag a few features whose combinations are the target's classes, one for one."""
    classes, rows = target.distinct, len(target.values)
    if classes < 4 or rows < 3 * classes:
        return []
    probe = np.random.default_rng(0).permutation(rows)[: max(_SPELLED_ROWS, 10 * classes)]
    y = pd.factorize(target.codes[probe])[0]
    firsts = np.unique(y, return_index=True)[1][y]
    pairs = np.flatnonzero(firsts != np.arange(len(y)))
    # A part has one value within each class. A few rows rule out nearly all other columns.
    here, there = probe[pairs], probe[firsts[pairs]]
    parts = [
        column
        for column in columns
        if _same(column, here[:8], there[:8]) and _same(column, here, there)
    ][:_PARTS_TRIED]
    joint, names = np.zeros(len(y), np.int64), set[str]()
    while parts and len(names) < _MOST_PARTS and joint.max() < y.max():
        finer = [pd.factorize(joint * (rows + 1) + part.codes[probe] + 1)[0] for part in parts]
        best = int(np.argmax([codes.max() for codes in finer]))
        joint = finer[best]
        names.add(parts.pop(best).name)
    if joint.max() < y.max() or len(names) < 2:
        return []
    found = tuple(column.name for column in columns if column.name in names)
    message = (
        f"{listing(found)} together spell the target {target.name!r}: each class is one "
        f"combination of their values, so scores will flatter. {_leave_out(found, columns)}"
    )
    return [Finding("target-spelled", message, found, attention=True)]


def _same(column: Column, here: np.ndarray, there: np.ndarray) -> bool:
    values = column.values.codes if column.is_labels else column.values
    one, other = values[here], values[there]
    return bool(((one == other) | ((one != one) & (other != other))).all())


def _leave_out(names: Sequence[str], features: Sequence[Column]) -> str:
    if len(names) == len(features):
        return "The table has no other feature, so there is nothing else to learn."
    rest = ", and drop the others alike" if names[20:] else ""
    return f"If they are unknown when you predict, pass {flag('drop', *names[:20])}{rest}."


def _spread(rows: int, count: int) -> np.ndarray:
    return np.linspace(0, rows - 1, min(rows, count)).astype(int)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Centred, with unit length along the last axis; scaled first so that nothing overflows."""
    values = values / np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-300)
    values = values - values.mean(axis=-1, keepdims=True)
    length = np.linalg.norm(values, axis=-1, keepdims=True)
    return np.divide(values, length, out=np.zeros_like(values), where=~(length < 1e-14))


def _unexplained(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    return 1 - (_standardised(values) @ _standardised(y)) ** 2


def _is_line(column: Column, target: Column) -> bool:
    filled = ~column.is_missing
    if filled.mean() < 0.9:
        return False
    return bool(_unexplained(column.values[filled], target.values[filled]) < 1e-12)


def _is_recoding(column: Column, target: Column, probe: np.ndarray) -> bool:
    """Whether each of the column's values goes with one of the target's, and the reverse."""
    probed = column.codes[probe] if column.is_labels else column.values[probe]
    known = probed >= 0 if column.is_labels else ~np.isnan(probed)
    pairs = zip(probed[known].tolist(), target.codes[probe][known].tolist(), strict=True)
    if len(set(pairs)) > target.distinct:
        return False
    filled = column.codes >= 0
    if column.distinct != target.distinct or filled.mean() < 0.9:
        return False
    joint = (
        column.codes[filled].astype(np.int64) * (int(target.codes.max()) + 1) + target.codes[filled]
    )
    return len(pd.unique(joint)) == len(pd.unique(target.codes[filled])) == target.distinct
