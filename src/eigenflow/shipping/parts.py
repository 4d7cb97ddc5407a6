"""Find the estimators inside a fitted pipeline."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


def estimators_in(whole: Any) -> Iterator[BaseEstimator]:
    """Each one once, at any depth. `get_params` would miss fitted copies, and a forest's trees."""
    waiting, seen = [whole], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | int | float | type) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, BaseEstimator):
            yield part
        if isinstance(part, dict):
            waiting += part.values()
        elif isinstance(part, list | tuple):
            waiting += part
        elif isinstance(part, np.ndarray):
            waiting += part.ravel().tolist() if part.dtype == object else ()
        elif isinstance(part, BaseEstimator) or type(part).__module__.startswith("sklearn."):
            waiting += getattr(part, "__dict__", {}).values()
