"""From the folds' scores to the study's answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from eigenflow.errors import InputError
from eigenflow.evaluation import wording
from eigenflow.evaluation.fast.encoding import EncodedColumns, pca_columns
from eigenflow.evaluation.gains import ALPHA, corrected_gain
from eigenflow.evaluation.metrics import METRICS, per_class
from eigenflow.evaluation.plan import Plan, fixed_components
from eigenflow.evaluation.records import Arm, ArmName, Comparison, Gain, ModelComparison, Verdict
from eigenflow.evaluation.score_findings import score_findings
from eigenflow.evaluation.scoring import ArmScores, FoldScores, ModelScores, best_position
from eigenflow.evaluation.splits import target_values
from eigenflow.pca.decompose import decompose
from eigenflow.tables.records import Table


def conclude(table: Table, plan: Plan, folds: Sequence[FoldScores]) -> Comparison:
    """Compare each model's arms, and recommend one pipeline."""
    folds = sorted(folds, key=lambda fold: fold.index)
    failed = {name: why for fold in reversed(folds) for name, why in fold.failed.items()}
    names = [name for name in plan.config.models if name not in failed]
    if not names:
        reasons = "".join(f"\n{name}: {why}" for name, why in failed.items())
        raise InputError(f"No model could be fitted. Check hyperparameters and models.{reasons}")
    rank = max(fold.rank for fold in folds)
    k = None if plan.searching else _components_on_all_rows(table, plan)
    models = {
        name: _compare(table, plan, name, [fold.models[name] for fold in folds], rank, k)
        for name in names
    }
    verdicts = {name: _among(len(models), plan, model) for name, model in models.items()}
    recommended = _recommend(plan, models, verdicts)
    baseline = float(np.nanmean([fold.baseline for fold in folds]))
    return Comparison(
        metric=plan.metric,
        margin=plan.margin,
        rows=len(plan.rows),
        splitting=wording.splitting(plan),
        baseline=baseline,
        models=models,
        failed=failed,
        verdict=verdicts[recommended[0]],
        headline=wording.headline(plan, models, verdicts, recommended[0]),
        advice=wording.advice(plan, models, verdicts, recommended, baseline),
        recommended=recommended,
        worth_shipping=wording.beats_constant(
            plan, models[recommended[0]], recommended[1], baseline
        ),
        findings=tuple(score_findings(plan, folds, models, recommended, baseline, failed)),
    )


def _components_on_all_rows(table: Table, plan: Plan) -> int:
    coded = EncodedColumns.of(table, pca_columns(table), plan.rows)
    X, _ = coded.matrices(np.arange(len(plan.rows)), np.arange(0))
    return fixed_components(plan.config, decompose(X), X)


def _compare(
    table: Table, plan: Plan, name: str, folds: list[ModelScores], rank: int, k: int | None
) -> ModelComparison:
    arms = {arm: _arm(table, plan, [fold.arms[arm] for fold in folds]) for arm in folds[0].arms}
    from_outer = all(fold.outer_curve is not None for fold in folds)
    curve = pd.Series(dtype=float)
    if from_outer or plan.searching:
        curves = [fold.outer_curve if from_outer else fold.inner_curve for fold in folds]
        curve = pd.DataFrame(curves, columns=np.minimum(plan.grids[name], rank)).mean()
        curve = curve[~curve.index.duplicated()]
    if k is None:
        k = int(curve.index[best_position(curve.to_numpy(), plan.metric)])
    curve = curve.dropna()
    if k not in curve.index:
        curve.loc[k] = arms["with_pca"].scores[plan.metric]
    curve = curve.sort_index().rename(plan.metric).rename_axis("components")
    signed = METRICS[plan.metric].sign * curve
    plain = arms["without_pca"]
    return ModelComparison(
        arms=arms,
        gains={arm: _gain(plan, done, plain) for arm, done in arms.items() if done is not plain},
        components=k,
        fewest_components=int((signed >= signed.max() - plan.margin).idxmax()),
        curve=curve,
        curve_from="inner" if plan.searching and not from_outer else "outer",
    )


def _arm(table: Table, plan: Plan, folds: list[ArmScores]) -> Arm:
    scores = pd.DataFrame([fold.scores for fold in folds]).dropna(axis=1, how="all")
    scores = scores.rename_axis("fold")
    if not table.schema.classes:
        first = {i: fold.predicted for i, fold in enumerate(folds) if fold.predicted is not None}
        rows = plan.rows[np.concatenate([plan.splits[i].test for i in first])]
        columns = {"actual": target_values(table)[rows], "predicted": np.hstack([*first.values()])}
        return Arm(scores, predictions=pd.DataFrame(columns, index=rows).sort_index())
    counts = np.sum([fold.confusion for fold in folds if fold.confusion is not None], axis=0)
    counts = counts / (plan.config.repeats or 1)
    labels = pd.Index(table.schema.classes)
    return Arm(
        scores,
        confusion=pd.DataFrame(counts, labels.rename("actual"), labels.rename("predicted")),
        per_class=pd.DataFrame(
            per_class(counts) | {"support": counts.sum(axis=1).round().astype(int)},
            labels.rename("class"),
        ),
    )


def _gain(plan: Plan, arm: Arm, plain: Arm, alpha: float = ALPHA) -> Gain:
    differences = METRICS[plan.metric].sign * (arm.folds[plan.metric] - plain.folds[plan.metric])
    test_share = np.mean([len(s.test) for s in plan.splits]) / np.mean(
        [len(s.train) for s in plan.splits]
    )
    return corrected_gain(differences.to_numpy(), float(test_share), plan.margin, alpha)


def _among(count: int, plan: Plan, model: ModelComparison) -> Verdict:
    """Of `count` models, one may differ by luck: a difference must survive Bonferroni's rule."""
    if model.gain.verdict not in ("helps", "hurts"):
        return model.gain.verdict
    return _gain(plan, model.arms["with_pca"], model.arms["without_pca"], ALPHA / count).verdict


def _recommend(
    plan: Plan, models: dict[str, ModelComparison], verdicts: dict[str, Verdict]
) -> tuple[str, ArmName]:
    """The best pipeline. One with PCA competes only if PCA helps its model."""
    candidates: list[tuple[str, ArmName]] = [(name, "without_pca") for name in models]
    candidates += [(name, "with_pca") for name in models if verdicts[name] == "helps"]
    sign = METRICS[plan.metric].sign
    return max(candidates, key=lambda c: sign * models[c[0]].arms[c[1]].scores[plan.metric])
