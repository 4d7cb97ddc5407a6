"""The same rows in the many shapes that callers give them."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from shipped import customers

ROWS = 80
INDEXES = [
    lambda places: places,
    lambda places: range(len(places)),
    lambda places: range(len(places), 0, -1),
    lambda places: [0] * len(places),
    lambda places: [f"row {place}" for place in places],
    lambda places: pd.MultiIndex.from_arrays([np.mod(places, 2), np.mod(places, 3)]),
]
TYPES = [
    lambda column: column,
    lambda column: column.convert_dtypes(),
    lambda column: column.astype(object).where(column.notna(), None),
    lambda column: column.convert_dtypes(dtype_backend="pyarrow"),
    lambda column: column.astype("category"),
    lambda column: column.astype("str"),
    lambda column: column if column.dtype.kind not in "iu" else column.astype(float),
]


def as_studied(table):
    return table.features.astype(dict.fromkeys(table.schema.categorical, object))


@st.composite
def arrangements(draw, steady=None):
    """Places in `customers(ROWS)`, and those rows. The column `steady` stays numeric."""
    places = draw(st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=12))
    rows = customers(ROWS).iloc[places].reset_index(drop=True)
    for name in rows:
        rows[name] = draw(st.sampled_from(TYPES[:3] if name == steady else TYPES))(rows[name])
    rows = rows[draw(st.permutations(list(rows)))]
    return places, rows.set_axis(draw(st.sampled_from(INDEXES))(places))
