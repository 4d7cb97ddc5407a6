"""The charts that run along the number of components."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from eigenflow.arms.arm import arm_title
from eigenflow.evaluation.records import Comparison
from eigenflow.pca.spectrum import Spectrum
from eigenflow.report.canvas import (
    COLOURS,
    GREY,
    INK,
    MARKERS,
    Picture,
    add_legend,
    finish,
    new_axes,
    use_log_y,
)
from eigenflow.report.formats import count, number, percent

_MOST_DOTS = 40
_MOST_ON_A_LINEAR_AXIS = 80


def eigenvalues(spectrum: Spectrum, k: int, rules: dict[str, int]) -> Picture:
    """The scree plot, with marks at the study's k and at that of each of `rules`."""
    values = spectrum.eigenvalues
    axes = _curve(values, "eigenvalue")
    _scale_to_tail(axes, values)
    ring(axes, k, values[k - 1], label=f"k = {k}")
    for index, (rule, kept) in enumerate(rules.items(), start=1):
        ring(axes, kept, values[kept - 1], COLOURS[index], MARKERS[index], rule)
    add_legend(axes)
    span = f"from {number(values[0])} to {number(values[-1])}"
    return finish(axes, f"Scree plot of {count(spectrum.rank, 'eigenvalue')}, {span}.")


def variance(spectrum: Spectrum, k: int) -> Picture:
    shares = spectrum.cumulative_variance
    axes = _curve(shares, "cumulative variance")
    axes.set_ylim(0, 1.05)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    held = f"k = {k} holds {percent(shares[k - 1])}"
    ring(axes, k, shares[k - 1], label=held)
    add_legend(axes)
    return finish(axes, f"Cumulative variance by number of components: {held}.")


def reconstruction_error(spectrum: Spectrum, k: int) -> Picture:
    errors = spectrum.reconstruction_error
    axes = _curve(errors, "mean squared error per cell")
    _scale_to_tail(axes, errors)
    left = f"k = {k} leaves {number(errors[k - 1])}"
    ring(axes, k, errors[k - 1], label=left)
    add_legend(axes)
    return finish(axes, f"Reconstruction error by number of components: {left}.")


def score_by_k(comparison: Comparison, rank: int) -> Picture:
    """Each model's curve, beside a dashed line at its score without PCA."""
    title = comparison.metric.title
    longest = max(int(model.curve.index.max()) for model in comparison.models.values())
    axes = along_k(max(rank, longest), title)
    for index, (name, model) in enumerate(comparison.models.items()):
        colour, curve = COLOURS[index % len(COLOURS)], model.curve
        label = _drawable(name, f"model {index + 1}")
        marker = MARKERS[index % len(MARKERS)] if len(curve) <= _MOST_DOTS else ""
        axes.plot(curve.index, curve.to_numpy(), color=colour, marker=marker, ms=3.5, label=label)
        # A curve from inner folds runs worse than any outer score, and would make PCA look bad.
        if model.curve_from == "outer":
            without = model.arms["without_pca"].scores[comparison.metric.name]
            axes.plot(axes.get_xlim(), [without, without], color=colour, ls="--", lw=1)
        if model.components in curve.index:
            ring(axes, model.components, curve[model.components], colour)
    if any(model.curve_from == "outer" for model in comparison.models.values()):
        axes.plot([], [], color=GREY, ls="--", lw=1, label="without PCA")
    low, high = axes.get_ylim()
    if comparison.metric.name == "r2" and low < -1 and high > 0:
        # R² has no floor, and one hopeless k would flatten all the others.
        axes.set_ylim(-1, 1.05)
    add_legend(axes)
    chosen = ", ".join(f"{name} {model.components}" for name, model in comparison.models.items())
    return finish(axes, f"Each model's {title} by number of components. Chosen: {chosen}.")


def loss_by_k(comparison: Comparison) -> Picture:
    """The mean loss and its bound, near the margin, where they decide."""
    found, margin = comparison.compression, comparison.margin
    curve = found.curve.replace(np.inf, np.nan)
    axes = along_k(int(curve.index.max()), f"loss of {comparison.metric.title}")
    axes.plot(curve.index, curve["loss_at_most"], color=COLOURS[1], label="at most, at 95%")
    axes.plot(curve.index, curve["loss"], color=COLOURS[0], label="mean")
    axes.axhline(margin, color=GREY, ls="--", lw=1, label="margin")
    if found.shown:
        ring(
            axes, found.components, found.savings[found.components], label=f"k = {found.components}"
        )
    top = min(curve.max(axis=None), max(8 * margin, 3 * found.savings.min()))
    bottom = min(0.0, curve["loss"].min())
    axes.set_ylim(bottom - 0.05 * abs(top - bottom), max(top, 2 * margin) or 1.0)
    add_legend(axes)
    return finish(
        axes, f"The loss by number of components, and its bound. Fewest: {found.components}."
    )


def rivals_by_k(comparison: Comparison) -> Picture | None:
    """The recommended model's curve with each reducer, if there are several."""
    name, title = comparison.recommended[0], comparison.metric.title
    reductions = comparison.models[name].reductions
    if len(reductions) < 2:
        return None
    axes = along_k(max(int(one.curve.index.max()) for one in reductions.values()), title)
    for index, (arm, one) in enumerate(reductions.items()):
        colour, label = COLOURS[index % len(COLOURS)], _drawable(arm_title(arm), f"rival {index}")
        axes.plot(one.curve.index, one.curve.to_numpy(), color=colour, label=label)
        ring(axes, one.components, one.curve[one.components], colour)
    add_legend(axes)
    return finish(axes, f"The {title} of {name} by number of components, for each reducer.")


def _drawable(name: str, otherwise: str) -> str:
    """matplotlib has no letters for some names, and reads others as maths."""
    return name if re.fullmatch(r"[^\W_][\w .+()-]{0,39}", name, re.ASCII) else otherwise


def along_k(last: int, ylabel: str) -> Axes:
    if last <= _MOST_ON_A_LINEAR_AXIS:
        axes = new_axes("components, k", ylabel)
        axes.set_xlim(0.5 - last / 100, last * 1.01 + 0.5)
        axes.xaxis.set_major_locator(
            MaxNLocator(8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
        return axes
    axes = new_axes("components, k (log scale)", ylabel)
    axes.set_xscale("log")
    axes.set_xlim(0.85, last * 1.15)
    ticks = [step * 10**power for power in range(6) for step in (1, 3)]
    axes.set_xticks([tick for tick in ticks if tick <= last])
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    return axes


def _curve(values: np.ndarray, ylabel: str) -> Axes:
    axes = along_k(len(values), ylabel)
    marker = "o" if len(values) <= _MOST_DOTS else ""
    axes.plot(np.arange(1, len(values) + 1), values, color=COLOURS[0], marker=marker, ms=3.5)
    return axes


def _scale_to_tail(axes: Axes, values: np.ndarray) -> None:
    """A linear axis from 0, unless that would press most of the curve flat against it."""
    if 0 < 300 * np.median(values) < values[0]:
        use_log_y(axes)
        axes.set_ylabel(f"{axes.get_ylabel()} (log scale)")
        axes.set_ylim(values[values > 0].min() / 2, values[0] * 3)
    else:
        top = values[0] or 1.0
        axes.set_ylim(-0.05 * top, 1.1 * top)


def ring(
    axes: Axes,
    k: int,
    value: float,
    colour: str = INK,
    marker: str = "o",
    label: str | None = None,
) -> None:
    axes.plot([k], [value], marker, ms=10, mfc="none", mec=colour, mew=1.4, label=label)
