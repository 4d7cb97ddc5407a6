"""From paired scores to an interval and a verdict."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from eigenflow.evaluation.metrics import Metric, Weights
from eigenflow.evaluation.predictions import Prediction
from eigenflow.evaluation.records import Gain

ALPHA = 0.05
RESAMPLES = 1000
MANY_ROWS = 50_000
MIN_UNITS = 20


def corrected_gain(
    differences: np.ndarray, test_share: float, margin: float, alpha: float = ALPHA
) -> Gain:
    """The corrected resampled t interval (Nadeau and Bengio 2003) of the folds' differences.

    Folds share training rows, so the variance of their mean is not 1/J of theirs, but about
    1/J + `test_share`, the ratio of test rows to training rows.
    """
    differences = differences[~np.isnan(differences)]
    J, mean = len(differences), float(differences.mean())
    error = np.sqrt(differences.var(ddof=1) * (1 / J + test_share))
    reach = float(stdtrit(J - 1, 1 - alpha / 2) * error)
    return judged(mean, mean - reach, mean + reach, margin)


def bootstrapped_gain(
    metric: Metric,
    actual: np.ndarray,
    pair: tuple[Prediction, Prediction],
    units: np.ndarray,
    weights: Weights = None,
    seed: int = 0,
    margin: float = 0.0,
    alpha: float = ALPHA,
) -> Gain:
    """The gain of the second prediction over the first, on the same rows.

    Rows of one unit are resampled together. With fewer than twenty units, or an undefined metric,
    the interval is infinite.
    """

    def gain(rows: np.ndarray) -> float:
        w = None if weights is None else weights[rows]
        old, new = (metric.score(actual[rows], p.take(rows), w) for p in pair)
        return metric.sign * float(new - old)

    units = pd.factorize(units)[0]
    rows, count = np.arange(len(units)), units.max() + 1
    mean, rng = gain(rows), np.random.default_rng(seed)
    if count < MIN_UNITS or np.isnan(mean):
        return Gain(float(np.nan_to_num(mean)), (-np.inf, np.inf), "inconclusive")
    resamples = RESAMPLES if len(rows) <= MANY_ROWS else RESAMPLES // 5
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)
    )
    gains = [gain(rows.repeat(times[units])) for times in draws]
    low, high = np.nanquantile(gains, [alpha / 2, 1 - alpha / 2])
    return judged(mean, float(low), float(high), margin)


def judged(mean: float, low: float, high: float, margin: float) -> Gain:
    """The gain with its verdict. A difference too small to matter is no help, however certain."""
    if -margin <= low and high <= margin:
        return Gain(mean, (low, high), "equivalent")
    if low > 0 or high < 0:
        return Gain(mean, (low, high), "helps" if low > 0 else "hurts")
    return Gain(mean, (low, high), "no-gain" if high < margin else "inconclusive")
