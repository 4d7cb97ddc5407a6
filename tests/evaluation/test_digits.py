from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenflow
from eigenflow.evaluation.digits import Digits
from eigenflow.evaluation.records import Gain


def read(text):
    return Decimal(text.replace(",", ""))


@given(st.floats(-2, 1), st.floats(-2, 1))
def test_a_written_gain_is_the_difference_of_the_written_scores(without, score):
    digits, exact = Digits(), score - without
    gain = digits.gain(Gain(exact, (exact - 1e-5, exact + 1e-5), "helps"), without, score)
    assert read(digits(gain.mean, "+")) == read(digits(score)) - read(digits(without))
    assert gain.interval[0] <= gain.mean <= gain.interval[1]
    assert "-0.000" not in digits.interval(gain)


@pytest.mark.parametrize("unit", [1e-12, 1e-5, 1, 1e6])
def test_errors_keep_their_digits_in_any_unit(unit):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    quick = {"models": "linear", "components": 2, "repeats": 1, "tune": False, "workers": 1}
    result = eigenflow.compare(X[["a", "b"]], unit * X.sum(axis=1), metric="rmse", **quick)
    cells, exact = result.overview().iloc[0], result.to_frame().iloc[0]
    assert float(read(cells["with PCA"])) == pytest.approx(exact["with_pca"], rel=0.01, abs=0)
    assert read(cells["gain"]) == read(cells["without PCA"]) - read(cells["with PCA"])
    assert cells["with PCA"] in result.headline
