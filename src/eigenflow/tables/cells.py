"""Cells as a file holds them, and the spellings of a missing value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.findings import Finding

Cells: TypeAlias = pa.Array | pa.ChunkedArray
"""One column: text, or the numbers, booleans, times or categories of a typed source."""

MISSING_VALUES = (
    "", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT",
    "NULL", "null", "Null", "\\N", "#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!",
    "#NAME?", "#NUM!",
)  # fmt: skip
MISSING_NUMBERS = (
    *MISSING_VALUES, "-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "na", "Na",
    "None", "none", "NONE", "missing", "Missing",
)  # fmt: skip
"""Among numbers these are missing values too; among words, `None` or `-` can be a category."""

_FIGURE = re.compile(
    r"[-+\u2212(]?[$€£¥₹]?\s?-?[.,]?\d[\d.,'\s:/-]*(?:[eE][-+]?\d+)?\s?[%$€£)]?"
    r"|\d{4}-\d\d-\d\dT\d.*|(?i:-?inf|true|false)"
)


@dataclass(frozen=True)
class Raw:
    """A table whose cells are found but not yet understood."""

    columns: dict[str, Cells]
    header: bool = True
    """Without a header, the names are positions."""
    row_names: tuple[str, ...] = ()
    """Columns that the source itself marks as naming the rows."""
    reading: dict[str, Any] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    notes: tuple[tuple[str, ...], ...] = ()
    """The cells of each row of units or notes that was left out below the header."""
    totals: tuple[str, ...] = ()
    """The label of each row of totals that was left out; blank if it had none."""
    variety: dict[str, float] = field(default_factory=dict)
    """If these rows are a sample: some columns' distinct values per row, over all rows."""
    vectors: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns that each column of lists became. If it is no vector, it stays, but is blank."""
    set_aside: tuple[str, ...] = ()
    """Columns that the source itself marks as no features."""
    index: pd.Index | None = None
    """pandas' unnamed index of integers, which is no column. Labels may be joined by it."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def encoding_hint(self) -> str:
        """For errors about names, which a wrong encoding would explain."""
        return "".join(f" {f.message}" for f in self.findings if f.code == "encoding")


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a truth value: a value, and hardly a name."""
    return _FIGURE.fullmatch(cell) is not None


def is_text(cells: Cells) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def as_text(cells: Cells) -> Cells:
    """The cells as they are written; whole numbers have neither a point nor an exponent."""
    if is_text(cells):
        return cells
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.cast(cells.type.value_type))
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**63))
        integers = pc.if_else(whole, cells, None).cast(pa.int64())
        others = pc.if_else(pc.is_finite(cells), cells, None)
        return pc.coalesce(integers.cast(pa.string()), others.cast(pa.string()))
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    return cells.cast(pa.string())


def distinct(cells: Cells) -> tuple[np.ndarray, pa.Array]:
    """Each cell's position among the column's spellings, and those, with tidy spaces.

    Work on the spellings costs the same for a million rows as for a hundred.
    """
    text = as_text(cells).cast(pa.large_string()).fill_null("")
    encoded = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    encoded = encoded.dictionary_encode()
    spaced = pc.replace_substring_regex(encoded.dictionary, r"[\p{Z}\p{Cc}\x{feff}]+", " ")
    return encoded.indices.to_numpy(), pc.utf8_trim_whitespace(spaced)


def is_blank(cells: Cells) -> np.ndarray:
    if is_text(cells):
        return flags(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))
    return flags(cells.is_null(nan_is_null=True))


def is_among(text: Cells, spellings: Sequence[str]) -> Cells:
    return pc.is_in(text, value_set=_value_set(tuple(spellings)))


def matches(text: Cells, pattern: str) -> np.ndarray:
    """Which cells match the whole of an RE2 pattern."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def flags(booleans: Cells) -> np.ndarray:
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)


@cache
def _value_set(spellings: tuple[str, ...]) -> pa.Array:
    return pa.array([spelling.strip() for spelling in spellings], pa.string())
