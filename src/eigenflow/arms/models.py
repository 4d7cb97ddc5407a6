"""A study's models, ours or the user's, with the hyperparameters that are fixed or tuned."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from eigenflow.arms import families
from eigenflow.arms.estimators import (
    encodes_columns,
    imputes,
    innermost,
    prepared_copy,
    takes_sparse,
    unset,
    weights_argument,
)
from eigenflow.arms.families import MODELS, UNKNOWN, Family, Scout, family_of
from eigenflow.arms.grids import Grid, Problem
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.arms.selectors import by_name
from eigenflow.config import objects
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError, suggest
from eigenflow.tables.records import Table

MAX_CANDIDATES = 1000

Params = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    estimator: Any
    """Unfitted, and never fitted itself."""
    preprocessing: Preprocessing
    family: Family
    given: Params
    """The hyperparameters that the user has fixed."""
    candidates: tuple[Params, ...]
    """Those that the inner folds choose among. Without tuning there is one, and it is empty."""
    scout: Scout | None

    @property
    def is_stock(self) -> bool:
        return self.family is not UNKNOWN

    @property
    def holds_rows(self) -> bool:
        inside = innermost(self.estimator)
        by_module = type(inside).__module__.split(".")[:2] == ["sklearn", "neighbors"]
        return by_module or family_of(inside).holds_rows

    def configured(self, params: Mapping[str, Any]) -> Any:
        return clone(self.estimator).set_params(**params) if params else self.estimator


def build_model(
    name: str, method: MethodSettings, table: Table, preprocessing: Preprocessing
) -> Model:
    """The model of this name. One that cannot do this study is refused."""
    given, task = method.named_models.get(name, name), table.schema.task
    assert task
    families.check_name(given)
    is_ours = isinstance(given, str) and given in MODELS
    estimator = families.built_in(given, task) if is_ours else objects.instance(given)
    original, estimator = estimator, prepared_copy(estimator, "predict", method.seed, "models")
    own = {} if is_ours else objects.arguments(innermost(original)) or {}
    fixed = objects.restore(method.hyperparameters.get(name, {}))
    fixed = _apply(estimator, fixed, f"hyperparameters.{name}", table.schema.classes)
    _hush(innermost(estimator))
    _check_fitness(name, estimator, table)

    grid = objects.restore(method.grids.get(name, {})) if method.tune else {}
    named, scout = {*fixed, *grid}, None
    if is_ours and method.tune:  # The user's own estimator is theirs to tune.
        family = MODELS[given]
        if not named & {*family.settled_by}:
            grid = family.grid(_problem(method, table, preprocessing)) | grid
        scout = (
            family.scout if family.scout and not named & {*family.scout.hyperparameters} else None
        )
    grid = {key: values for key, values in grid.items() if key not in fixed}
    candidates = _candidates(estimator, grid, f"grids.{name}", table.schema.classes)

    if isinstance(estimator, Pipeline) and len(estimator) > 1 and encodes_columns(estimator):
        # It cannot follow PCA, so its transformers take the place of our encoding.
        prefix = f"{estimator.steps[-1][0]}__"
        if stray := [key for key in grid if not key.startswith(prefix)]:
            raise InputError(f"grids.{name}: only {prefix}... can be tuned, not {stray[0]!r}.")
        fixed, *candidates = (
            {key.removeprefix(prefix): v for key, v in params.items() if key.startswith(prefix)}
            for params in (fixed, *candidates)
        )
        encoder = by_name(estimator[:-1], table, preprocessing.main.names)
        preprocessing, estimator = replace(preprocessing, encoder=encoder), estimator[-1]
    elif imputes(estimator) and table.missing_counts.keys() & set(preprocessing.main.numeric):
        # After PCA, a pipeline's imputer would find nothing missing.
        preprocessing = preprocessing.imputing_by(innermost(estimator, 0))
    family = family_of(estimator)
    return Model(name, estimator, preprocessing, family, own | fixed, tuple(candidates), scout)


def _problem(method: MethodSettings, table: Table, preprocessing: Preprocessing) -> Problem:
    assert table.target is not None
    classification, rows = bool(table.schema.classes), min(table.rows, method.sample_rows or 10**9)
    scale = 1.0 if classification else float(table.target.std())
    return Problem(classification, rows, preprocessing.scaler == "standard", scale)


def _candidates(estimator: Any, grid: Grid, where: str, classes: Sequence[Any]) -> list[Params]:
    if (count := prod(map(len, grid.values()))) > MAX_CANDIDATES:
        raise InputError(f"{where} has {count:,} combinations; the limit is {MAX_CANDIDATES:,}.")
    scratch = clone(estimator)
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [_apply(scratch, params, where, classes) for params in combinations]


def _apply(estimator: Any, params: Params, where: str, classes: Sequence[Any]) -> Params:
    """Set the hyperparameters, and return them as they were set. Mistakes are refused."""
    # LightGBM and XGBoost take more than they list.
    taken = inspect.signature(type(estimator)).parameters.values()
    for key in () if any(p.kind is p.VAR_KEYWORD for p in taken) else params:
        if key not in estimator.get_params():
            hint = suggest(key, estimator.get_params())
            raise InputError(f"{where}: {type(estimator).__name__} has no {key!r}. {hint}")
    if isinstance(weights := params.get("class_weight"), Mapping):
        # YAML and forms do not keep the type of a label.
        labels = {str(label).casefold(): label for label in classes}
        for key in map(str, weights):
            if key.casefold() not in labels:
                hint = suggest(key, map(str, classes))
                raise InputError(f"{where}: {key!r} in class_weight is no class. {hint}")
        params = params | {
            "class_weight": {labels[str(k).casefold()]: w for k, w in weights.items()}
        }
    try:
        estimator.set_params(**params)
        if hasattr(estimator, "_parameter_constraints"):
            # `fit` starts with the same call; there is no public way to check without data.
            estimator._validate_params()
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None
    return params


def _hush(estimator: Any) -> None:
    package = type(estimator).__module__.partition(".")[0]
    if package != "sklearn":
        # The folds use the cores. Other libraries take `None` for all of them, in every fold.
        estimator.set_params(**dict.fromkeys(unset(estimator, "n_jobs"), 1))
    if package == "lightgbm" and not {"verbose", "verbosity"} & estimator.get_params().keys():
        estimator.set_params(verbose=-1)  # Or it prints lines by the thousand.


def _check_fitness(name: str, estimator: Any, table: Table) -> None:
    kind = get_tags(estimator).estimator_type
    suited = {"classifier": "classification", "regressor": "regression"}.get(kind)
    if kind and suited != table.schema.task:
        raise InputError(
            f"{name} is a {kind}, but the task is {table.schema.task}. Choose another model"
            + (f", or set task to {suited}." if suited else ".")
        )
    if table.schema.sparse and not takes_sparse(estimator):
        raise InputError(
            f"{name} cannot take a sparse matrix, which it would get without PCA. Choose another "
            "model, such as linear or forest."
        )
    if table.weights is not None and not weights_argument(estimator):
        raise InputError(f"{name} takes no row weights. Leave out this model, or weights.")
