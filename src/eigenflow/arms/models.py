"""The models. To add one, give it an entry in `MODELS` and its name in `config.str`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from eigenflow.config import Config, Task
from eigenflow.errors import InputError, suggest
from eigenflow.evaluation.fast import logistic
from eigenflow.evaluation.fast import paths as fast_paths
from eigenflow.evaluation.fast.paths import FastPath

Seconds = Callable[[float, float, int], float]
"""A rough CPU time from the training rows, the columns and the classes (1 for regression)."""


@dataclass(frozen=True)
class Estimator:
    """A scikit-learn class, by its path, so that a study imports only the ones it uses."""

    path: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    fast_path: FastPath | None = None


@dataclass(frozen=True)
class Model:
    classification: Estimator
    regression: Estimator | None
    seconds: Seconds
    """To fit once and predict. The defaults are sized by it, so it never reads a clock."""


MODELS: dict[str, Model] = {
    "linear": Model(
        Estimator(
            "linear_model.LogisticRegression",
            # The default solver stops short of the optimum, far short on unscaled columns.
            {"solver": "newton-cg", "tol": 1e-6},
            logistic.LOGISTIC,
        ),
        Estimator("linear_model.Ridge", fast_path=fast_paths.RIDGE),
        lambda n, k, c: 0.002 + 1e-8 * n * k if c == 1 else 0.005 * c + 4e-8 * n * (k + 10) * c,
    ),
    "knn": Model(
        Estimator("neighbors.KNeighborsClassifier", fast_path=fast_paths.NEIGHBOURS),
        Estimator("neighbors.KNeighborsRegressor", fast_path=fast_paths.NEIGHBOURS),
        lambda n, k, c: 0.004 + 3e-11 * n * n * (k + 40),
    ),
    "naive-bayes": Model(
        Estimator("naive_bayes.GaussianNB", fast_path=fast_paths.NAIVE_BAYES),
        None,
        lambda n, k, c: 0.002 + 5e-9 * n * k * (c + 2),
    ),
    "tree": Model(
        Estimator("tree.DecisionTreeClassifier"),
        Estimator("tree.DecisionTreeRegressor"),
        lambda n, k, c: 0.002 + 1.2e-8 * n * k * np.log2(n) ** 2,
    ),
    "forest": Model(
        Estimator("ensemble.RandomForestClassifier"),
        Estimator("ensemble.RandomForestRegressor"),
        lambda n, k, c: 0.2 + 6e-7 * n * (k if c == 1 else k**0.5) * np.log2(n) ** 2,
    ),
    "boosting": Model(
        Estimator("ensemble.HistGradientBoostingClassifier"),
        Estimator("ensemble.HistGradientBoostingRegressor"),
        lambda n, k, c: (c if c > 2 else 1) * (0.07 + 8e-7 * (k + 10) * (n + 10 * min(n, 1000))),
    ),
    "svm": Model(
        Estimator("svm.SVC"),
        Estimator("svm.SVR"),
        lambda n, k, c: 0.003 + 1e-9 * n * n * (k + 40),
    ),
}


def models_for(task: Task) -> list[str]:
    return [name for name, model in MODELS.items() if getattr(model, task)]


def build(name: str, config: Config, labels: Mapping[Any, Any] | None = None) -> Any:
    """The unfitted estimator. `labels` maps each class to the value that it is fitted as."""
    entry = _entry(name, config)
    module, _, kind = entry.path.partition(".")
    estimator = getattr(import_module(f"sklearn.{module}"), kind)(**entry.defaults)
    settings = dict(config.hyperparameters.get(name, {}))
    if "random_state" in estimator.get_params():
        settings.setdefault("random_state", config.seed)
    if labels and isinstance(weights := settings.get("class_weight"), Mapping):
        # JSON, which carries the config to workers, turns every key into text.
        spelled = {str(label).casefold(): value for label, value in labels.items()}
        settings["class_weight"] = {spelled[str(key).casefold()]: w for key, w in weights.items()}
    return estimator.set_params(**settings)


def fast_path(
    name: str, config: Config, bypass: int, grid: Sequence[int], classes: int
) -> FastPath | None:
    """The model's fast path, if it covers the hyperparameters and the grid's widest point."""
    path, settings = _entry(name, config).fast_path, config.hyperparameters.get(name, {})
    return path if path and grid and path.covers(settings, bypass + grid[-1], classes) else None


def check(name: str, config: Config, classes: Sequence[Any]) -> None:
    """Refuse a model that cannot do the task, and hyperparameters that it does not take."""
    assert config.task
    if name not in MODELS:
        raise InputError(f"models: {name!r} is unknown. {suggest(name, MODELS)}")
    if name not in models_for(config.task):
        choices = ", ".join(models_for(config.task))
        raise InputError(f"{name} cannot do {config.task}. Choose from {choices}.")
    if not (settings := config.hyperparameters.get(name)):
        return
    plain = build(name, config.model_copy(update={"hyperparameters": {}}))
    for key in settings:
        if key not in plain.get_params():
            raise InputError(
                f"hyperparameters.{name}: {type(plain).__name__} has no {key!r}. "
                + suggest(key, plain.get_params())
            )
    if isinstance(weights := settings.get("class_weight"), Mapping):
        spellings = [str(label) for label in classes]
        for key in map(str, weights):
            if key.casefold() not in map(str.casefold, spellings):
                raise InputError(
                    f"hyperparameters.{name}: {key!r} in class_weight is no class. "
                    + suggest(key, spellings)
                )
    try:
        # `fit` starts with the same call; there is no public way to check without data.
        build(name, config)._validate_params()
    except ValueError as error:
        raise InputError(f"hyperparameters.{name}: {error}") from None


def _entry(name: str, config: Config) -> Estimator:
    return getattr(MODELS[name], str(config.task))
