import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from eigenflow.evaluation.metrics import METRICS, is_mean_over_rows, metrics_for
from eigenflow.evaluation.predictions import Prediction


@given(st.integers(2, 4), st.integers(0, 1000), st.booleans())
def test_classification_metrics_are_scikit_learns(classes, seed, weighted):
    rng = np.random.default_rng(seed)
    y = np.append(np.arange(classes), rng.integers(classes, size=20))
    w = rng.exponential(size=len(y)) if weighted else None
    # Few distinct probabilities, as from k-NN, so that ranks tie.
    P = rng.multinomial(4, np.ones(classes) / classes, size=len(y)) / 4
    with np.errstate(divide="ignore"):
        prediction = Prediction(P.argmax(axis=1), np.log(P))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y,
        prediction.values,
        average="binary" if classes == 2 else "macro",
        zero_division=0,
        sample_weight=w,
    )
    expected = {
        "accuracy": metrics.accuracy_score(y, prediction.values, sample_weight=w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, prediction.values, sample_weight=w),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "roc_auc": metrics.roc_auc_score(
            y, P[:, 1] if classes == 2 else P, multi_class="ovr", sample_weight=w
        ),
        "average_precision": metrics.average_precision_score(
            y, P[:, 1] if classes == 2 else P, sample_weight=w
        ),
        "log_loss": metrics.log_loss(y, P, sample_weight=w),
    }
    ours = metrics_for("classification", 1 if classes == 2 else None)
    assert {name: ours[name].score(y, prediction, w) for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("w", [None, np.arange(30.0)])
def test_regression_metrics_are_scikit_learns(w):
    y, values = np.random.default_rng(0).normal(size=(2, 30))
    expected = {
        "r2": metrics.r2_score(y, values, sample_weight=w),
        "rmse": metrics.root_mean_squared_error(y, values, sample_weight=w),
        "mae": metrics.mean_absolute_error(y, values, sample_weight=w),
    }
    assert {m: METRICS[m].score(y, Prediction(values), w) for m in expected} == pytest.approx(
        expected
    )


def test_a_class_that_a_fold_lacks_does_not_count_against_it():
    y = np.array([0, 0, 2])
    prediction = Prediction(y, np.eye(3)[y])
    for name in ("balanced_accuracy", "f1", "roc_auc"):
        assert METRICS[name].score(y, prediction, None) == 1


@pytest.mark.parametrize("classes", [2, 3, 12])
def test_which_metrics_can_be_taken_row_by_row(classes):
    means = {
        name
        for name, metric in METRICS.items()
        if is_mean_over_rows(metric, classes * (metric.task == "classification"))
    }
    assert means == {"accuracy", "log_loss", "mae"}
