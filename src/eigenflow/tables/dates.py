"""Recognise dates, put them in order, and count their days."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from eigenflow.errors import InputError
from eigenflow.tables.cells import MISSING_VALUES, Cells, distinct, flags, is_among, matches
from eigenflow.tables.names import words
from eigenflow.tables.numbers import Notation, Numbers, read_numbers

_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_YEAR = r"(1[6-9]|2[01])\d\d"
_CLOCK = r"\d\d?[:.]\d\d([:.]\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d:?(\d\d)?)?"
_DAY = "|".join(
    (
        rf"{_YEAR}[-/.][01]?\d[-/.][0-3]?\d",
        rf"[0-3]?\d[-/.][0-3]?\d[-/.]({_YEAR}|\d\d)",
        rf"[0-3]?\d(st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*({_YEAR}|\d\d)",
        rf"{_MONTH}[- /][0-3]?\d(st|nd|rd|th)?[- /,]+({_YEAR}|\d\d)",
        rf"{_MONTH}[- /,]+{_YEAR}|{_YEAR}[-/](0\d|1[0-2])|[01]?\d/{_YEAR}|{_YEAR}[- ]?q[1-4]",
    )
)
_TIME_OF_DAY = r"[0-2]?\d:[0-5]\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_DATE = rf"(?i)((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_DAY})((t|,? ){_CLOCK})?|{_TIME_OF_DAY}"
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d\d(?:\d\d)?)\b"
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "dteday", "when"}
DAY_MICROSECONDS = 86_400e6
SPREADSHEET_1970 = 25_569
UNITS = {
    "spreadsheet": (1e4, 8e4),
    "yyyymmdd": (19_000_101, 21_001_231),
    "seconds": (1e8, 5e9),
    "milliseconds": (1e11, 5e12),
}
"""The ways to write a date as a number, with the sizes that tell them apart."""


@dataclass(frozen=True)
class DateFormat:
    """How one column writes its dates."""

    day_first: bool | None
    """`None` if it matters, and neither the user nor the column tells."""
    unit: str | None = None
    """A key of `UNITS`, if they are numbers."""


def are_dates(labels: pd.Categorical) -> bool:
    probed = pa.array(labels.categories[:: max(1, len(labels.categories) // 500)])
    return bool(matches(probed, _DATE).sum() >= max(1, 0.9 * len(probed) - 1, len(probed) * 0.6))


def are_date_numbers(name: str, values: np.ndarray) -> bool:
    """Whether numbers are dates that lost their format, by their column's name and their size."""
    parts = words(name)
    if not parts or parts[-1] not in _DATE_WORDS or "to" in parts:  # As in "sales to date".
        return False
    return _unit(values) is not None


def find_format(values: pd.Categorical | np.ndarray, day_first: bool | None) -> DateFormat:
    """The format that a column's written dates, or its date numbers, show."""
    if not isinstance(values, pd.Categorical):
        return DateFormat(bool(day_first), _unit(values))
    if day_first is not None:
        return DateFormat(day_first)
    fields = pd.Series(values.categories).str.extract(_DAY_AND_MONTH).dropna().astype(int)
    first, second = (int((fields[place] > 12).sum()) for place in (0, 1))
    return DateFormat(first >= second if first or second else False if fields.empty else None)


def ambiguous(name: str, labels: pd.Categorical) -> InputError:
    example = next(label for label in labels.categories if re.match(_DAY_AND_MONTH, label))
    return InputError(
        f"In column {name!r}, {example!r} may start with the day or the month. "
        "Pass --day-first or --no-day-first."
    )


def date_order(name: str, labels: pd.Categorical, day_first: bool | None) -> np.ndarray:
    """Numbers that sort as the dates do, with NaN for missing values."""
    spellings, day_first = pd.Series(labels.categories), find_format(labels, day_first).day_first
    order = _ranks(name, spellings, bool(day_first))
    if day_first is None and not np.array_equal(order, _ranks(name, spellings, True)):
        raise ambiguous(name, labels)
    return np.append(order, np.nan)[labels.codes]


def read_days(cells: Cells, form: DateFormat, notation: Notation) -> Numbers:
    """Days since 1970-01-01 UTC. A time without a date falls on that day."""
    if pa.types.is_temporal(cells.type):
        typed = pa.time64("us") if pa.types.is_time(cells.type) else pa.timestamp("us")
        ticks = cells.cast(typed, safe=False).cast(pa.int64())
        return Numbers(read_numbers(ticks, Notation()).values / DAY_MICROSECONDS)
    codes, spellings = distinct(cells)
    numbers = read_numbers(spellings, notation)
    missing = flags(is_among(spellings, (*MISSING_VALUES, *notation.missing)))
    missing |= np.isnan(numbers.values) & (numbers.words is None or ~numbers.words)
    days = _from_numbers(numbers.values, form.unit)
    # The general parser would take a bare number for a year.
    written = ~missing & (np.isnan(numbers.values) | matches(spellings, _DATE))
    days[written] = _days(_parse(spellings.filter(written).to_pandas(), bool(form.day_first)))
    days[missing] = np.nan
    strays = np.isnan(days) & ~missing
    return Numbers(days[codes], strays[codes] if strays.any() else None)


def _unit(values: np.ndarray) -> str | None:
    low, high = np.nanmin(values), np.nanmax(values)
    return next((unit for unit, (start, end) in UNITS.items() if start <= low <= high <= end), None)


def _from_numbers(values: np.ndarray, unit: str | None) -> np.ndarray:
    if unit == "spreadsheet":
        days = values - SPREADSHEET_1970
    elif unit in ("seconds", "milliseconds"):
        days = values * (1e6 if unit == "seconds" else 1e3) / DAY_MICROSECONDS
    else:  # Among written dates too, 20240131 can mean only one thing.
        unit = "yyyymmdd"
        days = np.full(len(values), np.nan)
    fits = (UNITS[unit][0] <= values) & (values <= UNITS[unit][1])
    if unit == "yyyymmdd":
        text = pd.Series(values[fits].astype(np.int64)).astype(str)
        days[fits] = _days(pd.to_datetime(text, format="%Y%m%d", errors="coerce", utc=True))
    return np.where(fits, days, np.nan)


def _days(times: pd.Series) -> np.ndarray:
    ticks = times.dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / DAY_MICROSECONDS)


def _parse(spellings: pd.Series, day_first: bool) -> pd.Series:
    """Times in UTC, with NaT for what is no date."""

    def year_first(match: re.Match[str]) -> str:
        day, month = (match[1], match[2]) if day_first else (match[2], match[1])
        century = "" if len(match[3]) == 4 else "19" if match[3] > "68" else "20"
        return f"{century}{match[3]}-{month:0>2}-{day:0>2}"

    text = spellings.str.replace(_DAY_AND_MONTH, year_first, regex=True)
    text = text.str.replace(r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3", regex=True)
    text = text.str.replace(rf"(?i)^({_TIME_OF_DAY})$", r"1970-01-01 \1", regex=True)
    # pandas takes bare words such as "May" or "now" for dates.
    text = text.where(text.str.contains(r"\d"))
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = times.isna() & text.notna() & ~text.str.match(r"\d{4}-(1[3-9]|[23]\d)-")
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(text[rest], format="mixed", errors="coerce", utc=True)
    times[rest] = parsed.dt.as_unit("us")
    return times


def _ranks(name: str, spellings: pd.Series, day_first: bool) -> np.ndarray:
    times = _parse(spellings, day_first)
    if times.isna().any():
        raise InputError(
            f"time: {spellings[times.isna()].iloc[0]!r} in column {name!r} is no date or number. "
            "Correct it, check --day-first, or list the column's levels in order under ordinal."
        )
    return times.rank(method="dense").to_numpy()
