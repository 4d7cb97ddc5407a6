"""From paired scores to an interval and a verdict."""

import numpy as np
from scipy.special import stdtrit

from eigenflow.evaluation.records import Gain

ALPHA = 0.05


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


def judged(mean: float, low: float, high: float, margin: float) -> Gain:
    """The gain with its verdict. A difference too small to matter is no help, however certain."""
    if -margin <= low and high <= margin:
        return Gain(mean, (low, high), "equivalent")
    return Gain(mean, (low, high), "helps" if low > 0 else "hurts" if high < 0 else "inconclusive")
