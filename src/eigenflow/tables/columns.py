"""Decide what each column holds: numbers, truth values, labels or dates."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.errors import InputError
from eigenflow.tables import dates
from eigenflow.tables.categories import match_levels, read_categories
from eigenflow.tables.cells import Cells, Raw, as_text, distinct, is_text, matches
from eigenflow.tables.names import listing, words
from eigenflow.tables.numbers import Notation, NumberFormat, Numbers, read_numbers
from eigenflow.tables.records import Roles

Kind = Literal["number", "boolean", "text", "date", "empty"]
Result = TypeVar("Result")

_THREADS_FROM_ROWS = 50_000
_MOST_CODED_CLASSES = 50
_PADDED_QUANTITIES = {
    "year", "yr", "yy", "month", "mon", "mo", "mm", "week", "day", "dd", "doy", "hour", "hr", "hh",
    "minute", "min", "second", "sec", "time", "date", "age", "count", "amount", "score", "speed",
    "direction", "temp", "temperature", "weight", "height", "length", "depth", "distance",
}  # fmt: skip


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    values: Any
    """A `pd.Categorical` of labels or written dates; otherwise float64, NaN where missing."""
    words: int = 0
    """Cells of a numeric column that were no numbers, and are now missing values."""
    infinite: int = 0
    form: NumberFormat = field(default_factory=NumberFormat)
    limits: int = 0
    """Cells that gave only a limit."""
    is_spelled: bool = False
    """As in `Numbers`."""
    respelled: bool = False
    mixed: bool = False
    """Whether it was read as labels although most cells are numbers."""

    @property
    def is_labels(self) -> bool:
        return isinstance(self.values, pd.Categorical)

    @property
    def unit(self) -> str:
        return self.form.unit

    @property
    def non_numbers(self) -> int:
        return 0 if self.kind == "date" else self.words

    @property
    def non_dates(self) -> int:
        return self.words - self.non_numbers

    @cached_property
    def codes(self) -> np.ndarray:
        """Equal values have equal codes, counted from 0; a missing value is -1."""
        return self.values.codes if self.is_labels else pd.factorize(self.values)[0]

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(np.bincount(self.codes.astype(np.intp) + 1)[1:]))

    @property
    def is_missing(self) -> np.ndarray:
        return self.values.codes < 0 if self.is_labels else np.isnan(self.values)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds numbers, none of which has a fraction."""
        parts = (self.values[:8], self.values)
        return self.kind == "number" and not any(
            (part != np.floor(part))[part == part].any() for part in parts
        )

    def take(self, rows: np.ndarray) -> "Column":
        values = self.values[rows]
        if self.is_labels and not values.ordered:  # An unused rank still spaces the others.
            values = values.remove_unused_categories()
        return replace(self, values=values)


def type_columns(raw: Raw, roles: Roles, notation: Notation) -> dict[str, Column]:
    """Every column, typed by its content unless its role says otherwise."""
    unused = set(roles.drop) - {roles.group, roles.time, roles.weights}

    def typed(name: str) -> Column:
        if name in unused:
            return Column(name, "empty", np.broadcast_to(np.nan, raw.rows))
        return type_column(name, raw.columns[name], roles, notation)

    return dict(zip(raw.columns, for_each(typed, raw.columns, raw.rows), strict=True))


def with_variety(column: Column, share: float | None) -> Column:
    """A stand-in for a sample's column, which has this `share` of distinct values per row.

    Values recur less in a sample than in all rows, which would make categories look like names.
    """
    if share is None:
        return column
    filled = np.flatnonzero(~column.is_missing)
    firsts = filled[np.unique(column.codes[filled], return_index=True)[1]]
    rows = np.arange(len(column.values))
    rows[filled] = np.resize(np.sort(firsts)[: max(31, round(share * len(rows)))], len(filled))
    return column.take(rows)


def for_each(work: Callable[[str], Result], names: Iterable[str], rows: int) -> list[Result]:
    """Work on each column, on all cores where the columns are long enough for that to pay."""
    if rows < _THREADS_FROM_ROWS:
        return [work(name) for name in names]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, names))


def type_column(name: str, cells: Cells, roles: Roles, notation: Notation) -> Column:
    if name in (*roles.keep, *roles.numeric) and (
        days := _asked_date(name, cells, roles, notation)
    ):
        return days
    if name in roles.numeric or name == roles.weights:
        return numeric_column(name, read_numbers(cells, notation))
    if name in roles.ordinal:
        return _ranked(labels_column(name, cells, notation), roles.ordinal[name])
    quantity = name == roles.target and (roles.threshold is not None or roles.task == "regression")
    if not quantity and (name in roles.categorical or pa.types.is_dictionary(cells.type)):
        return labels_column(name, cells, notation)
    may_be_date = roles.dates or name not in roles.keep
    if pa.types.is_temporal(cells.type) and may_be_date:
        ticks = cells.cast(pa.int32() if cells.type.bit_width == 32 else pa.int64())
        return Column(name, "date", read_numbers(ticks, Notation()).values)
    if pa.types.is_boolean(cells.type):
        return Column(name, "boolean", read_numbers(cells.cast(pa.int8()), Notation()).values)
    numbers = None if _is_prose(cells, notation) else read_numbers(cells, notation)
    if numbers and _are_numbers(numbers, cells):
        column = numeric_column(name, numbers)
        classes = min(_MOST_CODED_CLASSES, max(10, len(cells) // 3))
        is_measured = name == roles.target and (quantity or column.distinct > classes)
        if not is_measured and name != roles.time and _are_codes(cells, column):
            return labels_column(name, cells, notation)
        if column.kind == "number" and is_text(cells) and _spells_truth(cells, column):
            return replace(column, kind="boolean")
        is_date = column.kind == "number" and dates.are_date_numbers(name, column.values)
    else:
        column = replace(labels_column(name, cells, notation), mixed=_mostly_numbers(numbers))
        is_date = column.kind == "text" and dates.are_dates(column.values)
    return replace(column, kind="date") if is_date and may_be_date else column


def _asked_date(name: str, cells: Cells, roles: Roles, notation: Notation) -> Column | None:
    """Written dates under `keep` or `numeric`. A few that recur are kept as categories."""
    if name in (*roles.categorical, *roles.ordinal) or not (
        is_text(cells) or pa.types.is_temporal(cells.type)
    ):
        return None
    if is_text(cells) and not np.isnan(read_numbers(cells[:100], notation).values).all():
        return None
    column = type_column(name, cells, Roles(), notation)
    is_category = name not in roles.numeric and column.distinct <= min(30, len(cells) / 5)
    return column if column.kind == "date" and not is_category else None


def numeric_column(name: str, numbers: Numbers) -> Column:
    numbers.check(name)
    values, finite = numbers.values, np.isfinite(numbers.values)
    if infinite := 0 if finite.all() else int(np.isinf(values).sum()):
        values = np.where(finite, values, np.nan)
    strays = 0 if numbers.words is None else int(numbers.words.sum())
    kind: Kind = "number" if finite.any() else "empty"
    limits = 0 if numbers.limits is None else int(numbers.limits.sum())
    return Column(name, kind, values, strays, infinite, numbers.form, limits, numbers.is_spelled)


def date_formats(
    features: Iterable[Column], raw: Raw, roles: Roles, notation: Notation
) -> dict[str, dates.DateFormat]:
    """How each of the features that hold dates writes them, if dates are to be features."""
    return {
        column.name: dates.DateFormat(bool(notation.day_first))
        if pa.types.is_temporal(raw.columns[column.name].type)
        else dates.find_format(column.values, notation.day_first)
        for column in features
        if column.kind == "date" and roles.takes_date(column.name)
    }


def date_column(name: str, cells: Cells, form: dates.DateFormat, notation: Notation) -> Column:
    """Dates as a feature: days since 1970."""
    return replace(numeric_column(name, dates.read_days(cells, form, notation)), kind="date")


def labels_column(name: str, cells: Cells, notation: Notation) -> Column:
    labels, respelled = read_categories(cells, notation.missing, notation.match_case)
    return Column(name, "text" if len(labels.categories) else "empty", labels, respelled=respelled)


def _ranked(column: Column, ranks: Sequence[str]) -> Column:
    if len(set(ranks)) < len(ranks):
        raise InputError(f"ordinal: a level of {column.name!r} is listed twice. List each once.")
    labels = column.values.categories.tolist()
    levels = match_levels(labels, ranks)
    if unknown := [label for label, level in zip(labels, levels, strict=True) if level is None]:
        raise InputError(
            f"ordinal: column {column.name!r} also holds {listing(unknown)}. "
            "Add each to its levels, or name it with --missing."
        )
    codes = np.append(pd.Index(ranks).get_indexer(levels), -1)[column.values.codes]
    return Column(column.name, column.kind, pd.Categorical.from_codes(codes, ranks, ordered=True))


def _is_prose(cells: Cells, notation: Notation) -> bool:
    """Whether a sample shows that parsing a long column of text would be wasted."""
    if len(cells) < 20_000 or not is_text(cells):
        return False
    sample = cells.take(np.linspace(0, len(cells) - 1, 500).astype(int))
    strays = read_numbers(sample, notation).words
    return strays is not None and strays.mean() > 0.7 and len(sample.filter(strays).unique()) > 3


def _mostly_numbers(numbers: Numbers | None) -> bool:
    if numbers is None or numbers.words is None:
        return False
    found = numbers.values[~np.isnan(numbers.values)]
    return bool(len(found) >= numbers.words.sum()) and len(pd.unique(found)) > 20


def _are_numbers(numbers: Numbers, cells: Cells) -> bool:
    """Limits count as numbers beside measurements, and as words in labels such as 1, 2 and >2."""
    if numbers.limits is not None:
        values = np.where(numbers.limits, np.nan, numbers.values)
        measured = pd.unique(values[np.isfinite(values)])
        if len(measured) <= 10 and np.count_nonzero(measured % 1) < 3:
            strays = numbers.limits | (numbers.words is not None and numbers.words)
            numbers = Numbers(values, strays)
    return numbers.words is None or _words_are_strays(numbers, cells)


def _are_codes(cells: Cells, column: Column) -> bool:
    """Whether whole numbers are padded with zeros, as postcodes are, and name no quantity."""
    if not is_text(cells) or not column.is_whole or _PADDED_QUANTITIES & {*words(column.name)}:
        return False
    if not pc.any(pc.and_(pc.starts_with(cells, "0"), pc.not_equal(cells, "0"))).as_py():
        return False
    spellings = distinct(cells.filter(~column.is_missing))[1]
    padded = matches(spellings, r"0\d+")
    if not padded.any() or not matches(spellings, r"\d+").all():
        return False
    widths = pc.utf8_length(spellings).to_numpy()
    return bool(widths.min() == widths[padded].min() and (widths.min() > 2 or padded.sum() > 1))


def _words_are_strays(numbers: Numbers, cells: Cells) -> bool:
    """Whether this is a numeric column with slips, not labels such as 0, 1, 2 and 3+."""
    assert numbers.words is not None
    found = numbers.values[~np.isnan(numbers.values)]
    words = int(numbers.words.sum())
    if len(found) >= 3 * words and words <= max(1, len(found) // 100):
        return True
    variety = len(pd.unique(found))
    if variety > 10 and len(found) >= 4 * words:
        return True
    return variety > 20 and len(cells.filter(numbers.words).unique()) <= 3


def _spells_truth(cells: Cells, column: Column) -> bool:
    first = int(np.argmin(column.is_missing))
    if column.values[first] not in (0, 1) or np.nanmax(column.values) > 1:
        return False
    return as_text(cells)[first].as_py().strip().lower() in ("true", "false")
