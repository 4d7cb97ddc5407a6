from dataclasses import replace

import numpy as np
import pytest
from evaluation.awkward import problem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from eigenflow.evaluation.fast.logistic import LOGISTIC
from eigenflow.evaluation.fast.paths import NAIVE_BAYES, RIDGE
from eigenflow.evaluation.predictions import FoldData, fit_predict, sweep


@pytest.mark.parametrize("path", [NAIVE_BAYES, None])
def test_a_class_missing_from_training_keeps_the_others_in_place(path):
    X, y, T, _ = problem("plain", 2, 0)
    (prediction,) = sweep(GaussianNB(), path, FoldData(X, T, 2 * y, classes=3), [6])
    assert prediction.values.tolist() == GaussianNB().fit(X, 2 * y).predict(T).tolist()
    assert not prediction.ranking[:, 1].any()


def test_one_class_in_training_is_predicted_throughout():
    X, y, T, _ = problem("plain", 2, 0)
    (prediction,) = sweep(LogisticRegression(), LOGISTIC, FoldData(X, T, np.ones_like(y), 2), [3])
    assert prediction.values.all()


@pytest.mark.parametrize("classes", [2, 5])
def test_an_svm_predicts_as_itself(classes):
    X, y, T, _ = problem("plain", classes, 1)
    prediction, _ = fit_predict(SVC(), FoldData(X, T, y, classes))
    assert prediction.values.tolist() == SVC().fit(X, y).predict(T).tolist()
    assert not prediction.calibrated


def test_scikit_learn_takes_over_where_a_fast_path_gives_up():
    def gives_up(*arguments):
        yield next(RIDGE.sweep(*arguments))
        raise np.linalg.LinAlgError

    X, y, T, widths = problem("plain", 0, 0)
    sides = FoldData(X, T, y, 0)
    resumed = [p.values for p in sweep(Ridge(), replace(RIDGE, sweep=gives_up), sides, widths)]
    np.testing.assert_allclose(resumed, [p.values for p in sweep(Ridge(), None, sides, widths)])
