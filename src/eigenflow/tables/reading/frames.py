"""Read the sources whose cells have types already: DataFrames and Arrow tables."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.errors import InputError
from eigenflow.sources import limits
from eigenflow.tables.cells import Cells, Raw, as_text
from eigenflow.tables.names import unique_names
from eigenflow.tables.reading.layout import ROW_NAMES

CHUNK_CELLS = 4_000_000
_SPARSE_CELLS = 100_000_000
_LISTS = pa.ListType | pa.LargeListType | pa.FixedSizeListType


def from_frame(frame: pd.DataFrame) -> Raw:
    """The frame's columns, then its index unless that merely numbers the rows."""
    limits.check_columns(frame.shape[1])
    if sum(isinstance(kind, pd.SparseDtype) for kind in frame.dtypes) * len(frame) > _SPARSE_CELLS:
        raise InputError(
            f"The frame's sparse columns have over {_SPARSE_CELLS:,} cells, and a table is made "
            "dense. Pass X.sparse.to_coo(), which stays sparse, with the target as y."
        )
    columns = [_from_series(series) for _, series in frame.items()]
    header, numbering = [_name(label) for label in frame.columns], []
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        name = ROW_NAMES if level.name is None else _name(level.name)
        if level.name is None and pd.api.types.is_integer_dtype(level.dtype):
            numbering.append(level)
        elif level.name is None or name not in header:
            columns.append(_from_series(pd.Series(level)))
            header.append(name)
    names, findings = unique_names(header)
    return Raw(
        dict(zip(names, columns, strict=True)),
        header=frame.columns.tolist() != list(range(frame.shape[1])),
        row_names=tuple(names[frame.shape[1] :]),
        findings=tuple(findings),
        index=_index(numbering),
    )


def _index(levels: Sequence[Any]) -> pd.Index | None:
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels).to_flat_index()
    return pd.Index(levels[0]) if levels else None


def parquet_cells(metadata: Any) -> int:
    """The cells of a Parquet file. Each number in a list is one."""
    listed = [j for j, column in enumerate(metadata.schema) if column.max_repetition_level]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    in_lists = sum(group.column(j).num_values for group in groups for j in listed)
    return int(metadata.num_rows * (metadata.num_columns - len(listed)) + in_lists)


def parquet_rows(metadata: Any) -> int:
    """How many rows of a Parquet file to decode at once."""
    rows = CHUNK_CELLS * metadata.num_rows // max(1, parquet_cells(metadata))
    return int(np.clip(rows, 1000, 200_000))


def is_number_list(kind: pa.DataType) -> bool:
    if not isinstance(kind, _LISTS):
        return False
    return bool(pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


def stored_range(schema: pa.Schema, rows: int) -> pd.RangeIndex | None:
    """An index in even steps, of which pandas stores only the ends, unless it is 0, 1, 2, ..."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict):
            steps = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            is_default = steps.name is None and steps.equals(pd.RangeIndex(rows))
            if len(steps) == rows and steps.name not in schema.names and not is_default:
                return steps
    return None


def from_arrow(table: pa.Table, steps: pd.RangeIndex | None = None) -> Raw:
    """The table's columns. An index that pandas stored is treated as in `from_frame`.

    If the table is a batch of a file, `steps` is its stretch of the file's `stored_range`.
    """
    limits.check_columns(table.num_columns)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    steps = stored_range(table.schema, table.num_rows) if steps is None else steps
    if steps is not None:
        index = ["__index_level_0__" if steps.name is None else str(steps.name)]
        table = table.append_column(index[0], pa.array(steps.to_numpy()))
    header, columns, indexed, numbering = [], [], [], []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        unnamed = re.fullmatch(r"__index_level_\d+__", name)
        if unnamed and pa.types.is_integer(cells.type):
            numbering.append(cells.to_numpy())
        else:
            header.append(ROW_NAMES if unnamed else name)
            columns.append(_simple(cells))
            indexed.append(name in index)
    names, findings = unique_names(header)
    return Raw(
        dict(zip(names, columns, strict=True)),
        row_names=tuple(name for name, chosen in zip(names, indexed, strict=True) if chosen),
        findings=tuple(findings),
        index=_index(numbering),
    )


def from_objects(values: Sequence[Any]) -> Cells:
    """Python objects as numbers if all are floats or blank, and otherwise as text."""
    if all(type(value) is float or (type(value) is str and not value) for value in values):
        return pa.array([None if value == "" else value for value in values], pa.float64())
    return pa.array(map(spell, values), pa.large_string(), size=len(values))


def spell(value: Any) -> str | None:
    """A Python object as a cell of a text file would hold it."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode() if not value.isascii() else value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if pd.isna(value) is True:
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def content_digest(raw: Raw) -> str:
    """SHA-256 of every name and cell."""
    digest = hashlib.sha256(json.dumps([raw.header, raw.row_names]).encode())
    for name, cells in raw.columns.items():
        digest.update(json.dumps([name, str(cells.type), len(cells)]).encode())
        if is_number_list(cells.type):
            digest.update(pc.list_value_length(cells).fill_null(0).to_numpy().data)
            cells = pc.list_flatten(cells)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            digest.update(np.ascontiguousarray(cells.to_numpy(zero_copy_only=False)).data)
        else:
            digest.update(json.dumps(as_text(cells).to_pylist()).encode())
    return digest.hexdigest()


def _name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(filter(None, map(spell, parts)))


def _from_series(series: pd.Series) -> Cells:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        return pa.array(np.ascontiguousarray(series, series.dtype.newbyteorder("=")))
    if isinstance(series.dtype, pd.SparseDtype):
        return _from_series(series.sparse.to_dense())
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = as_text(_from_series(pd.Series(series.cat.categories)))
        codes = series.cat.codes.to_numpy()
        return levels.take(pa.array(codes, mask=codes < 0)).dictionary_encode()
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return _from_mixed(series)
    cells = _plain_lists(cells)
    return from_objects(series.tolist()) if _is_foreign(cells.type) else _simple(cells)


def _from_mixed(series: pd.Series) -> Cells:
    """Arrow takes neither arrays of several types nor tensors."""
    filled = series.dropna()
    if len(filled) and all(
        hasattr(v, "__len__") and not isinstance(v, str | bytes) for v in filled
    ):
        with suppress(pa.ArrowException, ValueError, TypeError):
            return pa.array(series.map(_vector, na_action="ignore"), from_pandas=True)
    return from_objects(series.tolist())


def _vector(cell: Any) -> np.ndarray:
    numbers = np.asarray(cell, float)
    return numbers[0] if numbers.shape[:-1] == (1,) else numbers


def _plain_lists(cells: Cells) -> Cells:
    """Bits as numbers, and a batch of one vector, as encoders give it, as that vector."""
    if not isinstance(cells.type, _LISTS):
        return cells
    if pa.types.is_boolean(cells.type.value_type):
        return cells.cast(pa.large_list(pa.int8()))
    if is_number_list(cells.type.value_type):
        with suppress(pa.ArrowInvalid):  # Some cell holds no vector, or several.
            return pc.list_element(cells.cast(pa.list_(cells.type.value_type, 1)), 0)
    return cells


def _is_foreign(kind: pa.DataType) -> bool:
    if is_number_list(kind) or isinstance(kind, pa.FixedShapeTensorType):
        return False
    binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
    binary = binary or pa.types.is_fixed_size_binary(kind)
    return binary or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)


def _simple(cells: Cells) -> Cells:
    """The cells in a type that the later stages know."""
    if _is_foreign((cells := _plain_lists(cells)).type):
        return from_objects(cells.to_pylist())
    if isinstance(cells.type, pa.FixedShapeTensorType):
        return pa.chunked_array(cells).combine_chunks().storage
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.dictionary(pa.int32(), pa.large_string()))
    if pa.types.is_duration(cells.type):
        return pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if pa.types.is_decimal(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.string())
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells
