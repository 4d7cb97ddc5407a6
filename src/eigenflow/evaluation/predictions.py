"""A model's predictions on one split: from one scikit-learn fit, or for many widths at once."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier

from eigenflow.evaluation.fast.paths import FastPath
from eigenflow.evaluation.metrics import Prediction


@dataclass(frozen=True)
class FoldData:
    """Both sides of a split as a model sees them, without the test rows' target."""

    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    classes: int
    """How many the table has, of which `y` may lack some; 0 for regression."""

    def take(self, columns: slice | np.ndarray) -> "FoldData":
        return FoldData(self.train[:, columns], self.test[:, columns], self.y, self.classes)

    @property
    def one_class(self) -> bool:
        return bool(self.classes and self.y.min() == self.y.max())


def fit_predict(estimator: Any, sides: FoldData) -> tuple[Prediction, float]:
    """The prediction of a fresh copy of `estimator`, and the seconds that it took to fit."""
    model = DummyClassifier() if sides.one_class else clone(estimator)
    start = time.perf_counter()
    model.fit(sides.train, sides.y)
    seconds = time.perf_counter() - start
    return predict(model, sides.test, getattr(model, "classes_", None), sides.classes), seconds


def predict(model: Any, X: Any, codes: np.ndarray | None, classes: int) -> Prediction:
    """`codes` places each of a fitted classifier's own classes among all `classes`."""
    if codes is None or not is_classifier(model):
        return _finite(Prediction(np.asarray(model.predict(X), dtype=float)))
    if hasattr(model, "predict_proba"):
        with np.errstate(divide="ignore"):
            return _from_evidence(np.log(model.predict_proba(X)).T, codes, classes)
    values = model.decision_function(X)
    if values.ndim == 1:
        return _from_evidence(np.array([-values, values]), codes, classes, calibrated=False)
    # Among many classes an SVM breaks tied votes by order, not by these values.
    ranked = _from_evidence(values.T[: len(codes)], codes, classes, calibrated=False)
    own = np.searchsorted(model.classes_, model.predict(X))
    return Prediction(codes[own], ranked.evidence, calibrated=False)


def sweep(
    estimator: Any, path: FastPath | None, sides: FoldData, widths: Sequence[int]
) -> Iterator[Prediction]:
    """For each of the rising `widths`, the prediction from that many leading columns."""
    done = 0
    if path and not sides.one_class:
        codes, y = np.unique(sides.y, return_inverse=True) if sides.classes else (None, sides.y)
        used = sides.take(slice(widths[-1]))
        try:
            for output in path.sweep(estimator, used.train, y, used.test, widths):
                if codes is None:
                    yield _finite(Prediction(output))
                else:
                    yield _from_evidence(output, codes, sides.classes)
                done += 1
        except np.linalg.LinAlgError:
            pass  # Too ill-conditioned for the fast path: scikit-learn does the remaining widths.
    for width in widths[done:]:
        yield fit_predict(estimator, sides.take(slice(width)))[0]


def _from_evidence(
    evidence: np.ndarray, codes: np.ndarray, classes: int, calibrated: bool = True
) -> Prediction:
    if len(codes) < classes or (codes[1:] < codes[:-1]).any():
        known, evidence = evidence, np.full((classes, evidence.shape[1]), -np.inf)
        evidence[codes] = known
    if classes == 2:
        values = (evidence[1] > evidence[0]).astype(np.intp)
    else:
        values = evidence.argmax(axis=0)
    return Prediction(values, evidence.T, calibrated)


def _finite(prediction: Prediction) -> Prediction:
    if not np.isfinite(prediction.values).all():
        raise ValueError("its predictions are not finite")
    return prediction
