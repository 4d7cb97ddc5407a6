"""An arm, its pipeline, and how that is fitted: in a fold and for shipping alike."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline

from eigenflow.arms.columns import as_numbers
from eigenflow.arms.estimators import fit_copy
from eigenflow.arms.pooling import pool_unseen, with_stand_ins
from eigenflow.arms.preprocessing import Preprocessing, Steps
from eigenflow.arms.reducers import OWN, REDUCERS, Inputs, Reducer

ArmName = str
PAIR = ("without_pca", "with_pca")
"""The arms that every model has. A rival of PCA adds one, such as `with_pls`."""


@dataclass(frozen=True)
class ArmKind:
    """What sets an arm apart from the model's others."""

    title: str
    reducer: Reducer | None = None
    is_control: bool = False
    """A control takes the k that PCA has got, and does not ship."""
    unscaled: bool = False
    keeps_all: bool = False

    @property
    def has_own_k(self) -> bool:
        return self.reducer is not None and not self.is_control


def with_reducer(reducer: Reducer) -> ArmKind:
    return ArmKind(f"with {reducer.title}", reducer)


CONTROLS: dict[ArmName, ArmKind] = {
    "no_scaling": ArmKind("PCA without scaling", REDUCERS["pca"], True, unscaled=True),
    "rotation": ArmKind("rotation alone", REDUCERS["pca"], True, keeps_all=True),
    "elimination": ArmKind("best original columns", REDUCERS["select"], True),
}
ARMS: dict[ArmName, ArmKind] = {
    "without_pca": ArmKind("without PCA"),
    **{f"with_{name}": with_reducer(reducer) for name, reducer in REDUCERS.items()},
    **CONTROLS,
}
"""The built-in ones. A study's are in its plan."""


def arm_title(arm: ArmName) -> str:
    """
    >>> arm_title("with_pls"), arm_title("with_umap.UMAP")
    ('with PLS', 'with umap.UMAP')
    """
    return ARMS[arm].title if arm in ARMS else f"with {reducer_of(arm)}"


def is_rival(arm: ArmName) -> bool:
    return arm not in PAIR and arm not in CONTROLS


def failure_key(model: str, arm: ArmName) -> str:
    """A rival that fails is left out alone. Any other arm takes its model with it."""
    return f"{model}/{arm}" if is_rival(arm) else model


def reducer_of(arm: ArmName) -> str:
    return arm.removeprefix("with_")


@dataclass(frozen=True)
class Threshold:
    """The probability from which a classifier names the positive class."""

    positive: Any
    probability: float


def with_threshold(model: Any, threshold: Threshold | None) -> Any:
    """If `model` is fitted, so is the result."""
    if threshold is None:
        return model
    from sklearn.model_selection import FixedThresholdClassifier

    wrapped = FixedThresholdClassifier(
        model,
        threshold=threshold.probability,
        pos_label=threshold.positive,
        response_method="predict_proba",
    )
    if hasattr(model, "classes_"):
        wrapped.estimator_ = model  # As its `fit` leaves it, which would fit the model again.
    return wrapped


@dataclass(frozen=True)
class Arm:
    """Preprocessing, a reducer to k columns if there is one, and a model."""

    preprocessing: Preprocessing
    reducer: Reducer | None
    k: int
    estimator: Any
    threshold: Threshold | None = None
    seed: int = 0

    def pipeline(self, X: Any, classification: bool) -> Pipeline:
        """Unfitted, for training rows that are `X` once preprocessed."""
        steps = self.preprocessing.pipeline().steps + self.reduction(X, classification)
        if self.preprocessing.bypass.names:
            bypass = self.preprocessing.only_bypass.pipeline()
            steps = [("features", FeatureUnion([("bypass", bypass), ("main", Pipeline(steps))]))]
        return Pipeline([*steps, ("model", with_threshold(clone(self.estimator), self.threshold))])

    def reduction(self, X: Any, classification: bool) -> Steps:
        if not self.reducer:
            return []
        k = min(self.k, self.reducer.largest(X.shape, min(X.shape)))
        return self.reducer.steps(
            k, Inputs(X, self.preprocessing.scaler, classification, self.seed)
        )


def fitted_on(name: str, step: Any, X: Any, y: Any) -> Callable[[Any], Any]:
    """Fit a reducer's step, and give its `transform`. The user's may write into its input."""
    guard = deepcopy if name == OWN else lambda rows: rows
    step.fit(guard(X), y)
    return lambda rows: step.transform(guard(rows))


@dataclass
class Trainer:
    """Fits pipelines on one set of rows. Those with the same preprocessing share its fit."""

    features: pd.DataFrame
    y: Any
    weights: np.ndarray | None = None
    _fitted: dict[Preprocessing, tuple[Pipeline, np.ndarray]] = field(default_factory=dict)

    def preprocessed(self, preprocessing: Preprocessing) -> tuple[Pipeline, np.ndarray]:
        """The fitted steps for the main columns, and their output."""
        if preprocessing not in self._fitted:
            pipeline = preprocessing.pipeline()
            X = as_numbers(pipeline.fit_transform(self._rows(preprocessing), self.y))
            pool_unseen(pipeline)
            self._fitted[preprocessing] = pipeline, X
        return self._fitted[preprocessing]

    def fit(self, arm: Arm) -> Pipeline:
        front, X = self.preprocessed(arm.preprocessing)
        steps = arm.pipeline(X, classification=self.y.dtype.kind != "f").steps
        if arm.preprocessing.bypass.names:
            X = steps[0][1].fit_transform(self._rows(arm.preprocessing), self.y)
            pool_unseen(Pipeline(steps))
        else:
            steps[: len(front)] = front.steps
            for name, step in steps[len(front) : -1]:
                X = fitted_on(name, step, X, self.y)(X)
        # A copy, as a model may write into its input.
        model = fit_copy(arm.estimator, deepcopy(X), self.y, self.weights)
        return Pipeline([*steps[:-1], ("model", with_threshold(model, arm.threshold))])

    def _rows(self, preprocessing: Preprocessing) -> pd.DataFrame:
        """The user's own encoder has to see every label."""
        main = preprocessing.main.nominal if preprocessing.encoder is None else []
        nominal = dict.fromkeys([*main, *preprocessing.bypass.nominal])
        return with_stand_ins(self.features, nominal, preprocessing.settings)
