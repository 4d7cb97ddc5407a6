"""The rows on two components: a score plot or, with the columns' arrows, a biplot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from eigenflow.report.canvas import INK, SQUARE, set_up
from eigenflow.report.clouds import Dots
from eigenflow.report.formats import percent
from eigenflow.report.labels import Labels
from eigenflow.report.meaning import leaders
from eigenflow.report.names import Names
from eigenflow.study.result import Result

MOST_PAIRED = 4
"""Components on the page, which holds a picture of each pair."""
_MOST_ARROWS = 8


@dataclass(frozen=True)
class Planes:
    """A pair is two of the first `components`, counted from 0."""

    result: Result
    dots: Dots
    components: int
    arrows: bool

    @cached_property
    def scores(self) -> np.ndarray:
        rows = self.result.design.matrix[self.dots.rows]
        return self.dots.place(self.result.spectrum.project(rows, self.components))

    def draw(self, axes: Axes, pair: list[int]) -> str:
        spectrum, points = self.result.spectrum, self.scores[:, pair]
        across, up = (f"PC{i + 1} ({percent(spectrum.explained_variance_ratio[i])})" for i in pair)
        set_up(axes, across, up, SQUARE)
        self.dots.draw(axes, points)
        deviations, labels = np.sqrt(spectrum.eigenvalues[pair]), Labels(axes)
        if self.arrows:
            # Both axes span as many deviations: only then do arrows point where their columns grow.
            reach = 1.05 * deviations * np.abs(points / deviations).max(initial=1)
            axes.set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
            self._add_arrows(axes, labels, spectrum.components[pair].T * deviations, 0.6 * reach)
        else:
            axes.autoscale_view()
        self.dots.label(labels, points, np.hypot(*(points / deviations).T))
        return f"{'Biplot' if self.arrows else 'Score plot'}: the rows on {across} and {up}."

    def _add_arrows(
        self, axes: Axes, labels: Labels, loadings: np.ndarray, longest: np.ndarray
    ) -> None:
        shown = leaders(loadings**2, _MOST_ARROWS)
        tips = loadings[shown] / np.hypot(*loadings[shown].T).max() * longest
        axes.quiver(
            *np.zeros_like(tips).T,
            *tips.T,
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.003,
            headwidth=5,
            color=INK,
            zorder=3,
        )
        names = self.result.design.names
        labels.add([self._known.label(names[column]) for column in shown], tips, bold=True)

    @cached_property
    def _known(self) -> Names:
        return Names(self.result.design.names)
