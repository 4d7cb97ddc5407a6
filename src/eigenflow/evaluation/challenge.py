"""Champion against challenger: two fitted pipelines on rows that neither has seen."""

from typing import Any

import numpy as np
import pandas as pd

from eigenflow.arms.quiet import quiet
from eigenflow.errors import InputError
from eigenflow.evaluation.gains import ALPHA, judged
from eigenflow.evaluation.metrics import METRICS, Prediction
from eigenflow.evaluation.predictions import predict
from eigenflow.evaluation.records import Gain
from eigenflow.evaluation.splits import twin_codes

RESAMPLES = 1000
MANY_ROWS = 50_000
MIN_UNITS = 20


def paired_test(
    metric: str,
    features: pd.DataFrame,
    y: pd.Series | np.ndarray,
    first: Any,
    second: Any,
    groups: np.ndarray | None = None,
    seed: int = 0,
    margin: float = 0.0,
) -> Gain:
    """The gain of the pipeline `second` over `first`, with a paired bootstrap's 95 % interval.

    `helps` means that `second` wins. Whole groups are resampled; by default, identical rows
    form one. With fewer than twenty, or an undefined metric, the interval is infinite.
    """
    if not len(features):
        raise InputError("There are no rows to compare the two pipelines on.")
    measure = METRICS[metric]
    with quiet():
        actual, predictions = _predict(measure.task == "regression", features, y, first, second)

        def gain(rows: np.ndarray) -> float:
            old, new = (measure.score(actual[rows], _take(p, rows)) for p in predictions)
            return measure.sign * float(new - old)

        units = twin_codes(features) if groups is None else pd.factorize(groups)[0]
        rows, count = np.arange(len(units)), units.max() + 1
        mean, rng = gain(rows), np.random.default_rng(seed)
        if count < MIN_UNITS or np.isnan(mean):
            return Gain(float(np.nan_to_num(mean)), (-np.inf, np.inf), "inconclusive")
        resamples = RESAMPLES if len(rows) <= MANY_ROWS else RESAMPLES // 5
        draws = (
            np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)
        )
        gains = [gain(rows.repeat(times[units])) for times in draws]
        low, high = np.nanquantile(gains, [ALPHA / 2, 1 - ALPHA / 2])
    return judged(mean, float(low), float(high), margin)


def _predict(
    regression: bool, features: pd.DataFrame, y: pd.Series | np.ndarray, *pipelines: Any
) -> tuple[np.ndarray, list[Prediction]]:
    if regression:
        return np.asarray(y, dtype=float), [predict(p, features, None, 0) for p in pipelines]
    labels = pd.Index(pd.unique(np.asarray(y)))
    for pipeline in pipelines:
        labels = labels.union(pd.Index(pipeline.classes_), sort=True)
    return labels.get_indexer(np.asarray(y)), [
        predict(p, features, labels.get_indexer(p.classes_), len(labels)) for p in pipelines
    ]


def _take(prediction: Prediction, rows: np.ndarray) -> Prediction:
    evidence = None if prediction.evidence is None else prediction.evidence[rows]
    return Prediction(prediction.values[rows], evidence, prediction.calibrated)
