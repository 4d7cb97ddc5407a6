from dataclasses import replace

import numpy as np
import pytest
from evaluation.awkward import problem
from evaluation.studies import make_table, planned, signal
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from eigenflow.evaluation.fast.logistic import LOGISTIC
from eigenflow.evaluation.fast.paths import NAIVE_BAYES, RIDGE
from eigenflow.evaluation.fast.sweeps import fast_path, sweep
from eigenflow.evaluation.predictions import FoldData, fit_predict


def swept(model, path, data, widths, times=1):
    return list(sweep(model, [model.estimator] * times, path, data, widths))


def model(given, classes=2, **settings):
    table = make_table(
        *signal(classes=classes), models={"m": given}, hyperparameters={"m": settings}, tune=False
    )
    return planned(table).models["m"]


@pytest.mark.parametrize("path", [NAIVE_BAYES, None])
def test_a_class_missing_from_training_keeps_the_others_in_place(path):
    X, y, T, _ = problem("plain", 2, 0)
    (prediction,) = swept(model("naive-bayes"), path, FoldData(X, T, 2 * y, np.arange(3)), [6])
    assert prediction.values.tolist() == GaussianNB().fit(X, 2 * y).predict(T).tolist()
    assert not prediction.ranking[:, 1].any()


def test_one_class_in_training_is_predicted_throughout():
    X, y, T, _ = problem("plain", 2, 0)
    data = FoldData(X, T, np.ones_like(y), np.arange(2))
    (prediction,) = swept(model("linear"), LOGISTIC, data, [3])
    assert prediction.values.all()


@pytest.mark.parametrize("classes", [2, 5])
def test_an_svm_predicts_as_itself(classes):
    X, y, T, _ = problem("plain", classes, 1)
    prediction = fit_predict(model("svm"), SVC(), FoldData(X, T, y, np.arange(classes)))
    assert prediction.values.tolist() == SVC().fit(X, y).predict(T).tolist()
    assert not prediction.calibrated


def test_scikit_learn_takes_over_where_a_fast_path_gives_up():
    def gives_up(*arguments):
        yield next(RIDGE.sweep(*arguments))
        raise np.linalg.LinAlgError

    X, y, T, widths = problem("plain", 0, 0)
    ridge, data = model("linear", None), FoldData(X, T, y, np.array([]))
    resumed = [p.values for p in swept(ridge, replace(RIDGE, sweep=gives_up), data, widths, 2)]
    np.testing.assert_allclose(resumed, [p.values for p in swept(ridge, None, data, widths, 2)])


@pytest.mark.parametrize(
    ("given", "settings", "covered"),
    [
        ("linear", {"alpha": 0.1}, True),
        ("linear", {"positive": True}, False),
        (Ridge(3), {}, True),
        (Ridge(fit_intercept=False), {}, False),
        ("knn", {"n_neighbors": 9}, True),
        ("knn", {"weights": "distance"}, False),
        ("tree", {}, False),
    ],
)
def test_fast_paths_take_only_what_they_cover(given, settings, covered):
    assert bool(fast_path(model(given, None, **settings), 100, 2, 1)) is covered
