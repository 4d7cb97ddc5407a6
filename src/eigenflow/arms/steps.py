"""What may happen to the numbers before scaling. To add a step, give it an entry in `STEPS`.

Built-in steps hold stock parts only, so that they ship without Eigenflow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, QuantileTransformer, scale

from eigenflow.arms.estimators import prepared_copy
from eigenflow.config import objects
from eigenflow.errors import InputError, suggest

DATES = "dates"
CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}
"""In days."""
DERIVATIVE_WINDOW = 11


def _call(function: Any, **arguments: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=arguments or None)


def _signed_log() -> Pipeline:
    """log(1 + x), and -log(1 - x) below 0, so that no row, however new, is out of range."""
    below = make_pipeline(_call(np.negative), _call(np.clip, a_min=0, a_max=None))
    return make_pipeline(
        make_union(below, _call(np.clip, a_min=0, a_max=None)),
        _call(np.log1p),
        _call(np.split, indices_or_sections=2, axis=1),
        _call(np.diff, axis=0),
        _call(np.squeeze, axis=0),
    )


def _derivative(columns: int) -> FunctionTransformer:
    """Savitzky and Golay's first derivative along each row."""
    from scipy.signal import savgol_filter

    window = min(DERIVATIVE_WINDOW, columns - 1 + columns % 2)
    return _call(savgol_filter, window_length=window, polyorder=2, deriv=1, axis=1)


STEPS: dict[str, tuple[Callable[[int], Any], int]] = {
    "log": (lambda _: _signed_log(), 1),
    "power": (lambda _: PowerTransformer(), 1),
    "quantile": (lambda _: QuantileTransformer(output_distribution="normal"), 1),
    "snv": (lambda _: _call(scale, axis=1), 3),
    "derivative": (_derivative, 3),
}
"""Each step's transformer for a number of columns, and the fewest columns that it needs."""


def build_step(given: Any, columns: int, seed: int) -> Any:
    """The unfitted transformer behind a name, an import path or an object."""
    if not objects.is_name(given):
        return prepared_copy(objects.instance(given), "transform", seed, "steps")
    check_name(given)
    make, fewest = STEPS[given]
    if columns < fewest:
        raise InputError(
            f"steps: {given} needs at least {fewest} numeric column(s), and PCA gets {columns}."
        )
    return prepared_copy(make(columns), "transform", seed, "steps")


def check_name(given: Any) -> None:
    if objects.is_name(given) and given not in (names := [*STEPS, DATES]):
        raise InputError(f"steps: {given!r} is no step or import path. {suggest(given, names)}")


def calendar(cycles: list[str]) -> Any:
    """One column of days since 1970, then its sine in each of these cycles, then its cosines."""
    speeds = np.array([[2 * np.pi / CYCLES[cycle] for cycle in cycles]])
    waves = make_pipeline(_call(np.dot, b=speeds), make_union(_call(np.sin), _call(np.cos)))
    return make_union(_call(np.positive), *([waves] if cycles else []))


def cycles_in(days: np.ndarray) -> list[str]:
    """The cycles in which these dates differ. In any other, scaling would blow up rounding."""
    days = np.unique(days[~np.isnan(days)])
    return [name for name, length in CYCLES.items() if np.ptp(days % length) > 1e-6]
