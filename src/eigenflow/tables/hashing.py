"""Tell which rows are identical."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

_CELLS_AT_ONCE = 2**16
_PROBED_COLUMNS = 8


def row_hashes(features: pd.DataFrame) -> np.ndarray:
    """64 bits for each row. Stored fingerprints rest on these, so they must never change.

    They are those of `pandas.util.hash_pandas_object`, which is slow on wide tables.
    """
    hashes, factor = np.full(len(features), 0x345678, np.uint64), 1_000_003
    for done, column in enumerate(_cell_hashes(features)):
        hashes ^= column
        hashes *= np.uint64(factor)
        factor += 82_520 + 2 * (features.shape[1] - done)
    return hashes + np.uint64(97_531)


def twin_codes(features: pd.DataFrame) -> np.ndarray:
    """Codes from 0 in the order of their first rows, equal for identical rows."""
    if not isinstance(features, pd.DataFrame):
        return pd.factorize(_sparse_hashes(features))[0]
    rows, width = features.shape
    if width <= 2 * _PROBED_COLUMNS:
        return pd.factorize(row_hashes(features))[0]
    # A few columns tell most rows apart, and those need no more work.
    probed = features.iloc[:, np.linspace(0, width - 1, _PROBED_COLUMNS).astype(int)]
    alike = pd.Series(row_hashes(probed)).duplicated(keep=False).to_numpy()
    keys = np.arange(rows)
    keys[alike] = rows + pd.factorize(row_hashes(features[alike]))[0]
    return pd.factorize(keys)[0]


def _sparse_hashes(matrix: Any) -> np.ndarray:
    """Of a `csr_array`: the sum over each row of a hash of each value with its column."""
    cells = pd.util.hash_array(pd.util.hash_array(matrix.data) + matrix.indices.astype(np.uint64))
    return np.diff(np.append(np.uint64(0), cells.cumsum())[matrix.indptr])


def _cell_hashes(features: pd.DataFrame) -> Iterator[np.ndarray]:
    """Column by column, numbers first."""
    numbers = features.select_dtypes("number")
    columns, step = numbers.to_numpy(float).T, max(1, _CELLS_AT_ONCE // max(1, len(features)))
    for start in range(0, len(columns), step):
        # Adding 0 turns -0 into 0; filling gives every missing value the same bits.
        cells = np.fmin(columns[start : start + step] + 0.0, np.inf)
        yield from pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    for _, labels in features.select_dtypes(exclude="number").items():
        yield pd.util.hash_pandas_object(labels, index=False).to_numpy()
