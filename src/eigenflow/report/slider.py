"""The figures that change as the reader moves k."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eigenflow.arms.arm import arm_title
from eigenflow.evaluation.digits import Scoreboard
from eigenflow.evaluation.phrases import bound
from eigenflow.evaluation.records import Comparison, rounded_up
from eigenflow.report.formats import MISSING, percent
from eigenflow.study.result import Result

_MOST_STOPS = 100
Reading = tuple[str, pd.Series, Callable[[float], str]]
"""A title, values by k, and how to write one."""


@dataclass(frozen=True)
class Slider:
    ks: list[int]
    start: int
    """The place in `ks` of the study's own k."""
    readings: list[tuple[str, list[str]]]
    """Each title, with a text for each k."""


def build_slider(result: Result) -> Slider:
    """It stops at each k that was measured or, if those are too few, all along the spectrum."""
    spectrum, measured, k = result.spectrum, list(_measured(result)), result.components
    if result.comparison and result.config.goal == "compress":
        found = result.comparison.compression
        k = found.components if found.shown else k
    stops = {int(one) for _, values, _ in measured for one in values.index}
    if len(stops) < 3:
        stops |= {*range(1, min(spectrum.rank, _MOST_STOPS) + 1)}
        stops |= {*np.geomspace(1, spectrum.rank, _MOST_STOPS).round().astype(int).tolist()}
    ks = sorted(stops | {k})
    variance = pd.Series(spectrum.cumulative_variance, range(1, spectrum.rank + 1))
    readings = [
        (title, [write(value) if np.isfinite(value) else MISSING for value in values.reindex(ks)])
        for title, values, write in [("variance kept by PCA", variance, percent), *measured]
    ]
    return Slider(ks, ks.index(k), readings)


def _measured(result: Result) -> Iterator[Reading]:
    if result.comparison:
        yield from _of_models(result.comparison)
    if result.neighbours:
        yield "neighbours kept", result.neighbours.curve["kept"], percent


def _of_models(comparison: Comparison) -> Iterator[Reading]:
    """Each model's score with PCA. Of the model that is compressed, also rivals and losses."""
    digits = Scoreboard.of(comparison).digits

    def at_most(loss: float) -> str:
        return bound(rounded_up(max(loss, comparison.margin / 100) if loss > 0 else 0))

    for name, model in comparison.models.items():
        is_compressed = name == comparison.compression.model
        for arm, one in model.reductions.items():
            subject = f"{name} {arm_title(arm)}"
            if is_compressed or arm == "with_pca":
                yield f"{comparison.metric.title}, {subject}", one.curve, digits
            if is_compressed and len(one.compression.savings):
                yield f"loss at most, {subject}", one.compression.curve["loss_at_most"], at_most
