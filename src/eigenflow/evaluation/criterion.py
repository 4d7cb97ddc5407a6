"""What decides a study: the metric, and the margin within which a gain does not matter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenflow.arms.models import Model
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError, suggest
from eigenflow.evaluation.folds import Folds
from eigenflow.evaluation.metrics import Metric, is_mean_over_rows
from eigenflow.evaluation.scorers import floor, score_range
from eigenflow.evaluation.splits import target_values
from eigenflow.findings import Finding
from eigenflow.tables.records import Table

MARGIN = 0.01
IMBALANCE = 0.8
_YES = {"true", "yes", "positive"}
_NO_AND_YES = {("0", "1"), ("-1", "1"), ("n", "y"), ("f", "t"), ("neg", "pos")}


@dataclass(frozen=True)
class Criterion:
    metric: Metric
    logged: dict[str, Metric]
    """Every metric that is recorded, the deciding one too."""
    margin: float
    findings: tuple[Finding, ...]


def positive_class(classes: Sequence[Any], y: np.ndarray, given: str | None) -> int | None:
    """Its code: the user's, or of two classes the one that says yes, or else the rarer."""
    spellings = [str(label).casefold() for label in classes]
    if given is not None:
        if not spellings:
            raise InputError("positive names a class, but the task is regression. Leave it out.")
        exact = [str(label) for label in classes]
        for known, wanted in ((exact, given), (spellings, given.casefold().removesuffix(".0"))):
            if wanted in known:
                return known.index(wanted)
        raise InputError(f"positive: {given!r} is no class. {suggest(given, exact)}")
    if len(spellings) != 2:
        return None
    for code in (0, 1):
        if spellings[code] in _YES or (spellings[1 - code], spellings[code]) in _NO_AND_YES:
            return code
    first, second = np.bincount(y, minlength=2)
    return int(second <= first)


def decide(
    asked: Metric | None,
    logged: dict[str, Metric],
    method: MethodSettings,
    table: Table,
    rows: np.ndarray,
    folds: Folds,
    models: Iterable[Model],
) -> Criterion:
    """The user's metric or else the target's, if these folds and models can be scored by it."""
    y, classes, findings = target_values(table)[rows], len(table.schema.classes), []
    metric = asked or logged["accuracy" if classes else "r2"]
    if max(len(split.test) for split in folds.splits) == 1:
        logged = {key: one for key, one in logged.items() if is_mean_over_rows(one, classes)}
        metric = asked or next(iter(logged.values()))
        _check_leave_one_out(metric, logged, table)
    elif classes and not asked and np.bincount(y).max() > IMBALANCE * len(y):
        metric = logged["balanced_accuracy"]
        message = (
            f"One class holds over {IMBALANCE:.0%} of the rows, so balanced accuracy decides: "
            "plain accuracy would reward always naming that class."
        )
        findings.append(Finding("imbalanced-classes", message))
    _check_defined(metric, folds, y, models)
    low, high = score_range(metric, table, rows) if metric.is_scorer else (0, 1)
    if metric.is_scorer and not metric.needs_pipeline and high in (0, 1):
        metric = replace(metric, bounds=(floor(metric, classes) if high else -np.inf, high))
    margin, reason = default_margin(metric, low, high, y)
    if method.margin is None and reason:
        message = f"The margin is {margin:g}: {MARGIN:.0%} of {reason}. Set margin to change it."
        findings.append(Finding("scaled-margin", message))
    margin = margin if method.margin is None else method.margin
    return Criterion(metric, logged | {metric.name: metric}, margin, tuple(findings))


def default_margin(metric: Metric, low: float, high: float, y: np.ndarray) -> tuple[float, str]:
    """`MARGIN` suits scores near 1. Other units scale it, for the reason that is returned."""
    if metric.name in ("rmse", "mae"):
        reason = f"the target's standard deviation, as {metric.name} is in the target's units"
        return float(f"{MARGIN * y.std():.3g}"), reason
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
    if metric.name in ("r2", "roc_auc", "average_precision") and varied < min(2, len(tested)):
        other = "rmse" if metric.name == "r2" else "accuracy"
        raise InputError(
            f"{metric.title} is undefined here, as the target is constant within "
            f"nearly every fold. Lower folds, or set the metric to {other}."
        )
