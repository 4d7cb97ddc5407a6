"""Where each model goes wrong, with and without PCA."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from eigenflow.arms.arm import ARMS, PAIR
from eigenflow.evaluation.records import Comparison
from eigenflow.report.canvas import COLOURS, INK, Picture, add_legend, set_up, snapshot
from eigenflow.report.clouds import MOST_DOTS, snap
from eigenflow.report.heat import Heat, shade
from eigenflow.report.sample import thin

MOST_CLASSES = 30
"""In a confusion matrix."""


@dataclass(frozen=True)
class Mistakes:
    """One model's held-out errors. Pairs are in the order of `PAIR`."""

    confusions: tuple[Heat, ...] = ()
    per_class: tuple[tuple[object, float, np.ndarray], ...] = ()
    """Each class with its rows, then pairs of its precision, recall and F1."""
    residuals: Picture | None = None


def describe_mistakes(axes: Axes, comparison: Comparison) -> dict[str, Mistakes]:
    described = {}
    for name, model in comparison.models.items():
        arms = [model.arms[arm] for arm in PAIR]
        predictions = [arm.predictions for arm in arms if arm.predictions is not None]
        scores = [arm.per_class for arm in arms if arm.per_class is not None]
        described[name] = Mistakes(
            tuple(_confusion(arm.confusion) for arm in arms if arm.confusion is not None),
            _per_class(scores) if scores else (),
            snapshot(axes, _residuals(axes, name, predictions), bare=True) if predictions else None,
        )
    return described


def _largest_positions(sizes: pd.Series) -> np.ndarray:
    return np.sort(np.argsort(-sizes.round(6).to_numpy(), kind="stable")[:MOST_CLASSES])


def _per_class(scores: list[pd.DataFrame]) -> tuple[tuple[object, float, np.ndarray], ...]:
    support = scores[0]["support"]
    values = np.column_stack([arm[key] for key in ("precision", "recall", "f1") for arm in scores])
    return tuple(zip(support.index, support, values, strict=True))


def _confusion(counts: pd.DataFrame) -> Heat:
    """The largest classes, shaded by the share of the true class that each cell holds."""
    sizes = counts.sum(axis=1)
    kept = _largest_positions(sizes)
    shown = counts.iloc[kept, kept]
    if len(kept) < len(counts):
        others = sizes.iloc[kept] - shown.sum(axis=1)
        shown = pd.concat([shown, others.rename("(others)")], axis=1)
    return shade(shown, "z,.0f", shown.div(sizes.iloc[kept], axis=0))


def _residuals(axes: Axes, name: str, predictions: list[pd.DataFrame]) -> str:
    set_up(axes, "predicted", "actual minus predicted")
    # Rings and crosses stay apart where both arms predict the same.
    for arm, frame, colour, marker in zip(PAIR, predictions, COLOURS, "o+", strict=False):
        dots = frame.iloc[thin(len(frame), MOST_DOTS // 2)]
        x, y = snap(np.column_stack([dots["predicted"], dots["actual"] - dots["predicted"]])).T
        axes.plot(x, y, marker, color=colour, mfc="none", ms=5, mew=0.8, label=ARMS[arm].title)
    axes.axhline(0, color=INK, lw=0.8)
    add_legend(axes)
    return f"Residuals of {name} against its predictions, with and without PCA."
