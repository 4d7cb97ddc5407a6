import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from eigenflow.evaluation.metrics import METRICS, Prediction


@given(st.integers(2, 4), st.integers(0, 1000))
def test_classification_metrics_are_scikit_learns(classes, seed):
    rng = np.random.default_rng(seed)
    y = np.append(np.arange(classes), rng.integers(classes, size=20))
    # Few distinct probabilities, as from k-NN, so that ranks tie.
    P = rng.multinomial(4, np.ones(classes) / classes, size=len(y)) / 4
    with np.errstate(divide="ignore"):
        prediction = Prediction(P.argmax(axis=1), np.log(P))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, prediction.values, average="binary" if classes == 2 else "macro", zero_division=0
    )
    expected = {
        "accuracy": metrics.accuracy_score(y, prediction.values),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, prediction.values),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "roc_auc": metrics.roc_auc_score(y, P[:, 1] if classes == 2 else P, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, P),
    }
    assert {name: METRICS[name].score(y, prediction) for name in expected} == pytest.approx(
        expected
    )


def test_regression_metrics_are_scikit_learns():
    y, values = np.random.default_rng(0).normal(size=(2, 30))
    expected = {
        "r2": metrics.r2_score(y, values),
        "rmse": metrics.root_mean_squared_error(y, values),
        "mae": metrics.mean_absolute_error(y, values),
    }
    assert {m: METRICS[m].score(y, Prediction(values)) for m in expected} == pytest.approx(expected)


def test_a_class_that_a_fold_lacks_does_not_count_against_it():
    y = np.array([0, 0, 2])
    prediction = Prediction(y, np.eye(3)[y])
    for name in ("balanced_accuracy", "f1", "roc_auc"):
        assert METRICS[name].score(y, prediction) == 1
