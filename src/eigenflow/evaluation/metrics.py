"""scikit-learn's metrics without its input checks, which would dominate a sweep over k."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenflow.config import Task
from eigenflow.evaluation.predictions import Prediction

Weights = np.ndarray | None

MOST_CONSTANTS = 20


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    task: Task
    score: Callable[[np.ndarray, Prediction, Weights], float]
    """From the true codes or numbers. NaN where it is undefined, as ROC AUC is on one class."""
    sign: int = 1
    """-1 where lower is better."""
    bounds: tuple[float, float] = (0.0, 1.0)
    one_sided: bool = False
    """Whether it can be high for a model that names one class nearly always, or nearly never."""
    is_scorer: bool = False
    """Whether scikit-learn or the user computes it."""
    needs_pipeline: bool = False
    """Whether it may look at more than the predictions, such as the raw columns."""


def confusion(y: np.ndarray, predicted: np.ndarray, classes: int, w: Weights = None) -> np.ndarray:
    """Counts of shape (classes, classes): true class by predicted class."""
    return np.bincount(y * classes + predicted, w, classes**2).reshape(classes, classes)


def per_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 of each class from a confusion matrix; 0 where undefined."""
    hits, actual, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    totals = {"precision": predicted, "recall": actual, "f1": (actual + predicted) / 2}
    return {name: hits / np.where(total > 0, total, 1) for name, total in totals.items()}


def _mean(values: np.ndarray, w: Weights) -> float:
    return values.mean() if w is None else values @ w / w.sum()


def _counts(y: np.ndarray, p: Prediction, w: Weights) -> np.ndarray:
    assert p.evidence is not None
    return confusion(y, p.values, p.evidence.shape[1], w)


def _accuracy(y: np.ndarray, p: Prediction, w: Weights) -> float:
    return np.count_nonzero(y == p.values) / len(y) if w is None else _mean(y == p.values, w)


def _balanced_accuracy(y: np.ndarray, p: Prediction, w: Weights) -> float:
    counts = _counts(y, p, w)
    return per_class(counts)["recall"][counts.any(axis=1)].mean()


def _of_class(name: str, positive: int | None, y: np.ndarray, p: Prediction, w: Weights) -> float:
    """The positive class's score, or without one the mean over the classes that occur."""
    counts = _counts(y, p, w)
    scores = per_class(counts)[name]
    return scores[(counts + counts.T).any(axis=0)].mean() if positive is None else scores[positive]


def _average_precision(positive: int | None, y: np.ndarray, p: Prediction, w: Weights) -> float:
    present = np.flatnonzero(np.bincount(y, w))
    if len(present) < 2 or positive not in (None, *present):
        return np.nan
    areas, w = [], np.ones(len(y)) if w is None else w
    for code in present if positive is None else [positive]:
        own, rest = (side[::-1] for side in _by_rank(p.ranking[:, code], y == code, w))
        named = (own + rest).cumsum()
        areas.append(own @ (own.cumsum() / np.where(named > 0, named, 1)) / own.sum())
    return float(np.mean(areas))


def _roc_auc(y: np.ndarray, p: Prediction, w: Weights) -> float:
    present = np.flatnonzero(np.bincount(y, w))
    if len(present) < 2:
        return np.nan
    areas, w = [], np.ones(len(y)) if w is None else w
    for code in present[1:] if p.ranking.shape[1] == 2 else present:
        own, rest = _by_rank(p.ranking[:, code], y == code, w)
        areas.append(own @ (rest.cumsum() - rest / 2) / (own.sum() * rest.sum()))
    return float(np.mean(areas))


def _by_rank(scores: np.ndarray, own: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each distinct score, from the lowest: the weight of the class, and of the other rows."""
    ranks = np.unique(scores, return_inverse=True)[1]
    return np.bincount(ranks, w * own), np.bincount(ranks, w * ~own)


def _log_loss(y: np.ndarray, p: Prediction, w: Weights) -> float:
    if not p.calibrated:
        return np.nan
    eps = np.finfo(float).eps
    return -_mean(np.log(p.ranking[np.arange(len(y)), y].clip(eps, 1 - eps)), w)


def _r2(y: np.ndarray, p: Prediction, w: Weights) -> float:
    spread = _mean(np.square(y - _mean(y, w)), w)
    return 1 - _mean(np.square(y - p.values), w) / spread if np.ptp(y) and spread else np.nan


def _rmse(y: np.ndarray, p: Prediction, w: Weights) -> float:
    return _mean(np.square(y - p.values), w) ** 0.5


def _mae(y: np.ndarray, p: Prediction, w: Weights) -> float:
    return _mean(np.abs(y - p.values), w)


def metrics_for(task: Task, positive: int | None = None, label: object = None) -> dict[str, Metric]:
    """`positive` is the code of the class that some are about, and `label` its name."""
    of, errors = "" if positive is None else f" of {label!r}", (0.0, np.inf)

    def of_class(name: str, title: str, one_sided: bool) -> Metric:
        return Metric(
            name, title + of, task, partial(_of_class, name, positive), one_sided=one_sided
        )

    metrics = [
        Metric("r2", "R2", task, _r2, bounds=(-np.inf, 1.0)),
        Metric("rmse", "RMSE", task, _rmse, -1, errors),
        Metric("mae", "MAE", task, _mae, -1, errors),
    ]
    if task == "classification":
        precision = partial(_average_precision, positive)
        metrics = [
            Metric("accuracy", "accuracy", task, _accuracy),
            Metric("balanced_accuracy", "balanced accuracy", task, _balanced_accuracy),
            of_class("precision", "precision", True),
            of_class("recall", "recall", True),
            of_class("f1", "F1", False),
            Metric("roc_auc", "ROC AUC", task, _roc_auc),
            Metric("average_precision", f"average precision{of}", task, precision),
            Metric("log_loss", "log loss", task, _log_loss, -1, errors),
        ]
    return {metric.name: metric for metric in metrics}


METRICS = metrics_for("classification") | metrics_for("regression")


def names_few(y: np.ndarray, p: Prediction) -> bool:
    """Whether a class is named less than a tenth as often as it occurs."""
    assert p.evidence is not None
    named, actual = (np.bincount(codes, minlength=p.evidence.shape[1]) for codes in (p.values, y))
    return bool((10 * named < actual).any())


def constants(
    y: np.ndarray, w: Weights, classes: int, metric: Metric, rows: int
) -> list[Prediction]:
    """The guesses without features that may be best: a class, the mean, or for MAE the median."""
    if classes:
        counts = np.bincount(y, w, classes)
        with np.errstate(divide="ignore"):
            evidence = np.tile(np.log(counts), (rows, 1))
        by_count = np.argsort(-counts, kind="stable")[:MOST_CONSTANTS]
        return [Prediction(np.full(rows, code), evidence) for code in by_count]
    if metric.name != "mae":
        return [Prediction(np.full(rows, _mean(y, w)))]
    median = np.median(y) if w is None else np.quantile(y, 0.5, weights=w, method="inverted_cdf")
    return [Prediction(np.full(rows, median))]


def is_mean_over_rows(metric: Metric, classes: int) -> bool:
    """Whether scoring rows one by one gives their score together, tried on made-up rows."""
    if metric.needs_pipeline:
        return True  # It is the user's to know.
    rng = np.random.default_rng(0)
    y, p = rng.uniform(1, 2, 30), Prediction(rng.uniform(1, 2, 30))
    if classes:
        y = np.minimum(rng.geometric(0.7, 30), classes) - 1
        evidence = rng.normal(size=(classes, 30)) + (np.arange(classes)[:, None] == y)
        p = Prediction.of(evidence, np.arange(classes), classes)
    each = [metric.score(y[rows], p.take(rows), None) for rows in np.arange(30)[:, None]]
    return bool(np.isclose(np.mean(each), metric.score(y, p, None)))
