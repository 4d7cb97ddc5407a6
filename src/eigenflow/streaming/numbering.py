"""Rows by their numbers, which a piece knows only once those before it have been counted."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from eigenflow.findings import Finding
from eigenflow.streaming.pieces import Piece
from eigenflow.streaming.ranks import Pass
from eigenflow.streaming.scan import Tally
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.streaming.terms import VALUE
from eigenflow.tables import extremes, selection
from eigenflow.tables.reading.content import read_in_turn
from eigenflow.tables.records import Table

_HELD = 0.9
"""The share of a column's variance that makes a few rows dominant."""


def unwanted_rows(schema: ChunkSchema, each_piece: Pass) -> dict[int, np.ndarray]:
    """`drop_rows`, numbered from the start of each piece."""
    if not (numbers := schema.config.drop_rows):
        return {}
    starts = _starts(schema, each_piece)
    selection.check_rows(numbers, starts[-1])
    return {piece: np.array(numbers) - start for piece, start in enumerate(starts[:-1])}


def dominant_rows(
    sample: Table, tally: Tally, schema: ChunkSchema, each_piece: Pass
) -> list[Finding]:
    """The table is read again only if a column varies far more than the bulk of its sample."""
    if sample.row_numbers is not None or any(step != "dates" for step in schema.config.steps):
        return []
    if any(finding.code == extremes.MISSING_CODE for finding in sample.findings):
        return []
    skipped = {*sample.schema.dates, *sample.roles.bypass}
    names = [name for name in sample.schema.numeric if name not in skipped]
    moments = tally.moments.over([(name, VALUE) for name in names])
    suspects = {
        name: (mean, scatter)
        for name, mean, scatter in zip(names, moments.mean, moments.scatter.diagonal(), strict=True)
        if _bulk_variance(sample.features[name].to_numpy()) < (1 - _HELD) * scatter / tally.rows
    }
    if not suspects:
        return []
    pieces = list(each_piece("Finding far rows", partial(_far_rows, schema, suspects)))
    held = {name: sum(s for piece in pieces for n, _, s in piece if n == name) for name in suspects}
    columns = tuple(name for name in suspects if held[name] >= _HELD)
    far = {(i, row) for i, piece in enumerate(pieces) for name, row, _ in piece if name in columns}
    if not 0 < len(far) <= extremes.FEW_ROWS:
        return []
    starts = _starts(schema, each_piece) if pieces[1:] else [0]
    numbers = [starts[piece] + row for piece, row in far]
    return [extremes.blame(numbers, columns, schema.config)]


def _bulk_variance(values: np.ndarray) -> float:
    """Without the outermost rows. Infinite for a rare count, whose far rows are all it has."""
    known = values[~np.isnan(values)]
    few = int(np.clip(len(known) // 20, 1, extremes.FEW_ROWS))
    if len(known) < 10 or 2 * np.sum(known == np.median(known[:1001])) >= len(known):
        return np.inf
    return float(np.partition(known, [few, -few - 1])[few:-few].var())


def _far_rows(
    schema: ChunkSchema, suspects: dict[str, tuple[float, float]], piece: Piece
) -> Sequence[tuple[str, int, float]]:
    """Each far cell's column, its row in the piece, and its share of the column's variance."""
    found = []
    for chunk, _ in schema.chunks(piece):
        for name, (mean, scatter) in suspects.items():
            shares = (chunk.columns[name].values - mean) ** 2 / scatter
            for row in np.flatnonzero(chunk.usable & (shares > 1 / (4 * extremes.FEW_ROWS))):
                found.append((name, int(chunk.numbers[row]), float(shares[row])))
    return found


def _starts(schema: ChunkSchema, each_piece: Pass) -> list[int]:
    """The rows above each piece, and then all rows."""
    return np.cumsum([0, *each_piece("Counting rows", partial(_count, schema))]).tolist()


def _count(schema: ChunkSchema, piece: Piece) -> int:
    return sum(raw.rows for raw, _ in read_in_turn(piece.parts, schema.config, shape=schema.shape))
