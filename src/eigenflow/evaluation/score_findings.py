"""What the scores themselves give reason to check."""

from collections.abc import Iterator, Sequence

from eigenflow.evaluation.metrics import METRICS
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import ArmName
from eigenflow.evaluation.scoring import FoldScores
from eigenflow.evaluation.wording import Models, beats_constant, components, listed, number
from eigenflow.findings import Finding

NEAR_PERFECT = 0.99
FEW_TEST_ROWS = 10


def score_findings(
    plan: Plan,
    folds: Sequence[FoldScores],
    models: Models,
    recommended: tuple[str, ArmName],
    baseline: float,
    failed: dict[str, str],
) -> Iterator[Finding]:
    for name, why in failed.items():
        message = f"The study is incomplete: {name} failed, and is left out. {why}"
        yield Finding("model-failed", message, attention=True)

    scores = models[recommended[0]].arms[recommended[1]].scores
    gauge: str = "r2" if plan.config.task == "regression" else "balanced_accuracy"
    if scores.get(gauge, 0) >= NEAR_PERFECT:
        yield Finding(
            "near-perfect-score",
            f"{recommended[0]} predicts almost perfectly ({METRICS[gauge].title} "
            f"{scores[gauge]:.3f}). Check that no feature gives the target away or is known only "
            "afterwards; drop any that does.",
            attention=True,
        )

    if plan.metric == "r2" and (held_out := len(plan.rows) // plan.config.folds) < FEW_TEST_ROWS:
        yield Finding(
            "few-test-rows",
            f"Each fold tests on about {held_out} rows, and R2 on so few swings wildly. "
            "Compare by mae or rmse, or lower folds.",
            attention=True,
        )

    arms: tuple[ArmName, ...] = ("without_pca", "with_pca")
    if weak := [
        name
        for name, model in models.items()
        if not any(beats_constant(plan, model, arm, baseline) for arm in arms)
    ]:
        yield Finding(
            "no-better-than-constant",
            f"With or without PCA, {listed(weak)} did not clearly beat a constant prediction "
            f"({METRICS[plan.metric].title} {number(baseline)}), so PCA's effect there says "
            "little. Try other models or features.",
            attention=True,
        )

    ranks, searchable = [fold.rank for fold in folds], min(fold.inner_rank for fold in folds)
    if at_edge := [
        f"{name} ({components(k)})"
        for name, model in models.items()
        if plan.searching
        and (
            (k := model.components) == plan.grids[name][-1] < searchable
            or k == plan.grids[name][0] > 1
        )
    ]:
        yield Finding(
            "best-k-at-edge",
            f"The best k of {listed(at_edge)} is at the edge of the candidates, so a better one "
            "may lie beyond. Widen components.",
            attention=True,
        )

    if holders := [name for name in models if name in ("knn", "svm")]:
        yield Finding(
            "model-holds-rows",
            f"A fitted {' or '.join(holders)} model contains preprocessed training rows. Whoever "
            "can load it from MLflow can recover them.",
        )

    wanted = plan.config.components
    if isinstance(wanted, list) and wanted[-1] > min(ranks):
        yield Finding(
            "components-above-rank",
            f"A fold's training rows have only {components(min(ranks))}, fewer than the "
            f"{wanted[-1]} asked for. Such folds use all that they have.",
        )

    scored = next(iter(models.values())).arms["without_pca"].folds[plan.metric]
    if undefined := int(scored.isna().sum()):
        yield Finding(
            "undefined-folds",
            f"{METRICS[plan.metric].title} is undefined on {undefined} of {len(scored)} folds, "
            "whose held-out rows share one target value. The scores rest on the others.",
        )
