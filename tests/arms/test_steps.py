import numpy as np
import pandas as pd
import pytest
from evaluation.studies import signal
from scipy.signal import savgol_filter
from sklearn.preprocessing import power_transform, quantile_transform

import eigenflow
from eigenflow.errors import InputError
from eigenflow.report.page import render

X, Y = signal(80, 13, classes=None)
A = X.to_numpy()
EXPECTED = {
    "log": lambda: np.sign(A) * np.log1p(np.abs(A)),
    "power": lambda: power_transform(A),
    "quantile": lambda: quantile_transform(A, output_distribution="normal"),
    "snv": lambda: (A - A.mean(axis=1)[:, None]) / A.std(axis=1)[:, None],
    "derivative": lambda: savgol_filter(A, 11, 2, deriv=1),
}


def study(frame, y=Y, **options):
    return eigenflow.compare(frame, y, **{"models": "linear", "repeats": 1, "folds": 2} | options)


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.filterwarnings("ignore:n_quantiles")
def test_a_step_changes_the_numbers_that_pca_gets_and_no_others(name):
    frame = X.assign(kind=np.tile(["a", "b"], 40), heat=np.arange(80) % 7)
    result = study(frame, steps=name, scaler="none", bypass="heat", components=2)
    assert result.design.names == (*X, "kind=b")
    np.testing.assert_allclose(result.design.matrix[:, :-1], EXPECTED[name](), atol=1e-9)
    pipeline = result.pipeline(arm="without_pca")
    inputs = pipeline[:-1].transform(frame)
    np.testing.assert_allclose(inputs, np.column_stack([frame["heat"], result.design.matrix]))
    np.testing.assert_allclose(pipeline[:-1].transform(frame[7:8]), inputs[7:8], atol=1e-9)


def test_rows_are_rebuilt_through_steps_that_can_be_undone():
    result = eigenflow.compare(X, steps="log,power", components=13)
    pd.testing.assert_frame_equal(eigenflow.transform(result, X, reconstruct=True), X, atol=1e-6)
    with pytest.raises(InputError, match="snv cannot be undone"):
        eigenflow.transform(eigenflow.compare(X, steps="snv"), X, reconstruct=True)


def test_dates_give_a_trend_and_the_cycles_in_which_they_differ():
    days = pd.date_range("2020-01-01", periods=800)
    frame = pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "x": np.resize(A[:, 0], 800)})
    y = np.sin(days.day_of_year / 365.25 * 2 * np.pi) + np.cos(days.day_of_week / 7 * 2 * np.pi)
    result = study(frame, y.to_numpy(), steps="dates", time="day")
    waves = [f"day: {wave} of {cycle}" for wave in ("sin", "cos") for cycle in ("year", "week")]
    assert result.design.names == ("x", "day", *waves)
    assert result.to_frame()["without_pca"].item() > 0.95
    new = frame[400:403]
    np.testing.assert_allclose(eigenflow.predict(result, new)["prediction"], y[400:403], atol=0.05)
    np.testing.assert_allclose(result.pipeline().predict(new), y[400:403], atol=0.05)
    assert "day: sin of week" in render(result).html


def test_a_step_along_a_spectrum_needs_several_columns():
    with pytest.raises(InputError, match="snv needs at least 3 numeric"):
        study(X[["x0", "x1"]], steps="snv")
