"""Names beside points: inside the plot, and clear of each other."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from eigenflow.report.canvas import GREY, INK, LETTER, LINE, SHARPNESS
from eigenflow.report.names import letters

_GAP = 5
_MOVES = sorted(
    product(range(_GAP, 120, 36), range(-8 * LINE, 9 * LINE, LINE)),
    key=lambda move: np.hypot(*move),
)
"""Away from the point and up, nearest first. A label that has moved gets a line to its point."""


class Labels:
    """For axes whose limits are set."""

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._taken: list[tuple[float, float, float]] = []
        """Each label's left, right and middle height."""

    def add(self, names: Sequence[str], points: np.ndarray, bold: bool = False) -> None:
        """In order. A name for which no room is left is not shown."""
        axes, leaders = self._axes, []
        to_data = axes.transData.inverted()
        for name, point in zip(names, axes.transData.transform(points) / SHARPNESS, strict=True):
            width = min(letters(name) * LETTER * (1.1 if bold else 1), axes.bbox.width / SHARPNESS)
            if not (place := self._find_room(point, width)):
                continue
            self._taken.append(place)
            left, right, y = place
            side = "left" if left + right > 2 * point[0] else "right"
            start, end = to_data.transform(
                SHARPNESS * np.array([point, (left if side == "left" else right, y)])
            )
            axes.text(
                end[0],
                end[1],
                name,
                ha=side,
                va="center",
                size=8.5,
                color=INK,
                weight="bold" if bold else "normal",
                parse_math=False,
                path_effects=[withStroke(linewidth=2, foreground="white")],
            )
            if y != point[1] or min(abs(left - point[0]), abs(right - point[0])) > 2 * _GAP:
                leaders += [start, end, (np.nan, np.nan)]
        if leaders:
            axes.plot(*np.transpose(leaders), color=GREY, lw=0.6, scalex=False, scaley=False)

    def _find_room(self, point: np.ndarray, width: float) -> tuple[float, float, float] | None:
        first, bottom, last, top = (float(end) / SHARPNESS for end in self._axes.bbox.extents)
        x, level = point.tolist()
        outward = 1 if 2 * x > first + last else -1
        for (away, up), side in product(_MOVES, (outward, -outward)):
            left, y = x + away if side > 0 else x - away - width, level + up
            if width > (last - first) / 2 - _GAP:  # It may fit on neither side.
                left = min(max(left, first), last - width)
            is_inside = first <= left <= last - width and bottom <= y <= top
            if is_inside and not any(
                abs(y - other) < LINE - 1 and left < other_right and other_left < left + width
                for other_left, other_right, other in self._taken
            ):
                return left, left + width, y
        return None
