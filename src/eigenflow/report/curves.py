"""The charts that run along the number of components."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from eigenflow.arms.arm import arm_title
from eigenflow.evaluation.records import Comparison, Reduction
from eigenflow.pca.spectrum import Spectrum
from eigenflow.report.canvas import (
    COLOURS,
    GREY,
    INK,
    MARKERS,
    add_legend,
    set_up,
    use_log_y,
)
from eigenflow.report.choices import Choice
from eigenflow.report.formats import count, number, percent

_MOST_DOTS = 40
_MOST_ON_A_LINEAR_AXIS = 80


def eigenvalues(axes: Axes, spectrum: Spectrum, k: int, rules: list[Choice]) -> str:
    """The scree plot, with marks at the study's k and at that of each of `rules`."""
    values = spectrum.eigenvalues
    _curve(axes, values, "eigenvalue")
    _scale_to_tail(axes, values)
    ring(axes, k, values[k - 1], label=f"k = {k}")
    for index, rule in enumerate(rules, start=1):
        ring(axes, rule.k, values[rule.k - 1], COLOURS[index], MARKERS[index], rule.title)
    add_legend(axes)
    span = f"from {number(values[0])} to {number(values[-1])}"
    return f"Scree plot of {count(spectrum.rank, 'eigenvalue')}, {span}."


def variance(axes: Axes, spectrum: Spectrum, k: int) -> str:
    shares = spectrum.cumulative_variance
    _curve(axes, shares, "cumulative variance")
    axes.set_ylim(0, 1.05)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    held = f"k = {k} holds {percent(shares[k - 1])}"
    ring(axes, k, shares[k - 1], label=held)
    add_legend(axes)
    return f"Cumulative variance by number of components: {held}."


def reconstruction_error(axes: Axes, spectrum: Spectrum, k: int) -> str:
    errors = spectrum.reconstruction_error
    _curve(axes, errors, "squared error per cell")
    _scale_to_tail(axes, errors)
    left = f"k = {k} leaves {number(errors[k - 1])}"
    ring(axes, k, errors[k - 1], label=left)
    add_legend(axes)
    return f"Reconstruction error by number of components: {left}."


def score_by_k(axes: Axes, comparison: Comparison, rank: int) -> str:
    """Each model's curve, beside a dashed line at its score without PCA."""
    title = _title(comparison)
    longest = max(int(model.curve.index.max()) for model in comparison.models.values())
    along_k(axes, max(rank, longest), title)
    for index, (name, model) in enumerate(comparison.models.items()):
        label = _drawable(name, f"model {index + 1}")
        _score_curve(axes, index, model.reductions["with_pca"], label)
        # A curve from inner folds runs worse than any outer score, and would make PCA look bad.
        if model.curve_from == "outer":
            without = model.arms["without_pca"].scores[comparison.metric.name]
            colour = COLOURS[index % len(COLOURS)]
            axes.plot(axes.get_xlim(), [without, without], color=colour, ls="--", lw=1)
    if any(model.curve_from == "outer" for model in comparison.models.values()):
        axes.plot([], [], color=GREY, ls="--", lw=1, label="without PCA")
    _spare_hopeless_scores(axes, comparison)
    add_legend(axes)
    chosen = ", ".join(f"{name} {model.components}" for name, model in comparison.models.items())
    return f"Each model's {title} by number of components. Chosen: {chosen}."


def loss_by_k(axes: Axes, comparison: Comparison) -> str:
    """The mean loss and its bound, near the margin, where they decide. Rivals get their bound."""
    found, margin = comparison.compression, comparison.margin
    reductions = comparison.models[found.model].reductions
    last = max(int(one.compression.curve.index.max()) for one in reductions.values())
    along_k(axes, last, f"loss of {_title(comparison)}")
    for index, (arm, one) in enumerate(reductions.items()):
        colour, loss = COLOURS[index % len(COLOURS)], one.compression
        whose = _drawable(arm_title(arm), f"rival {index}") if len(reductions) > 1 else "at most"
        axes.plot(loss.curve["loss_at_most"].replace(np.inf, np.nan), color=colour, label=whose)
        if arm == found.arm:
            axes.plot(loss.curve["loss"], color=colour, ls=":", lw=1.2, label="mean")
        if loss.shown:
            ring(axes, loss.components, loss.savings[loss.components], colour)
    axes.axhline(margin, color=GREY, ls="--", lw=1, label="margin")
    curve = found.curve.replace(np.inf, np.nan)
    top = np.nanmin([curve.max(axis=None), np.fmax(8 * margin, 3 * found.savings.min())])
    bottom = min(0.0, curve["loss"].min())
    axes.set_ylim(bottom - 0.05 * abs(top - bottom), max(top, 2 * margin) or 1.0)
    add_legend(axes)
    return f"The loss by number of components, and its bound. Fewest: {found.components}."


def rivals_by_k(axes: Axes, comparison: Comparison) -> str:
    """The recommended model's curve with each reducer."""
    name, title = comparison.recommended[0], _title(comparison)
    reductions = comparison.models[name].reductions
    along_k(axes, max(int(one.curve.index.max()) for one in reductions.values()), title)
    for index, (arm, one) in enumerate(reductions.items()):
        _score_curve(axes, index, one, _drawable(arm_title(arm), f"rival {index}"))
    _spare_hopeless_scores(axes, comparison)
    add_legend(axes)
    return f"The {title} of {name} by number of components, for each reducer."


def _score_curve(axes: Axes, index: int, reduction: Reduction, label: str) -> None:
    colour, curve, k = COLOURS[index % len(COLOURS)], reduction.curve, reduction.components
    marker = MARKERS[index % len(MARKERS)] if len(curve) <= _MOST_DOTS else ""
    axes.plot(curve.index, curve.to_numpy(), color=colour, marker=marker, ms=3.5, label=label)
    if k in curve.index:
        ring(axes, k, curve[k], colour)


def _spare_hopeless_scores(axes: Axes, comparison: Comparison) -> None:
    """R² has no floor, and one hopeless k would flatten all the others."""
    low, high = axes.get_ylim()
    if comparison.metric.name == "r2" and low < -1 and high > 0:
        axes.set_ylim(-1, 1.05)


def _title(comparison: Comparison) -> str:
    """A metric's title may hold the name of a class."""
    return _drawable(comparison.metric.title, _drawable(comparison.metric.name, "score"))


def _drawable(name: str, otherwise: str) -> str:
    """matplotlib has no letters for some names, and reads others as maths."""
    return name if re.fullmatch(r"[^\W_][\w .'+()-]{0,39}", name, re.ASCII) else otherwise


def along_k(axes: Axes, last: int, ylabel: str) -> None:
    if last <= _MOST_ON_A_LINEAR_AXIS:
        set_up(axes, "components, k", ylabel)
        axes.set_xlim(0.5 - last / 100, last * 1.01 + 0.5)
        axes.xaxis.set_major_locator(
            MaxNLocator(8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
        return
    set_up(axes, "components, k (log scale)", ylabel)
    axes.set_xscale("log")
    axes.set_xlim(0.85, last * 1.15)
    ticks = [step * 10**power for power in range(6) for step in (1, 3)]
    axes.set_xticks([tick for tick in ticks if tick <= last])
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())


def _curve(axes: Axes, values: np.ndarray, ylabel: str) -> None:
    along_k(axes, len(values), ylabel)
    marker = "o" if len(values) <= _MOST_DOTS else ""
    axes.plot(np.arange(1, len(values) + 1), values, color=COLOURS[0], marker=marker, ms=3.5)


def _scale_to_tail(axes: Axes, values: np.ndarray) -> None:
    """A linear axis from 0, unless that would press most of the curve flat against it."""
    if 0 < 300 * np.median(values) < values[0]:
        use_log_y(axes)
        axes.yaxis.label.set_text(f"{axes.get_ylabel()} (log scale)")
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
