"""Exact order statistics of streamed columns, for medians, quartiles and ranges.

Values from the sample divide each column into bins. One pass counts the rows in each bin, and
another fetches the few bins that hold a wanted rank: about a thousandth of the column each.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from eigenflow.streaming.pieces import Piece
from eigenflow.streaming.schema import ChunkSchema

EDGES = 1024

Arrays: TypeAlias = dict[str, np.ndarray]
Pass: TypeAlias = Callable[[str, Callable[[Piece], Any]], Iterator[Any]]
"""Given what to announce and the work, it gives each piece's result."""


def order_statistics(
    wanted: Mapping[str, Collection[int]],
    sample: pd.DataFrame,
    schema: ChunkSchema,
    each_piece: Pass,
) -> dict[str, dict[int, float]]:
    """For each column, its values at these ranks from 0, among those that are not missing."""
    if not wanted:
        return {}
    edges = {name: _edges(sample[name].dropna().to_numpy()) for name in wanted}
    ends = {name: np.zeros(2 * len(edges[name]) + 1, int) for name in wanted}
    for found in each_piece("Counting for quantiles", partial(_count, schema, edges)):
        ends = {name: ends[name] + found[name] for name in wanted}
    bins = {
        name: {rank: int(ends[name].searchsorted(rank, "right")) for rank in ranks}
        for name, ranks in wanted.items()
    }
    # Odd bins are the edges themselves, so a value that fills half a column is never fetched.
    between = {name: {b for b in bins[name].values() if b % 2 == 0} for name in wanted}
    fetched: list[dict[tuple[str, int], np.ndarray]] = []
    if any(between.values()):
        fetched = list(each_piece("Finding quantiles", partial(_fetch, schema, edges, between)))

    def value(name: str, rank: int, b: int) -> float:
        if b % 2:
            return float(edges[name][b // 2])
        values = np.sort(np.concatenate([found[name, b] for found in fetched]))
        return float(values[rank - ends[name][b]])  # Counted from the bin's end.

    return {name: {r: value(name, r, b) for r, b in bins[name].items()} for name in wanted}


def _edges(values: np.ndarray) -> np.ndarray:
    return np.unique(np.sort(values)[np.linspace(0, len(values) - 1, EDGES).astype(int)])


def _binned(
    schema: ChunkSchema, edges: Arrays, piece: Piece
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each chunk and column: its name, its sorted values, and where each bin ends in them."""
    for chunk, _ in schema.chunks(piece):
        for name, cuts in edges.items():
            values = np.sort(chunk.values(name))
            ends = np.column_stack([values.searchsorted(cuts), values.searchsorted(cuts, "right")])
            yield name, values, np.append(ends, values.searchsorted(np.inf))


def _count(schema: ChunkSchema, edges: Arrays, piece: Piece) -> Arrays:
    totals = {name: np.zeros(2 * len(cuts) + 1, int) for name, cuts in edges.items()}
    for name, _, ends in _binned(schema, edges, piece):
        totals[name] += ends
    return totals


def _fetch(
    schema: ChunkSchema, edges: Arrays, bins: Mapping[str, set[int]], piece: Piece
) -> dict[tuple[str, int], np.ndarray]:
    found = {(name, b): [np.zeros(0)] for name in bins for b in bins[name]}
    for name, values, ends in _binned(schema, {n: edges[n] for n in bins if bins[n]}, piece):
        for b in bins[name]:
            found[name, b].append(values[ends[b - 1] if b else 0 : ends[b]].copy())
    return {key: np.concatenate(stretches) for key, stretches in found.items()}
