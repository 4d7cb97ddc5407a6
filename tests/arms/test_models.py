import pytest

from eigenflow.arms.models import build, check, fast_path
from eigenflow.config import Config
from eigenflow.errors import InputError


def config(task="classification", **hyperparameters):
    return Config(task=task, hyperparameters=hyperparameters, seed=7)


def test_hyperparameters_and_the_seed_reach_the_estimator():
    forest = build("forest", config(forest={"max_depth": 3}))
    assert (forest.max_depth, forest.random_state) == (3, 7)


def test_class_weights_follow_the_labels():
    weighted = config(linear={"class_weight": {"Yes": 5}})
    assert build("linear", weighted, {"no": 0, "yes": 1}).class_weight == {1: 5}


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("forest", config(forest={"max_dept": 3}), "has no 'max_dept'. Did you mean 'max_depth'"),
        ("linear", config(linear={"C": -1}), "hyperparameters.linear: The 'C' parameter"),
        ("linear", config("regression", linear={"C": 1}), "Ridge has no 'C'"),
        ("svm", config(svm={"class_weight": {"yess": 2}}), "no class. Did you mean 'yes'"),
        ("naive-bayes", config("regression"), "cannot do regression. Choose from linear"),
    ],
)
def test_mistakes_are_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        check(name, settings, ("no", "yes"))


@pytest.mark.parametrize(
    ("name", "settings", "covered"),
    [
        ("linear", {"C": 0.1}, True),
        ("linear", {"C": float("inf")}, False),
        ("linear", {"class_weight": "balanced"}, False),
        ("knn", {"n_neighbors": 9}, True),
        ("knn", {"weights": "distance"}, False),
        ("tree", {}, False),
    ],
)
def test_fast_paths_take_only_what_they_cover(name, settings, covered):
    assert bool(fast_path(name, config(**{name: settings}), 0, (1, 2), 2)) is covered
