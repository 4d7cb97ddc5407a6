"""Quantiles, as NumPy interpolates them, of columns that are known only at some ranks."""

from collections.abc import Callable, Mapping

import numpy as np

Ranked = Callable[[int], float]
"""A column's value at a rank from 0."""


def needed_ranks(rows: int, missing: int, shares: tuple[float, ...], impute: str) -> set[int]:
    """The ranks among a column's known values that its median and `imputed` ask for."""
    known = rows - missing
    ranks = {r - shift for q in shares for r in _around(rows, q) for shift in (0, missing)}
    ranks |= {*_around(known, 0.5)} if missing and impute == "median" else set()
    return {rank for rank in ranks if 0 <= rank < known}


def _around(rows: int, share: float) -> tuple[int, int]:
    return int(np.floor(share * (rows - 1))), int(np.ceil(share * (rows - 1)))


def quantile(column: Ranked, rows: int, share: float) -> float:
    low, high = _around(rows, share)
    return column(low) + (column(high) - column(low)) * (share * (rows - 1) - low)


def imputed(known: Mapping[int, float], missing: int, fill: float) -> Ranked:
    """A column whose missing values are `fill`, which pushes larger values up by as many ranks."""
    return lambda r: min(max(fill, known.get(r - missing, -np.inf)), known.get(r, np.inf))


def counted(values: np.ndarray, counts: np.ndarray) -> Ranked:
    """A column that holds each of `values` as often as `counts` says."""
    order = values.argsort()
    ends = counts[order].cumsum()[:-1]
    return lambda rank: float(values[order][ends.searchsorted(rank, "right")])
