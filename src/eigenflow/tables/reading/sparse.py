"""New rows for a model that was fitted on a sparse matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from eigenflow.errors import InputError
from eigenflow.tables.records import Schema

_CHUNK_ROWS = 20_000


def matrix_chunks(matrix: Any, schema: Schema) -> Iterator[tuple[Any, pd.DataFrame]]:
    """As `conform_chunks`. The matrix has the study's columns, or only its features."""
    if not schema.sparse:
        raise InputError(
            "This model was fitted on a table, and takes no sparse matrix. Give it dense rows."
        )
    widths = {len(schema.columns), len(schema.layout)}
    if matrix.shape[1] not in widths:
        counts = " or ".join(f"{width:,}" for width in sorted(widths))
        raise InputError(
            f"The sparse matrix has {matrix.shape[1]:,} columns, but the model takes {counts}. "
            "Make it as the study's matrix was made, such as with the same fitted vectorizer."
        )
    if matrix.shape[1] > len(schema.columns):
        matrix = matrix[:, np.array(schema.columns, dtype=int)]
    for start in range(0, matrix.shape[0], _CHUNK_ROWS):
        rows = matrix[start : start + _CHUNK_ROWS]
        yield rows, pd.DataFrame(index=range(rows.shape[0]))
