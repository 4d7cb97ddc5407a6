"""scikit-learn's metrics without its input checks, which would dominate a sweep over k."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from eigenflow.config import Task


@dataclass(frozen=True)
class Prediction:
    """What a model says about n rows. Classes are codes from 0."""

    values: np.ndarray
    """Shape (n,): a class or a number."""
    evidence: np.ndarray | None = None
    """Shape (n, classes): log-probabilities up to a constant per row, or decision values."""
    calibrated: bool = True
    """Whether `evidence` stands for probabilities."""

    @cached_property
    def ranking(self) -> np.ndarray:
        """Shape (n, classes): probabilities where there are any, else the decision values."""
        assert self.evidence is not None
        # Rounding keeps equal votes equal, whatever the order in which a row was summed.
        return softmax(self.evidence, axis=1).round(15) if self.calibrated else self.evidence


def confusion(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts of shape (classes, classes): true class by predicted class."""
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def per_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 of each class from a confusion matrix; 0 where undefined."""
    hits, actual, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    totals = {"precision": predicted, "recall": actual, "f1": (actual + predicted) / 2}
    return {name: hits / np.where(total > 0, total, 1) for name, total in totals.items()}


def _counts(y: np.ndarray, p: Prediction) -> np.ndarray:
    assert p.evidence is not None
    return confusion(y, p.values, p.evidence.shape[1])


def _balanced_accuracy(y: np.ndarray, p: Prediction) -> float:
    counts = _counts(y, p)
    return per_class(counts)["recall"][counts.any(axis=1)].mean()


def _averaged(name: str) -> Callable[[np.ndarray, Prediction], float]:
    """The second class's score if there are two, else the mean over the classes that occur."""

    def score(y: np.ndarray, p: Prediction) -> float:
        counts = _counts(y, p)
        scores = per_class(counts)[name]
        return scores[1] if len(counts) == 2 else scores[(counts + counts.T).any(axis=0)].mean()

    return score


def _roc_auc(y: np.ndarray, p: Prediction) -> float:
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return np.nan
    areas = []
    for code in present[1:] if p.ranking.shape[1] == 2 else present:
        own, rest = np.sort(p.ranking[y == code, code]), np.sort(p.ranking[y != code, code])
        below = rest.searchsorted(own, "left") + rest.searchsorted(own, "right")
        areas.append(below.mean() / (2 * len(rest)))
    return float(np.mean(areas))


def _log_loss(y: np.ndarray, p: Prediction) -> float:
    if not p.calibrated:
        return np.nan
    eps = np.finfo(float).eps
    return -np.log(p.ranking[np.arange(len(y)), y].clip(eps, 1 - eps)).mean()


def _r2(y: np.ndarray, p: Prediction) -> float:
    error = np.square(y - p.values).mean()
    return 1 - error / y.var() if np.ptp(y) else np.nan


@dataclass(frozen=True)
class Measure:
    """`score` gives NaN where the metric is undefined, as ROC AUC is on a single class."""

    title: str
    task: Task
    score: Callable[[np.ndarray, Prediction], float]
    sign: int = 1
    """-1 where lower is better."""


METRICS: dict[str, Measure] = {
    "accuracy": Measure(
        "accuracy", "classification", lambda y, p: np.count_nonzero(y == p.values) / len(y)
    ),
    "balanced_accuracy": Measure("balanced accuracy", "classification", _balanced_accuracy),
    "precision": Measure("precision", "classification", _averaged("precision")),
    "recall": Measure("recall", "classification", _averaged("recall")),
    "f1": Measure("F1", "classification", _averaged("f1")),
    "roc_auc": Measure("ROC AUC", "classification", _roc_auc),
    "log_loss": Measure("log loss", "classification", _log_loss, -1),
    "r2": Measure("R2", "regression", _r2),
    "rmse": Measure("RMSE", "regression", lambda y, p: np.square(y - p.values).mean() ** 0.5, -1),
    "mae": Measure("MAE", "regression", lambda y, p: np.abs(y - p.values).mean(), -1),
}


def metrics_for(task: Task) -> list[str]:
    return [name for name, measure in METRICS.items() if measure.task == task]
