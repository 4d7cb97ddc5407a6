"""Folds that keep related rows together, and test on later rows where there is a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from eigenflow.arms.columns import as_rows, take_rows
from eigenflow.tables.hashing import twin_codes
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class Split:
    """One fold, as positions among the plan's rows."""

    train: np.ndarray
    test: np.ndarray
    repeat: int = 0


@dataclass(frozen=True)
class Splitter:
    """What the splitting rules need to know of each row. Outer and inner folds share it."""

    units: np.ndarray
    """Rows with the same code are never on both sides of a split."""
    strata: np.ndarray
    """Class codes, spread evenly over the folds; all 0 for regression."""
    times: np.ndarray | None
    duplicates: int
    """How many rows repeat an earlier row's features."""
    twins_together: bool
    """Whether identical rows share a unit."""

    @classmethod
    def of(cls, table: Table, rows: np.ndarray, folds: int) -> Self:
        twins = twin_codes(take_rows(table.features, as_rows(table, rows)))
        duplicates = len(rows) - int(twins.max()) - 1
        classes = table.schema.classes
        strata = target_values(table)[rows] if classes else np.zeros(len(rows), int)
        times = None if table.times is None else table.times[rows]
        groups = None if table.groups is None else pd.factorize(table.groups[rows])[0]
        if times is not None:
            # A later row that looks like an earlier one is what the model will meet in use.
            units = np.arange(len(rows)) if groups is None else groups
            return cls(units, strata, times, duplicates, twins_together=False)
        if groups is None:
            return cls(twins, strata, None, duplicates, twins_together=True)
        joined = _joined(groups, twins)
        # Coarse columns make rows of different groups equal by chance, which chains them all.
        together = bool(joined.max() + 1 >= max(groups.max() / 2, folds)) and bool(
            np.bincount(joined).max() <= max(len(rows) / 4, np.bincount(groups).max())
        )
        return cls(joined if together else groups, strata, None, duplicates, together)

    def split(self, rows: np.ndarray, folds: int, seed: list[int], repeat: int = 0) -> list[Split]:
        """Up to `folds` splits of `rows`: one is left out if it has too little to work on."""
        rng = np.random.default_rng([*seed, repeat])
        units = pd.factorize(self.units[rows])[0]
        if self.times is None:
            fold = _deal(units, self.strata[rows], folds, rng)
            sides = [(fold != i, fold == i) for i in range(folds)]
        else:
            block = _blocks(self.times[rows], folds + 1)
            sides = [_apart(block <= i, block == i + 1, units, folds, rng) for i in range(folds)]
        return [
            Split(rows[train], rows[test], repeat)
            for train, test in sides
            if train.sum() > 1 and test.any()
        ]


def target_values(table: Table) -> np.ndarray:
    """The target as the folds see it: positions in `schema.classes`, or numbers."""
    assert table.target is not None
    if table.schema.classes:
        return pd.Index(table.schema.classes).get_indexer(table.target)
    return table.target.to_numpy(dtype=float)


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Codes that are equal wherever a chain of equal `first` or `second` codes links two rows."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def _deal(
    units: np.ndarray, strata: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each row's fold. Units are shuffled, sorted by class and rough size, and dealt like cards."""
    sizes = np.bincount(units)
    # A unit counts for its rarest class, which is the one that must reach every fold.
    rarity = np.bincount(strata).argsort(kind="stable").argsort()[strata]
    rarest = np.full(len(sizes), rarity.max())
    np.minimum.at(rarest, units, rarity)
    order = np.lexsort((rng.random(len(sizes)), -np.log2(sizes).astype(int), rarest))
    fold = np.empty(len(sizes), int)
    fold[order] = np.arange(len(sizes)) % folds
    return fold[units]


def _blocks(times: np.ndarray, count: int) -> np.ndarray:
    """Each row's block of time. Blocks have similar sizes, and equal times share one."""
    _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
    starts, before = [0], np.cumsum(sizes) - sizes
    for left in range(min(count, len(sizes)) - 1, 0, -1):
        done = before[starts[-1]]
        even = before.searchsorted(done + (len(times) - done) / (left + 1))
        starts.append(min(int(even), len(sizes) - left))
    return np.searchsorted(starts, moment, side="right") - 1


def _apart(
    earlier: np.ndarray, later: np.ndarray, units: np.ndarray, folds: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give each unit that has rows on both sides to one of them: one in `folds` is tested."""
    shared = rng.permutation(np.intersect1d(units[earlier], units[later]))
    tested, trained = np.split(shared, [-(-len(shared) // folds)])
    return earlier & ~np.isin(units, tested), later & ~np.isin(units, trained)
