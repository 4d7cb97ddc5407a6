"""Two fitted pipelines on rows that neither has seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.evaluation.gains import bootstrapped_gain
from eigenflow.evaluation.metrics import Metric, Weights
from eigenflow.evaluation.predictions import predict
from eigenflow.evaluation.records import Gain
from eigenflow.evaluation.scorers import for_labels
from eigenflow.tables.hashing import twin_codes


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
) -> Gain:
    """The gain of the pipeline `second` over `first`: `helps` means that `second` wins.

    Whole groups are resampled; by default, identical rows form one.
    """
    if not len(features):
        raise InputError("There are no rows to compare the two pipelines on.")
    labels, actual = np.array([]), np.asarray(y)
    if metric.task == "classification":
        known = pd.Index(pd.unique(actual))
        for pipeline in (first, second):
            known = known.union(pd.Index(pipeline.classes_), sort=True)
        labels, actual = known.to_numpy(), known.get_indexer(actual)
    pair = predict(first, features, labels), predict(second, features, labels)
    if not metric.needs_pipeline:
        pair = replace(pair[0], origin=None), replace(pair[1], origin=None)
    units = twin_codes(features) if groups is None else groups
    return bootstrapped_gain(for_labels(metric, labels), actual, pair, units, weights, seed, margin)
