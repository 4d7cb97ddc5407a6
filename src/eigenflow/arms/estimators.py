"""What we do with any scikit-learn-compatible object: copy it, seed it, weight it, fit it."""

import inspect
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from eigenflow.config.objects import title
from eigenflow.errors import InputError

TINY_TARGET = 1e-5
"""A standard deviation. Trees take a node for pure once its variance is under 2e-16."""


def prepared_copy(estimator: Any, method: str, seed: int, setting: str) -> Any:
    """An unfitted copy, with the study's seed wherever the user set none."""
    try:
        copy = clone(estimator)
        get_tags(copy)
        usable = hasattr(copy, "fit") and hasattr(copy, method)
    except Exception:
        usable = False
    if not usable:
        raise InputError(
            f"{setting}: scikit-learn cannot clone, fit and {method} with {title(estimator)}. "
            f"It needs `fit` and `{method}`, and sklearn.base.BaseEstimator as a base class."
        )
    return copy.set_params(**dict.fromkeys(unset(copy, "random_state"), seed))


def unset(estimator: Any, name: str) -> list[str]:
    """The parameters of this name that are `None`, in `estimator` and in all that it holds."""
    params = estimator.get_params()
    return [key for key in params if key.rpartition("__")[2] == name and params[key] is None]


def innermost(estimator: Any, end: int = -1) -> Any:
    """A pipeline's last step, or with `end` 0 its first; any other estimator itself."""
    return innermost(estimator[end], end) if isinstance(estimator, Pipeline) else estimator


def parameter(estimator: Any, name: str) -> str | None:
    """The key of this parameter of the innermost estimator, if that has it."""
    return _prefix(estimator) + name if name in innermost(estimator).get_params() else None


def _prefix(estimator: Any) -> str:
    """What routes a parameter or an argument of `fit` to the innermost estimator."""
    if not isinstance(estimator, Pipeline):
        return ""
    step, last = estimator.steps[-1]
    return f"{step}__{_prefix(last)}"


def imputes(transformer: Any) -> bool:
    return hasattr(innermost(transformer, 0), "missing_values")


def encodes_columns(transformer: Any) -> bool:
    """Whether it asks for raw columns, by name or with their text, and not for numbers."""
    first = innermost(transformer, 0)
    if not hasattr(first, "transform") or imputes(first):
        return False
    takes = get_tags(first).input_tags
    return isinstance(first, ColumnTransformer) or takes.categorical or takes.string


def takes_sparse(estimator: Any) -> bool:
    return bool(get_tags(estimator).input_tags.sparse)


def weights_argument(estimator: Any) -> str | None:
    """The name under which `fit` takes row weights, if it does."""
    taken = inspect.signature(innermost(estimator).fit).parameters.values()
    weighs = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in taken)
    return f"{_prefix(estimator)}sample_weight" if weighs else None


def fit_copy(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Any:
    """A fitted copy of a model, which answers in the labels of `y`."""
    arguments = {} if weights is None else {str(weights_argument(estimator)): weights}
    model = clone(estimator)
    grows_trees = type(model).__module__.startswith(("sklearn.tree.", "sklearn.ensemble."))
    if grows_trees and y.dtype.kind == "f" and 0 < y.std() < TINY_TARGET:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    try:
        model.fit(X, y, **arguments)
    except ValueError:
        if y.dtype.kind != "f" and not np.array_equal(labels := np.unique(y), range(len(labels))):
            from sklearn.ensemble import VotingClassifier

            # Some classifiers, such as XGBoost's, take only the labels 0, 1, ... A vote of one
            # is the stock part that numbers the labels and names them again.
            voting = "soft" if hasattr(estimator, "predict_proba") else "hard"
            with suppress(ValueError):
                return VotingClassifier([("model", estimator)], voting=voting).fit(
                    X, y, **arguments
                )
        raise
    return model
