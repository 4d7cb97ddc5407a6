"""Columns that hold a list of numbers in each cell, such as embeddings, as a column a number."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.config.sections import ColumnSettings
from eigenflow.errors import InputError
from eigenflow.findings import flag
from eigenflow.sources import limits
from eigenflow.tables.cells import MISSING_VALUES, Cells, Raw, flags, is_among, is_text
from eigenflow.tables.names import Spellings, dimension, dimensions_in
from eigenflow.tables.reading.frames import from_objects, is_number_list
from eigenflow.tables.records import Known, Schema

USUAL_SHARE = 0.9
"""If so many of its lists have one length, a column holds vectors, and the others are faulty."""
_NUMBER = r"(?:[-+]?[\d.]+(?:e[-+]?\d+)?|nan)"
_TYPED = r"np\.[a-z]+\d+\("
_ITEM = rf"(?:(?:{_TYPED})?{_NUMBER}\)?|null|None)"
_WRITTEN = rf"(?i)^[\[{{(]+\s*(?:{_ITEM}[,\s]+){{7,}}{_ITEM}\s*[\]}})]+$"
"""Eight numbers or more, as Python, NumPy, JSON and PostgreSQL write them. Fewer may be a label."""
BARE = rf"(?i)^\s*(?:{_NUMBER}[,\s]+){{7,}}{_NUMBER}\s*$"
"""Without brackets they could be a list of codes, so they are vectors only under `numeric`."""


def unfold(raw: Raw, config: ColumnSettings, before: Known) -> Raw:
    """`raw` with each column of vectors `v` replaced by `v[0]`, `v[1]` and so on.

    If columns are known `before`, from a model or an earlier chunk, only those are unfolded.
    """
    known = set(before.names)
    spellings = Spellings(raw.columns)
    numeric = {name for one in config.numeric for name in spellings.matching(one)}
    if before.model:
        raw = _spelled_as(raw, before.model)
    found = [
        name
        for name, cells in raw.columns.items()
        if is_number_list(cells.type)
        or (dimension(name, 0) in known if known else looks_written(cells))
        or (not known and name in numeric and looks_written(cells, BARE))
    ]
    if not found:
        return raw
    dropped, labelled, used = (
        {name for one in given for name in Spellings(found).matching(one)}
        for given in (
            config.drop,
            (*config.categorical, *before.verbatim, config.group or ""),
            (*config.keep, *config.numeric, *config.bypass),
        )
    )
    columns, vectors = {}, dict(raw.vectors)
    for name, cells in raw.columns.items():
        size = len(dimensions_in(name, known)) if name in found else 0
        if name not in found or (name in labelled and not size):
            columns[name] = from_objects(cells.to_pylist()) if is_number_list(cells.type) else cells
            continue
        if not size and name not in dropped and not known:
            size = _usual_size(cells := _as_lists(name, cells), name in used)
        elif not size and name not in dropped and name in known:
            _require_no_vectors(name, cells)
        vectors[name] = tuple(dimension(name, j) for j in range(size))
        if taken := [other for other in vectors[name] if other in raw.columns]:
            raise InputError(f"{taken[0]!r} names a column and a number of {name!r}. Rename one.")
        if size:
            numbers = _transposed(name, _as_lists(name, cells), size)
            columns |= zip(vectors[name], map(pa.array, numbers), strict=True)
        else:
            columns[name] = pa.nulls(raw.rows, pa.float64())
    limits.check_columns(len(columns))
    return replace(raw, columns=columns, vectors=vectors)


def _spelled_as(raw: Raw, model: Schema) -> Raw:
    """A model's vectors match apart from case and spacing, as its other columns do."""
    spellings = Spellings(name for name in raw.columns if name not in model.inputs)
    renamed = {
        found[0]: name
        for name in model.vectors
        if name not in raw.columns and len(found := spellings.candidates(name)) == 1
    }
    return replace(raw, columns={renamed.get(n, n): cells for n, cells in raw.columns.items()})


def looks_written(cells: Cells, pattern: str = _WRITTEN) -> bool:
    if not is_text(cells):
        return False
    head = cells[:100]
    if pattern == _WRITTEN and not flags(pc.match_substring_regex(head, r"^[\[{(]")).any():
        return False
    if not len(head := _filled(head).drop_null()):
        return False
    return bool(flags(pc.match_substring_regex(head, pattern)).mean() >= USUAL_SHARE)


def _filled(text: Cells) -> Cells:
    return pc.if_else(is_among(text, (*MISSING_VALUES, "None", "[]", "{}", "()")), None, text)


def _as_lists(name: str, cells: Cells) -> Cells:
    if is_number_list(cells.type):
        return cells
    try:
        text = pc.utf8_trim(_filled(cells.cast(pa.large_string())), "[]{}() \r\n")
        text = pc.replace_substring_regex(text, rf"{_TYPED}|\)", "")
        text = pc.replace_substring_regex(text, "(?i)null|None", "nan")
        words = pc.ascii_split_whitespace(pc.replace_substring(text, ",", " "))
        return words.cast(pa.large_list(pa.float64()))
    except pa.ArrowException:
        raise InputError(
            f"Column {name!r} holds vectors, but some of its cells are no list of numbers. "
            f"Correct them, or pass {flag('drop', name)} to leave the column out."
        ) from None


def _lengths(lists: Cells) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _usual_size(lists: Cells, demanded: bool) -> int:
    """The length of the vectors, or 0 if these lists are none."""
    lengths = _lengths(lists)
    sizes, counts = np.unique(lengths[lengths > 0], return_counts=True)
    if counts.size and (demanded or counts.max() >= USUAL_SHARE * counts.sum()):
        return int(sizes[counts.argmax()])
    return getattr(lists.type, "list_size", 0)


def _require_no_vectors(name: str, lists: Cells) -> None:
    if np.count_nonzero(_lengths(lists)) > 100 and _usual_size(lists, demanded=False):
        raise InputError(
            f"Column {name!r} holds vectors, but not in the table's first rows. "
            f"Pass --no-stream and give one file, or pass {flag('drop', name)} to leave it out."
        )


def _transposed(name: str, lists: Cells, size: int) -> np.ndarray:
    """Shape (size, rows). A vector that is missing or empty is NaN throughout."""
    lengths = _lengths(lists)
    if (odd := (lengths != size) & (lengths > 0)).any():
        raise InputError(
            f"Column {name!r} takes vectors of {size:,} numbers, but {odd.sum():,} row(s) have "
            f"another length, such as {lengths[odd][0]:,}. Give all one length, or none."
        )
    limits.check_columns(size)
    limits.check_bytes(8 * size * len(lists), limits.MAX_TABLE_BYTES, f"Column {name!r}")
    numbers = np.full((size, len(lists)), np.nan)
    step = max(1, 2**17 // size)  # What fits in the processor's cache turns much sooner.
    for start in range(0, len(lists), step):
        filled = lengths[start : start + step] > 0
        values = pc.list_flatten(lists[start : start + step]).to_numpy(zero_copy_only=False)
        stretch = numbers[:, start : start + step]
        stretch[:, slice(None) if filled.all() else filled] = values.reshape(-1, size).T
    return numbers
