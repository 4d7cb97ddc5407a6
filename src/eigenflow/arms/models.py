"""The models: ours by name, and any of the user's. To add one, give it an entry in `MODELS`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from eigenflow.arms.estimators import (
    encodes_columns,
    innermost,
    prepared_copy,
    unset,
    weights_argument,
)
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.config import Task, objects
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError, suggest
from eigenflow.tables.records import Table

Seconds = Callable[[float, float, int], float]
"""A rough CPU time from the training rows, the columns and the classes (1 for regression)."""


@dataclass(frozen=True)
class Family:
    """Classes are named by their paths in scikit-learn, so that a study imports only its own."""

    classification: str
    regression: str | None
    seconds: Seconds
    """To fit once and predict. The defaults are sized by it, so it never reads a clock."""
    classifier_defaults: Mapping[str, Any] = field(default_factory=dict)
    holds_rows: bool = False
    likeliest: bool = True
    """Whether `predict` names the class of the highest probability, and so need not be asked."""


MODELS: dict[str, Family] = {
    "linear": Family(
        "linear_model.LogisticRegression",
        "linear_model.Ridge",
        lambda n, k, c: 0.002 + 1e-8 * n * k if c == 1 else 0.005 * c + 4e-8 * n * (k + 10) * c,
        # The default solver stops short of the optimum, far short on unscaled columns.
        {"solver": "newton-cg", "tol": 1e-6},
    ),
    "knn": Family(
        "neighbors.KNeighborsClassifier",
        "neighbors.KNeighborsRegressor",
        lambda n, k, c: 0.004 + 3e-11 * n * n * (k + 40),
        holds_rows=True,
    ),
    "naive-bayes": Family(
        "naive_bayes.GaussianNB", None, lambda n, k, c: 0.002 + 5e-9 * n * k * (c + 2)
    ),
    "tree": Family(
        "tree.DecisionTreeClassifier",
        "tree.DecisionTreeRegressor",
        lambda n, k, c: 0.002 + 1.2e-8 * n * k * np.log2(n) ** 2,
    ),
    "forest": Family(
        "ensemble.RandomForestClassifier",
        "ensemble.RandomForestRegressor",
        lambda n, k, c: 0.2 + 6e-7 * n * (k if c == 1 else k**0.5) * np.log2(n) ** 2,
    ),
    "boosting": Family(
        "ensemble.HistGradientBoostingClassifier",
        "ensemble.HistGradientBoostingRegressor",
        lambda n, k, c: (c if c > 2 else 1) * (0.07 + 8e-7 * (k + 10) * (n + 10 * min(n, 1000))),
    ),
    "svm": Family(
        "svm.SVC",
        "svm.SVR",
        lambda n, k, c: 0.003 + 1e-9 * n * n * (k + 40),
        holds_rows=True,
        likeliest=False,
    ),
}
UNKNOWN = Family("", None, MODELS["boosting"].seconds, likeliest=False)
"""Of any other estimator. Most that people bring are boosted trees, so it is sized like those."""


@dataclass(frozen=True, eq=False)
class Model:
    """One model of a study."""

    name: str
    estimator: Any
    """Unfitted, and never fitted itself."""
    preprocessing: Preprocessing
    family: Family
    given: Mapping[str, Any]
    """The hyperparameters that the user set."""

    @property
    def is_stock(self) -> bool:
        return self.family is not UNKNOWN

    @property
    def holds_rows(self) -> bool:
        inside = innermost(self.estimator)
        by_module = type(inside).__module__.split(".")[:2] == ["sklearn", "neighbors"]
        return by_module or _family_of(inside).holds_rows


def models_for(task: Task) -> list[str]:
    return [name for name, family in MODELS.items() if getattr(family, task)]


def check_name(given: Any) -> None:
    if isinstance(given, str) and "." not in given and given not in MODELS:
        raise InputError(f"models: {given!r} is no model or import path. {suggest(given, MODELS)}")


def build_model(
    name: str, method: MethodSettings, table: Table, preprocessing: Preprocessing
) -> Model:
    """The model of this name. One that cannot do this study is refused."""
    given, task = method.named_models.get(name, name), table.schema.task
    assert task
    check_name(given)
    if isinstance(given, str) and given in MODELS:
        estimator, own = _built_in(given, task), {}
    else:
        estimator = objects.instance(given)
        own = objects.arguments(estimator) or {}
    estimator = prepared_copy(estimator, "predict", method.seed, "models")
    settings = _hyperparameters(name, estimator, method, table.schema.classes)
    _configure(name, estimator, settings)
    _check_fitness(name, estimator, table)
    if isinstance(estimator, Pipeline) and len(estimator) > 1 and encodes_columns(estimator):
        # It cannot follow PCA, so its transformers take the place of our encoding.
        preprocessing, estimator = replace(preprocessing, encoder=estimator[:-1]), estimator[-1]
        own, settings = objects.arguments(estimator) or {}, {}
    return Model(name, estimator, preprocessing, _family_of(estimator), own | settings)


def _built_in(name: str, task: Task) -> Any:
    family = MODELS[name]
    if not (path := getattr(family, task)):
        raise InputError(f"{name} cannot do {task}. Choose from {', '.join(models_for(task))}.")
    defaults = family.classifier_defaults if task == "classification" else {}
    return objects.locate(f"sklearn.{path}")(**defaults)


def _family_of(estimator: Any) -> Family:
    path = objects.describe(type(estimator)).get(objects.IMPORT)
    for family in MODELS.values():
        if path in (f"sklearn.{family.classification}", f"sklearn.{family.regression}"):
            return family
    return UNKNOWN


def _hyperparameters(
    name: str, estimator: Any, method: MethodSettings, classes: Sequence[Any]
) -> dict[str, Any]:
    settings = objects.restore(method.hyperparameters.get(name, {}))
    # LightGBM and XGBoost take more than they list.
    taken = inspect.signature(type(estimator)).parameters.values()
    for key in () if any(p.kind is p.VAR_KEYWORD for p in taken) else settings:
        if key not in estimator.get_params():
            raise InputError(
                f"hyperparameters.{name}: {type(estimator).__name__} has no {key!r}. "
                + suggest(key, estimator.get_params())
            )
    if isinstance(weights := settings.get("class_weight"), Mapping):
        # YAML and forms do not keep the type of a label.
        labels = {str(label).casefold(): label for label in classes}
        for key in map(str, weights):
            if key.casefold() not in labels:
                raise InputError(
                    f"hyperparameters.{name}: {key!r} in class_weight is no class. "
                    + suggest(key, map(str, classes))
                )
        settings["class_weight"] = {labels[str(key).casefold()]: w for key, w in weights.items()}
    return settings


def _configure(name: str, estimator: Any, settings: dict[str, Any]) -> None:
    try:
        estimator.set_params(**settings)
        if hasattr(estimator, "_parameter_constraints"):
            # `fit` starts with the same call; there is no public way to check without data.
            estimator._validate_params()
    except ValueError as error:
        raise InputError(f"hyperparameters.{name}: {error}") from None
    last = innermost(estimator)
    package = type(last).__module__.partition(".")[0]
    if package != "sklearn":
        # The folds use the cores. Other libraries take `None` for all of them, in every fold.
        last.set_params(**dict.fromkeys(unset(last, "n_jobs"), 1))
    if package == "lightgbm" and not {"verbose", "verbosity"} & last.get_params().keys():
        last.set_params(verbose=-1)  # Or it prints lines by the thousand.


def _check_fitness(name: str, estimator: Any, table: Table) -> None:
    kind = get_tags(estimator).estimator_type
    suited = {"classifier": "classification", "regressor": "regression"}.get(kind)
    if kind and suited != table.schema.task:
        raise InputError(
            f"{name} is a {kind}, but the task is {table.schema.task}. Choose another model"
            + (f", or set task to {suited}." if suited else ".")
        )
    if table.weights is not None and not weights_argument(estimator):
        raise InputError(f"{name} takes no row weights. Leave out this model, or weights.")
