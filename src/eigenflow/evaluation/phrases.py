"""Numbers, settings and lists as a sentence has them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from eigenflow.errors import brief


def settings(params: Mapping[str, Any]) -> str:
    """
    >>> settings({"C": 0.1, "threshold": 0.26537, "max_leaf_nodes": None})
    'C=0.1, threshold=0.265, max_leaf_nodes=None'
    """
    shown = {"priors": "equal"}
    return ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={shown.get(key, value)}"
        for key, value in params.items()
    )


def bound(loss: float) -> str:
    """With all its digits, as rounding could break it."""
    return f"{loss:,.0f}" if loss >= 100 else np.format_float_positional(loss, trim="-")


def components(k: int) -> str:
    return f"{k} component{'' if k == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def final_failure(error: Exception) -> str:
    return f"Its final fit on all rows failed: {brief(error)}"


def more_rows(rows: int, purpose: str, used: int, available: int) -> str:
    source = ": set sample_rows" if rows <= available else f", where {used:,} were used"
    return f"About {rows:,} rows would {purpose}{source}."
