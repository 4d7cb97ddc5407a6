"""Two fitted pipelines on rows that neither has seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.evaluation.gains import bootstrapped_gain
from eigenflow.evaluation.metrics import Metric, Weights
from eigenflow.evaluation.predictions import Prediction, predict
from eigenflow.evaluation.records import Gain
from eigenflow.evaluation.scorers import for_labels
from eigenflow.tables.hashing import twin_codes


def coded(y: np.ndarray, classes: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The classes, then any others in `y`, and `y` as positions among these. Numbers stay."""
    if not classes:
        return np.array([]), y.astype(float)
    labels = pd.Index(dict.fromkeys([*classes, *pd.unique(y)]))
    return labels.to_numpy(), labels.get_indexer(y)


def predicted(metric: Metric, pipeline: Any, features: Any, labels: np.ndarray) -> Prediction:
    """Ready to be resampled: it keeps the pipeline only if the metric would run that again."""
    made = predict(pipeline, features, labels)
    return made if metric.needs_pipeline else replace(made, origin=None)


@quiet()
def paired_test(
    metric: Metric,
    features: pd.DataFrame,
    y: np.ndarray,
    first: Any,
    second: Any,
    groups: np.ndarray | None = None,
    weights: Weights = None,
    seed: int = 0,
    margin: float = 0.0,
    classes: Sequence[Any] = (),
) -> Gain:
    """The gain of the pipeline `second` over `first`: `helps` means that `second` wins.

    Whole groups are resampled; by default, identical rows form one. `classes` are in the order
    by which `metric` knows its positive class.
    """
    if not len(features):
        raise InputError("There are no rows to compare the two pipelines on.")
    classes = (*classes, *getattr(first, "classes_", ()), *getattr(second, "classes_", ()))
    labels, actual = coded(np.asarray(y), classes if metric.task == "classification" else ())
    pair = predicted(metric, first, features, labels), predicted(metric, second, features, labels)
    units = twin_codes(features) if groups is None else groups
    return bootstrapped_gain(for_labels(metric, labels), actual, pair, units, weights, seed, margin)
