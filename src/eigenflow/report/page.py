"""A study as one HTML page that needs no network and no JavaScript."""

from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from eigenflow import __version__
from eigenflow.arms.arm import CONTROLS, PAIR, arm_title
from eigenflow.evaluation.phrases import settings
from eigenflow.evaluation.records import Comparison, Gain
from eigenflow.report import choices, curves, formats, heat
from eigenflow.report.canvas import Picture
from eigenflow.report.clouds import MOST_DOTS
from eigenflow.report.features import TALLEST_BAR, describe_features
from eigenflow.report.history import History
from eigenflow.report.images import rebuild_images
from eigenflow.report.meaning import PLANE_SIZE, describe_meaning
from eigenflow.report.models import MOST_CLASSES, describe_mistakes
from eigenflow.report.names import Names
from eigenflow.report.neighbours import draw_neighbours
from eigenflow.report.outliers import find_outliers
from eigenflow.report.sample import draw_sample
from eigenflow.report.trend import draw_trends
from eigenflow.runtime.redaction import redact
from eigenflow.study import overviews
from eigenflow.study.result import Result


@dataclass(frozen=True, repr=False)
class Report:
    html: str
    pictures: dict[str, bytes]
    """The page's main charts, by file name."""


def render(result: Result, history: History | None = None) -> Report:
    """Draw the study's charts and fill the page. Safe to call from any thread."""
    sample, rules = draw_sample(result), choices.by_rule(result)
    charts = _draw_curves(result, rules)
    schema = result.table.schema
    levels = chain(*schema.levels.values())
    page = _templates().get_template("page.html")
    html = page.render(
        result=result,
        config=result.config,
        table=result.table,
        comparison=result.comparison,
        metrics=result.plan.metrics if result.plan else {},
        names=Names([*schema.layout, *result.design.names, *schema.classes, *levels]),
        history=history,
        trends=draw_trends(history) if history else (),
        curves=charts,
        costs=overviews.of_costs(result.costs),
        choices=[*choices.by_score(result), *rules, *choices.by_variance(result)],
        sample=sample,
        features=describe_features(result, sample),
        meaning=describe_meaning(result, sample),
        outliers=find_outliers(result, sample),
        gallery=rebuild_images(result, sample),
        **(_answer(result.comparison, result.comparison.margin) if result.comparison else {}),
    )
    return Report(html, {f"{name}.png": picture.png for name, picture in charts.items()})


def _draw_curves(result: Result, rules: list[choices.Choice]) -> dict[str, Picture]:
    spectrum, k = result.spectrum, result.components
    charts = {
        "eigenvalues": curves.eigenvalues(spectrum, k, {rule.title: rule.k for rule in rules}),
        "variance": curves.variance(spectrum, k),
        "reconstruction_error": curves.reconstruction_error(spectrum, k),
    }
    if result.comparison:
        charts["score_by_k"] = curves.score_by_k(result.comparison, spectrum.rank)
        if len(result.comparison.compression.savings) > 1:
            charts["loss_by_k"] = curves.loss_by_k(result.comparison)
        if rivals := curves.rivals_by_k(result.comparison):
            charts["rivals_by_k"] = rivals
    if result.neighbours:
        charts["neighbours"] = draw_neighbours(result.neighbours)
    return charts


def _answer(comparison: Comparison, margin: float) -> dict[str, Any]:
    models = comparison.models.values()
    gains = [gain for model in models for gain in model.gains.values()]
    return {
        "metric": comparison.metric,
        "gain_reach": _reach([model.gain for model in models], margin),
        "control_reach": _reach(gains, margin) if len(gains) > len(models) else None,
        "mistakes": describe_mistakes(comparison),
    }


def _reach(gains: list[Gain], margin: float) -> float:
    """How far from 0 an axis must go to show `gains` and the margin."""
    ends = np.abs([margin, *(end for gain in gains for end in (gain.mean, *gain.interval))])
    return float(ends[np.isfinite(ends)].max()) or 1.0


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # A run fills each template once, so compiling is most of the cost.
    )
    writers = (formats.number, formats.score, formats.signed, formats.percent, formats.count)
    templates.filters |= {
        write.__name__: write for write in (*writers, formats.shorten, redact, settings)
    }
    templates.globals.update(
        version=__version__,
        arm_title=arm_title,
        controls=CONTROLS,
        pair=PAIR,
        plane_size=PLANE_SIZE,
        most_dots=MOST_DOTS,
        most_classes=MOST_CLASSES,
        tallest_bar=TALLEST_BAR,
        heat_steps=heat.STEPS,
    )
    return templates
