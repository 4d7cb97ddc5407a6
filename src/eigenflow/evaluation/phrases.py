"""Numbers, settings and lists as a sentence has them."""

from collections.abc import Iterable, Mapping
from typing import Any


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


def number(value: float, sign: str = "") -> str:
    """Three decimals for scores, and sensible digits for errors in the target's own units."""
    if abs(value) >= 100:
        return f"{value:{sign},.0f}"
    return (
        f"{value:{sign}.3f}" if abs(value) >= 5e-4 or abs(value) < 1e-12 else f"{value:{sign}.2g}"
    )


def components(k: int) -> str:
    return f"{k} component{'' if k == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def more_rows(rows: int, purpose: str, used: int, available: int) -> str:
    source = ": set sample_rows" if rows <= available else f", where {used:,} were used"
    return f"About {rows:,} rows would {purpose}{source}."
