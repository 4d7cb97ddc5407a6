"""From the folds' scores to the study's answer."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import ARMS, PAIR, ArmName
from eigenflow.arms.models import Model
from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.evaluation import wording
from eigenflow.evaluation.fold import ComparedRows, Fold
from eigenflow.evaluation.metrics import per_class
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ArmResult, Comparison, ModelComparison
from eigenflow.evaluation.score_findings import PIPED, score_findings
from eigenflow.evaluation.scoring import ArmScores, FoldScores, ModelScores
from eigenflow.evaluation.splits import Split
from eigenflow.evaluation.tuning import Choice, choose
from eigenflow.evaluation.verdicts import Judge
from eigenflow.tables.records import Table


@quiet()
def conclude(
    table: Table, plan: Plan, folds: Sequence[FoldScores], unfitted: Mapping[str, str] = {}
) -> Comparison:
    """Compare each model's arms, and recommend one pipeline. `unfitted` models are left out."""
    folds = sorted(folds, key=lambda fold: fold.index)
    failed = _failures(plan, folds) | dict(unfitted)
    names = [name for name in plan.models if name not in failed]
    if not names:
        reasons = "".join(f"\n{name}: {why}" for name, why in failed.items())
        if any(isinstance(model.estimator, Pipeline) for model in plan.models.values()):
            reasons += f"\n{PIPED}"
        raise InputError(f"No model could be fitted. Check hyperparameters and models.{reasons}")
    everything, rows = np.arange(len(plan.rows)), ComparedRows(table, plan.rows)
    whole = Fold(rows, Split(everything, everything[:1]), plan.metric)
    judge = Judge.of(plan, rows, folds, len(names))
    models = {
        name: _compare(whole, judge, plan.models[name], [fold.models[name] for fold in folds])
        for name in names
    }
    recommended, baseline = _recommend(plan, models), float(np.nanmean(judge.baseline))
    best = models[recommended[0]]
    return Comparison(
        metric=plan.metric,
        positive=None if plan.positive is None else table.schema.classes[plan.positive],
        margin=plan.margin,
        rows=len(plan.rows),
        splitting=wording.splitting(plan),
        baseline=baseline,
        models=models,
        failed=failed,
        verdict=best.verdict,
        headline=wording.headline(plan, models, recommended[0]),
        advice=wording.advice(plan, models, recommended, baseline, table.total_rows),
        recommended=recommended,
        worth_shipping=recommended[1] in best.useful,
        findings=tuple(score_findings(plan, folds, models, recommended, baseline, failed)),
    )


def _failures(plan: Plan, folds: Sequence[FoldScores]) -> dict[str, str]:
    failed = {name: why for fold in reversed(folds) for name, why in fold.failed.items()}
    for name in [name for name in plan.models if name not in failed]:
        scores = [[a.scores[plan.metric.name] for a in f.models[name].arms.values()] for f in folds]
        if np.isfinite(scores).all(axis=1).sum() < min(2, len(folds)):
            failed[name] = f"Its {plan.metric.title} is undefined on nearly every fold."
    return failed


def _compare(whole: Fold, judge: Judge, model: Model, folds: list[ModelScores]) -> ModelComparison:
    """`whole` trains on all compared rows."""
    plan, metric, search = judge.plan, judge.plan.metric, judge.plan.searches[model.name]
    scored = {arm: [fold.arms[arm] for fold in folds] for arm in plan.arms}
    arms = {arm: _arm(whole.rows, plan, scores) for arm, scores in scored.items()}
    counts = np.minimum(search.grid, max(fold.rank for fold in folds)).astype(int)
    if plan.components.searching:
        by_k = np.nanmean(_surfaces(scored["with_pca"]), axis=0).reshape(len(counts), -1)
        curve = pd.Series(metric.sign * np.nanmax(metric.sign * by_k, axis=1), counts)
        tried = counts.tolist()
    else:
        columns = whole.columns(model.preprocessing)
        tried = [plan.components.fixed(columns.spectrum, columns.train)]
        drawn = [fold.curve for fold in folds if fold.curve is not None]
        curve = pd.DataFrame(drawn, columns=counts, dtype=float).mean()
    choices = {
        "without_pca": _to_ship(plan, scored["without_pca"], [1]),
        "with_pca": _to_ship(plan, scored["with_pca"], tried),
    }
    shipped = {arm: whole.arm(model, search, ARMS[arm], choices[arm], False) for arm in PAIR}
    curve, k = curve[~curve.index.duplicated()].dropna(), choices["with_pca"].k
    if k not in curve.index:
        curve.loc[k] = arms["with_pca"].scores[metric.name]
    curve = curve.sort_index().rename(metric.name).rename_axis("components")
    signed, ruling = metric.sign * curve, judge.rule(scored)
    return ModelComparison(
        arms=arms,
        gains=ruling.gains,
        components=k,
        fewest_components=int((signed >= signed.max() - plan.margin).idxmax()),
        curve=curve,
        verdict=ruling.verdict,
        useful=ruling.useful,
        better_arm=ruling.better_arm,
        rows_to_settle=ruling.rows_to_settle,
        shipped=shipped,
        chosen={
            arm: model.candidates[choices[arm].candidate]
            | search.rule.params(model, whole.y)
            | ({"threshold": cut.probability} if (cut := shipped[arm].threshold) else {})
            for arm in PAIR
        },
        curve_from="inner" if plan.components.searching and not search.path else "outer",
    )


def _surfaces(folds: list[ArmScores]) -> np.ndarray:
    """Outer folds train on more rows, so their choice suits all rows better."""
    from_outer = all(fold.outer is not None for fold in folds)
    return np.array([fold.outer if from_outer else fold.inner for fold in folds])


def _to_ship(plan: Plan, folds: list[ArmScores], counts: list[int]) -> Choice:
    if folds[0].inner is None:
        return Choice(counts[0])
    return choose(_surfaces(folds), counts, plan.metric, plan.tolerance)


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


def _recommend(plan: Plan, models: dict[str, ModelComparison]) -> tuple[str, ArmName]:
    """The best of the useful pipelines. One with PCA competes only if PCA helps its model."""

    def merit(name: str) -> tuple[bool, float]:
        model = models[name]
        score = model.arms[model.better_arm].scores[plan.metric.name]
        return model.better_arm in model.useful, plan.metric.sign * score

    best = max(models, key=merit)
    return best, models[best].better_arm
