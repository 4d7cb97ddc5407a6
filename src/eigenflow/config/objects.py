"""The user's estimators, scorers and splitters as plain data, and back.

`{"import": PATH}` stands for what lies at that path, and with `params` for the result of calling
it. So an object reaches a stored config or a schedule without a pickle, and only `restore` imports.
"""

import inspect
import math
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from eigenflow.errors import InputError

IMPORT = "import"
UNSTORED = "unstored"
"""The key of what no other process could import, such as a lambda. Its value names the thing."""

_LITERALS: dict[str, Any] = {"$tuple": tuple, "$dict": dict, "$float": float}
"""What JSON lacks, or would change."""


def describe(value: Any) -> Any:
    """`value` as data that JSON and YAML keep as it is.

    >>> from sklearn.linear_model import Ridge
    >>> describe(Ridge(alpha=3))
    {'import': 'sklearn.linear_model.Ridge', 'params': {'alpha': 3}}
    """
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return describe(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [describe(item) for item in value]
    if isinstance(value, tuple):
        return {"$tuple": describe(list(value))}
    if isinstance(value, slice):
        return {"$slice": describe([value.start, value.stop, value.step])}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {key: describe(item) for key, item in value.items()}
        return {"$dict": [describe(list(pair)) for pair in value.items()]}
    if type(value).__module__.startswith("pandas") and hasattr(value, "tolist"):
        return describe(value.tolist())
    if isinstance(value, partial) and not value.args:
        return {"$partial": describe([value.func, value.keywords])}
    if hasattr(value, "__name__"):
        return _located(value)
    maker, params = type(value), arguments(value)
    if hasattr(value, "_score_func"):  # Scorers have no public attributes.
        maker = locate("sklearn.metrics.make_scorer")
        params = value._kwargs | {
            "score_func": value._score_func,
            "response_method": value._response_method,
            "greater_is_better": value._sign > 0,
        }
    if params is None or UNSTORED in (found := _located(maker)):
        return {UNSTORED: type(value).__name__}
    return found | {"params": describe(params)}


def restore(data: Any) -> Any:
    """What `describe` described. Anything else comes back as it is."""
    if isinstance(data, list):
        return [restore(item) for item in data]
    if not isinstance(data, dict):
        return data
    if UNSTORED in data:
        raise InputError(
            f"The study was given {data[UNSTORED]}, which could not be stored. Pass it again."
        )
    if IMPORT in data:
        found = locate(str(data[IMPORT]))
        return call(found, restore(data["params"])) if "params" in data else found
    for key, parts in data.items() if len(data) == 1 else ():
        if key == "$slice":
            return slice(*restore(parts))
        if key == "$partial":
            return partial(restore(parts[0]), **restore(parts[1]))
        if key in _LITERALS:
            return _LITERALS[key](restore(parts))
    return {key: restore(item) for key, item in data.items()}


def is_name(given: Any) -> bool:
    """Whether it can only be a built-in's name, being no import path, description or object."""
    return isinstance(given, str) and "." not in given


def instance(given: Any) -> Any:
    """The object behind an import path, a description, a class or an object."""
    found = locate(given) if isinstance(given, str) else restore(given)
    return call(found, {}) if isinstance(found, type) else found


def locate(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except ModuleNotFoundError as error:
        raise InputError(
            f"Cannot import {path}: there is no module {error.name!r} here. Install its package, "
            "or put its folder on PYTHONPATH."
        ) from None
    except Exception as error:
        raise InputError(f"Cannot import {path}: {error}.") from None


def call(maker: Any, params: Any) -> Any:
    try:
        return maker(**params)
    except Exception as error:
        raise InputError(
            f"Cannot make a {title(maker)}: {error}. In YAML, give its arguments as "
            "{import: PATH, params: {NAME: VALUE}}."
        ) from None


def entries(data: Any, key: str) -> Iterator[str]:
    """The values of `IMPORT` or of `UNSTORED`, at any depth of a description."""
    if isinstance(data, dict) and key in data:
        yield str(data[key])
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    for item in items:
        yield from entries(item, key)


def title(given: Any) -> str:
    """A short name for an object or its description. A pipeline goes by its last step."""
    if isinstance(given, str):
        return given
    if isinstance(given, Mapping):
        return str(given.get(IMPORT) or given.get(UNSTORED)).rpartition(".")[2]
    if isinstance(steps := getattr(given, "steps", None), list) and steps:
        return title(steps[-1][1])
    return str(getattr(given, "__name__", type(given).__name__))


def _located(named: Any) -> dict[str, Any]:
    """The shortest path, as libraries move their private modules between versions."""
    name, packages = named.__name__, str(getattr(named, "__module__", "")).split(".")
    for depth in range(1, len(packages) + 1) if packages != ["__main__"] else ():
        module = ".".join(packages[:depth])
        if getattr(sys.modules.get(module), "__dict__", {}).get(name) is named:
            return {IMPORT: f"{module}.{name}"}
    return {UNSTORED: name}


def arguments(value: Any) -> dict[str, Any] | None:
    """Those that `value` was made with and that are no defaults, if it keeps them by name."""
    try:
        accepted = inspect.signature(type(value)).parameters
    except ValueError:
        return None
    if hasattr(value, "get_params"):
        held = value.get_params(deep=False)
    else:
        # Repeated splitters keep the inner splitter's arguments in `cvargs`.
        kept = getattr(value, "__dict__", {}) | getattr(value, "cvargs", {})
        if not accepted.keys() <= kept.keys() or not (callable(value) or hasattr(value, "split")):
            return None
        held = {name: kept[name] for name in accepted}

    def is_default(name: str) -> bool:
        default = accepted[name].default if name in accepted else None
        return type(held[name]) is type(default) and repr(held[name]) == repr(default)

    return {name: held[name] for name in held if not is_default(name)}
