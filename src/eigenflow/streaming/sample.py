"""A seeded sample of rows that are never in memory together.

Each row draws a random key, and the sample is the rows with the smallest. Each piece offers
its own smallest, with some rows that chance would miss: those of rare classes and rare values.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from eigenflow.evaluation.sampling import CLASS_FLOOR, ENOUGH_GROUPS
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.tables.categories import read_categories
from eigenflow.tables.cells import Raw, as_text
from eigenflow.tables.columns import Column
from eigenflow.tables.names import fold
from eigenflow.tables.reading.shapes import join, take
from eigenflow.tables.records import Roles
from eigenflow.tables.splitting import group_of
from eigenflow.tables.targets import MAX_CLASSES

_VALUES_SHOWN = 4
"""Of each column: enough to show that it varies, even beside two spellings of a missing value."""
_MOST_CLASS_ROWS = 1000
"""That one piece offers for its classes' sake."""


@dataclass(frozen=True)
class Candidates:
    """Rows that may end in the sample, in the table's order. `a + b` has `b`'s rows last."""

    raw: Raw
    keys: np.ndarray
    """Shape (n, 2), from 0 to 1: each row's own key, and its group's."""
    special: np.ndarray
    """Which rows are here whatever their keys."""
    bounds: np.ndarray
    """Shape (2,): every row with a key below its bound is here."""

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(
            join([self.raw, other.raw]),
            np.concatenate([self.keys, other.keys]),
            np.concatenate([self.special, other.special]),
            np.minimum(self.bounds, other.bounds),
        )

    @property
    def drawn(self) -> int:
        """How many of the rows form a uniform sample."""
        return int((self.keys[:, 0] < self.bounds[0]).sum())

    def thinned(self, quota: int) -> "Candidates":
        """Only the special rows, and `quota` by each kind of key."""
        bounds = np.minimum(self.bounds, _bounds(self.keys, quota))
        rows = np.flatnonzero((self.keys < bounds).any(axis=1) | self.special)
        return Candidates(take(self.raw, rows), self.keys[rows], self.special[rows], bounds)

    def choose(self, size: int, strata: np.ndarray | None) -> Raw:
        """At most `size` rows, with ten of each of the `strata`, and in whole groups if many."""
        keys, bound = self._deciding_keys(size)
        order = np.argsort(keys, kind="stable")
        order = order[keys[order] < bound]
        seen: dict[str, set[str]] = {}
        novel_rows(take(self.raw, order[: size // 2]), seen)
        wanted = np.zeros(len(keys), bool)
        wanted[novel_rows(self.raw, seen)[: size // 4]] = True
        if strata is not None:
            floor = min(CLASS_FLOOR, size // 2 // (strata.max() + 1))
            wanted |= place_in_class(strata, keys) < floor
        others, room = order[~wanted[order]], size - int(wanted.sum())
        if len(others) > room:  # By key, so that no group is cut in two.
            others = others[keys[others] < keys[others[room]]]
        wanted[others] = True
        return take(self.raw, np.flatnonzero(wanted))

    def _deciding_keys(self, size: int) -> tuple[np.ndarray, float]:
        own, of_group = self.keys.T
        whole = np.sort(of_group[of_group < self.bounds[1]])[:size]
        if len(np.unique(whole)) > ENOUGH_GROUPS and 2 * len(whole) >= min(size, self.drawn):
            return of_group, self.bounds[1]
        return own, self.bounds[0]


class Sampler:
    """Gathers one piece's candidates, chunk by chunk."""

    def __init__(self, schema: ChunkSchema, piece: int, quota: int) -> None:
        self._schema, self._quota = schema, quota
        self._rng = np.random.default_rng([schema.config.seed, piece])
        self._held: Candidates | None = None
        self._chunks = 0
        self._values: dict[str, set[str]] = {}
        self._classes = pd.Series(dtype=int)

    def offer(self, raw: Raw, target: Column | None) -> None:
        own = self._rng.random(raw.rows)
        keys = np.column_stack([own, _group_keys(raw, own, self._schema)])
        special = np.zeros(raw.rows, bool)
        special[novel_rows(raw, self._values)] = True
        if target and (classes := classes_of(target, self._schema.roles)) is not None:
            special |= self._of_rare_classes(classes, own)
        bounds = np.ones(2)
        if held := self._held:
            bounds = np.minimum(held.bounds, _bounds(np.vstack([held.keys, keys]), self._quota))
        new = Candidates(raw, keys, special, bounds).thinned(self._quota)
        self._held = self._held + new if self._held else new
        self._chunks += 1
        if self._chunks % 8 == 0:
            self._held = self._held.thinned(self._quota)

    def candidates(self) -> Candidates | None:
        return self._held and self._held.thinned(self._quota)

    def _of_rare_classes(self, classes: np.ndarray, keys: np.ndarray) -> np.ndarray:
        codes, labels = pd.factorize(classes, use_na_sentinel=False)
        before = self._classes.reindex(labels, fill_value=0).to_numpy()
        self._classes = self._classes.add(pd.Series(np.bincount(codes), labels), fill_value=0)
        floor = min(CLASS_FLOOR, _MOST_CLASS_ROWS // len(self._classes))
        if before.min() >= floor:
            return np.zeros(len(keys), bool)
        return before[codes] + place_in_class(codes, keys) < floor


def classes_of(target: Column, roles: Roles) -> np.ndarray | None:
    """Each row's class, if the target may turn out to hold classes."""
    if roles.threshold is not None and not target.is_labels:
        return target.values >= roles.threshold
    if roles.task == "regression" or target.distinct > MAX_CLASSES:
        return None
    if target.is_labels:
        return np.asarray(target.values)
    return target.values if target.is_whole or roles.task or target.distinct <= 2 else None


def place_in_class(codes: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each row's rank by key within its class, from 0."""
    counts, place = np.bincount(codes), np.empty(len(codes), int)
    starts = np.repeat(np.cumsum(counts) - counts, counts)
    place[np.lexsort((keys, codes))] = np.arange(len(codes)) - starts
    return place


def novel_rows(raw: Raw, seen: dict[str, set[str]]) -> list[int]:
    """Rows that add to the few values `seen` of each column, which is updated."""
    rows = []
    for name, cells in raw.columns.items():
        known = seen.setdefault(name, set())
        for stretch in (cells[:32], cells):
            if len(known) >= _VALUES_SHOWN:
                break
            plain = as_text(stretch) if pa.types.is_dictionary(stretch.type) else stretch
            coded = pa.chunked_array(plain).combine_chunks().dictionary_encode("encode")
            for code, value in enumerate(coded.dictionary[:_VALUES_SHOWN].to_pylist()):
                if str(value) not in known:
                    known.add(str(value))
                    rows.append(int(np.argmax(coded.indices.to_numpy() == code)))
    return list(dict.fromkeys(rows))


def _bounds(keys: np.ndarray, quota: int) -> np.ndarray:
    return np.partition(keys, quota, axis=0)[quota] if len(keys) > quota else np.ones(2)


def _group_keys(raw: Raw, own: np.ndarray, schema: ChunkSchema) -> np.ndarray:
    """Keys that are the same for a group in every piece. Without groups they select nothing."""
    roles, config = schema.roles, schema.config
    if roles.group is None:
        return np.ones(raw.rows)
    labels, _ = read_categories(raw.columns[roles.group], config.missing, match_case=True)
    groups = labels.categories.tolist()
    if pattern := roles.group_pattern:
        groups = [group_of(label, pattern, roles.group) for label in groups]
    folded = np.array([fold(group) for group in groups], object)
    keys = pd.util.hash_array(folded, hash_key=f"{config.seed:016d}") % 2**53 / 2**53
    return np.where(labels.codes < 0, own, np.append(keys, 0)[labels.codes])
