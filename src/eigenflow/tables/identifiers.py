"""Tell the columns that name rows or subjects from those that measure something."""

import re
from collections import Counter
from statistics import median

import numpy as np

from eigenflow.tables.columns import Column
from eigenflow.tables.names import UNNAMED, words

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
_SERIAL_WORDS = {"no", "nr", "num", "number", "code", "key", "#"}
_NUMBERED_THINGS = {
    "id", "row", "serial", "sample", "case", "record", "order", "invoice", "ticket", "policy",
    "claim", "loan", "card", "phone", "member", "reference", "transaction", "tracking", "security",
}  # fmt: skip
_ROW_NAMES = re.compile(r"index|idx|level 0|row( ?(names?|num(ber)?))?|serial|obs|#")
_SUBJECT_WORDS = {
    "subject", "subj", "patient", "participant", "person", "user", "customer", "client", "speaker",
    "donor", "animal", "individual", "student", "employee", "household", "respondent", "device",
    "account", "session",
}  # fmt: skip
_MEASURE_WORDS = {
    "age", "year", "years", "day", "days", "week", "month", "hour", "time", "dose", "depth",
    "temp", "temperature", "height", "weight", "length", "size", "distance", "rank", "score",
    "price", "count", "level", "wavelength", "income", "salary", "amount",
}  # fmt: skip
_INDEX = re.compile(rf"{UNNAMED}0(\.\d+)?|\.\.\.1")
"""An unnamed first column, as pandas and R call it: an index, though its names may repeat."""
_PREFIX = re.compile(r"^(.+)[_./-]\w+$")
_LONG_PREFIX = re.compile(r"^(.+[_./-].+)[_./-]\w+$|^(.+)$")
"""`SOUTH_07` of `SOUTH_07_V1`, but all of `NORTH_12`."""


def is_free_text(column: Column) -> bool:
    if column.kind != "text" or column.distinct <= min(100, len(column.values) // 2):
        return False
    spaces = column.values.categories[:: 1 + column.distinct // 200].str.count(" ")
    return bool(np.mean(spaces) >= 5) and 4 * column.distinct > np.sum(~column.is_missing)


def is_identifier(column: Column, first_without_header: bool) -> bool:
    if column.kind != "text" and not column.is_whole:
        return False
    parts, rows = words(column.name), len(column.values)
    if names_subjects(column) or _INDEX.fullmatch(column.name):
        return True
    if _is_id_name(parts):
        return column.distinct > 30 or 10 * column.distinct >= 9 * rows
    if column.kind == "text":
        filled = np.sum(~column.is_missing)
        nearly_all = filled >= max(5, min(rows / 2, 30)) and 10 * column.distinct >= 9 * filled
        return bool(nearly_all) or column.distinct > max(50, rows / 2)
    if _MEASURE_WORDS.intersection(parts):
        return False
    if _is_serial_name(parts) or (first_without_header and np.nanmedian(column.values) >= 1e5):
        return _counts_rows(column) or (rows >= 20 and 10 * column.distinct >= 9 * rows)
    return _counts_rows(column)


def names_subjects(column: Column) -> bool:
    """Whether it is named like `patient` or `subject_id`, and its values recur."""
    parts = [part for part in words(column.name) if part not in _ID_WORDS | _SERIAL_WORDS]
    stem = re.sub("(id| name)$", "", " ".join(parts))
    named = stem in _SUBJECT_WORDS or (not parts and "id" in words(column.name))
    if not named or not (column.kind == "text" or column.is_whole):
        return False
    least = 5 if len(parts) < len(words(column.name)) else 12  # `subject` may be a school subject.
    return least <= column.distinct <= 0.8 * np.sum(~column.is_missing)


def group_pattern(column: Column) -> str | None:
    """A pattern for names such as `S01_3` that consist of a subject and a recording."""
    if column.kind != "text":
        return None
    labels = column.values.categories[:5000].tolist()
    prefixes = Counter(match[1] for match in map(_PREFIX.match, labels) if match)
    if prefixes.total() < len(labels) or not 5 <= len(prefixes) <= len(labels) / 2:
        return None
    pattern, usual = _PREFIX, median(prefixes.values())
    if any(_is_site(prefix, rows > 5 * usual, column) for prefix, rows in prefixes.items()):
        pattern = _LONG_PREFIX
        prefixes = Counter(match[1] for match in map(pattern.match, labels) if match and match[1])
    return pattern.pattern if len(prefixes) >= 5 and median(prefixes.values()) >= 2 else None


def _is_site(prefix: str, outsized: bool, column: Column) -> bool:
    """Whether a prefix such as `NORTH` is shared by several subjects, each with a number."""
    if not prefix.isalnum():
        return False
    return outsized or (prefix.isalpha() and bool(_SUBJECT_WORDS.intersection(words(column.name))))


def _is_id_name(parts: tuple[str, ...]) -> bool:
    joined = " ".join(parts)
    if _ROW_NAMES.fullmatch(joined):
        return True
    glued = joined.endswith("id") and joined[:-2] in _SUBJECT_WORDS | {"p", "u", "row", "sample"}
    return glued or bool(_ID_WORDS.intersection(parts[:1] + parts[-1:]))


def _is_serial_name(parts: tuple[str, ...]) -> bool:
    """`invoice number` is one, but `Reynolds number` is not."""
    if len(parts) > 1 and parts[-1] in ("number", "num"):
        return bool((_SUBJECT_WORDS | _SERIAL_WORDS | _NUMBERED_THINGS).intersection(parts[:-1]))
    return bool(_SERIAL_WORDS.intersection(parts[-1:])) or " ".join(parts) in _SUBJECT_WORDS


def _counts_rows(column: Column) -> bool:
    """Whether it numbers the rows one by one, in any order. A run of years does not."""
    values, rows = column.values, len(column.values)
    low = values.min()
    if values.max() - low != rows - 1 or column.distinct != rows or 1500 < low < 2100:
        return False
    return rows >= 20 or (rows >= 8 and low in (0, 1) and bool((np.diff(values) == 1).all()))
