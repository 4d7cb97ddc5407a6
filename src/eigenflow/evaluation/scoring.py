"""One outer fold: choose k on its inner folds, then score every model's arms."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from eigenflow.arms.arm import ARMS, ArmName
from eigenflow.arms.models import Model
from eigenflow.arms.quiet import quiet
from eigenflow.errors import brief
from eigenflow.evaluation.fold import ComparedRows, Fold
from eigenflow.evaluation.metrics import Metric, confusion
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.predictions import Prediction
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class ArmScores:
    scores: dict[str, float]
    """Every metric, `fit_seconds`, and `components` where there is a k."""
    confusion: np.ndarray | None = None
    prediction: Prediction | None = None
    """For regression in the first repeat, and where this is the only fold."""


@dataclass(frozen=True)
class ModelScores:
    arms: dict[ArmName, ArmScores]
    rank: int
    inner_rank: int = 0
    """The most components that every inner fold has; 0 without inner folds."""
    inner_curve: np.ndarray | None = None
    """The mean score over the inner folds at each point of the grid, if they chose k."""
    outer_curve: np.ndarray | None = None
    """The score on the held-out rows at each point, if that is cheap. It chooses nothing here."""


@dataclass(frozen=True)
class FoldScores:
    index: int
    baseline: float
    models: dict[str, ModelScores]
    failed: dict[str, str]


def score_fold(table: Table, plan: Plan, index: int) -> FoldScores:
    """Score the outer fold `index`. A model that raises is recorded in `failed`."""
    failed: dict[str, str] = {}
    inner: dict[str, list[tuple[int, np.ndarray]]] = {name: [] for name in plan.models}
    rows, scored = ComparedRows(table, plan.rows), {}
    with quiet(checked=plan.is_stock):
        for split in plan.folds.inner(index) if plan.components.searching else []:
            fold = Fold(rows, split, plan.metric)
            for model in [model for name, model in plan.models.items() if name not in failed]:
                with _recording(failed, model.name):
                    rank = fold.columns(model.preprocessing).rank
                    inner[model.name].append((rank, _curve(fold, plan, model)))
        fold = Fold(rows, plan.folds.splits[index], plan.metric)
        for model in [model for name, model in plan.models.items() if name not in failed]:
            with _recording(failed, model.name):
                scored[model.name] = _score_model(fold, plan, model, inner[model.name])
        return FoldScores(index, fold.baseline(), scored, failed)


def best_position(curve: np.ndarray, metric: Metric) -> int:
    """Where the curve is best: the first place, and so the smallest k, on a tie."""
    if np.isnan(curve).all():
        return len(curve) - 1  # With nothing to go by, discard the least.
    signed = np.nan_to_num(metric.sign * curve, nan=-np.inf)
    return int(np.isclose(signed, signed.max(), rtol=1e-12, atol=0).argmax())


@contextmanager
def _recording(failed: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failed[name] = brief(error)


def _curve(fold: Fold, plan: Plan, model: Model) -> np.ndarray:
    search = plan.searches[model.name]
    return fold.curve(model, ARMS["with_pca"], search.grid, search.path)


def _score_model(
    fold: Fold, plan: Plan, model: Model, inner: list[tuple[int, np.ndarray]]
) -> ModelScores:
    search, columns = plan.searches[model.name], fold.columns(model.preprocessing)
    outer_curve = _curve(fold, plan, model) if search.path else None
    if inner:
        inner_curve = np.nanmean([curve for _, curve in inner], axis=0)
        k = min(search.grid[best_position(inner_curve, plan.metric)], columns.rank)
    else:
        inner_curve, k = None, plan.components.fixed(columns.spectrum, columns.train)
    arms = {name: _score_arm(fold, plan, model, name, k) for name in plan.arms}
    inner_rank = min((rank for rank, _ in inner), default=0)
    return ModelScores(arms, columns.rank, inner_rank, inner_curve, outer_curve)


def _score_arm(fold: Fold, plan: Plan, model: Model, name: ArmName, k: int) -> ArmScores:
    arm = fold.arm(model, ARMS[name], k)
    prediction = fold.predict(model, arm)
    scores = {key: fold.score(prediction, metric) for key, metric in plan.metrics.items()}
    scores["fit_seconds"] = prediction.fit_seconds
    if arm.reducer:
        scores["components"] = arm.k
    classes = len(fold.rows.labels)
    counts = confusion(fold.actual, prediction.values, classes) if classes else None
    if len(plan.folds.splits) == 1 and plan.metric.needs_pipeline:
        return ArmScores(scores, counts, prediction)
    wanted = len(plan.folds.splits) == 1 or (not classes and fold.split.repeat == 0)
    return ArmScores(scores, counts, replace(prediction, origin=None) if wanted else None)
