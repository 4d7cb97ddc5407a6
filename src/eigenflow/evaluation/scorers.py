"""Any scikit-learn scorer as a metric."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import (
    accuracy_score,
    get_scorer,
    get_scorer_names,
    jaccard_score,
    make_scorer,
    r2_score,
)
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from eigenflow.arms.columns import raw_features, take_rows
from eigenflow.config import Task, objects
from eigenflow.errors import InputError, brief, suggest
from eigenflow.evaluation.metrics import METRICS, Metric, Weights, constants
from eigenflow.evaluation.predictions import Prediction
from eigenflow.evaluation.splits import target_values
from eigenflow.tables.records import Table

_TAKEN = {*METRICS, "score", "gain", "gain_low", "gain_high", "components", "fit_seconds"}
"""Keys that a run logs already."""


class Replay(BaseEstimator):
    """Hands a scorer the predictions that no estimator made: a fast path's, or a constant's."""

    def __init__(self, prediction: Prediction, labels: np.ndarray) -> None:
        self.prediction, self.labels, self.classes_ = prediction, labels, labels

    def __sklearn_tags__(self) -> Tags:
        kind = "classifier" if len(self.labels) else "regressor"
        return replace(super().__sklearn_tags__(), estimator_type=kind)

    def score(self, X: Any, y: Any, sample_weight: Weights = None) -> float:
        measure = accuracy_score if len(self.labels) else r2_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))

    def predict(self, X: Any) -> np.ndarray:
        # A scorer may ask a constant about some rows.
        values = self.prediction.values[: np.shape(X)[0]]
        return self.labels[values] if len(self.labels) else values

    @available_if(lambda self: len(self.labels) and self.prediction.calibrated)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.prediction.ranking[: np.shape(X)[0]]

    @available_if(lambda self: len(self.labels))
    def decision_function(self, X: Any) -> np.ndarray:
        assert self.prediction.evidence is not None
        scores = self.prediction.evidence[: np.shape(X)[0]].clip(-1e100, 1e100)
        if len(self.labels) > 2:
            return scores
        return scores[:, 1] - scores[:, 0] if self.prediction.calibrated else scores[:, 1]


@dataclass(frozen=True)
class _Scoring:
    scorer: Any
    labels: np.ndarray

    def __call__(self, y: np.ndarray, p: Prediction, w: Weights) -> float:
        try:
            return self.strictly(y, p, w)
        except ValueError:  # As in scikit-learn, such as for a fold that lacks a class.
            return np.nan

    def strictly(self, y: np.ndarray, p: Prediction, w: Weights) -> float:
        estimator, X = p.origin or (Replay(p, self.labels), y)
        truth = self.labels[y] if len(self.labels) else y
        return float(
            self.scorer(estimator, X, truth, **({} if w is None else {"sample_weight": w}))
        )


def check_name(given: Any) -> None:
    names = [*METRICS, *get_scorer_names()]
    if objects.is_name(given) and given not in names:
        raise InputError(f"metric: {given!r} is no scorer or import path. {suggest(given, names)}")


def build_metric(
    given: Any, ours: dict[str, Metric], task: Task, labels: np.ndarray, positive: int | None
) -> Metric:
    """One of ours, scikit-learn's scorer of this name, or the user's."""
    check_name(given)
    if isinstance(given, str) and given in METRICS:
        if given not in ours:
            raise InputError(
                f"The metric {given} is not for {task}. Choose from {', '.join(ours)}, or set task."
            )
        return ours[given]
    is_name = objects.is_name(given)
    scorer = get_scorer(given) if is_name else objects.instance(given)
    if is_name and given == "jaccard" and positive is not None:  # The one about a single class.
        scorer = make_scorer(jaccard_score, pos_label=labels[positive])
    made = isinstance(scorer, type(get_scorer("r2")))
    name = given if is_name else _name(scorer, made)
    scoring = _Scoring(scorer, labels)
    one_sided = bool(re.search("(?<!average_)precision|recall", name)) and bool(len(labels))
    return Metric(
        name,
        name,
        task,
        scoring,
        1,
        (-np.inf, np.inf),
        one_sided,
        is_scorer=True,
        needs_pipeline=not made,
    )


def reads_labels(metric: Metric) -> bool:
    """Whether a scorer of two classes changes with the named classes, the probabilities aside."""
    if not metric.is_scorer or metric.needs_pipeline:
        return False
    y, evidence = np.array([0, 1]), np.zeros((2, 2))
    first, second = (metric.score(y, Prediction(v, evidence), None) for v in (y, 1 - y))
    return bool(abs(first - second) > 0)


def floor(metric: Metric, classes: int) -> float:
    """The least that a scorer whose best is 1 gives, by its score for being always wrong."""
    if not classes:
        return -np.inf
    wrong = np.roll(np.arange(classes), 1)
    evidence = np.where(np.eye(classes)[wrong], 0.0, -50.0)
    worst = metric.score(np.arange(classes), Prediction(wrong, evidence), None)
    return 0.0 if worst >= 0 else -1.0 if worst >= -1 else -np.inf


def for_labels(metric: Metric, labels: np.ndarray) -> Metric:
    """The same metric for codes that stand for these labels."""
    scoring = metric.score
    if isinstance(scoring, _Scoring):
        return replace(metric, score=replace(scoring, labels=labels))
    return metric


def score_range(metric: Metric, table: Table, rows: np.ndarray) -> tuple[float, float]:
    """A scorer's value for a constant and for the truth. One that cannot work is refused here."""
    scoring = metric.score
    assert isinstance(scoring, _Scoring)
    y, classes = target_values(table)[rows], len(scoring.labels)
    w = take_rows(table.weights, rows)
    perfect = Prediction(y, np.where(np.eye(classes)[y], 0.0, -50.0) if classes else None)
    X = raw_features(table, rows) if metric.needs_pipeline else y
    try:
        low, high = (
            scoring.strictly(y, replace(p, origin=(Replay(p, scoring.labels), X)), w)
            for p in (constants(y, w, classes, metric, len(y))[0], perfect)
        )
    except Exception as error:
        raise InputError(
            f"metric: {metric.name} cannot score a constant prediction of this target "
            f"({brief(error)}). A scorer "
            "takes (estimator, X, y); sklearn.metrics.make_scorer makes one from a function of "
            "(y_true, y_pred), with arguments such as pos_label."
        ) from None
    return low, high


def _name(scorer: Any, made: bool) -> str:
    """After its function, in the letters that MLflow takes for a key."""
    name = objects.title(scorer._score_func if made else scorer)
    name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:100]
    name = f"neg_{name}" if made and scorer._sign < 0 else name
    return f"custom_{name}" if name in {*_TAKEN, "", "lambda"} else name
