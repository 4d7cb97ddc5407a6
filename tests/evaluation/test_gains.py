import numpy as np
import pytest

from eigenflow.evaluation.gains import corrected_gain, judged


def test_the_interval_is_nadeau_and_bengios():
    gain = corrected_gain(np.array([0.01, 0.02, np.nan, 0.03, 0.04, 0.05]), 0.25, margin=0.01)
    reach = 2.7764 * (0.00025 * (1 / 5 + 0.25)) ** 0.5
    assert gain.interval == pytest.approx((0.03 - reach, 0.03 + reach), abs=1e-6)


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.001, 0.009, "equivalent"),
        (0, 0, "equivalent"),
        (0.001, 0.02, "helps"),
        (-0.02, -0.001, "hurts"),
        (-0.02, 0.009, "no-gain"),
        (-0.02, 0.011, "inconclusive"),
    ],
)
def test_verdicts_in_their_order(low, high, verdict):
    assert judged((low + high) / 2, low, high, margin=0.01).verdict == verdict
