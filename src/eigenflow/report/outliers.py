"""Rows that are far along the components (Hotelling's T²) or far from them (Q)."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils import gen_even_slices

from eigenflow.pca.limits import distances, q_limit, t2_limit
from eigenflow.report.canvas import INK, add_legend, set_up
from eigenflow.report.clouds import Dots
from eigenflow.report.formats import tick
from eigenflow.report.labels import Labels
from eigenflow.report.sample import row_label
from eigenflow.study.result import Result

ALPHA = 0.05
_MOST_NAMED = 10
_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Limit:
    title: str
    value: float
    beyond: int


@dataclass(frozen=True)
class Outliers:
    k: int
    limits: tuple[Limit, ...]
    """For T² and, unless the rank is 1, for Q."""
    named: tuple[tuple[str, np.ndarray], ...]
    """With `log_rows`, the furthest outliers, each with one value per limit."""
    ratios: np.ndarray
    """Shape (n, limits): each row's distances, in multiples of their limits."""
    furthest: np.ndarray
    """Positions in the table."""
    expected: float = ALPHA

    def points(self, dots: Dots) -> np.ndarray:
        """Root scales leave room for the bulk beside an outlier at a hundred times the limit."""
        return dots.place(np.sqrt(self.ratios[dots.rows]))


def find_outliers(result: Result) -> Outliers:
    spectrum, matrix, k = result.spectrum, result.design.matrix, result.pca.outlier_components
    blocks = gen_even_slices(matrix.shape[0], 1 + matrix.size // _BLOCK_CELLS)
    values = np.hstack([distances(spectrum, matrix[rows], k) for rows in blocks]).T
    bounds = np.array([t2_limit(spectrum, k, ALPHA), q_limit(spectrum, k, ALPHA, values[:, 1])])
    bounds = bounds[bounds > 0]
    values = values[:, : len(bounds)]
    ratios = values / bounds
    furthest = _furthest(ratios.max(axis=1))
    return Outliers(
        k,
        tuple(map(Limit, ("T²", "Q"), bounds, (ratios > 1).sum(axis=0))),
        tuple(
            (row_label(result.table, row), values[row])
            for row in furthest
            if result.config.log_rows
        ),
        ratios,
        furthest,
    )


def _furthest(ratios: np.ndarray) -> np.ndarray:
    beyond = np.flatnonzero(ratios > 1)
    return beyond[np.argsort(-ratios[beyond], kind="stable")[:_MOST_NAMED]]


def draw_outliers(axes: Axes, outliers: Outliers, dots: Dots) -> str:
    set_up(axes, "T², in multiples of its limit", "Q, in multiples of its limit")
    points = outliers.points(dots)
    dots.draw(axes, points)
    axes.axvline(1, color=INK, ls="--", lw=1, label=f"{1 - ALPHA:.0%} limits")
    axes.axhline(1, color=INK, ls="--", lw=1)
    right, top = 1.06 * points.max(axis=0).clip(min=1.1)
    axes.set(xlim=(0, right), ylim=(0, top))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda root, _: tick(root**2))
    add_legend(axes)
    dots.label(Labels(axes), points, points.max(axis=1))
    return "Each row's Q residual against its Hotelling T², with both limits."
