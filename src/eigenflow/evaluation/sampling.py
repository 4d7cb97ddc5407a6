"""A seeded sample of a table that is too large to compare models on."""

import numpy as np

from eigenflow.evaluation.splits import target_values
from eigenflow.tables.records import Table

CLASS_FLOOR = 10
ENOUGH_GROUPS = 100


def sample_rows(table: Table, size: int, seed: int = 0) -> np.ndarray:
    """The sorted positions of at most `size` rows, drawn over the table's whole span of time.

    Classes keep their shares, and rare ones keep ten rows. Groups are taken whole if that
    leaves a hundred of them and every class; otherwise they are thinned.
    """
    if size >= table.rows:
        return np.arange(table.rows)
    rng = np.random.default_rng(seed)
    strata = target_values(table) if table.schema.classes else np.zeros(table.rows, int)
    counts = np.bincount(strata)
    floor = np.minimum(counts, min(CLASS_FLOOR, size // len(counts)))
    if table.groups is not None:
        _, groups, sizes = np.unique(table.groups, return_inverse=True, return_counts=True)
        order = rng.permutation(len(sizes))
        taken = order[np.cumsum(sizes[order]) <= size]
        rows = np.flatnonzero(np.isin(groups, taken))
        has_classes = (np.bincount(strata[rows], minlength=len(counts)) >= floor).all()
        if len(taken) >= ENOUGH_GROUPS and has_classes:
            return rows
    # A row's turn is its share of the way through its shuffled class, so any cut is stratified.
    order = np.lexsort((rng.random(table.rows), strata))
    place = np.arange(table.rows) - np.repeat(np.cumsum(counts) - counts, counts)
    turn = np.where(place < np.repeat(floor, counts), 0, (place + 0.5) / np.repeat(counts, counts))
    return np.sort(order[np.argsort(turn, kind="stable")[:size]])
