"""A user's `ColumnTransformer` was written for their table, and gets the features that we read.

Those lack the columns that were left out, and have dtypes of our own. So whatever it selects by
position or by dtype is looked up once, and selected by name.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer

from eigenflow.arms.estimators import innermost
from eigenflow.errors import InputError
from eigenflow.tables.names import listing
from eigenflow.tables.records import Table

_NO_TEXT = "period[D]"
_TEXTS = ("object", "category", "str")


def by_name(encoder: Any, table: Table, features: list[str]) -> Any:
    """A copy of `encoder` that selects from `features` what it would from the user's table."""
    encoder = clone(encoder)
    if not isinstance(first := innermost(encoder, 0), ColumnTransformer):
        return encoder
    parts = [
        (name, part, _names(given, table, features)) for name, part, given in first.transformers
    ]
    chosen = {name for *_, names in parts for name in np.atleast_1d(names).tolist()}
    unused = [name for name in features if name not in chosen]
    for (name, _, names), (*_, given) in zip(parts, first.transformers, strict=True):
        if unused and callable(given) and not len(names):
            raise InputError(
                f"The ColumnTransformer's {name!r} selects no column, and {listing(unused)} would "
                "go unused. Whole numbers and booleans reach it as float64, so list its columns "
                "by name."
            )
    first.set_params(transformers=parts)
    return encoder


def _names(given: Any, table: Table, features: list[str]) -> Any:
    if callable(given):
        # Whichever dtype it knows text by is the one that makes a difference to it.
        found = [given(_empty(table, features, dtype)) for dtype in (_NO_TEXT, *_TEXTS)]
        return next((one for one in found if not np.array_equal(one, found[0])), found[0])
    ends = [given.start, given.stop] if isinstance(given, slice) else np.atleast_1d(given).tolist()
    if not ends or any(isinstance(end, str) for end in ends):
        return given
    roles = {table.roles.group, table.roles.time, table.roles.weights} - {*features}
    layout = [name for name in table.schema.layout if name != table.schema.target]
    columns = [name for name in layout if name not in roles]
    if columns != layout[: len(columns)]:
        raise InputError(
            "A ColumnTransformer selects by position, which may or may not count "
            f"{listing([name for name in layout if name in roles])}. List its columns by name."
        )
    try:
        picked = np.array(columns, dtype=object)[given if np.ndim(given) < 1 else np.asarray(given)]
    except IndexError as error:
        raise InputError(f"A ColumnTransformer does not fit this table: {error}.") from None
    kept = set(features)
    return picked if isinstance(picked, str) else [name for name in picked if name in kept]


def _empty(table: Table, features: list[str], text: str) -> pd.DataFrame:
    labels = [name for name in features if name in table.schema.levels]
    return pd.DataFrame(columns=features, dtype=float).astype(dict.fromkeys(labels, text))
