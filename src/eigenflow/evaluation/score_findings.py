"""What the scores themselves give reason to check."""

from collections.abc import Iterator, Sequence

from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import PAIR, ArmName, arm_title
from eigenflow.arms.families import MODELS
from eigenflow.evaluation.digits import Digits
from eigenflow.evaluation.phrases import components, listed
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ModelComparison
from eigenflow.evaluation.scoring import FoldScores
from eigenflow.findings import Finding

Models = dict[str, ModelComparison]

NEAR_PERFECT = 0.99
FEW_TEST_ROWS = 10
PIPED = (
    "A Pipeline's transformers get scaled numbers, or components. Pass those that need the raw "
    "values as steps."
)


def score_findings(
    plan: Plan,
    folds: Sequence[FoldScores],
    models: Models,
    recommended: tuple[str, ArmName],
    baseline: float,
    failed: dict[str, str],
) -> Iterator[Finding]:
    for name, why in failed.items():
        model, _, arm = name.partition("/")
        name = f"{model} {arm_title(arm)}" if arm else model
        message = f"The study is incomplete: {name} failed, and is left out. {why}"
        yield Finding("model-failed", message, attention=True)

    scores = models[recommended[0]].arms[recommended[1]].scores
    gauge = "r2" if plan.metric.task == "regression" else "balanced_accuracy"
    if scores.get(gauge, 0) >= NEAR_PERFECT:
        yield Finding(
            "near-perfect-score",
            f"{recommended[0]} predicts almost perfectly ({plan.metrics[gauge].title} "
            f"{scores[gauge]:.3f}). Check that no feature gives the target away or is known only "
            "afterwards; drop any that does.",
            attention=True,
        )

    if (
        plan.metric.name == "r2"
        and (held_out := len(plan.rows) // plan.folds.count) < FEW_TEST_ROWS
    ):
        yield Finding(
            "few-test-rows",
            f"Each fold tests on about {held_out} rows, and R2 on so few swings wildly. "
            "Compare by mae or rmse, or lower folds.",
            attention=True,
        )

    if weak := [name for name, model in models.items() if not model.useful & {*model.shipped}]:
        score = Digits.of(plan.metric, [baseline], plan.margin)(baseline)
        constant = "" if plan.metric.one_sided else f" ({plan.metric.title} {score})"
        yield Finding(
            "no-better-than-constant",
            f"With or without PCA, {listed(weak)} did not clearly beat a constant prediction"
            f"{constant}, so PCA's effect there says little. Try other models or features.",
            attention=recommended[0] in weak,
        )

    if plan.metric.one_sided:
        yield Finding(
            "one-sided-metric",
            f"{plan.metric.title[0].upper()}{plan.metric.title[1:]} can be won by naming one class "
            "nearly always, or nearly never. So a pipeline must also beat chance in balanced "
            f"accuracy; {recommended[0]} has {scores.get('balanced_accuracy', 0):.3f}. f1 and "
            "average_precision weigh both kinds of error.",
        )

    for name in models:
        fits = [fold.models[name].arms[arm].converged for fold in folds for arm in PAIR]
        if stopped := fits.count(False):
            yield Finding(
                "not-converged",
                f"{name} stopped before it converged in {stopped} of {len(fits)} fits, which can "
                "favour either arm. Raise its max_iter under hyperparameters.",
                attention=name == recommended[0],
            )

    best = plan.models[recommended[0]]
    needs_none = best.family in (MODELS["forest"], MODELS["boosting"])
    for_score = plan.goal == "score"
    if (
        for_score
        and recommended[1] != "without_pca"
        and len(best.candidates) == 1
        and not needs_none
    ):
        yield Finding(
            "untuned-model",
            f"{best.name} was not tuned, and dropping components acts as a penalty. A tuned "
            "one may do as well without PCA: list candidates under grids, and leave tune on.",
            attention=True,
        )

    searchable = {name: min(fold.models[name].inner_rank for fold in folds) for name in models}
    if at_edge := {
        name: f"{name} ({components(model.components)})"
        for name, model in models.items()
        if plan.components.searching
        and for_score
        and _is_at_edge(model.components, plan.searches[name, "with_pca"].grid, searchable[name])
    }:
        yield Finding(
            "best-k-at-edge",
            f"The best k of {listed(at_edge.values())} is at the edge of the candidates, so a "
            "better one may lie beyond. Widen components.",
            attention=recommended[0] in at_edge,
        )

    if piped := [name for name in plan.models if isinstance(plan.models[name].estimator, Pipeline)]:
        yield Finding("pipeline-follows-pca", f"{listed(piped)}: {PIPED}")

    holders = [name for name in models if plan.models[name].holds_rows]
    if holders := holders + [one.title for one in plan.reducers.values() if one.holds_rows]:
        yield Finding(
            "model-holds-rows",
            f"A fitted {' or '.join(holders)} model contains preprocessed training rows. Whoever "
            "can load it from MLflow can recover them.",
        )

    rank = min(fold.models[name].rank for fold in folds for name in models)
    if (wanted := plan.components.counts) and wanted[-1] > rank:
        yield Finding(
            "components-above-rank",
            f"A fold's training rows have only {components(rank)}, fewer than the "
            f"{wanted[-1]} asked for. Such folds use all that they have.",
        )

    scored = next(iter(models.values())).arms["without_pca"].folds[plan.metric.name]
    if undefined := int(scored.isna().sum()):
        yield Finding(
            "undefined-folds",
            f"{plan.metric.title} is undefined on {undefined} of {len(scored)} folds, "
            "as happens where held-out rows lack a class or share one target value. The scores "
            "rest on the others.",
        )


def _is_at_edge(k: int, grid: tuple[int, ...], searchable: int) -> bool:
    return k == grid[-1] < searchable or k == grid[0] > 1
