"""A model's predictions for many k: by its fast path if it has one, else one fit for each."""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenflow.arms.models import Model
from eigenflow.evaluation.fast import logistic, paths
from eigenflow.evaluation.fast.paths import FastPath
from eigenflow.evaluation.predictions import FoldData, Prediction, fit_predict

_PATHS = {
    "linear_model.LogisticRegression": logistic.LOGISTIC,
    "linear_model.Ridge": paths.RIDGE,
    "naive_bayes.GaussianNB": paths.NAIVE_BAYES,
    "neighbors.KNeighborsClassifier": paths.NEIGHBOURS,
    "neighbors.KNeighborsRegressor": paths.NEIGHBOURS,
}


def fast_path(model: Model, width: int, classes: int) -> FastPath | None:
    """The model's fast path, if it covers the hyperparameters and so many columns."""
    family = model.family
    path = _PATHS.get(family.classification if classes > 1 else str(family.regression))
    return path if path and path.covers(model.given, width, classes) else None


def sweep(
    model: Model, path: FastPath | None, data: FoldData, widths: Sequence[int]
) -> Iterator[Prediction]:
    """For each of the rising `widths`, the prediction from that many leading columns."""
    done, classes = 0, len(data.labels)
    if path and not data.one_class:
        codes, y = np.unique(data.y, return_inverse=True) if classes else (None, data.y)
        used = data.take(slice(widths[-1]))
        try:
            for out in path.sweep(model.estimator, used.train, y, used.test, widths, data.weights):
                yield (
                    Prediction.of_numbers(out)
                    if codes is None
                    else Prediction.of(out, codes, classes)
                )
                done += 1
        except np.linalg.LinAlgError:
            pass  # Too ill-conditioned for the fast path: scikit-learn does the remaining widths.
    for width in widths[done:]:
        yield fit_predict(model, data.take(slice(width)))
