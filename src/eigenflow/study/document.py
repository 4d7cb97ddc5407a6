"""A result as plain data: what `run --json` prints and `study.json` stores."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from eigenflow.arms.arm import CONTROLS, ArmName, is_rival, reducer_of
from eigenflow.config.objects import describe
from eigenflow.evaluation.records import Comparison, ModelComparison

if TYPE_CHECKING:
    from eigenflow.study.result import Result


def of_result(result: "Result") -> dict[str, Any]:
    document: dict[str, Any] = {
        "name": result.table.name,
        "headline": result.headline,
        "goal": result.config.goal,
        "data": result.table.to_dict(),
        "pca": {
            "eigenvalues": result.spectrum.eigenvalues.tolist(),
            "explained_variance_ratio": result.spectrum.explained_variance_ratio.tolist(),
            "engine_disagreement": result.engine_disagreement,
            "components": result.components,
        },
        "metric": None,
        "models": of_models(result),
        "findings": [finding.to_dict() for finding in result.findings],
    }
    document |= result.neighbours.to_dict() if result.neighbours else {"neighbours": None}
    if result.neighbours:
        document["advice"] = result.neighbours.advice
    if comparison := result.comparison:
        document |= {
            "metric": comparison.metric.name,
            "verdict": comparison.verdict,
            "advice": comparison.advice,
            "recommended": dict(zip(("model", "arm"), comparison.recommended, strict=True)),
            "worth_shipping": comparison.worth_shipping,
            "rows_to_settle": comparison.models[comparison.recommended[0]].rows_to_settle,
            "compression": _compression(result, comparison),
            "positive": comparison.positive,
            "baseline": comparison.baseline,
            "compared_rows": comparison.rows,
            "splitting": comparison.splitting,
            "failed": comparison.failed,
            "test": result.test and result.test.to_dict(),
        }
    if tracked := result.tracked:
        document |= {
            "run_id": tracked.run_id,
            "flow_run_id": tracked.flow_run_id,
            "tracking_uri": tracked.tracking_uri,
            "url": tracked.url,
            "report": str(tracked.report),
            "pca_uri": tracked.pca_uri,
            "registered": tracked.registered,
        }
    return document


def _compression(result: "Result", comparison: Comparison) -> dict[str, Any]:
    sides = zip(("without", "with"), result.costs.values(), strict=False)
    costs = {side: asdict(cost) for side, cost in sides}
    return comparison.compression.to_dict() | ({"costs": costs} if costs else {})


def of_models(result: "Result") -> dict[str, dict[str, Any]]:
    if not result.comparison:
        return {}
    entries: dict[str, dict[str, Any]] = {}
    for name, model in result.comparison.models.items():
        scores = {
            arm: done.scores[result.comparison.metric.name] for arm, done in model.arms.items()
        }
        uris = result.tracked.model_uris[name] if result.tracked else {}
        entries[name] = entry = {
            "without_pca": scores["without_pca"],
            "with_pca": scores["with_pca"],
            "gain": model.gain.mean,
            "interval": list(model.gain.interval),
            "components": model.components,
            "fewest_components": model.fewest_components,
            "verdict": model.gain.verdict,
            "chosen": describe(model.chosen),
        }
        if controls := {arm: scores[arm] for arm in scores if arm in CONTROLS}:
            entry["controls"] = controls
        if rivals := list(filter(is_rival, scores)):
            entry["reducers"] = {
                reducer_of(arm): _rival(model, arm, scores[arm], uris.get(arm)) for arm in rivals
            }
        if uris:
            entry |= {"model_uri": uris["with_pca"], "without_pca_uri": uris["without_pca"]}
    return entries


def _rival(model: ModelComparison, arm: ArmName, score: float, uri: str | None) -> dict[str, Any]:
    gain, reduction = model.gains[arm], model.reductions[arm]
    return {
        "score": score,
        "components": reduction.components,
        "fewest_components": reduction.compression.components,
        "gain": gain.mean,
        "interval": list(gain.interval),
        "verdict": gain.verdict,
    } | ({"model_uri": uri} if uri else {})
