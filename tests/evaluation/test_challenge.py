import numpy as np
import pytest
from evaluation.studies import signal
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from eigenflow.evaluation.challenge import paired_test
from eigenflow.evaluation.metrics import METRICS

X, CODES = signal(300)
Y = np.array(["no", "yes"], object)[CODES]
WEAK, STRONG = (m.fit(X[:150], Y[:150]) for m in (DummyClassifier(), LogisticRegression()))


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_the_better_pipeline_wins_from_either_side(metric):
    gain = paired_test(METRICS[metric], X[150:], Y[150:], WEAK, STRONG)
    assert gain.verdict == "helps"
    assert gain.interval[0] < gain.mean < gain.interval[1]
    assert paired_test(METRICS[metric], X[150:], Y[150:], STRONG, WEAK).verdict == "hurts"


def test_a_pipeline_does_not_beat_itself():
    assert paired_test(METRICS["f1"], X[150:], Y[150:], STRONG, STRONG).verdict == "equivalent"


def test_few_rows_decide_nothing_however_often_they_repeat():
    rows = np.tile(np.arange(150, 160), 30)
    assert (
        paired_test(METRICS["accuracy"], X.iloc[rows], Y[rows], WEAK, STRONG).verdict
        == "inconclusive"
    )


def test_a_label_that_neither_knows_counts_against_both():
    y = np.where(np.arange(150) < 50, "maybe", Y[150:])
    gain = paired_test(METRICS["accuracy"], X[150:], y, WEAK, STRONG)
    assert gain.mean == pytest.approx(STRONG.score(X[150:], y) - WEAK.score(X[150:], y))


def test_regression():
    y = signal(300, classes=None)[1]
    first, second = (m.fit(X[:150], y[:150]) for m in (DummyRegressor(), Ridge()))
    assert paired_test(METRICS["rmse"], X[150:], y[150:], first, second).verdict == "helps"
