"""Tables in memory as addresses, which a config can hold."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from eigenflow.errors import InputError
from eigenflow.sources.addresses import lend
from eigenflow.sources.arrays import as_frame, with_column
from eigenflow.sources.sparse import SparseRows

_ROLES = ("target", "group", "time", "weights")


@contextmanager
def lent(given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """These options, with an address for each table and a column's name for each array."""
    options, tables = dict(given), dict[str, Any]()
    if _in_memory(data := options.get("data")):
        sparse = SparseRows.of(data) if issparse(data) else None
        if sparse and options.get("test") is not None:
            raise InputError("test does not apply to a sparse matrix. Score what predict gives.")
        frame = sparse.beside if sparse else as_frame(data)
        given_as_values = [key for key in _ROLES if _is_array(options.get(key))]
        in_columns = bool(given_as_values and options.get("transpose") and not sparse)
        rows = _turned(frame)[[]] if in_columns else frame
        for key in given_as_values:
            rows, options[key] = with_column(rows, options[key], "y" if key == "target" else key)
        if in_columns:  # They are joined once the table is turned.
            if options.get("labels") is not None:
                raise InputError("With transpose and labels, name columns of the labels, not y.")
            is_named = not rows.index.equals(pd.RangeIndex(len(rows)))
            options["labels"], rows = rows.rename_axis("sample" if is_named else None), frame
        tables["data"] = replace(sparse, beside=rows) if sparse else rows
    if isinstance(test := options.get("test"), tuple) and len(test) in (2, 3):
        if options.get("transpose"):
            features = _turned(as_frame(data)).columns if _in_memory(data) else ()
            test = (in_rows(test[0], test[1], features), *test[1:])
        rows, weights = labelled(test[0], test[1], options.get("target")), options.get("weights")
        if weights and weights not in rows and len(test) == 2:
            raise InputError("This study has weights, so give test as (X, y, weights).")
        options["test"] = labelled(rows, test[2], weights) if len(test) == 3 else rows
    tables |= {k: as_frame(options[k]) for k in ("labels", "test") if _in_memory(options.get(k))}
    with ExitStack() as stack:
        yield options | {key: stack.enter_context(lend(table)) for key, table in tables.items()}


def labelled(X: Any, y: Any, target: Any) -> pd.DataFrame:
    """`X` with `y` under the name of a study's target, or of its weights."""
    if target is None:
        raise InputError("test has a target or weights that this call does not give the study.")
    frame, name = with_column(as_frame(X).drop(columns=[target], errors="ignore"), y, "y")
    return frame.rename(columns={name: target})


def in_rows(X: Any, y: Any, features: Iterable[Any], transpose: bool | None = None) -> pd.DataFrame:
    """New samples of a transposed study, which may lie either way, with one in each row."""
    frame = as_frame(X)
    if transpose is None:
        transpose = len(y) != len(frame) or not {*map(str, features)} <= {*map(str, frame)}
        transpose = transpose and len(y) == len(_turned(frame))
    return _turned(frame) if transpose else frame


def _turned(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns of numbers as rows. A first column of words names the features."""
    if frame.shape[1] and not pd.api.types.is_numeric_dtype(frame.dtypes.iloc[0]):
        frame = frame.set_index(frame.columns[0])
    return frame.select_dtypes(["number", "bool"]).T


def _is_array(values: Any) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str)


def _in_memory(table: Any) -> bool:
    return not isinstance(table, str | Path | None)
