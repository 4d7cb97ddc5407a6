"""`result.plot`: the report's charts as matplotlib figures."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from eigenflow.errors import InputError
from eigenflow.evaluation.records import Comparison
from eigenflow.report import blocks, choices, curves
from eigenflow.report.canvas import INK, LETTER, LINE, SHARPNESS, new_axes, pad
from eigenflow.report.clouds import Dots
from eigenflow.report.meaning import draw_loading_bars
from eigenflow.report.names import Names, letters
from eigenflow.report.neighbours import draw_neighbours
from eigenflow.report.outliers import Outliers, draw_outliers, find_outliers
from eigenflow.report.planes import Planes
from eigenflow.report.sample import Sample, draw_sample
from eigenflow.study.result import Result


@dataclass(frozen=True, repr=False)
class Plots:
    """Each method returns a new `Figure`, which shows in a notebook and has `savefig`.

    Components count from 1. `labels` names all of a few rows, or the furthest of many; by default
    it follows `log_rows`.
    """

    result: Result

    def __repr__(self) -> str:
        return f"Plots({', '.join(name for name in vars(Plots) if not name.startswith('_'))})"

    def scree(self) -> Figure:
        """The eigenvalues, with the study's k and that of each rule."""
        result, axes = self.result, new_axes()
        curves.eigenvalues(axes, result.spectrum, result.components, choices.by_rule(result))
        return _figure(axes)

    def variance(self) -> Figure:
        """The cumulative share of variance by k."""
        curves.variance(axes := new_axes(), self.result.spectrum, self.result.components)
        return _figure(axes)

    def score_by_k(self) -> Figure:
        """Each model's score by k, beside its score without PCA."""
        curves.score_by_k(axes := new_axes(), self._comparison, self.result.spectrum.rank)
        return _figure(axes)

    def loss_by_k(self) -> Figure:
        """The most that is lost by k, beside the margin."""
        curves.loss_by_k(axes := new_axes(), self._comparison)
        return _figure(axes)

    def neighbours(self) -> Figure:
        """The share of each row's nearest rows that is kept, by k."""
        if not self.result.neighbours:
            raise InputError("This study searched no neighbours. They are for embeddings alone.")
        draw_neighbours(axes := new_axes(), self.result.neighbours)
        return _figure(axes)

    def scores(self, x: int = 1, y: int = 2, *, labels: bool | None = None) -> Figure:
        """The rows on the components `x` and `y`, by class or by quarter of the target."""
        return self._plane(x, y, labels, arrows=False)

    def biplot(self, x: int = 1, y: int = 2, *, labels: bool | None = None) -> Figure:
        """`scores`, with arrows for the columns that load most on the two components."""
        return self._plane(x, y, labels, arrows=True)

    def loadings(self, components: int = 3) -> Figure:
        """Of the first components: lines along a spectrum, or bars for the leading columns."""
        result, axes = self.result, new_axes()
        if not isinstance(components, Integral) or components < 1:
            raise InputError(f"components must be a whole number from 1, not {components!r}.")
        if ordered := [one for one in self._ordered if blocks.places_in_design(result, one)]:
            blocks.draw_loadings(axes, result, ordered[0], components)
        else:
            draw_loading_bars(axes, result, components)
        return _figure(axes)

    def curves(self) -> Figure:
        """Spectra or other ordered columns: some rows, and each group's mean."""
        if not self._ordered:
            raise InputError("This table has no ordered columns, such as a spectrum's.")
        axes = new_axes()
        blocks.draw_curves(axes, self.result, self._sample, self._ordered[0], single_rows=True)
        return self._with_groups(axes)

    def outliers(self, *, labels: bool | None = None) -> Figure:
        """Each row's Q residual against its Hotelling T², with their limits."""
        if len(self._outliers.limits) < 2:
            raise InputError("This table has one component, which leaves no residual to plot.")
        draw_outliers(axes := new_axes(), self._outliers, self._dots(labels))
        return self._with_groups(axes)

    @property
    def _comparison(self) -> Comparison:
        if not self.result.comparison:
            raise InputError("This study is PCA alone, and has no scores by k. Give it a target.")
        return self.result.comparison

    @cached_property
    def _sample(self) -> Sample:
        return draw_sample(self.result)

    @cached_property
    def _outliers(self) -> Outliers:
        return find_outliers(self.result)

    @cached_property
    def _ordered(self) -> list[blocks.Block]:
        return [block for block in blocks.find_blocks(self.result) if block.axis is not None]

    def _dots(self, labels: bool | None) -> Dots:
        rows = np.union1d(self._sample.positions, self._outliers.furthest)
        named = self.result.config.log_rows if labels is None else labels
        return Dots.of(self.result.table, self._sample, rows, named, exact=True)

    def _plane(self, x: int, y: int, labels: bool | None, arrows: bool) -> Figure:
        rank, axes = self.result.spectrum.rank, new_axes()
        if x == y or not all(isinstance(one, Integral) and 1 <= one <= rank for one in (x, y)):
            raise InputError(f"Choose two different components from 1 to {rank}, not {x} and {y}.")
        Planes(self.result, self._dots(labels), max(x, y), arrows).draw(axes, [x - 1, y - 1])
        return self._with_groups(axes)

    def _with_groups(self, axes: Axes) -> Figure:
        """The page sets this legend as text."""
        groups = self._sample.groups
        if len(groups) > 1:
            known = Names([group.label for group in groups])
            names = [known.short(group.label, 40) for group in groups]
            keys = [Line2D([], [], color=one.colour, marker=one.marker, ls="") for one in groups]
            lacking = (LINE + 2) * (len(groups) + 1) - axes.figure.bbox.height / SHARPNESS
            pad(axes, right=45 + LETTER * max(map(letters, names)), top=max(lacking, 0))
            legend = axes.figure.legend(
                keys, names, loc="upper right", frameon=False, fontsize=9, labelspacing=0.25
            )
            for text in legend.get_texts():
                text.set(parse_math=False, color=INK)
        return _figure(axes)


def _figure(axes: Axes) -> Figure:
    return cast(Figure, axes.figure)
