"""Recognise dates, and put them in order."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from eigenflow.errors import InputError
from eigenflow.tables.cells import matches
from eigenflow.tables.names import words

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
_DATE = (
    rf"(?i)((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_DAY})((t|,? ){_CLOCK})?"
    r"|[0-2]?\d:[0-5]\d(:\d\d(\.\d+)?)?( ?[ap]m)?"
)
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d\d(?:\d\d)?)\b"
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "dteday", "when"}
_DATE_NUMBERS = ((1e4, 8e4), (19_000_101, 21_001_231), (1e8, 5e9), (1e11, 5e12))
"""A spreadsheet's day numbers, YYYYMMDD, and Unix time in seconds and milliseconds."""


def are_dates(labels: pd.Categorical) -> bool:
    probed = pa.array(labels.categories[:: max(1, len(labels.categories) // 500)])
    return bool(matches(probed, _DATE).sum() >= max(1, 0.9 * len(probed) - 1, len(probed) * 0.6))


def are_date_numbers(name: str, values: np.ndarray) -> bool:
    """Whether numbers are dates that lost their format, by their column's name and their size."""
    parts = words(name)
    if not parts or parts[-1] not in _DATE_WORDS or "to" in parts:  # As in "sales to date".
        return False
    low, high = np.nanmin(values), np.nanmax(values)
    return any(start <= low and high <= end for start, end in _DATE_NUMBERS)


def date_order(name: str, labels: pd.Categorical, day_first: bool | None) -> np.ndarray:
    """Numbers that sort as the dates do, with NaN for gaps."""
    spellings = pd.Series(labels.categories)
    parts = spellings.str.extract(_DAY_AND_MONTH).dropna().astype(int)
    if day_first is None and parts.empty:
        day_first = False
    elif day_first is None and (parts[[0, 1]].max() > 12).any():
        day_first = bool((parts[0] > 12).sum() >= (parts[1] > 12).sum())
    order = _ranks(name, spellings, bool(day_first))
    if day_first is None and not np.array_equal(order, _ranks(name, spellings, True)):
        raise InputError(
            f"In column {name!r}, {spellings[parts.index[0]]!r} may start with the day or the "
            "month, which changes the rows' order. Pass --day-first or --no-day-first."
        )
    return np.append(order, np.nan)[labels.codes]


def _ranks(name: str, spellings: pd.Series, day_first: bool) -> np.ndarray:
    def year_first(match: re.Match[str]) -> str:
        day, month = (match[1], match[2]) if day_first else (match[2], match[1])
        century = "" if len(match[3]) == 4 else "19" if match[3] > "68" else "20"
        return f"{century}{match[3]}-{month:0>2}-{day:0>2}"

    text = spellings.str.replace(_DAY_AND_MONTH, year_first, regex=True)
    text = text.str.replace(r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3", regex=True)
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The general parser takes bare words such as "May" or "now" for dates.
    rest = times.isna() & text.str.contains(r"\d") & ~text.str.match(r"\d{4}-(1[3-9]|[23]\d)-")
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(text[rest], format="mixed", errors="coerce", utc=True)
    times[rest] = parsed.dt.as_unit("us")
    if times.isna().any():
        raise InputError(
            f"time: {spellings[times.isna()].iloc[0]!r} in column {name!r} is no date or number. "
            "Correct it, check --day-first, or list the column's levels in order under ordinal."
        )
    return times.rank(method="dense").to_numpy()
