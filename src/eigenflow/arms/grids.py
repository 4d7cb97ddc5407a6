"""The hyperparameters that are tuned by default. Each list runs from the simplest model on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Grid = dict[str, list[Any]]

FEW_ROWS = 5000


@dataclass(frozen=True)
class Problem:
    """All that a grid may depend on."""

    classification: bool
    rows: int
    standardised: bool
    target_scale: float = 1.0
    """A regression target's standard deviation."""


def penalty(problem: Problem) -> Grid:
    """Columns in their own units can need a penalty far from 1."""
    wider = 0 if problem.standardised else 3
    if problem.classification:
        return {"C": [*_powers(-3 - wider, 2 + wider)]}
    return {"alpha": sorted([*_powers(-5 - wider, 5 + wider), 3.0, 30.0, 300.0, 3e3], reverse=True)}


def neighbours(problem: Problem) -> Grid:
    return {"n_neighbors": [n for n in (25, 15, 9, 5, 3, 1) if n == 1 or 4 * n <= problem.rows]}


def smoothing(problem: Problem) -> Grid:
    return {"var_smoothing": [1.0, 0.3, 0.1, 0.01, 1e-3, 1e-5, 1e-9]}


def leaves(problem: Problem) -> Grid:
    return {"max_leaf_nodes": [*(n for n in (4, 8, 16, 32, 128) if 4 * n <= problem.rows), None]}


def small_trees(problem: Problem) -> Grid:
    """scikit-learn's defaults suit large tables. A search would cost more than it gains."""
    if problem.rows > FEW_ROWS:
        return {}
    return {"max_leaf_nodes": [8], "min_samples_leaf": [5], "max_features": [0.3]}


def margin_cost(problem: Problem) -> Grid:
    """In regression, C, epsilon and the solver's tolerance are in the target's units."""
    unit = round(float(np.log10(problem.target_scale)))
    rescaled = {"epsilon": _powers(unit - 1, unit - 1), "tol": _powers(unit - 3, unit - 3)}
    return {"C": _powers(unit - 1, unit + 2)} | (rescaled if unit else {})


def _powers(first: int, last: int) -> list[float]:
    return [float(f"1e{power}") for power in range(first, last + 1)]
