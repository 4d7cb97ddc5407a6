"""A study as one HTML page that needs no network, and is whole without its script."""

from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.axes import Axes

from eigenflow import __version__
from eigenflow.arms.arm import CONTROLS, PAIR, arm_title
from eigenflow.evaluation.digits import Digits, Scoreboard
from eigenflow.evaluation.phrases import settings
from eigenflow.evaluation.records import Comparison, Gain
from eigenflow.report import choices, curves, formats, heat
from eigenflow.report.blocks import Block, draw_curves, draw_loadings, find_blocks, places_in_design
from eigenflow.report.canvas import Picture, new_axes, snapshot
from eigenflow.report.clouds import MOST_DOTS, Dots
from eigenflow.report.features import TALLEST_BAR, describe_features
from eigenflow.report.history import History
from eigenflow.report.images import rebuild_images
from eigenflow.report.meaning import describe_meaning
from eigenflow.report.models import MOST_CLASSES, describe_mistakes
from eigenflow.report.names import Names
from eigenflow.report.neighbours import draw_neighbours
from eigenflow.report.outliers import draw_outliers, find_outliers
from eigenflow.report.planes import MOST_PAIRED, Planes
from eigenflow.report.sample import Sample, draw_sample, thin
from eigenflow.report.slider import build_slider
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
    axes, sample, rules = new_axes(), draw_sample(result), choices.by_rule(result)
    slider, blocks = build_slider(result), find_blocks(result)
    charts = _draw_by_k(axes, result, rules, slider.ks)
    # Neither a wavelength nor an embedding's dimension means much alone.
    together = {name for block in blocks if block.is_wide for name in block.columns}
    by_column = np.mean([origin in together for origin in result.design.origins]) < 0.5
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
        trends=draw_trends(axes, history) if history else (),
        curves=charts,
        slider=slider,
        costs=overviews.of_costs(result.costs),
        choices=[*choices.by_score(result), *rules, *choices.by_variance(result)],
        sample=sample,
        blocks=[_draw_block(axes, result, sample, block) for block in blocks],
        together=len(together),
        by_column=by_column,
        features=describe_features(result, sample, together),
        meaning=describe_meaning(result),
        gallery=rebuild_images(result, sample),
        **_draw_rows(axes, result, sample, arrows=bool(by_column)),
        **(_answer(axes, result.comparison) if result.comparison else {"digits": Digits()}),
    )
    return Report(html, {f"{name}.png": picture.png for name, picture in charts.items()})


def _draw_by_k(
    axes: Axes, result: Result, rules: list[choices.Choice], ks: list[int]
) -> dict[str, Picture]:
    spectrum, k, comparison = result.spectrum, result.components, result.comparison
    stops = [(stop, 1) for stop in ks]
    charts = {
        "eigenvalues": snapshot(axes, curves.eigenvalues(axes, spectrum, k, rules)),
        "variance": snapshot(axes, curves.variance(axes, spectrum, k), stops),
        "reconstruction_error": snapshot(axes, curves.reconstruction_error(axes, spectrum, k)),
    }
    if comparison:
        alt = curves.score_by_k(axes, comparison, spectrum.rank)
        charts["score_by_k"] = snapshot(axes, alt, stops)
        if len(comparison.compression.savings) > 1:
            charts["loss_by_k"] = snapshot(axes, curves.loss_by_k(axes, comparison), stops)
        if len(comparison.models[comparison.recommended[0]].reductions) > 1:
            charts["rivals_by_k"] = snapshot(axes, curves.rivals_by_k(axes, comparison), stops)
    if result.neighbours:
        charts["neighbours"] = snapshot(axes, draw_neighbours(axes, result.neighbours), stops)
    return charts


def _draw_block(axes: Axes, result: Result, sample: Sample, block: Block) -> dict[str, Any]:
    drawn: dict[str, Any] = {"columns": block.columns, "curves": None, "loadings": None}
    if block.axis is not None:
        alt = draw_curves(axes, result, sample, block, result.config.log_rows)
        drawn["curves"] = snapshot(axes, alt, bare=True)
        if places_in_design(result, block):
            alt = draw_loadings(axes, result, block, MOST_PAIRED)
            drawn["loadings"] = snapshot(axes, alt, bare=True)
    return drawn


def _draw_rows(axes: Axes, result: Result, sample: Sample, arrows: bool) -> dict[str, Any]:
    """The scatter plots, all of the same rows. Only rows with a name can be pointed at."""
    outliers, shown = find_outliers(result), result.config.log_rows
    rows = np.union1d(thin(result.table.rows, MOST_DOTS), outliers.furthest)
    dots = Dots.of(result.table, sample, rows, named=shown, exact=shown)
    planes = Planes(result, dots, min(MOST_PAIRED, result.spectrum.rank), arrows)

    def take(alt: str, points: np.ndarray) -> Picture:
        return snapshot(axes, alt, points if shown else (), bare=True)

    return {
        "row_names": [formats.shorten(name, 60) for name in dots.names],
        "planes": {
            (x + 1, y + 1): take(planes.draw(axes, [x, y]), planes.scores[:, [x, y]])
            for x, y in combinations(range(planes.components), 2)
        },
        "outliers": outliers,
        "outlier_plot": len(outliers.limits) > 1
        and take(draw_outliers(axes, outliers, dots), outliers.points(dots)),
    }


def _answer(axes: Axes, comparison: Comparison) -> dict[str, Any]:
    models, margin, board = comparison.models.values(), comparison.margin, Scoreboard.of(comparison)
    gains = [gain for model in models for gain in model.gains.values()]
    return {
        "metric": comparison.metric,
        "board": board,
        "digits": board.digits,
        "gain_reach": _reach([model.gain for model in models], margin),
        "control_reach": _reach(gains, margin) if len(gains) > len(models) else None,
        "mistakes": describe_mistakes(axes, comparison),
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
    writers = (formats.number, formats.score, formats.percent, formats.count)
    templates.filters |= {
        write.__name__: write for write in (*writers, formats.shorten, redact, settings)
    }
    templates.globals.update(
        version=__version__,
        arm_title=arm_title,
        controls=CONTROLS,
        pair=PAIR,
        digits_of=Digits.of,
        plain_digits=Digits(),
        most_dots=MOST_DOTS,
        most_classes=MOST_CLASSES,
        tallest_bar=TALLEST_BAR,
        heat_steps=heat.STEPS,
    )
    return templates
