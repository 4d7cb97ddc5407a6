"""Scatter plots. Dots snap to a coarse grid, so a picture gives away no row's exact values."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes

from eigenflow.report.sample import Group

MOST_DOTS = 2_500
_CELLS = 120
_LAYERS = 10


def snap(values: np.ndarray) -> np.ndarray:
    """Round each column to a grid across its range."""
    low, span = values.min(axis=0), np.ptp(values, axis=0)
    step = np.where(span > 0, span / _CELLS, 1.0)
    return low + np.round((values - low) / step) * step


def draw_cloud(
    axes: Axes, points: np.ndarray, codes: np.ndarray, groups: Sequence[Group], size: float = 4
) -> None:
    """Draw `points`, of shape (n, 2), in their groups' colours and shapes."""
    opacity = 0.8 if len(points) < 400 else 0.6
    largest_first = sorted(enumerate(groups), key=lambda entry: -entry[1].rows)
    # The groups take turns, or the last to be drawn would bury the others.
    turns = max(1, _LAYERS // len(groups))
    for turn, (code, group) in product(range(turns), largest_first):
        x, y = points[codes == code][turn::turns].T
        axes.plot(x, y, group.marker, color=group.colour, ms=size, mew=0, alpha=opacity)
