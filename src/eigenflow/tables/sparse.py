"""The gate for a sparse matrix. Its columns are numbers, named by position and used as they are."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.parts import check_digest
from eigenflow.sources.sparse import SparseRows
from eigenflow.tables import names
from eigenflow.tables.cells import Raw
from eigenflow.tables.gate import build_table
from eigenflow.tables.reading import frames
from eigenflow.tables.reading.arranging import read_labels
from eigenflow.tables.reading.joining import check_order, with_names
from eigenflow.tables.records import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_UNSUITED = (
    "drop", "keep", "bypass", "ordinal", "image_shape", "stream", "transpose", "missing",
    "drop_first", "test",
)  # fmt: skip
_ROLES = ("target", "group", "time", "weights")
_PLACEHOLDER = "(matrix)"


def build_sparse_table(given: SparseRows, config: Config) -> Table:
    """The columns with a role, such as the target, go through the gate as any table's do."""
    if unsuited := [key for key in _UNSUITED if getattr(config, key, None)]:
        raise InputError(f"{unsuited[0]} does not apply to a sparse matrix. Leave it out.")
    matrix, beside = given.matrix, frames.from_frame(given.beside)
    digest, blank = given.digest or _digest(matrix, beside), pa.nulls(matrix.shape[0], pa.float64())
    layout = tuple(map(str, range(matrix.shape[1])))
    if config.labels:
        labels, of_labels = read_labels(config)
        digest = hashlib.sha256(f"{digest} {of_labels}".encode()).hexdigest()
        beside = _with_labels(beside, labels, matrix.shape[0])
    check_digest(digest, config.sha256)
    used = _with_roles(config, layout, beside)
    cells = {
        name: beside.columns.get(name) or pa.array(matrix[:, [int(name)]].toarray()[:, 0])
        for name in used
    }
    raw = Raw({_PLACEHOLDER: blank, **cells}, findings=beside.findings)
    table = build_table(
        raw, digest, config.model_copy(update={"drop": [_PLACEHOLDER]}), sparse=True
    )
    columns = tuple(name for name in layout if name in beside.columns or name not in used)
    if not columns:
        raise InputError("No column of the sparse matrix is left as a feature.")
    if len(columns) < len(layout):
        matrix = matrix[:, np.array(columns, dtype=int)]
    assert table.row_numbers is not None
    return replace(
        table,
        schema=replace(table.schema, columns=columns, layout=layout, identifiers=(), sparse=True),
        features=matrix if table.rows == raw.rows else matrix[table.row_numbers - 1],
        roles=replace(table.roles, drop=[]),
        dropped={name: why for name, why in table.dropped.items() if name != _PLACEHOLDER},
    )


def _with_labels(beside: Raw, labels: Raw, rows: int) -> Raw:
    if labels.rows != rows:
        raise InputError(
            f"labels: it has {labels.rows:,} rows, and the sparse matrix {rows:,}. They are "
            "matched by position, so give it one row for each, below a name that is no number."
        )
    check_order(Raw({_PLACEHOLDER: pa.nulls(rows)}), labels)
    named = labels if labels.header else with_names(labels)
    return Raw(named.columns | beside.columns, findings=labels.findings)


def _with_roles(config: Config, layout: tuple[str, ...], beside: Raw) -> list[str]:
    """The columns, of the matrix or beside it, that are no features."""
    for key in () if beside.columns else _ROLES:
        if (name := getattr(config, key)) and name not in layout:
            raise InputError(
                f"{key}: a sparse matrix has no column {name!r}. Give a position from 0 to "
                f"{layout[-1]}, or pass --labels with a table that has its rows in their order."
            )
    roles = names.resolve(config, [*beside.columns, *layout], header=True)
    used = [name for key in _ROLES if (name := getattr(roles, key))]
    if {*roles.numeric, *roles.categorical} - set(used):
        raise InputError(
            "numeric and categorical do not apply to a sparse matrix, whose features are numbers."
        )
    return used


def _digest(matrix: "csr_array", beside: Raw) -> str:
    digest = hashlib.sha256(f"{matrix.shape} {frames.content_digest(beside)}".encode())
    for array in (matrix.indptr, matrix.indices, matrix.data):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
