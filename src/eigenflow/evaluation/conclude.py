"""From the folds' scores to the study's answer."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import PAIR, ArmName, failure_key
from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.evaluation import wording
from eigenflow.evaluation.fold import ComparedRows, Fold
from eigenflow.evaluation.gains import ALPHA
from eigenflow.evaluation.phrases import final_failure
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import Comparison, Compression, ModelComparison
from eigenflow.evaluation.savings import Savings
from eigenflow.evaluation.score_findings import PIPED, score_findings
from eigenflow.evaluation.scored_model import ScoredModel
from eigenflow.evaluation.scoring import FoldScores
from eigenflow.evaluation.splits import Split
from eigenflow.evaluation.tuning import Choice
from eigenflow.evaluation.verdicts import Judge, by_fold
from eigenflow.findings import Finding
from eigenflow.tables.records import Table

NO_SAVING = Finding("no-saving", "No saving is shown, so the pipeline is recommended by score.")


@quiet()
def conclude(
    table: Table, plan: Plan, folds: Sequence[FoldScores], unfitted: Mapping[str, str] = {}
) -> Comparison:
    """Compare each model's arms, and recommend one pipeline. `unfitted` models are left out."""
    folds = sorted(folds, key=lambda fold: fold.index)
    everything, rows = np.arange(len(plan.rows)), ComparedRows(table, plan.rows)
    whole = Fold(rows, Split(everything, everything[:1]), plan.metric)
    failed = _failures(plan, folds, whole) | dict(unfitted)
    names = [name for name in plan.models if name not in failed]
    failed = {
        key: why
        for key, why in failed.items()
        if key in plan.models or key.partition("/")[0] in names
    }
    if not names:
        reasons = "".join(f"\n{name}: {why}" for name, why in failed.items())
        if any(isinstance(model.estimator, Pipeline) for model in plan.models.values()):
            reasons += f"\n{PIPED}"
        raise InputError(f"No model could be fitted. Check hyperparameters and models.{reasons}")
    judge = Judge.of(plan, rows, folds, len(names))
    studied = {name: ScoredModel(whole, judge, plan.models[name], folds, failed) for name in names}
    reference = max(studied.values(), key=lambda model: model.plain_merit)
    compression = _fewest(judge, reference, studied.values())
    models = {name: model.compare(compression) for name, model in studied.items()}
    recommended, baseline = _recommend(plan, models), float(np.nanmean(judge.baseline))
    if plan.goal == "compress" and compression.shown:
        recommended = compression.model, compression.arm
    best = models[recommended[0]]
    filled = table.features.size / table.rows
    savings = Savings(plan, models, reference.name, compression, table.total_rows, filled)
    headline, advice = wording.answer(savings, recommended, baseline)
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
        headline=headline,
        advice=advice,
        recommended=recommended,
        worth_shipping=recommended[1] in best.useful,
        compression=compression,
        findings=(
            *score_findings(plan, folds, models, recommended, baseline, failed),
            *([NO_SAVING] if plan.goal == "compress" and not compression.shown else []),
        ),
    )


def _failures(plan: Plan, folds: Sequence[FoldScores], whole: Fold) -> dict[str, str]:
    failed = {name: why for fold in reversed(folds) for name, why in fold.failed.items()}
    for name, arm in product(plan.models, plan.arms):
        if not failed.keys() & {name, key := failure_key(name, arm)}:
            sides = [[fold.models[name].arms[side] for fold in folds] for side in (PAIR[0], arm)]
            plain, own = (by_fold(side, plan.metric.name) for side in sides)
            if np.isfinite(plain - own).sum() < min(2, len(folds)):
                failed[key] = f"Its {plan.metric.title} is undefined on nearly every fold."
            elif arm in plan.reducers and not plan.reducers[arm].sized:
                try:  # Only a fit on all rows tells its k.
                    whole.arm(
                        plan.models[name], plan.searches[name, arm], plan.arms[arm], Choice(1)
                    )
                except Exception as error:
                    failed[key] = final_failure(error)
    return failed


def _fewest(judge: Judge, reference: ScoredModel, models: Iterable[ScoredModel]) -> Compression:
    """PCA on the best model, unless something else is shown to keep its score with fewer."""
    alpha = ALPHA / judge.comparisons
    others = [
        model.compression(arm, alpha, reference)
        for model, arm in product(models, judge.plan.reducers)
        if arm in model.scored and (model, arm) != (reference, "with_pca")
    ]
    shown = [other for other in others if other.shown]
    return min([reference.compression("with_pca"), *shown], key=lambda found: found.components)


def _recommend(plan: Plan, models: dict[str, ModelComparison]) -> tuple[str, ArmName]:
    """The best of the useful pipelines. One with a reducer competes only if that helps."""

    def merit(name: str) -> tuple[bool, float]:
        model = models[name]
        score = model.arms[model.better_arm].scores[plan.metric.name]
        return model.better_arm in model.useful, plan.metric.sign * score

    best = max(models, key=merit)
    return best, models[best].better_arm
