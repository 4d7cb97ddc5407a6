"""Rows as dots. Unless rows may be shown, dots are nameless and snap to a coarse grid."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from matplotlib.axes import Axes

from eigenflow.report.labels import Labels
from eigenflow.report.names import Names
from eigenflow.report.sample import Group, Sample, row_label
from eigenflow.tables.records import Table

MOST_DOTS = 2_500
_CELLS = 120
_LAYERS = 6
_FEW_ROWS = 60
"""Up to so many, every row is labelled."""
_MOST_LABELS = 10


@dataclass(frozen=True)
class Dots:
    rows: np.ndarray
    """Shape (m,): where they are in the table."""
    codes: np.ndarray
    """Shape (m,): the index of each in `groups`."""
    groups: tuple[Group, ...]
    names: tuple[str, ...]
    """Empty, or one for each."""
    exact: bool

    @classmethod
    def of(cls, table: Table, sample: Sample, rows: np.ndarray, named: bool, exact: bool) -> "Dots":
        names = tuple(row_label(table, row) for row in rows) if named else ()
        return cls(rows, sample.all_codes[rows], sample.groups, names, exact)

    def place(self, values: np.ndarray) -> np.ndarray:
        return values if self.exact else snap(values)

    def draw(self, axes: Axes, points: np.ndarray) -> None:
        """At `points`, of shape (m, 2), in their groups' colours and shapes."""
        size, opacity = (5, 0.8) if len(points) < 400 else (4, 0.6)
        largest_first = sorted(enumerate(self.groups), key=lambda entry: -entry[1].rows)
        # The groups take turns, or the last to be drawn would bury the others.
        turns = max(1, _LAYERS // len(self.groups)) if len(self.groups) > 1 else 1
        for turn, (code, group) in product(range(turns), largest_first):
            x, y = points[self.codes == code][turn::turns].T
            axes.plot(x, y, group.marker, color=group.colour, ms=size, mew=0, alpha=opacity)

    def label(self, labels: Labels, points: np.ndarray, distances: np.ndarray) -> None:
        """All of a few rows, or else the furthest."""
        if not self.names:
            return
        chosen = np.argsort(-distances, kind="stable")
        chosen = chosen if len(chosen) <= _FEW_ROWS else chosen[:_MOST_LABELS]
        labels.add([self._known.label(self.names[dot]) for dot in chosen], points[chosen])

    @cached_property
    def _known(self) -> Names:
        return Names(self.names)


def snap(values: np.ndarray) -> np.ndarray:
    """Round each column to a grid across its range."""
    low, span = values.min(axis=0), np.ptp(values, axis=0)
    step = np.where(span > 0, span / _CELLS, 1.0)
    return low + np.round((values - low) / step) * step
