"""How every worker reads a chunk, so that their results merge."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eigenflow.config import Config
from eigenflow.streaming.pieces import Piece
from eigenflow.tables import names, roles
from eigenflow.tables.cells import Raw
from eigenflow.tables.chunks import Span, read_chunks, release_buffers
from eigenflow.tables.columns import Column, numeric_column, type_column, type_columns
from eigenflow.tables.numbers import Notation, find_notation, read_numbers
from eigenflow.tables.shapes import Shape, join, take
from eigenflow.tables.stream import no_rows

_PILOT_ROWS = 2000


@dataclass(frozen=True)
class Chunk:
    """Some rows, with their columns typed."""

    raw: Raw
    columns: dict[str, Column]
    """The recipe's, on all rows of `raw`."""
    usable: np.ndarray
    """Which rows have a target and a time."""
    eligible: np.ndarray
    """Which rows may be sampled. Words in a numeric target may yet prove to be classes."""
    left_out: Counter[str]
    """How many rows lack the `target`, and the `time`."""

    def values(self, name: str) -> np.ndarray:
        """A column's usable rows: numbers, or the codes of its labels."""
        column = self.columns[name]
        values = column.codes if column.is_labels else column.values
        return values[self.usable] if self.left_out else values


@dataclass(frozen=True)
class Recipe:
    """A guess from some rows. A pass over all rows shows whether it was good enough."""

    config: Config
    """With columns spelled as in the table."""
    notation: Notation
    shape: Shape
    numeric: dict[str, float]
    """Each numeric column's stand-in for gaps, which is near its mean."""
    labelled: dict[str, frozenset[str]]
    """Each categorical column's labels that get a term of their own."""

    @classmethod
    def guess(cls, pieces: Sequence[Piece], config: Config) -> Self:
        """From the first rows of the table, and of its last piece."""
        spans = [span for piece in pieces for span in piece.spans]
        heads = _head(spans, config, ())
        if not heads:
            raise no_rows()
        if len(pieces) > 1:
            heads += _head(pieces[-1].spans, config, heads[0][1].names)
        release_buffers()
        shape = heads[0][1] + heads[-1][1]
        return cls.of(join([raw for raw, _ in heads]), config, shape)

    @classmethod
    def of(cls, raw: Raw, config: Config, shape: Shape) -> Self:
        """The recipe that suits these cells, by the gate's own rules."""
        config = names.resolve(config, list(raw.columns), raw.header)
        notation = find_notation(raw, config)
        columns = type_columns(raw, config, notation)
        others = [column for name, column in columns.items() if name != config.target]
        unused = roles.by_content(others, raw, config)
        numeric, labelled = {}, {}
        for name in [name for name in columns if name not in unused]:
            column = columns[name]
            if column.is_labels:
                usual = column.values.value_counts().nlargest(2 * config.max_categories).index
                labelled[name] = frozenset([*usual, *config.ordinal.get(name, ())])
            else:
                numeric[name] = 0.0 if column.kind == "empty" else float(np.nanmean(column.values))
        return cls(config, notation, shape, numeric, labelled)

    def tracking(self, labels: Mapping[str, Iterable[str]]) -> Self:
        """The recipe with terms for these labels too."""
        labelled = {name: own.union(labels.get(name, ())) for name, own in self.labelled.items()}
        return replace(self, labelled=labelled)

    def chunks(self, piece: Piece) -> Iterator[tuple[Chunk, Shape]]:
        """The piece's rows, each time with the shape of all that were read so far."""
        shape = self.shape
        for span in piece.spans:
            for count, raw in enumerate(read_chunks(span, self.config, shape.names)):
                if count == 0:
                    shape += Shape.of(raw, span.part.name)
                yield self._typed(raw), shape

    def column(self, name: str, raw: Raw) -> Column:
        if name in self.numeric:
            return numeric_column(name, read_numbers(raw.columns[name], self.notation))
        return type_column(name, raw.columns[name], self._as_labels, self.notation)

    @cached_property
    def _as_labels(self) -> Config:
        # Which spelling of a label is the usual one shows only in the counts over all rows.
        return self.config.model_copy(update={"categorical": [*self.labelled], "match_case": True})

    def _typed(self, raw: Raw) -> Chunk:
        columns = {name: self.column(name, raw) for name in (*self.numeric, *self.labelled)}
        usable, left_out = np.ones(raw.rows, bool), Counter[str]()
        for role, name in (("target", self.config.target), ("time", self.config.time)):
            if name is not None:
                gaps = usable & (columns.get(name) or self.column(name, raw)).gaps
                usable &= ~gaps
                left_out += Counter({role: int(gaps.sum())})
        eligible = usable
        if (target := self.config.target) and columns[target].words:
            eligible = usable | read_numbers(raw.columns[target], self.notation).words
        return Chunk(raw, columns, usable, eligible, left_out)


def _head(spans: Sequence[Span], config: Config, names: Sequence[str]) -> list[tuple[Raw, Shape]]:
    """Some of the first rows and their shape, unless there are none."""
    for span in spans:
        with closing(read_chunks(span, config, names)) as chunks:
            for raw in chunks:
                rows = np.unique(np.linspace(0, raw.rows - 1, _PILOT_ROWS).astype(int))
                return [(take(raw, rows), Shape.of(raw, span.part.name))]
    return []
