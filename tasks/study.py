"""The stages of `study.sequence` as tasks."""

from collections.abc import Callable, Iterator
from functools import partial
from math import nan
from typing import TypeVar

from prefect import get_run_logger

from eigenflow.config import Config
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.scoring import FoldScores, score_fold
from eigenflow.evaluation.workers import Workers
from eigenflow.runtime.cache import remembered
from eigenflow.study import sequence
from eigenflow.study.assembly import Prepared, assemble
from eigenflow.study.provenance import is_reusable, study_key
from eigenflow.study.result import Result
from eigenflow.tables.records import Table
from eigenflow.tasks.policy import step
from eigenflow.tasks.runners import numbered_step, on_cluster, on_threads

T = TypeVar("T")


def evaluate(study: Prepared) -> list[FoldScores]:
    """One task per fold, on every core or on the cluster."""
    plan = study.plan
    assert plan
    table, config, total = study.table, study.config, len(plan.folds.splits)
    evaluate_fold = numbered_step("evaluate", "fold", partial(_score_lines, plan.metric.name))
    if config.dask:
        work = partial(_score_on_cluster, table, plan, config.workers)
        folds = on_cluster(evaluate_fold, work, total, config.dask)
        return sequence.gather(folds, plan, 1)
    workers, once = sequence.workers_for(study), _once(table, config)

    def score(fold: int) -> FoldScores:
        work = partial(workers.call, score_fold, table, plan, fold)
        return once(f"fold-{fold}", work, lambda scores: not scores.failed)

    with workers.limited():
        folds = on_threads(evaluate_fold, score, total, workers.count)
        return sequence.gather(folds, plan, workers.count)


def train(result: Result) -> Result:
    get_run_logger().info("%s", result.headline)
    pipelines, failed = result.pipelines, result.comparison and result.comparison.failed
    once = _once(result.table, result.config, reusable=not failed)
    pipelines.fitted.update(once("train", pipelines.fit_all, lambda _: not pipelines.failed))
    return result


TASKS = sequence.Stages(
    prepare=step("preprocess", "Preprocessing")(sequence.prepare),
    read_test=step("ingest-test", "Reading the test table")(sequence.read_test),
    take_spectrum=step("manual-pca", "Taking the spectrum")(sequence.take_spectrum),
    check_spectrum=step("sklearn-pca", "Checking it against scikit-learn")(sequence.check_spectrum),
    measure_neighbours=step("neighbours", "Searching for neighbours")(sequence.measure_neighbours),
    evaluate=evaluate,
    conclude=step("conclude", "Reaching the verdict")(assemble),
    train=step("train", "Training the pipelines")(train),
    score_test=step("test", "Scoring the test table")(sequence.score_test),
    lazy=False,
)


def _score_lines(metric: str, fold: FoldScores) -> Iterator[str]:
    for name, model in fold.models.items():
        scores = [
            f"{arm} {done.scores.get(metric, nan):.4f}"
            + (f" (k={k:.0f})" if (k := done.scores.get("components")) else "")
            for arm, done in model.arms.items()
        ]
        yield f"Fold {fold.index}, {name}, {metric}: {', '.join(scores)}"
    for name, why in fold.failed.items():
        yield f"Fold {fold.index}, {name} failed: {why}"


def _score_on_cluster(table: Table, plan: Plan, cores: int | None, fold: int) -> FoldScores:
    """Dask's workers are the processes, so none are started."""
    return Workers.here(plan, cores).call(score_fold, table, plan, fold)


def _once(table: Table, config: Config, reusable: bool = True) -> Callable[..., T]:
    """Does a named piece of this study's work, unless an earlier run has done it."""
    if not (reusable and is_reusable(config)):
        return lambda name, work, keep: work()
    key = study_key(table.digest, config)
    return lambda name, work, keep: remembered(f"{key}-{name}", work, keep)
