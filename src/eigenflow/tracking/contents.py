"""What each run of a study holds, as plain records. `writer` sends them to MLflow."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import yaml

from eigenflow.evaluation.records import ARM_TITLES, ArmName, Comparison
from eigenflow.report.page import Report
from eigenflow.shipping.spreadsheet import escape_formulas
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


def of_study(result: Result, report: Report) -> RunContents:
    config, comparison, spectrum = result.config, result.comparison, result.spectrum
    settings = config.to_dict()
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
        tags.NAME: str(config.name),
        tags.HEADLINE: result.headline,
        tags.COMPLETE: "false" if comparison and comparison.failed else "true",
        tags.DIGEST: result.table.digest,
        tags.KEY: study_key(result.table.digest, config),
        "version.code": code_version(),
        **{f"version.{name}": number for name, number in versions().items()},
    }
    story = [result.headline, comparison.advice if comparison else None, config.description]
    story += [finding.message for finding in result.findings if finding.attention]
    outcome = f"{result.components} components"
    if comparison:
        name, arm = comparison.recommended
        best = comparison.models[name]
        choice = f"{name} {ARM_TITLES[arm]}" if comparison.worth_shipping else "nothing yet"
        outcome = f"{comparison.verdict}, ship {choice}"
        labels |= {tags.VERDICT: comparison.verdict, tags.RECOMMENDED: f"{name}/{arm}"}
        metrics = [
            ("recommended_score", best.arms[arm].scores[comparison.metric], 0),
            ("baseline_score", comparison.baseline, 0),
            *_gain(comparison, name, "with_pca"),
            *metrics,
            *_by_k(best.curve),
        ]
    return RunContents(
        part="study",
        name=f"{config.name}: {outcome}",
        description="\n\n".join(as_text(line) for line in story if line),
        params={key: settings[key] for key in _PARAMS}
        | {"rows": spectrum.rows, "columns": len(result.table.schema.columns)},
        metrics=metrics,
        tags=labels,
        files={
            "report.html": report.html,
            "config.yaml": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True),
            "study.json": json.dumps({"format": tags.FORMAT_VERSION} | result.to_dict(), indent=1),
            **{f"pictures/{name}": picture for name, picture in report.pictures.items()},
            **{f"tables/{name}.csv": _csv(table) for name, table in _tables(result).items()},
        },
    )


def of_arm(result: Result, comparison: Comparison, name: str, arm: ArmName) -> RunContents:
    model = comparison.models[name]
    done, title = model.arms[arm], f"{name} {ARM_TITLES[arm]}"
    scores = {key: value for key, value in done.scores.items() if key != "components"}
    k = {"without_pca": "none", "rotation": "all"}.get(arm, model.components)
    story = f"{title}: {comparison.metric} {scores[comparison.metric]:.3f}, {comparison.splitting}."
    if gain := model.gains.get(arm):
        low, high = gain.interval
        story += f" Gain {gain.mean:+.3f} ({low:+.3f} to {high:+.3f}): {gain.verdict}."
    if (name, arm) == comparison.recommended and comparison.worth_shipping:
        story += " This is the pipeline to ship."
    tables = {"folds": done.folds, "confusion": done.confusion, "per_class": done.per_class}
    return RunContents(
        part=f"{name}/{arm}",
        name=f"{title}{f' (k={k})' if isinstance(k, int) else ''}, {result.config.name}"[:250],
        description=as_text(story),
        params={
            "model": name,
            "arm": arm,
            "components": k,
            "scaler": "none" if arm == "no_scaling" else result.config.scaler,
            "metric": comparison.metric,
            "hyperparameters": result.config.to_dict()["hyperparameters"].get(name, {}),
        },
        metrics=[
            ("score", scores[comparison.metric], 0),
            *((key, value, 0) for key, value in scores.items()),
            *_gain(comparison, name, arm),
            *_curve("fold_score", done.folds[comparison.metric]),
            *_by_k(model.curve),
        ],
        tags={
            tags.KIND: "arm",
            tags.NAME: str(result.config.name),
            tags.VERDICT: gain.verdict if gain else "reference",
        },
        files={f"{key}.csv": _csv(table) for key, table in tables.items() if table is not None},
    )


_PARAMS = (
    "data", "target", "task", "threshold", "group", "time", "scaler", "impute", "components",
    "variance", "models", "metric", "folds", "repeats", "inner_folds", "seed", "margin", "controls",
)  # fmt: skip


def _curve(key: str, values: Iterable[float]) -> list[Point]:
    return [
        (key, value, step) for step, value in zip(range(1, MAX_STEPS + 1), values, strict=False)
    ]


def _by_k(curve: pd.Series) -> list[Point]:
    return [("score_by_k", score, int(k)) for k, score in curve.dropna().head(MAX_STEPS).items()]


def _gain(comparison: Comparison, name: str, arm: ArmName) -> list[Point]:
    gain = comparison.models[name].gains.get(arm)
    values = (gain.mean, *gain.interval) if gain else (0.0, 0.0, 0.0)
    return [(key, v, 0) for key, v in zip(("gain", "gain_low", "gain_high"), values, strict=True)]


def _tables(result: Result) -> dict[str, pd.DataFrame]:
    spectrum, names = result.spectrum, list(result.design.names[:MAX_MATRIX])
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
