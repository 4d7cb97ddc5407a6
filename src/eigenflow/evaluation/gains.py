"""From paired scores to an interval and a verdict."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from eigenflow.arms.columns import take_rows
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
        w = take_rows(weights, rows)
        old, new = (metric.score(actual[rows], p.take(rows), w) for p in pair)
        return metric.sign * float(new - old)

    mean, low, high = _bootstrap(gain, units, seed, alpha)
    return judged(float(np.nan_to_num(mean)), low, high, margin)


def bootstrapped_score(
    metric: Metric, actual: np.ndarray, made: Prediction, units: np.ndarray, w: Weights, seed: int
) -> tuple[float, float]:
    """The interval of one prediction's score."""

    def score(rows: np.ndarray) -> float:
        return float(metric.score(actual[rows], made.take(rows), take_rows(w, rows)))

    return _bootstrap(score, units, seed, ALPHA)[1:]


def _bootstrap(
    statistic: Callable[[np.ndarray], float], units: np.ndarray, seed: int, alpha: float
) -> tuple[float, float, float]:
    """The statistic of all rows, and its percentile interval."""
    units = pd.factorize(units)[0]
    rows, count = np.arange(len(units)), units.max() + 1
    whole, rng = statistic(rows), np.random.default_rng(seed)
    if count < MIN_UNITS or np.isnan(whole):
        return whole, -np.inf, np.inf
    resamples = RESAMPLES if len(rows) <= MANY_ROWS else RESAMPLES // 5
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)
    )
    values = [statistic(rows.repeat(times[units])) for times in draws]
    low, high = np.nanquantile(values, [alpha / 2, 1 - alpha / 2])
    return whole, float(low), float(high)


def judged(mean: float, low: float, high: float, margin: float) -> Gain:
    """The gain with its verdict. A difference too small to matter is no help, however certain."""
    if -margin <= low and high <= margin:
        return Gain(mean, (low, high), "equivalent")
    if low > 0 or high < 0:
        return Gain(mean, (low, high), "helps" if low > 0 else "hurts")
    return Gain(mean, (low, high), "no-gain" if high < margin else "inconclusive")
