"""Score the folds, reach the verdicts, and train what is shipped."""

from dataclasses import replace
from functools import partial

from prefect import get_run_logger

from eigenflow.evaluation import workers
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.scoring import FoldScores, score_fold
from eigenflow.runtime.cache import remembered
from eigenflow.runtime.progress import counted
from eigenflow.shipping.fitting import fit_pipelines
from eigenflow.study.provenance import study_key
from eigenflow.study.result import Result, Shipment, assemble
from eigenflow.study.sequence import fit_pca_pipeline
from eigenflow.tables.records import Table
from eigenflow.tasks.policy import step
from eigenflow.tasks.runners import numbered_step, on_cluster, on_threads

evaluate_fold = numbered_step("evaluate", "fold")


def evaluate(table: Table, plan: Plan) -> list[FoldScores]:
    """One task per fold, on every core or on the cluster."""
    config, total = plan.config, len(plan.splits)
    if not total:
        return []
    if config.dask:
        # A plan that costs nothing starts no processes: Dask's workers are the processes.
        work = partial(_score, table, replace(plan, seconds=0.0))
        folds = on_cluster(evaluate_fold, work, total, config.dask)
    else:
        work = partial(_score_once, table, plan)
        folds = on_threads(evaluate_fold, work, total, workers.count(config))
    with workers.limited(config):
        return list(counted("Scoring the folds", folds, total))


def _score(table: Table, plan: Plan, fold: int) -> FoldScores:
    return workers.on_worker(plan, score_fold, table, plan, fold)


def _score_once(table: Table, plan: Plan, fold: int) -> FoldScores:
    return remembered(
        f"{study_key(table.digest, plan.config)}-fold-{fold}",
        lambda: _score(table, plan, fold),
        keep=lambda scores: not scores.failed,
    )


conclude = step("conclude", "Reaching the verdict")(assemble)


@step("train", "Training the pipelines")
def train(result: Result, plan: Plan) -> Shipment:
    def fit() -> Shipment:
        comparison = result.comparison
        models = fit_pipelines(result.table, plan, comparison) if comparison else {}
        return Shipment(fit_pca_pipeline(result.table, result.spectrum, result.components), models)

    get_run_logger().info("%s", result.headline)
    names = "+".join(result.comparison.models if result.comparison else ())
    return remembered(f"{study_key(result.table.digest, plan.config)}-train-{names}", fit)
