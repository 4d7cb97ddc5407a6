"""An arm, its pipeline, and how that is fitted: in a fold and for shipping alike."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline

from eigenflow.arms.columns import as_numbers
from eigenflow.arms.estimators import fit_copy
from eigenflow.arms.pooling import pool_unseen, with_stand_ins
from eigenflow.arms.preprocessing import Preprocessing, Steps
from eigenflow.arms.reducers import REDUCERS, Inputs

ArmName = Literal["without_pca", "with_pca", "no_scaling", "rotation", "elimination"]
PAIR: tuple[ArmName, ArmName] = ("without_pca", "with_pca")
"""The arms that every model has, and that ship. The others are controls."""


@dataclass(frozen=True)
class ArmKind:
    """What sets an arm apart from the model's others."""

    title: str
    reducer: str | None = None
    unscaled: bool = False
    keeps_all: bool = False


ARMS: dict[ArmName, ArmKind] = {
    "without_pca": ArmKind("without PCA"),
    "with_pca": ArmKind("with PCA", "pca"),
    "no_scaling": ArmKind("PCA without scaling", "pca", unscaled=True),
    "rotation": ArmKind("rotation alone", "pca", keeps_all=True),
    "elimination": ArmKind("best original columns", "select"),
}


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
    reducer: str | None
    k: int
    estimator: Any
    threshold: Threshold | None = None

    def pipeline(self, shape: tuple[int, ...], classification: bool) -> Pipeline:
        """Unfitted, for training rows that have this shape once preprocessed."""
        steps = self.preprocessing.pipeline().steps + self.reduction(shape, classification)
        if self.preprocessing.bypass.names:
            bypass = self.preprocessing.only_bypass.pipeline()
            steps = [("features", FeatureUnion([("bypass", bypass), ("main", Pipeline(steps))]))]
        return Pipeline([*steps, ("model", with_threshold(clone(self.estimator), self.threshold))])

    def reduction(self, shape: tuple[int, ...], classification: bool) -> Steps:
        front = self.preprocessing
        inputs = Inputs(shape[0], shape[1], front.scaler, classification, bool(front.sparse_k))
        return REDUCERS[self.reducer](min(self.k, *shape), inputs) if self.reducer else []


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
        steps = arm.pipeline(X.shape, classification=self.y.dtype.kind != "f").steps
        if arm.preprocessing.bypass.names:
            X = steps[0][1].fit_transform(self._rows(arm.preprocessing), self.y)
            pool_unseen(Pipeline(steps))
        else:
            steps[: len(front)] = front.steps
            for _, step in steps[len(front) : -1]:
                X = step.fit_transform(X, self.y)
        # A copy, as a model may write into its input.
        model = fit_copy(arm.estimator, deepcopy(X), self.y, self.weights)
        return Pipeline([*steps[:-1], ("model", with_threshold(model, arm.threshold))])

    def _rows(self, preprocessing: Preprocessing) -> pd.DataFrame:
        """The user's own encoder has to see every label."""
        main = preprocessing.main.nominal if preprocessing.encoder is None else []
        nominal = dict.fromkeys([*main, *preprocessing.bypass.nominal])
        return with_stand_ins(self.features, nominal, preprocessing.settings)
