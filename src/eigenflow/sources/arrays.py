"""`X` and `y`, as scikit-learn takes them, as one table."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from eigenflow.errors import InputError


def as_frame(X: Any) -> pd.DataFrame:
    """An array's columns are named by their positions."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return pd.DataFrame(X)
    if hasattr(X, "__arrow_c_stream__") and len(getattr(X, "shape", "..")) == 2:
        # Lists stay in Arrow's memory, and so do the types that pandas would make objects of.
        return pa.table(X).to_pandas(types_mapper=_kept)
    try:
        cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    except ValueError:
        cells = np.empty(())
    if cells.ndim == 2 or (cells.ndim == 1 and cells.dtype.names):
        return pd.DataFrame(cells, columns=getattr(X, "columns", None)).infer_objects()
    shape = f" of shape {cells.shape}" if cells.ndim else ""
    raise InputError(
        "Give a pandas DataFrame, a polars or Arrow table, an array of rows by columns, or a path, "
        f"not a {type(X).__name__}{shape}."
    )


def _kept(kind: pa.DataType) -> pd.ArrowDtype | None:
    return None if pa.types.is_primitive(kind) else pd.ArrowDtype(kind)


def with_column(frame: pd.DataFrame, values: Any, role: str) -> tuple[pd.DataFrame, str]:
    """A new frame with one more column, matched row by row, and that column's name."""
    if hasattr(values, "__arrow_c_stream__") and not isinstance(values, pd.DataFrame | pd.Series):
        is_table = len(getattr(values, "shape", ".")) == 2
        named = values if is_table else pa.table({getattr(values, "name", "") or role: values})
        values = as_frame(named)
        if values.index.equals(pd.RangeIndex(len(frame))):  # Else pandas has stored an index in it.
            values = values.set_axis(frame.index)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.shape(values) not in ((len(frame),), (len(frame), 1)):
        raise InputError(
            f"{role} has shape {np.shape(values)}, but needs one value for each of the "
            f"{len(frame):,} rows."
        )
    if not isinstance(values, pd.Series):
        values = pd.Series(values if np.ndim(values) == 1 else np.ravel(values), frame.index)
    elif not values.index.equals(frame.index) and values.index.isin(frame.index).all():
        raise InputError(
            f"{role} has the rows of X in another order. To match them by index, pass "
            f"{role}.loc[X.index]; to match them by position, {role}.to_numpy()."
        )
    column, name = values.set_axis(frame.index), role if values.name is None else str(values.name)
    taken = set(map(str, [*frame.columns, *frame.index.names]))
    if name in frame and column.equals(frame[name]):
        return frame, name
    while name in taken:
        name += "_"
    return pd.concat([frame, column.rename(name)], axis=1), name
