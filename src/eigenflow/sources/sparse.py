"""SciPy's sparse matrices, in memory or as `scipy.sparse.save_npz` writes them."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from eigenflow.errors import InputError
from eigenflow.sources import limits
from eigenflow.sources.parts import Part, part_digest

if TYPE_CHECKING:  # Other tables are read without waiting for SciPy.
    from scipy.sparse import csr_array

MAX_ROWS, MAX_COLUMNS, MAX_STORED = 10_000_000, 2**20, 200_000_000
_MEMBERS = {"format.npy", "shape.npy", "data.npy"}


@dataclass(frozen=True)
class SparseRows:
    matrix: "csr_array"
    """As `as_matrix` gives it."""
    beside: pd.DataFrame
    """Columns that come with the rows and are no features, such as the target."""
    digest: str | None = None
    """Of the file, if it came from one."""

    @classmethod
    def of(cls, X: Any, digest: str | None = None) -> Self:
        return cls(as_matrix(X), pd.DataFrame(index=range(X.shape[0])), digest)


def as_matrix(X: Any) -> "csr_array":
    """A copy in float64, with sorted 32-bit indices, no zeros and one entry for each cell."""
    from scipy import sparse

    _check_size(X.shape, X.nnz)
    if X.dtype.kind not in "biuf":
        raise InputError(f"The sparse matrix holds {X.dtype}, but PCA needs real numbers.")
    matrix = sparse.csr_array(X, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    if len(wrong := np.flatnonzero(~(np.abs(matrix.data) < 1e150))):
        raise InputError(
            f"{len(wrong):,} value(s) of the sparse matrix are NaN, infinite or too large to "
            f"square, the first in row {matrix.indptr.searchsorted(wrong[0], 'right') - 1:,}, "
            f"column {matrix.indices[wrong[0]]:,} (counting from 0). A sparse matrix is not "
            "imputed: fill them in first."
        )
    return matrix


def saved_matrix(parts: list[Part]) -> SparseRows | None:
    """The sparse matrix in these files, if they hold one."""
    if not _is_matrix(parts[0]):
        return None
    if len(parts) > 1:
        raise InputError(
            "A sparse matrix has to be one file. Name one, or join them with scipy.sparse.vstack."
        )
    return SparseRows.of(_read(parts[0]), part_digest(parts[0]))


def _is_matrix(part: Part) -> bool:
    """By content, since a download has no ending."""
    with part.open() as stream:
        if stream.read(4) != b"PK\x03\x04":
            return False
        try:
            return set(zipfile.ZipFile(stream).namelist()) >= _MEMBERS
        except zipfile.BadZipFile:
            return False


def _read(part: Part) -> Any:
    """Its size is checked before any large array is read. SciPy's reader loads no pickles."""
    from scipy import sparse

    with part.open() as stream, _explained():
        with zipfile.ZipFile(stream) as archive:
            limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), part.size)
            with archive.open("shape.npy") as member:
                shape = tuple(map(int, np.lib.format.read_array(member)))
            with archive.open("data.npy") as member:
                np.lib.format.read_magic(member)
                _check_size(shape, math.prod(np.lib.format.read_array_header_1_0(member)[0]))
        stream.seek(0)
        matrix = sparse.load_npz(stream)
        if matrix.format in ("csr", "csc", "bsr"):
            matrix.check_format()  # SciPy would follow an index that is out of range.
    return matrix


def _check_size(shape: tuple[int, ...], stored: int) -> None:
    if len(shape) != 2 or min(shape) < 1:
        raise InputError(f"Give a sparse matrix of rows by columns, not one of shape {shape}.")
    sizes = {
        "rows": (shape[0], MAX_ROWS),
        "columns": (shape[1], MAX_COLUMNS),
        "stored values": (stored, MAX_STORED),
    }
    for what, (count, limit) in sizes.items():
        if count > limit:
            raise InputError(
                f"The sparse matrix has {count:,} {what}; the limit is {limit:,}. Use a part of it."
            )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError):
        raise
    except Exception as error:  # NumPy, SciPy, zlib and zipfile each have their own.
        raise InputError(
            f"The .npz file is damaged or holds Python objects, which are never loaded ({error}). "
            "Save the matrix again with scipy.sparse.save_npz."
        ) from None
