"""From the folds' scores to the study's answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from eigenflow.arms.arm import ArmName
from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.evaluation import wording
from eigenflow.evaluation.fold import ComparedRows, Fold
from eigenflow.evaluation.gains import ALPHA, bootstrapped_gain, corrected_gain
from eigenflow.evaluation.metrics import per_class
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ArmResult, Comparison, Gain, ModelComparison
from eigenflow.evaluation.score_findings import score_findings
from eigenflow.evaluation.scoring import ArmScores, FoldScores, ModelScores, best_position
from eigenflow.evaluation.splits import Split
from eigenflow.tables.records import Table


@quiet()
def conclude(table: Table, plan: Plan, folds: Sequence[FoldScores]) -> Comparison:
    """Compare each model's arms, and recommend one pipeline."""
    folds = sorted(folds, key=lambda fold: fold.index)
    failed = _failures(plan, folds)
    names = [name for name in plan.models if name not in failed]
    if not names:
        reasons = "".join(f"\n{name}: {why}" for name, why in failed.items())
        raise InputError(f"No model could be fitted. Check hyperparameters and models.{reasons}")
    everything = np.arange(len(plan.rows))
    whole = Fold(ComparedRows(table, plan.rows), Split(everything, everything[:1]), plan.metric)
    models = {
        name: _compare(whole, plan, name, [fold.models[name] for fold in folds], len(names))
        for name in names
    }
    recommended = _recommend(plan, models)
    # A scorer such as a correlation is undefined for a constant, which it would put at 0.
    baseline = float(np.nan_to_num(np.nanmean([fold.baseline for fold in folds])))
    return Comparison(
        metric=plan.metric,
        margin=plan.margin,
        rows=len(plan.rows),
        splitting=wording.splitting(plan),
        baseline=baseline,
        models=models,
        failed=failed,
        verdict=models[recommended[0]].verdict,
        headline=wording.headline(plan, models, recommended[0]),
        advice=wording.advice(plan, models, recommended, baseline),
        recommended=recommended,
        worth_shipping=wording.beats_constant(
            plan, models[recommended[0]], recommended[1], baseline
        ),
        findings=tuple(score_findings(plan, folds, models, recommended, baseline, failed)),
    )


def _failures(plan: Plan, folds: Sequence[FoldScores]) -> dict[str, str]:
    failed = {name: why for fold in reversed(folds) for name, why in fold.failed.items()}
    for name in [name for name in plan.models if name not in failed]:
        scores = [[a.scores[plan.metric.name] for a in f.models[name].arms.values()] for f in folds]
        if np.isfinite(scores).all(axis=1).sum() < min(2, len(folds)):
            failed[name] = f"Its {plan.metric.title} is undefined on nearly every fold."
    return failed


def _compare(
    whole: Fold, plan: Plan, name: str, folds: list[ModelScores], rivals: int
) -> ModelComparison:
    """`whole` trains on all compared rows."""
    scored = {arm: [fold.arms[arm] for fold in folds] for arm in plan.arms}
    arms = {arm: _arm(whole.rows, plan, scores) for arm, scores in scored.items()}
    search, searching = plan.searches[name], plan.components.searching
    curve = pd.Series(dtype=float)
    if search.path or searching:
        curves = [fold.outer_curve if search.path else fold.inner_curve for fold in folds]
        counts = np.minimum(search.grid, max(fold.rank for fold in folds))
        curve = pd.DataFrame(curves, columns=counts).mean()
        curve = curve[~curve.index.duplicated()]
    if searching:
        k = int(curve.index[best_position(curve.to_numpy(), plan.metric)])
    else:
        columns = whole.columns(plan.models[name].preprocessing)
        k = plan.components.fixed(columns.spectrum, columns.train)
    curve = curve.dropna()
    if k not in curve.index:
        curve.loc[k] = arms["with_pca"].scores[plan.metric.name]
    curve = curve.sort_index().rename(plan.metric.name).rename_axis("components")
    signed, plain = plan.metric.sign * curve, scored.pop("without_pca")
    gains = {arm: _gain(whole.rows, plan, plain, scores) for arm, scores in scored.items()}
    verdict = gains["with_pca"].verdict
    if verdict in ("helps", "hurts") and rivals > 1:
        # Of several models, one may differ by luck: a difference must survive Bonferroni's rule.
        verdict = _gain(whole.rows, plan, plain, scored["with_pca"], ALPHA / rivals).verdict
    return ModelComparison(
        arms=arms,
        gains=gains,
        components=k,
        fewest_components=int((signed >= signed.max() - plan.margin).idxmax()),
        curve=curve,
        verdict=verdict,
        curve_from="inner" if searching and not search.path else "outer",
    )


def _arm(rows: ComparedRows, plan: Plan, folds: list[ArmScores]) -> ArmResult:
    scores = pd.DataFrame([fold.scores for fold in folds]).dropna(axis=1, how="all")
    scores, tests = scores.rename_axis("fold"), [split.test for split in plan.folds.splits]
    if not len(rows.labels):
        first = [(tests[i], f.prediction.values) for i, f in enumerate(folds) if f.prediction]
        tested, predicted = map(np.concatenate, zip(*first, strict=True))
        columns = {"actual": rows.y[tested], "predicted": predicted}
        return ArmResult(scores, predictions=pd.DataFrame(columns, plan.rows[tested]).sort_index())
    tested = np.concatenate(tests)
    counts = np.sum([fold.confusion for fold in folds if fold.confusion is not None], axis=0)
    counts = counts / (len(tested) / len(np.unique(tested)))
    labels = pd.Index(rows.table.schema.classes)
    return ArmResult(
        scores,
        confusion=pd.DataFrame(counts, labels.rename("actual"), labels.rename("predicted")),
        per_class=pd.DataFrame(
            per_class(counts) | {"support": counts.sum(axis=1).round().astype(int)},
            labels.rename("class"),
        ),
    )


def _gain(
    rows: ComparedRows,
    plan: Plan,
    plain: list[ArmScores],
    arm: list[ArmScores],
    alpha: float = ALPHA,
) -> Gain:
    metric, folds = plan.metric, plan.folds
    if len(arm) == 1 and plain[0].prediction and arm[0].prediction:
        test, pair = folds.splits[0].test, (plain[0].prediction, arm[0].prediction)
        w, units = None if rows.weights is None else rows.weights[test], folds.splitter.units[test]
        return bootstrapped_gain(
            metric, rows.y[test], pair, units, w, folds.seed, plan.margin, alpha
        )
    old, new = (np.array([fold.scores[metric.name] for fold in side]) for side in (plain, arm))
    return corrected_gain(metric.sign * (new - old), folds.test_share, plan.margin, alpha)


def _recommend(plan: Plan, models: dict[str, ModelComparison]) -> tuple[str, ArmName]:
    """The best pipeline. One with PCA competes only if PCA helps its model."""

    def score(name: str) -> float:
        model = models[name]
        return plan.metric.sign * model.arms[model.better_arm].scores[plan.metric.name]

    best = max(models, key=score)
    return best, models[best].better_arm
