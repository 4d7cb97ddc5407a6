"""The settings as keyword arguments, for editors and for `help`."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from eigenflow.config.fields import Distance, Rule, Scaler, Task
from eigenflow.config.settings import Config

F = TypeVar("F", bound=Callable[..., Any])
Names: TypeAlias = str | int | Iterable[str | int]


class ReadingOptions(TypedDict, total=False):
    query: str
    transpose: bool
    labels: str | Path | Any
    sha256: str
    sheet: str | int
    separator: str
    decimal: Literal[".", ","]
    encoding: str
    header: bool
    skip_rows: int
    day_first: bool
    match_case: bool
    missing: Names
    stream: bool
    trust: str | Iterable[str]


class ScoringOptions(ReadingOptions, total=False):
    metric: str | Callable[..., float]
    positive: str | int | bool


class Options(ScoringOptions, total=False):
    data: str | Path | Any
    target: str | int
    threshold: float
    task: Task
    drop: Names
    drop_rows: Names
    keep: Names
    numeric: Names
    categorical: Names
    ordinal: Mapping[str, Names]
    bypass: Names
    group: str | Iterable[Any]
    group_pattern: str
    time: str | Iterable[Any]
    weights: str | Iterable[float]
    image_shape: tuple[int, int]
    steps: str | Iterable[Any]
    impute: Literal["mean", "median"]
    scaler: Scaler
    drop_first: bool
    max_categories: int
    min_category_rows: int
    goal: Literal["score", "compress"]
    distance: Distance
    share: float
    reducers: str | Iterable[Any] | Mapping[str, Any] | Any
    components: Literal["auto"] | Rule | Names
    variance: float
    models: str | Iterable[Any] | Mapping[str, Any] | Any
    hyperparameters: Mapping[str, Mapping[str, Any]]
    tune: bool
    grids: Mapping[str, Mapping[str, Iterable[Any]]]
    cv: str | Any
    folds: int
    repeats: int
    inner_folds: int
    seed: int
    margin: float
    controls: bool
    sample_rows: int
    test: str | Path | Any
    name: str
    description: str
    experiment: str
    register: str
    log_rows: bool
    workers: int
    dask: str
    fail_on: str | Iterable[str]
    matrix: Mapping[str, Any]
    monitor: Mapping[str, Any]


def documenting(options: type) -> Callable[[F], F]:
    """Put these options into a function's signature and docstring, in the config's own words."""
    fields = {field.alias or key: field for key, field in Config.model_fields.items()}
    fields = {key: field for key, field in fields.items() if key in options.__annotations__}

    def decorate(function: F) -> F:
        signature, lines = inspect.signature(function), ["", "", "Options", "-------"]
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for key, field in fields.items():
            default = None if field.default_factory else field.default
            parameters.append(
                inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default)
            )
            lines += [key, textwrap.indent(str(field.description), "    ")]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n".join(lines)
        return function

    return decorate
