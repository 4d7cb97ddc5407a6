"""How every worker reads a chunk, so that their results merge."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np

from eigenflow.config import Config
from eigenflow.sources.parts import Part
from eigenflow.streaming.pieces import Piece
from eigenflow.tables import names, selection
from eigenflow.tables.cells import Raw
from eigenflow.tables.columns import (
    Column,
    date_column,
    date_formats,
    labels_column,
    numeric_column,
    type_column,
    type_columns,
)
from eigenflow.tables.dates import DateFormat
from eigenflow.tables.numbers import Notation, NumberFormat, Numbers, find_notation, read_numbers
from eigenflow.tables.reading.chunks import release_buffers
from eigenflow.tables.reading.content import read_in_turn
from eigenflow.tables.reading.shapes import Shape, join, take
from eigenflow.tables.records import Counts, Roles
from eigenflow.tables.weights import check_weights

_PILOT_ROWS = 2000


@dataclass(frozen=True)
class Chunk:
    """Some rows, with their columns typed."""

    raw: Raw
    columns: dict[str, Column]
    """The schema's, on all rows of `raw`."""
    usable: np.ndarray
    """Which rows have a target and a time."""
    eligible: np.ndarray
    """Which rows may be sampled. Words in a numeric target may yet prove to be classes."""
    counts: Counts
    numbers: np.ndarray
    """Of its rows, from 1 at the start of the piece."""

    def values(self, name: str) -> np.ndarray:
        """A column's usable rows: numbers, or the codes of its labels."""
        column = self.columns[name]
        values = column.codes if column.is_labels else column.values
        return values[self.usable] if self.counts.left_out else values


@dataclass(frozen=True)
class ChunkSchema:
    """A guess from some rows. A pass over all rows shows whether it was good enough."""

    config: Config
    roles: Roles
    notation: Notation
    shape: Shape
    numeric: dict[str, float]
    """Each numeric column's stand-in for missing values, which is near its mean."""
    labelled: dict[str, frozenset[str]]
    """Each categorical column's labels that get a term of their own."""
    dates: dict[str, DateFormat]
    """Those of `numeric` that are dates."""
    forms: dict[str, NumberFormat]
    """Of the others, if they have values."""
    unwanted: dict[int, np.ndarray] = field(default_factory=dict)
    """For each piece, `drop_rows` as numbered from its start."""

    @classmethod
    def guess(cls, pieces: Sequence[Piece], config: Config) -> Self:
        """From the first rows of the table, and of its last piece."""
        heads = _head([part for piece in pieces for part in piece.parts], config, None)
        if len(pieces) > 1:
            heads += _head(pieces[-1].parts, config, heads[0][1])
        release_buffers()
        shape = heads[-1][1]
        return cls.of(join([raw for raw, _ in heads]), config, shape)

    @classmethod
    def of(cls, raw: Raw, config: Config, shape: Shape) -> Self:
        """The schema that suits these cells, by the gate's own rules."""
        roles = names.resolve(config, list(raw.columns), raw.header, raw.encoding_hint)
        notation = find_notation(raw, config)
        columns = type_columns(raw, roles, notation)
        others = [column for name, column in columns.items() if name != roles.target]
        unused = selection.by_content(others, raw, roles)
        dates = date_formats((c for c in others if c.name not in unused), raw, roles, notation)
        numeric, labelled = {}, {}
        for name in [name for name in columns if name not in unused]:
            column = columns[name]
            if name in dates:
                numeric[name] = 0.0
            elif column.is_labels:
                usual = column.values.value_counts().nlargest(2 * config.max_categories).index
                labelled[name] = frozenset([*usual, *roles.ordinal.get(name, ())])
            else:
                numeric[name] = 0.0 if column.kind == "empty" else float(np.nanmean(column.values))
        forms = {n: columns[n].form for n in numeric if columns[n].kind not in ("empty", "date")}
        return cls(config, roles, notation, shape, numeric, labelled, dates, forms)

    def tracking(self, labels: Mapping[str, Iterable[str]]) -> Self:
        """The schema with terms for these labels too."""
        labelled = {name: own.union(labels.get(name, ())) for name, own in self.labelled.items()}
        return replace(self, labelled=labelled)

    def chunks(self, piece: Piece) -> Iterator[tuple[Chunk, Shape]]:
        """The piece's rows, each time with the shape of all that were read so far."""
        above = 0
        for raw, shape in read_in_turn(piece.parts, self.config, shape=self.shape):
            numbers = np.arange(above + 1, (above := above + raw.rows) + 1)
            if self.unwanted and not (kept := ~np.isin(numbers, self.unwanted[piece.index])).all():
                raw, numbers = take(raw, np.flatnonzero(kept)), numbers[kept]
            if raw.rows:
                yield self._typed(raw, numbers), shape

    def numbers(self, name: str, raw: Raw) -> Numbers:
        return read_numbers(raw.columns[name], self.notation, self.forms.get(name))

    def column(self, name: str, raw: Raw) -> Column:
        cells = raw.columns[name]
        if name in self.dates:
            return date_column(name, cells, self.dates[name], self.notation)
        if name in self.numeric:
            return numeric_column(name, self.numbers(name, raw))
        # Which spelling of a label is the usual one shows only in the counts over all rows.
        notation = replace(self.notation, match_case=True)
        if name in self.labelled and name not in self.roles.ordinal:
            return labels_column(name, cells, notation)
        return type_column(name, cells, self.roles, notation)

    def _typed(self, raw: Raw, numbers: np.ndarray) -> Chunk:
        roles = self.roles
        columns = {name: self.column(name, raw) for name in (*self.numeric, *self.labelled)}
        usable, left_out = np.ones(raw.rows, bool), Counter[str]()
        for role, name in (("target", roles.target), ("time", roles.time)):
            if name is None:
                continue
            if name in self.dates:  # Until the order of day and month is known, no row is lost.
                column = type_column(name, raw.columns[name], roles, self.notation)
            else:
                column = columns.get(name) or self.column(name, raw)
            left_out += Counter({role: int((usable & column.is_missing).sum())})
            usable &= ~column.is_missing
        if roles.weights:
            check_weights(roles.weights, self.column(roles.weights, raw).values[usable])
        eligible = usable
        if roles.target and columns[roles.target].words:
            eligible = usable | self.numbers(roles.target, raw).words
        words = +Counter({name: column.words for name, column in columns.items()})
        infinite = +Counter({name: column.infinite for name, column in columns.items()})
        counts = Counts(raw.rows, left_out, words, infinite)
        return Chunk(raw, columns, usable, eligible, counts, numbers)


def _head(parts: Sequence[Part], config: Config, shape: Shape | None) -> list[tuple[Raw, Shape]]:
    """Some of the first rows and the shape with them, unless there are none."""
    with closing(read_in_turn(parts, config, shape=shape)) as chunks:
        return [
            (take(raw, np.unique(np.linspace(0, raw.rows - 1, _PILOT_ROWS).astype(int))), joined)
            for raw, joined in islice(chunks, 1)
        ]
