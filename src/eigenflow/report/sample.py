"""The rows that pictures are drawn from, and the groups that colour them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eigenflow.report.canvas import COLOURS, GREY, MARKERS, MORE_COLOURS
from eigenflow.report.formats import count, number
from eigenflow.study.result import Result
from eigenflow.tables.records import Table

_CLASS_COLOURS = COLOURS + MORE_COLOURS
MOST_CLASSES = 20
"""Classes with a colour and shape of their own. Smaller ones share grey."""
FEWEST_ROWS = 5
"""A category or a mean of fewer rows comes too close to naming one, and needs `log_rows`."""
_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
_QUARTER_COLOURS = ("#440154", "#31688e", "#35b779", "#d8b800")


@dataclass(frozen=True)
class Group:
    """A class, a quarter of a numeric target, or all rows. `rows` counts the whole table."""

    label: str
    colour: str
    marker: str
    rows: int


@dataclass(frozen=True)
class Sample:
    positions: np.ndarray
    """Shape (m,): where the sampled rows are in the table."""
    matrix: np.ndarray
    """Shape (m, p): those rows of the design."""
    groups: tuple[Group, ...]
    all_codes: np.ndarray
    """Shape (n,): the index in `groups` of each of the table's rows."""

    @property
    def codes(self) -> np.ndarray:
        """Shape (m,): the index in `groups` of each sampled row."""
        return self.all_codes[self.positions]


def draw_sample(result: Result) -> Sample:
    codes, groups = _group(result)
    matrix = result.design.matrix
    size = min(_MOST_ROWS, max(2_000, _MOST_CELLS * matrix.shape[0] // matrix.size))
    positions = thin(matrix.shape[0], size)
    rows = matrix if len(positions) == matrix.shape[0] else matrix[positions]
    return Sample(positions, rows, groups, codes)


def thin(rows: int, most: int) -> np.ndarray:
    """The sorted positions of at most `most` of `rows` rows, the same on every call."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def row_label(table: Table, position: int) -> str:
    """A row's identifier, or else its place in the source, where no row is left out yet."""
    if table.row_names is not None and pd.notna(name := table.row_names.iloc[position]):
        return str(name)
    if table.row_numbers is None:
        return f"row {position + 1:,} of the sample"
    return f"row {table.row_numbers[position]:,}"


def _group(result: Result) -> tuple[np.ndarray, tuple[Group, ...]]:
    table = result.table
    if table.target is None:
        return np.zeros(table.rows, int), (Group("all rows", COLOURS[0], "o", table.rows),)
    if table.schema.task == "regression":
        return _quarters(table.target.to_numpy())
    return _classes(table.target, result.config.threshold)


def _quarters(target: np.ndarray) -> tuple[np.ndarray, tuple[Group, ...]]:
    cuts = np.unique(np.quantile(target, [0.25, 0.5, 0.75], method="lower"))
    cuts = cuts[cuts < target.max()] if cuts[0] < target.max() else np.array([target.mean()])
    codes = np.searchsorted(cuts, target)
    labels = [f"up to {number(cut)}" for cut in cuts] + [f"above {number(cuts[-1])}"]
    sizes = np.bincount(codes, minlength=len(labels)).tolist()
    return codes, tuple(map(Group, labels, _QUARTER_COLOURS, MARKERS, sizes))


def _classes(target: pd.Series, threshold: float | None) -> tuple[np.ndarray, tuple[Group, ...]]:
    classes, labels = pd.factorize(target, sort=True)
    sizes = np.bincount(classes)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES])
    groups = [
        Group(
            _class_label(labels[code], threshold),
            _CLASS_COLOURS[index % len(_CLASS_COLOURS)],
            MARKERS[index % len(MARKERS)],
            int(sizes[code]),
        )
        for index, code in enumerate(shown)
    ]
    if others := len(labels) - len(shown):
        label = count(others, "other class", "other classes")
        if others == 1:
            label = _class_label(labels[np.argsort(-sizes, kind="stable")[-1]], threshold)
        groups.append(Group(label, GREY, "o", int(sizes.sum() - sizes[shown].sum())))
    codes = np.full(len(labels), len(shown))
    codes[shown] = np.arange(len(shown))
    return codes[classes], tuple(groups)


def _class_label(label: object, threshold: float | None) -> str:
    if threshold is None:
        return str(label)
    return f"1 (≥ {threshold:g})" if label else f"0 (< {threshold:g})"
