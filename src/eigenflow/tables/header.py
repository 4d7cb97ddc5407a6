"""Find the table among the rows of a file or sheet: its header, its body and the notes around."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from eigenflow.errors import InputError
from eigenflow.tables.cells import NUMERIC_GAPS, is_figure
from eigenflow.tables.names import fold

Row = Sequence[str]

_GAPS = frozenset(NUMERIC_GAPS)
_JUDGED_COLUMNS = 60
_NOTE = re.compile(r"# |\*|```|©|\x1a|(sources?|notes?|quelle)\b.*[: ]", re.IGNORECASE)
_WITH_UNIT = re.compile(r"-?[\d.,]+ \S+|\d\d? \w{3,9} \d{4}")


@dataclass(frozen=True)
class Outline:
    """Positions count the rows that were searched."""

    header: int | None
    body: int
    width: int
    """The number of fields in most rows of the body."""


@dataclass(frozen=True)
class _Profile:
    """What each of some columns holds in rows that are surely data."""

    values: dict[int, list[str]]
    figures: frozenset[int]

    @classmethod
    def of(cls, rows: Sequence[Row], width: int) -> "_Profile":
        half = _JUDGED_COLUMNS // 2
        judged = sorted({*range(min(half, width)), *range(max(0, width - half), width)})
        values = {j: [r[j] for r in rows if j < len(r) and r[j] not in _GAPS] for j in judged}
        figures = (
            j for j, seen in values.items() if 2 * sum(map(_is_value, seen[-9:])) > len(seen[-9:])
        )
        return cls(values, frozenset(figures))

    def votes(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells fit their column, and how many are words above figures."""
        fitting = words = 0
        for j, seen in self.values.items():
            if j >= len(row) or row[j] in _GAPS:
                continue
            if j in self.figures or not seen:
                fitting += _is_value(row[j])
                words += bool(seen) and not _is_value(row[j])
            else:
                fitting += row[j] in seen
        return fitting, words

    def is_wordy(self, row: Row) -> bool:
        fitting, words = self.votes(row)
        return words > 0 and fitting == 0


def outline(
    rows: Sequence[Row], header: bool | None, expected: Collection[str] = (), titles: bool = True
) -> Outline:
    """Where the header and the body are among the first rows, whose cells are stripped.

    `expected` are names that the header is known to hold. Without `titles`, the table starts at
    the first row that has content.
    """
    filled = [i for i, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("The table is empty. Check the export or the download.")
    widths = Counter(len(rows[i]) for i in filled)
    width = max(widths, key=lambda count: (widths[count] * min(count, 4), count))
    typical = median_low(_count(rows[i]) for i in filled if len(rows[i]) == width)
    dense = [i for i in filled if _is_dense(rows[i], width, typical)] or filled
    profile = _Profile.of([rows[i] for i in dense[max(1, min(10, len(dense) // 2)) :]], width)
    names = {fold(name) for name in expected if not is_figure(name)}
    if titles:
        dense = _past_preamble(rows, dense, profile)
    first = dense[0] if titles else filled[0]
    named = _row_with_names(rows, [i for i in filled if i <= dense[:3][-1]], dense, names, width)
    if titles and named is not None:
        first = named
    elif titles and dense[1:] and _is_group_row(rows[first], rows[dense[1]], profile):
        first = dense[1]
    later = [i for i in filled if i > first]
    if header is None:
        header = first == named or _is_header(rows[first], [rows[i] for i in later], width)
    if not header:
        while titles and first and _is_sparse_data(rows[first - 1], width, profile):
            first -= 1
        return Outline(None, first, width)
    has_units = len(later) > 2 and _is_units(rows[later[0]], profile)
    return Outline(first, later[1] if has_units else first + 1, width)


def count_notes(rows: Sequence[Row], width: int) -> int:
    """How many of these last rows are footnotes or blank. A row that was cut short is neither."""
    start = len(rows)
    for i in reversed(range(len(rows))):
        row = rows[i]
        if not any(row):
            start = i
        elif is_figure(row[0]) or (len(row) >= width and (_count(row) > 1 or not row[0])):
            break
        elif start == i + 1 and _is_note(row, width):
            start = i
    return len(rows) - start if width > 1 else 0


def _is_note(row: Row, width: int) -> bool:
    least_words = 2 if len(row) == 1 else 4
    return bool(_NOTE.match(row[0])) or ": " in row[0] or len(row[0].split()) >= least_words


def _is_value(cell: str) -> bool:
    return is_figure(cell) or _WITH_UNIT.fullmatch(cell) is not None


def _count(row: Row) -> int:
    return len(row) - row.count("")


def _is_dense(row: Row, width: int, typical: int) -> bool:
    """Whether a row is about as full as the table's, which titles and export details are not."""
    fits = len(row) >= width - 1 and not any(row[width:])
    return fits and _count(row) >= max(min(2, typical), 0.55 * typical)


def _is_units(row: Row, profile: _Profile) -> bool:
    """Whether a row holds units or a ruled line, and is not data with one slip."""
    if all(re.fullmatch(r"[-=:+]{3,}|", cell) for cell in row):
        return True
    fitting, words = profile.votes(row)
    return fitting == 0 and words >= min(2, max(1, sum(cell not in _GAPS for cell in row)))


def _is_sparse_data(row: Row, width: int, profile: _Profile) -> bool:
    fitting, words = profile.votes(row)
    return len(row) == width and fitting > 0 and words == 0


def _past_preamble(rows: Sequence[Row], dense: list[int], profile: _Profile) -> list[int]:
    """Skip details that are as wide as a narrow table, where a blank row sets them off."""
    for count, i in enumerate(dense[: min(15, len(dense) // 2)]):
        set_off = count and not any(rows[i - 1]) and profile.is_wordy(rows[i])
        if set_off and rows[i] != rows[dense[0]] and _count(rows[i]) >= _count(rows[dense[0]]):
            return dense[count:]
    return dense


def _row_with_names(
    rows: Sequence[Row], near: list[int], dense: list[int], names: set[str], width: int
) -> int | None:
    """The row near the top that holds most of the expected names."""
    if not names:
        return None
    rivals = [i for i in near if i in dense[:3] or (len(rows[i]) > 2 and all(rows[i]))]
    hits = {i: len(names.intersection(map(fold, rows[i]))) for i in rivals}
    best = max(hits, key=lambda i: (hits[i], len(set(rows[i][:width]) - {""})), default=None)
    return best if best is not None and hits[best] else None


def _is_group_row(row: Row, below: Row, profile: _Profile) -> bool:
    """Whether the better names are in the row below: units and groups repeat, names do not."""
    return profile.is_wordy(below) and len(set(below) - {""}) > len(set(row) - {""})


def _is_header(row: Row, later: Sequence[Row], width: int) -> bool:
    if len(row) == width - 1 and not any(map(_is_value, row)):
        return True
    profile = _Profile.of(later, width)
    fitting, words = profile.votes(row)
    if fitting == 0:
        return True
    return words >= fitting or _is_axis(row, later, profile, words > 0 or row[0] == "")


def _is_axis(row: Row, later: Sequence[Row], profile: _Profile, labelled: bool) -> bool:
    """Whether a row of numbers names the columns: wavelengths, years, or pandas' 0, 1, 2."""
    axis = {j: x for j in profile.values if j < len(row) and (x := _number(row[j])) is not None}
    numbers = list(axis.values())
    steps = [b - a for a, b in pairwise(numbers)]
    if not steps or not (min(steps) > 0 or max(steps) < 0) or not later:
        return False
    counting = all(row[j].isdecimal() and x - j == numbers[0] - min(axis) for j, x in axis.items())
    if counting and (1900 < numbers[0] < 2100 or len(numbers) >= 5):
        return True
    outside = 0
    for j, x in axis.items():
        seen = [y for cell in profile.values[j] if (y := _number(cell)) is not None]
        if counting and numbers[0] == 0 and seen and not any(y.is_integer() for y in seen):
            return True
        if len(seen) >= 3:
            low, high = min(seen), max(seen)
            outside += not 2 * low - high <= x <= 2 * high - low
    if labelled and len(numbers) >= 8 and not is_figure(row[0] + row[-1]):
        return True
    return len(numbers) >= 3 - labelled and outside >= 0.8 * len(numbers)


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", cell) else None
