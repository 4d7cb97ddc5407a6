"""One pass over a piece: moments, counts and candidates for the sample, in a form that merges."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from eigenflow.errors import InputError
from eigenflow.runtime.progress import announce
from eigenflow.sources.parts import part_digest
from eigenflow.streaming.pieces import Piece
from eigenflow.streaming.sample import Candidates, Sampler
from eigenflow.streaming.schema import Chunk, ChunkSchema
from eigenflow.streaming.terms import TermMoments
from eigenflow.tables.reading.shapes import Shape, take
from eigenflow.tables.records import Counts

MAX_LABELS = 20_000
"""Of one column. Past twice as many, the rarest are forgotten: they are pooled anyway."""
MAX_TERMS = 8_000

Labels: TypeAlias = Counter[str | None]
"""Rows by label; `None` counts the missing values."""


@dataclass(frozen=True)
class Tally:
    """What is known of some usable rows. `a + b` is the tally of `a`'s rows, then `b`'s."""

    moments: TermMoments
    labels: dict[str, Labels]
    counts: Counts

    @classmethod
    def of(cls, chunk: Chunk, schema: ChunkSchema) -> "Tally":
        labels = {}
        for name in schema.labelled:
            counts = np.bincount(chunk.values(name).astype(int) + 1).tolist()
            spellings = [None, *chunk.columns[name].values.categories]
            labels[name] = +Counter(dict(zip(spellings, counts, strict=False)))
        return cls(TermMoments.of(chunk, schema), labels, chunk.counts)

    @property
    def rows(self) -> int:
        return self.moments.moments.rows

    def missing(self, names: Sequence[str]) -> dict[str, int]:
        """For each of these columns that has missing values, how many."""
        shares = dict(zip(self.moments.terms, self.moments.moments.mean, strict=True))
        return {n: round(shares[n, None] * self.rows) for n in names if (n, None) in shares}

    def commonest(self, count: int) -> dict[str, list[str]]:
        return {
            name: [label for label, _ in labels.most_common(count) if label]
            for name, labels in self.labels.items()
        }

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.moments + other.moments,
            {name: _pruned(own + other.labels[name]) for name, own in self.labels.items()},
            self.counts + other.counts,
        )


@dataclass(frozen=True)
class Scan:
    """What consecutive pieces gave. `a + b` joins them."""

    shape: Shape
    tally: Tally | None = None
    candidates: Candidates | None = None
    rows: tuple[int, ...] = ()
    """Of each piece: those that may be sampled."""
    digests: tuple[str, ...] = ()
    """Of the parts that begin in these pieces."""

    def __add__(self, other: "Scan") -> "Scan":
        tallies = self.tally, other.tally
        offers = self.candidates, other.candidates
        return Scan(
            self.shape + other.shape,
            tallies[0] + tallies[1] if tallies[0] and tallies[1] else tallies[0] or tallies[1],
            offers[0] + offers[1] if offers[0] and offers[1] else offers[0] or offers[1],
            self.rows + other.rows,
            self.digests + other.digests,
        )


def scan_piece(schema: ChunkSchema, quotas: Sequence[int], digest: bool, piece: Piece) -> Scan:
    """Read one piece. It offers as many candidates as its entry in `quotas` says."""
    _check_width(schema)
    parts = [part for part in piece.parts if digest and 0 in (part.row_groups or (0,))]
    hasher = ThreadPoolExecutor(1)
    try:
        digests = hasher.map(part_digest, parts)
        return replace(_scan_rows(schema, quotas, piece), digests=tuple(digests))
    finally:
        hasher.shutdown(wait=False, cancel_futures=True)


def _scan_rows(schema: ChunkSchema, quotas: Sequence[int], piece: Piece) -> Scan:
    found, rows, target = Scan(schema.shape), 0, schema.roles.target
    sampler = Sampler(schema, piece.index, quotas[piece.index])
    for chunk, shape in schema.chunks(piece):
        found += Scan(shape, Tally.of(chunk, schema))
        raw, column = chunk.raw, chunk.columns[target] if target else None
        if not chunk.eligible.all():
            eligible = np.flatnonzero(chunk.eligible)
            raw, column = take(raw, eligible), column and column.take(eligible)
        if raw.rows:
            sampler.offer(raw, column)
        rows += raw.rows
        if len(quotas) == 1:
            announce(f"Reading the table: {rows:,} rows")
    return replace(found, candidates=sampler.candidates(), rows=(rows,))


def _pruned(labels: Labels) -> Labels:
    if len(labels) <= 2 * MAX_LABELS:
        return labels
    return +Counter(dict(labels.most_common(MAX_LABELS)) | {None: labels[None]})


def _check_width(schema: ChunkSchema) -> None:
    width = len(schema.numeric) + sum(map(len, schema.labelled.values()))
    if width > MAX_TERMS:
        raise InputError(
            f"The table has {width:,} numeric columns and categories; streaming takes at most "
            f"{MAX_TERMS:,}. Pass --no-stream to read it whole, or drop columns."
        )
