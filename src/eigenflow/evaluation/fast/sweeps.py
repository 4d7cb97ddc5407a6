"""A model's predictions for many k: by its fast path if it has one, else one fit for each."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from eigenflow.arms.models import Model
from eigenflow.evaluation.fast import logistic, paths
from eigenflow.evaluation.fast.paths import FastPath
from eigenflow.evaluation.fast.sparse import for_sparse
from eigenflow.evaluation.predictions import FoldData, Prediction, fit_predict

_PATHS = {
    "linear_model.LogisticRegression": logistic.LOGISTIC,
    "linear_model.Ridge": paths.RIDGE,
    "naive_bayes.GaussianNB": paths.NAIVE_BAYES,
    "neighbors.KNeighborsClassifier": paths.NEIGHBOURS,
    "neighbors.KNeighborsRegressor": paths.NEIGHBOURS,
}


def fast_path(model: Model, rows: int, width: int, classes: int) -> FastPath | None:
    """The model's fast path, if it covers the hyperparameters and suits this size."""
    family = model.family
    path = _PATHS.get(family.classification if classes > 1 else str(family.regression))
    covered = path and all(path.covers(model.given | params) for params in model.candidates)
    return path if path and covered and path.suits(rows, width, classes) else None


def sweep(
    model: Model,
    estimators: list[Any],
    path: FastPath | None,
    data: FoldData,
    widths: Sequence[int],
) -> Iterator[Prediction]:
    """For each estimator, and each of the rising `widths`: the prediction from so many columns."""
    if issparse(data.train):  # No width is too much for it.
        path = for_sparse(fast_path(model, 1, 1, len(data.labels) or 1))
    classes, fast = len(data.labels), path if not data.one_class else None
    codes, y = np.unique(data.y, return_inverse=True) if classes else (None, data.y)
    used, outputs = data.take(slice(widths[-1])), None
    for place, estimator in enumerate(estimators):
        if fast and outputs is None:
            outputs = fast.sweep(estimators[place:], used.train, y, used.test, widths, data.weights)
        for width in widths:
            try:
                out = None if outputs is None else next(outputs)
            except np.linalg.LinAlgError:
                out = outputs = None  # Too ill-conditioned: scikit-learn finishes this estimator.
            if out is None:
                yield fit_predict(model, estimator, data.take(slice(width)))
            else:
                yield (
                    Prediction.of_numbers(out)
                    if codes is None
                    else Prediction.of(out, codes, classes)
                )
