import numpy as np
import pytest
from evaluation.studies import make_table, planned, signal
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from eigenflow.errors import InputError

X, CODES = signal()
Y = np.array(["no", "yes"])[CODES]


def built(given, y=Y, weights=None, **settings):
    options = {"models": {"m": given}, "hyperparameters": {"m": settings}, "seed": 7}
    return planned(make_table(X, y, weights=weights, **options)).models["m"].estimator


def test_hyperparameters_and_the_seed_reach_the_estimator():
    forest = built("forest", max_depth=3)
    assert (forest.max_depth, forest.random_state) == (3, 7)


def test_the_users_object_is_copied_and_keeps_its_own_seed():
    seeded, unseeded = RandomForestClassifier(random_state=1), RandomForestClassifier()
    assert built(seeded).random_state == 1
    assert built(make_pipeline(StandardScaler(), unseeded))[-1].random_state == 7
    assert unseeded.random_state is None


def test_class_weights_follow_the_labels():
    assert built("linear", class_weight={"Yes": 5}).class_weight == {"yes": 5}


def test_other_libraries_get_one_core_and_arguments_that_they_do_not_list():
    params = built("lightgbm.LGBMClassifier", max_bin=15).get_params()
    assert (params["n_jobs"], params["max_bin"], params["verbose"]) == (1, 15, -1)
    assert built(LGBMClassifier(n_jobs=2)).n_jobs == 2


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        ("forest", {"max_dept": 3}, "has no 'max_dept'. Did you mean 'max_depth'"),
        ("tree", {"max_depth": -1}, "hyperparameters.m: The 'max_depth' parameter"),
        ("linear", {"y": CODES * 1.0, "C": 1}, "Ridge has no 'C'"),
        ("svm", {"class_weight": {"yess": 2}}, "no class. Did you mean 'yes'"),
        ("naive-bayes", {"y": CODES * 1.0}, "cannot do regression. Choose from linear"),
        ("forrest", {}, "Did you mean 'forest'"),
        ("absent.Model", {}, "no module 'absent'"),
        ("sklearn.svm.Absent", {}, "Cannot import sklearn.svm.Absent"),
        ("sklearn.pipeline.Pipeline", {}, "Cannot make a Pipeline"),
        (StandardScaler(), {}, "cannot clone, fit and predict with StandardScaler"),
        (Ridge(), {}, "m is a regressor, but the task is classification"),
        ("knn", {"weights": np.ones(120)}, "takes no row weights"),
    ],
)
def test_mistakes_are_named(given, settings, message):
    with pytest.raises(InputError, match=message):
        built(given, **settings)
