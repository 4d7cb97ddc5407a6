"""What decides a study: the metric, and the margin within which a gain does not matter."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from eigenflow.arms.models import Model
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError
from eigenflow.evaluation.folds import Folds
from eigenflow.evaluation.metrics import METRICS, Metric, is_mean_over_rows, metrics_for
from eigenflow.evaluation.scorers import score_range
from eigenflow.evaluation.splits import target_values
from eigenflow.findings import Finding
from eigenflow.tables.records import Table

MARGIN = 0.01
IMBALANCE = 0.8


@dataclass(frozen=True)
class Criterion:
    metric: Metric
    logged: dict[str, Metric]
    """Every metric that is recorded, the deciding one too."""
    margin: float
    findings: tuple[Finding, ...]


def decide(
    asked: Metric | None,
    method: MethodSettings,
    table: Table,
    rows: np.ndarray,
    folds: Folds,
    models: Iterable[Model],
) -> Criterion:
    """The user's metric or else the target's, if these folds and models can be scored by it."""
    assert table.schema.task
    y, classes, findings = target_values(table)[rows], len(table.schema.classes), []
    logged = metrics_for(table.schema.task)
    metric = asked or METRICS["accuracy" if classes else "r2"]
    if max(len(split.test) for split in folds.splits) == 1:
        logged = {key: one for key, one in logged.items() if is_mean_over_rows(one, classes)}
        metric = asked or next(iter(logged.values()))
        _check_leave_one_out(metric, logged, table)
    elif classes and not asked and np.bincount(y).max() > IMBALANCE * len(y):
        metric = METRICS["balanced_accuracy"]
        message = (
            f"One class holds over {IMBALANCE:.0%} of the rows, so balanced accuracy decides: "
            "plain accuracy would reward always naming that class."
        )
        findings.append(Finding("imbalanced-classes", message))
    _check_defined(metric, folds, y, models)
    margin, reason = _default_margin(metric, table, rows, y)
    if method.margin is None and reason:
        message = f"The margin is {margin:g}: {MARGIN:.0%} of {reason}. Set margin to change it."
        findings.append(Finding("scaled-margin", message))
    margin = margin if method.margin is None else method.margin
    return Criterion(metric, logged | {metric.name: metric}, margin, tuple(findings))


def _default_margin(
    metric: Metric, table: Table, rows: np.ndarray, y: np.ndarray
) -> tuple[float, str]:
    """`MARGIN` suits scores near 1. Other units scale it, for the reason that is returned."""
    if metric.name in ("rmse", "mae"):
        reason = f"the target's standard deviation, as {metric.name} is in the target's units"
        return float(f"{MARGIN * y.std():.3g}"), reason
    low, high = score_range(metric, table, rows) if metric.is_scorer else (0, 1)
    if np.isclose(high, 1) or not low < high < np.inf:
        return MARGIN, ""
    reason = f"the way in {metric.name} from a constant prediction to a perfect one"
    return float(f"{MARGIN * (high - low):.3g}"), reason


def _check_leave_one_out(metric: Metric, allowed: dict[str, Metric], table: Table) -> None:
    if not is_mean_over_rows(metric, len(table.schema.classes)):
        more = "" if table.schema.classes else " or neg_mean_squared_error"
        raise InputError(
            f"Each fold tests on one row, but {metric.title} is no mean over single rows. "
            f"Set metric to {' or '.join(allowed)}{more}, or leave out cv."
        )
    if table.weights is not None:
        raise InputError("A fold of one row would ignore its weight. Leave out cv, or weights.")


def _check_defined(metric: Metric, folds: Folds, y: np.ndarray, models: Iterable[Model]) -> None:
    for model in models if metric.name == "log_loss" else []:
        if not hasattr(model.estimator, "predict_proba"):
            raise InputError(
                f"{model.name} gives no probabilities, which log_loss needs. "
                "Leave it out, or choose another metric, such as roc_auc."
            )
    tested = [split.test for split in folds.splits[: folds.count]]
    varied = sum(np.ptp(y[rows]) > 0 for rows in tested)
    if metric.name in ("r2", "roc_auc") and varied < min(2, len(tested)):
        other = "rmse" if metric.name == "r2" else "accuracy"
        raise InputError(
            f"{metric.title} is undefined here, as the target is constant within "
            f"nearly every fold. Lower folds, or set the metric to {other}."
        )
