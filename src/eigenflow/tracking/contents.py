"""What each run of a study holds, as plain records. `writer` sends them to MLflow."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import chain
from math import isfinite
from typing import Any

import pandas as pd
import yaml

from eigenflow.arms.arm import ArmName, reducer_of
from eigenflow.config.objects import describe, title
from eigenflow.evaluation.digits import Scoreboard
from eigenflow.evaluation.records import Comparison, Compression
from eigenflow.report.page import Report
from eigenflow.search.neighbours import Neighbours
from eigenflow.shipping.spreadsheet import escape_formulas
from eigenflow.study.outcome import Outcome
from eigenflow.study.provenance import code_version, study_key, versions
from eigenflow.study.result import Result
from eigenflow.tracking import tags
from eigenflow.tracking.markdown import as_text

MAX_STEPS = 1000
"""Of a curve. The eigenvalue table has them all."""
MAX_MATRIX = 200
"""Columns of the covariance table, and of the eigenvector table unless k is larger."""

Point = tuple[str, float, int]


@dataclass(frozen=True)
class RunContents:
    part: str
    name: str
    description: str
    params: dict[str, Any]
    metrics: list[Point]
    """The one that matters most comes first: MLflow's compare page plots that by default."""
    tags: dict[str, str]
    files: dict[str, str | bytes] = field(default_factory=dict)


def of_study(result: Result, report: Report, experiment: str, label: str) -> RunContents:
    config, comparison, spectrum = result.config, result.comparison, result.spectrum
    settings = result.settings() | {"experiment": experiment}
    outcome = Outcome.model_validate(document := result.to_dict())
    metrics = [
        ("components", result.components, 0),
        ("variance_kept", spectrum.cumulative_variance[result.components - 1], 0),
        ("engine_disagreement", result.engine_disagreement, 0),
        *_curve("eigenvalue", spectrum.eigenvalues),
        *_curve("sklearn_eigenvalue", result.cross_check.eigenvalues),
        *_curve("explained_variance_ratio", spectrum.explained_variance_ratio),
        *_curve("cumulative_variance", spectrum.cumulative_variance),
        *_curve("reconstruction_error", spectrum.reconstruction_error),
    ]
    labels = {
        tags.KIND: "study",
        tags.NAME: result.table.name,
        tags.HEADLINE: result.headline,
        tags.COMPLETE: "false" if comparison and comparison.failed else "true",
        tags.DIGEST: result.table.digest,
        tags.KEY: study_key(result.table.digest, config),
        "version.code": code_version(),
        **{f"version.{name}": number for name, number in versions(config).items()},
    }
    story = [result.headline, document.get("advice"), result.tuning]
    story += [result.test.headline if result.test else None, config.description]
    story += [finding.message for finding in result.findings if finding.attention]
    if outcome.worth_shipping is not None:
        labels[tags.WORTH_SHIPPING] = str(outcome.worth_shipping).lower()
    if result.neighbours:
        metrics = [*_neighbours(result.neighbours), *metrics]
    if comparison:
        name, arm = comparison.recommended
        best = comparison.models[name]
        if result.transforming_arm:
            labels[tags.TRANSFORMER] = f"{name}/{arm}"
        labels |= {tags.VERDICT: comparison.verdict, tags.RECOMMENDED: f"{name}/{arm}"}
        metrics = [
            ("recommended_score", best.arms[arm].scores[comparison.metric.name], 0),
            ("baseline_score", comparison.baseline, 0),
            *_gain(comparison, name, "with_pca"),
            *metrics,
            *_by_k("score_by_k", best.curve),
            *_compression(comparison.compression),
            *(
                (f"{key}_{side}", value, 0)
                for side, cost in zip(("without", "with"), result.costs.values(), strict=False)
                for key, value in asdict(cost).items()
            ),
            *_tested(result, name, arm),
        ]
    if k := outcome.recommended_components:
        metrics.append(("recommended_components", k, 0))
    answer = outcome.saving or outcome.verdict or f"{result.components} components"
    return RunContents(
        part="study",
        name=f"{label}: {answer}" + (f", ship {outcome.choice}" if comparison else ""),
        description="\n\n".join(as_text(line) for line in story if line),
        params={key: settings[key] for key in _PARAMS}
        | _named(result)
        | {"rows": spectrum.rows, "columns": len(result.table.schema.columns)},
        metrics=metrics,
        tags=labels,
        files={
            "report.html": report.html,
            "config.yaml": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True),
            "study.json": json.dumps({"format": tags.FORMAT_VERSION} | document, indent=1),
            **{f"pictures/{name}": picture for name, picture in report.pictures.items()},
            **{f"tables/{name}.csv": _csv(table) for name, table in _tables(result).items()},
        },
    )


def of_arm(
    result: Result, comparison: Comparison, name: str, arm: ArmName, study_label: str
) -> RunContents:
    assert result.plan
    model = comparison.models[name]
    kind, reduction = result.plan.arms[arm], model.reductions.get(arm, model.reductions["with_pca"])
    done, label = model.arms[arm], f"{name} {kind.title}"
    scores = {key: value for key, value in done.scores.items() if key != "components"}
    k = "all" if kind.keeps_all else reduction.components if kind.reducer else "none"
    metric, chosen = comparison.metric.name, describe(model.chosen.get(arm, {}))
    board = Scoreboard.of(comparison)
    story = f"{label}: {metric} {board.digits(scores[metric])}, {comparison.splitting}."
    gain, digits = board.gain(name, arm) if arm in model.gains else None, board.digits
    if gain:
        story += f" Gain {digits(gain.mean, '+')} ({digits.interval(gain)}): {gain.verdict}."
    if (name, arm) == comparison.recommended and comparison.worth_shipping:
        story += " This is the pipeline to ship."
    tables = {"folds": done.folds, "confusion": done.confusion, "per_class": done.per_class}
    return RunContents(
        part=f"{name}/{arm}",
        name=f"{label}{f' (k={k})' if isinstance(k, int) else ''}, {study_label}"[:250],
        description=as_text(story),
        params={
            "model": name,
            "arm": arm,
            "components": k,
            "scaler": "none" if kind.unscaled else result.config.scaler,
            "metric": metric,
            "hyperparameters": describe(dict(result.plan.models[name].given)),
            "chosen": chosen,
            **{f"chosen.{key}": value for key, value in chosen.items()},
        },
        metrics=[
            ("score", scores[metric], 0),
            *((key, value, 0) for key, value in scores.items()),
            *_gain(comparison, name, arm),
            *_curve("fold_score", done.folds[metric]),
            *_by_k("score_by_k", reduction.curve),
            *(_compression(reduction.compression) if kind.has_own_k else ()),
            *_tested(result, name, arm),
        ],
        tags={
            tags.KIND: "arm",
            tags.NAME: result.table.name,
            tags.VERDICT: gain.verdict if gain else "reference",
            **({tags.BETTER: "true"} if arm == model.better_arm else {}),
        },
        files={f"{key}.csv": _csv(table) for key, table in tables.items() if table is not None},
    )


_PARAMS = (
    "data", "target", "task", "threshold", "group", "time", "scaler", "impute", "components",
    "variance", "folds", "repeats", "inner_folds", "seed", "margin", "controls", "weights",
    "query", "transpose", "labels", "tune", "positive", "test", "distance", "share", "goal",
)  # fmt: skip


def _named(result: Result) -> dict[str, Any]:
    """The settings that may hold objects, by name. `config.yaml` has them whole."""
    plan, config = result.plan, result.config
    return {
        "models": list(plan.models if plan else config.models),
        "reducers": [*map(reducer_of, plan.reducers)] if plan else ["pca"],
        "metric": plan.metric.name if plan else None,
        "steps": [title(step) for step in config.steps],
        "cv": None if config.cv is None else title(config.cv),
    }


def _curve(key: str, values: Iterable[float]) -> list[Point]:
    return [
        (key, value, step) for step, value in zip(range(1, MAX_STEPS + 1), values, strict=False)
    ]


def _by_k(key: str, curve: pd.Series) -> list[Point]:
    return [(key, value, int(k)) for k, value in curve.head(MAX_STEPS).items() if isfinite(value)]


def _saving(k: int, of: int, loss: float) -> list[Point]:
    return [("fewest_components", k, 0), ("dimensions", of, 0), ("loss_at_most", loss, 0)]


def _compression(found: Compression) -> list[Point]:
    return [
        *_saving(found.components, found.of, found.loss_at_most),
        *_by_k("loss_by_k", found.curve["loss"]),
        *_by_k("loss_at_most_by_k", found.curve["loss_at_most"]),
    ]


def _neighbours(found: Neighbours) -> list[Point]:
    curves = {"kept": "", "low": "_low", "high": "_high", "first": "_first"}
    points = [_by_k(f"neighbours{name}_by_k", found.curve[key]) for key, name in curves.items()]
    if found.wanted is not None:
        k, loss = (found.components, 1 - found.at_least) if found.saves else (found.width, 0.0)
        points.append(_saving(k, found.width, loss))
    return [
        ("neighbours_kept", found.curve.loc[found.components, "kept"], 0),
        ("neighbours_at_least", found.at_least, 0),
        *chain(*points),
    ]


def _gain(comparison: Comparison, name: str, arm: ArmName) -> list[Point]:
    gain = comparison.models[name].gains.get(arm)
    values = (gain.mean, *gain.interval) if gain else (0.0, 0.0, 0.0)
    return [(key, v, 0) for key, v in zip(("gain", "gain_low", "gain_high"), values, strict=True)]


def _tested(result: Result, name: str, arm: ArmName) -> list[Point]:
    if not result.test or (name, arm) not in result.test.arms:
        return []
    gain = result.test.rivals.get((name, arm), result.test.gains[name])
    values = {"score": result.test.arms[name, arm], "gain": gain.mean}
    values |= zip(("gain_low", "gain_high"), gain.interval, strict=True)
    return [(f"test_{key}", value, 0) for key, value in values.items() if isfinite(value)]


def _tables(result: Result) -> dict[str, pd.DataFrame]:
    spectrum, names = result.spectrum, list(result.design.names[:MAX_MATRIX])
    if spectrum.is_partial:  # The rest of a wide matrix's eigenvectors are in the model.
        vectors = result.pca.eigenvectors.iloc[:, : _kept(result)]
        return {"eigenvalues": result.pca.eigenvalues, "eigenvectors": vectors}
    factors = spectrum.components[:, :MAX_MATRIX]
    return {
        "eigenvalues": result.pca.eigenvalues,
        "eigenvectors": result.pca.eigenvectors.iloc[:, : max(result.components, _kept(result))],
        "covariance": pd.DataFrame((factors.T * spectrum.eigenvalues) @ factors, names, names),
    }


def _kept(result: Result) -> int:
    """As many eigenvectors as fit the cells of a full covariance table."""
    return max(10, MAX_MATRIX**2 // len(result.design.names))


def _csv(table: pd.DataFrame) -> str:
    return escape_formulas(table).to_csv()
