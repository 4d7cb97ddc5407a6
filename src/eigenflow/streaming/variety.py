"""How many distinct values a column has in all rows, where a sample cannot tell its role."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import pandas as pd

from eigenflow.streaming.pieces import Piece
from eigenflow.streaming.ranks import Pass
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.tables.cells import Raw, distinct
from eigenflow.tables.columns import type_column, with_variety
from eigenflow.tables.reading.content import read_in_turn
from eigenflow.tables.selection import by_content

_HASHES = 2**16
"""The smallest that are kept of each column. Beyond, the count is an estimate, within about 1 %."""

Hashes = dict[str, np.ndarray]


def variety(
    sample: Raw, names: Sequence[str], rows: int, schema: ChunkSchema, each_piece: Pass
) -> dict[str, float]:
    """Distinct values per row, for those of `names` that look like identifiers only if high."""
    doubtful = []
    for name in names:
        column = type_column(name, sample.columns[name], schema.roles, schema.notation)
        # Had each value two rows, a sample of this size would hold twenty such pairs.
        is_unique = column.distinct == sample.rows and sample.rows**2 >= 40 * rows
        if not is_unique and not by_content([with_variety(column, 0)], sample, schema.roles):
            doubtful.append(name)
    if not doubtful:
        return {}
    found = reduce(_merged, each_piece("Counting labels", partial(_hashes, schema, doubtful)))
    return {name: _count(hashes) / rows for name, hashes in found.items()}


def _hashes(schema: ChunkSchema, names: Sequence[str], piece: Piece) -> Hashes:
    found = {name: np.zeros(0, np.uint64) for name in names}
    for raw, _ in read_in_turn(piece.parts, schema.config, shape=schema.shape):
        labels = {n: distinct(raw.columns[n])[1].to_numpy(zero_copy_only=False) for n in names}
        found = _merged(found, {name: pd.util.hash_array(labels[name]) for name in names})
    return found


def _merged(ours: Hashes, theirs: Hashes) -> Hashes:
    return {name: np.union1d(ours[name], theirs[name])[:_HASHES] for name in ours}


def _count(hashes: np.ndarray) -> float:
    return len(hashes) if len(hashes) < _HASHES else (_HASHES - 1) * 2.0**64 / float(hashes[-1])
