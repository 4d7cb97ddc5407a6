"""Score the folds, reach the verdicts, and train what is shipped."""

from prefect import get_run_logger
from prefect.futures import as_completed
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import opaque

from eigenflow.evaluation import workers
from eigenflow.evaluation.pipelines import fit_pca_pipeline, fit_pipelines
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.scoring import FoldScores, score_fold
from eigenflow.progress import announce
from eigenflow.provenance import study_key
from eigenflow.result import Result, assemble
from eigenflow.tables.records import Table
from eigenflow.tasks.cache import remembered
from eigenflow.tasks.policy import step
from eigenflow.tracking.writer import Shipment


@step("evaluate", task_run_name="evaluate-fold-{fold}")
def evaluate_fold(table: Table, plan: Plan, fold: int) -> FoldScores:
    return remembered(
        f"{study_key(table.digest, plan.config)}-fold-{fold}",
        lambda: workers.on_worker(plan, score_fold, table, plan, fold),
        keep=lambda scores: not scores.failed,
    )


def evaluate(table: Table, plan: Plan) -> list[FoldScores]:
    """One task per fold, on every core."""
    total = len(plan.splits)
    with workers.limited(plan.config), ThreadPoolTaskRunner(workers.count(plan.config)) as runner:
        inputs = {"table": opaque(table), "plan": opaque(plan)}
        folds = [runner.submit(evaluate_fold, inputs | {"fold": fold}) for fold in range(total)]
        announce("Scoring the folds")
        for count, _ in enumerate(as_completed(folds), start=1):
            announce(f"Scoring the folds: {count} of {total}")
        return [fold.result() for fold in folds]


conclude = step("conclude", "Reaching the verdict")(assemble)


@step("train", "Training the pipelines")
def train(result: Result, plan: Plan) -> Shipment:
    def fit() -> Shipment:
        comparison = result.comparison
        models = fit_pipelines(result.table, plan, comparison) if comparison else {}
        return Shipment(fit_pca_pipeline(result.table, result.components), models)

    get_run_logger().info("%s", result.headline)
    names = "+".join(result.comparison.models if result.comparison else ())
    return remembered(f"{study_key(result.table.digest, plan.config)}-train-{names}", fit)
