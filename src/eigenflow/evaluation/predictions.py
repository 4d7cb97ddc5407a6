"""What a model says about held-out rows."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.dummy import DummyClassifier

from eigenflow.arms.arm import Threshold, with_threshold
from eigenflow.arms.columns import take_rows
from eigenflow.arms.estimators import fit_copy
from eigenflow.arms.models import Model


@dataclass(frozen=True)
class Prediction:
    """Of n rows. Classes are codes from 0."""

    values: np.ndarray
    """Shape (n,): a class or a number."""
    evidence: np.ndarray | None = None
    """Shape (n, classes): log-probabilities up to a constant per row, or decision values."""
    calibrated: bool = True
    """Whether `evidence` stands for probabilities."""
    origin: tuple[Any, Any] | None = None
    """The fitted estimator and the rows that it was given, for a scorer of the user's."""
    fit_seconds: float = 0.0

    @classmethod
    def of(cls, evidence: np.ndarray, codes: np.ndarray, classes: int) -> Self:
        """From one row of evidence for each of the `codes`, which may lack some classes."""
        if len(codes) < classes or (codes[1:] < codes[:-1]).any():
            known, evidence = evidence, np.full((classes, evidence.shape[1]), -np.inf)
            evidence[codes] = known
        if classes == 2:
            return cls((evidence[1] > evidence[0]).astype(np.intp), evidence.T)
        return cls(evidence.argmax(axis=0), evidence.T)

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> Self:
        if not np.isfinite(values).all():
            raise ValueError("its predictions are not finite")
        return cls(values)

    @cached_property
    def ranking(self) -> np.ndarray:
        """Shape (n, classes): probabilities where there are any, else the decision values."""
        assert self.evidence is not None
        # Rounding keeps equal votes equal, whatever the order in which a row was summed.
        return softmax(self.evidence, axis=1).round(15) if self.calibrated else self.evidence

    def cut_at(self, positive: int, probability: float) -> "Prediction":
        """Of two classes: what a threshold would make of the same probabilities."""
        assert self.evidence is not None
        odds = self.evidence[:, positive] - self.evidence[:, 1 - positive]
        values = (odds >= np.log(probability / (1 - probability))) == positive
        return Prediction(values.astype(np.intp), self.evidence)

    def take(self, rows: np.ndarray) -> "Prediction":
        evidence = take_rows(self.evidence, rows)
        origin = self.origin and (self.origin[0], take_rows(self.origin[1], rows))
        return Prediction(self.values[rows], evidence, self.calibrated, origin)


@dataclass(frozen=True)
class FoldData:
    """Both sides of a split as a model sees them, without the test rows' target."""

    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    """Numbers, or positions in `labels`."""
    labels: np.ndarray
    """All of the table's classes, of which `y` may lack some; none for regression."""
    weights: np.ndarray | None = None

    def take(self, columns: slice) -> "FoldData":
        return replace(self, train=self.train[:, columns], test=self.test[:, columns])

    def thinned(self, most: int) -> "FoldData":
        """With at most so many training rows, evenly spread over the target."""
        if len(self.y) <= most:
            return self
        rows = np.argsort(self.y, kind="stable")[np.linspace(0, len(self.y) - 1, most).astype(int)]
        weights = take_rows(self.weights, rows)
        return replace(self, train=self.train[rows], y=self.y[rows], weights=weights)

    @property
    def one_class(self) -> bool:
        return bool(len(self.labels) and self.y.min() == self.y.max())


def fit_predict(
    model: Model, estimator: Any, data: FoldData, threshold: Threshold | None = None
) -> Prediction:
    """`estimator` is the model's, with the hyperparameters to try."""
    y = data.labels[data.y] if len(data.labels) else data.y
    # All models share these arrays, and one of the user's may write into its input.
    train, test = (X if model.is_stock else X.copy() for X in (data.train, data.test))
    start = time.perf_counter()
    fitted = fit_copy(DummyClassifier() if data.one_class else estimator, train, y, data.weights)
    seconds = time.perf_counter() - start
    # Between two classes, a plain SVM goes by the sign of its decision value.
    by_sign = model.is_stock and len(data.labels) == 2 and not hasattr(fitted, "predict_proba")
    likeliest = (model.family.likeliest or by_sign) and not threshold
    prediction = predict(with_threshold(fitted, threshold), test, data.labels, likeliest)
    return replace(prediction, fit_seconds=seconds)


def predict(fitted: Any, X: Any, labels: np.ndarray, likeliest: bool = False) -> Prediction:
    """With `likeliest`, the classes are read off the evidence, and not asked for."""
    if not len(labels):
        numbers = np.asarray(fitted.predict(X), dtype=float).ravel()
        return replace(Prediction.of_numbers(numbers), origin=(fitted, X))
    place = pd.Index(labels).get_indexer
    calibrated = hasattr(fitted, "predict_proba")
    values = None if likeliest else place(np.ravel(fitted.predict(X)))
    if values is not None and (values < 0).any():
        raise ValueError("it predicts labels that the target does not have")
    codes = place(getattr(fitted, "classes_", labels))
    if calibrated:
        with np.errstate(divide="ignore"):
            evidence = np.log(np.asarray(fitted.predict_proba(X), dtype=float)).T
    elif hasattr(fitted, "decision_function"):
        scores = fitted.decision_function(X)
        evidence = np.array([-scores, scores]) if scores.ndim == 1 else scores.T[: len(codes)]
    else:
        evidence = (codes[:, None] == values).astype(float)
    ranked = Prediction.of(evidence, codes, len(labels))
    chosen = ranked.values if values is None else values
    return Prediction(chosen, ranked.evidence, calibrated, (fitted, X))
