"""The built-in models. To add one, give it an entry in `MODELS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eigenflow.arms import grids
from eigenflow.config import Task, objects
from eigenflow.errors import InputError, suggest

Seconds = Callable[[float, float, int], float]
"""A rough CPU time from the training rows, the columns and the classes (1 for regression)."""


@dataclass(frozen=True)
class Scout:
    """A quicker version of a model, which does its search where there is no fast path."""

    hyperparameters: Mapping[str, Any]
    share: float
    """Of the whole model's time."""


@dataclass(frozen=True)
class Family:
    """Classes are named by their paths in scikit-learn, so that a study imports only its own."""

    classification: str
    regression: str | None
    seconds: Seconds
    """To fit once and predict. The defaults are sized by it, so it never reads a clock."""
    grid: Callable[[grids.Problem], grids.Grid] = lambda problem: {}
    settled_by: tuple[str, ...] = ()
    """Other hyperparameters that do the grid's job. If the user names one, the grid is left out."""
    scout: Scout | None = None
    classifier_defaults: Mapping[str, Any] = field(default_factory=dict)
    holds_rows: bool = False
    likeliest: bool = True
    """Whether `predict` names the class of the highest probability, and so need not be asked."""


MODELS: dict[str, Family] = {
    "linear": Family(
        "linear_model.LogisticRegression",
        "linear_model.Ridge",
        lambda n, k, c: 0.002 + 1e-8 * n * k if c == 1 else 0.005 * c + 4e-8 * n * (k + 10) * c,
        grids.penalty,
        ("alpha", "penalty"),
        Scout({"tol": 1e-3}, 0.4),
        # The default solver stops short of the optimum, far short on unscaled columns.
        classifier_defaults={"solver": "newton-cg", "tol": 1e-6},
    ),
    "knn": Family(
        "neighbors.KNeighborsClassifier",
        "neighbors.KNeighborsRegressor",
        lambda n, k, c: 0.004 + 3e-11 * n * n * (k + 40),
        grids.neighbours,
        holds_rows=True,
    ),
    "naive-bayes": Family(
        "naive_bayes.GaussianNB",
        None,
        lambda n, k, c: 0.002 + 5e-9 * n * k * (c + 2),
        grids.smoothing,
    ),
    "tree": Family(
        "tree.DecisionTreeClassifier",
        "tree.DecisionTreeRegressor",
        lambda n, k, c: 0.002 + 1.2e-8 * n * k * np.log2(n) ** 2,
        grids.leaves,
        ("max_depth", "min_samples_leaf", "min_samples_split", "ccp_alpha"),
    ),
    "forest": Family(
        "ensemble.RandomForestClassifier",
        "ensemble.RandomForestRegressor",
        lambda n, k, c: 0.1 + 2.5e-7 * n * (k if c == 1 else k**0.5) * np.log2(n) ** 2,
        scout=Scout({"n_estimators": 12}, 0.13),
    ),
    "boosting": Family(
        "ensemble.HistGradientBoostingClassifier",
        "ensemble.HistGradientBoostingRegressor",
        lambda n, k, c: (c if c > 2 else 1) * (0.04 + 4e-7 * (k + 10) * (n + 10 * min(n, 1000))),
        grids.small_trees,
        ("max_depth", "max_leaf_nodes", "min_samples_leaf"),
        Scout({"max_iter": 15, "learning_rate": 0.3, "max_leaf_nodes": 15}, 0.15),
    ),
    "svm": Family(
        "svm.SVC",
        "svm.SVR",
        lambda n, k, c: 0.003 + 1e-9 * n * n * (k + 40),
        grids.margin_cost,
        holds_rows=True,
        likeliest=False,
    ),
}
UNKNOWN = Family("", None, MODELS["boosting"].seconds, likeliest=False)
"""Of any other estimator. Most that people bring are boosted trees, so it is sized like those."""


def models_for(task: Task) -> list[str]:
    return [name for name, family in MODELS.items() if getattr(family, task)]


def check_name(given: Any) -> None:
    if objects.is_name(given) and given not in MODELS:
        raise InputError(f"models: {given!r} is no model or import path. {suggest(given, MODELS)}")


def built_in(name: str, task: Task) -> Any:
    family = MODELS[name]
    if not (path := getattr(family, task)):
        raise InputError(f"{name} cannot do {task}. Choose from {', '.join(models_for(task))}.")
    defaults = family.classifier_defaults if task == "classification" else {}
    return objects.locate(f"sklearn.{path}")(**defaults)


def family_of(estimator: Any) -> Family:
    path = objects.describe(type(estimator)).get(objects.IMPORT)
    for family in MODELS.values():
        if path in (f"sklearn.{family.classification}", f"sklearn.{family.regression}"):
            return family
    return UNKNOWN
