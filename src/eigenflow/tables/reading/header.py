"""Find the table among the rows of a file or sheet: its header, its body and the titles above."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_low

import numpy as np

from eigenflow.errors import InputError
from eigenflow.tables.cells import MISSING_NUMBERS, is_figure
from eigenflow.tables.names import fold, squeeze
from eigenflow.tables.records import Known

Row = Sequence[str]

_MISSING = frozenset(MISSING_NUMBERS)
_JUDGED_COLUMNS = 60
_BARE = re.compile(r"[-+\u2212(]?[\d.,'\s]*\d\.?([eE][-+]?\d+)?[-)]?|(?i:-?inf)")
_UNIT = re.compile(r"[(\[].*[)\]]|.*[%°$€£].*|\w{1,3}/\w{1,3}|[kmcnµ]?[gm]|sec|min|years|units?")
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time")
_ORANGE_ROLES = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|\S+=\S*)(?: +|$))*")
_ORANGE_ASIDE = frozenset({"meta", "m", "ignore", "i", "weight", "w"})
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
        values = {j: [r[j] for r in rows if j < len(r) and r[j] not in _MISSING] for j in judged}
        figures = (
            j for j, seen in values.items() if 2 * sum(map(_is_value, seen[-9:])) > len(seen[-9:])
        )
        return cls(values, frozenset(figures))

    def votes(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells fit their column, and how many are words above figures."""
        fitting = words = 0
        for j, seen in self.values.items():
            if j >= len(row) or row[j] in _MISSING:
                continue
            if seen and j not in self.figures:
                fitting += row[j] in seen
                continue
            # Above bare numbers, "900 nm" or "1/22/20" is a name.
            fits = _BARE.fullmatch(row[j]) is not None or (
                _is_value(row[j]) and not (seen and all(map(_BARE.fullmatch, seen)))
            )
            fitting += fits
            words += bool(seen) and not fits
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
    top = _leading(rows, _past_preamble(rows, dense, profile), width, profile)
    named = _row_with_names(rows, filled, top, names, width) if titles else None
    first = _best_names(rows, top) if titles else filled[0]
    first = first if named is None else named
    later = [i for i in filled if i > first]
    two_axes = _are_two_axes([rows[i] for i in (first, *later[:11])], profile)
    if header is None:
        header = first == named or two_axes or _is_far_axis(rows[first], profile)
        header = header or _is_header(rows[first], [rows[i] for i in later], width)
    if not header:
        while titles and first and _is_sparse_data(rows[first - 1], width, profile):
            first -= 1
        return Outline(None, first, width)
    if _is_orange(rows[first + 1 : first + 3]):
        return Outline(first, first + 3, width)

    def is_note(i: int) -> bool:
        is_axis = (two_axes and i == later[0]) or _is_far_axis(rows[i], profile)
        return is_axis or _is_units(rows[i], profile)

    notes = len(list(takewhile(is_note, later[:-2][:3])))
    return Outline(first, later[notes] if notes else first + 1, width)


def outline_for_model(
    rows: Sequence[Row], guess: Outline, header: bool | None, known: Known
) -> Outline:
    """New rows may be too few to judge by, so the model's names and levels overrule the `guess`."""
    assert known.model
    model = known.model
    filled = [i for i, row in enumerate(rows) if any(row)]
    features = set(map(squeeze, model.columns))

    def names_in(i: int) -> int:
        hits = features.intersection(map(squeeze, rows[i]))
        return len(hits) if hits == features else sum(not is_figure(name) for name in hits)

    def is_data(row: Row) -> bool:
        has_figures = not model.has_header and any(map(is_figure, row))
        return has_figures or bool(known.levels.intersection(row)) or _MISSING.issuperset(row)

    top = guess.header
    best = max(filled[: filled.index(top) + 3 if top is not None else 3], key=names_in)
    if header is not False and model.has_header and 2 * names_in(best) > len(features):
        top = best
    elif header is None and top is not None and is_data(rows[top]):
        counts = [cell for cell in rows[top] if cell] == list(model.layout[: _count(rows[top])])
        top = top if counts and len(filled) > 1 else None  # pandas' 0, 1, 2.
    if top is None:
        start = guess.body if guess.header is None else guess.header
        rest = (i for i in filled if len(rows[i]) == guess.width and is_data(rows[i]))
        return Outline(None, min(start, next(rest, start)), guess.width)

    def is_note(row: Row) -> bool:
        cells = set(row) - {""}
        is_ruled = _is_ruled(row) and min(map(len, cells), default=0) >= 3
        return is_ruled or any(cells.issubset(note) for note in known.reading.notes)

    below = [i for i in filled if i > top][: len(known.reading.notes) + 1]
    notes = list(takewhile(lambda i: is_note(rows[i]), below))
    return Outline(top, max([top, *notes]) + 1, guess.width)


def _is_value(cell: str) -> bool:
    return is_figure(cell) or _WITH_UNIT.fullmatch(cell) is not None


def _count(row: Row) -> int:
    return len(row) - row.count("")


def _is_dense(row: Row, width: int, typical: int) -> bool:
    """Whether a row is about as full as the table's, which titles and export details are not."""
    if len(row) == width == 2 and row[1] and not is_figure(row[1]):
        return True  # pandas and R leave the name above the row names blank.
    fits = len(row) >= width - 1 and not any(row[width:])
    return fits and _count(row) >= max(min(2, typical), 0.55 * typical)


def _is_ruled(row: Row) -> bool:
    return all(re.fullmatch(r"[-=:+]*", cell) for cell in row)


def _is_units(row: Row, profile: _Profile) -> bool:
    """Whether a row holds units or a ruled line, and is not data with one slip."""
    if _is_ruled(row):
        return True
    fitting, words = profile.votes(row)
    return fitting == 0 and words >= min(2, max(1, sum(cell not in _MISSING for cell in row)))


def _is_orange(rows: Sequence[Row]) -> bool:
    """Whether these are the rows of types and of roles that Orange writes below the names."""
    if len(rows) < 2 or not any(map(_ORANGE_TYPE.fullmatch, rows[0])):
        return False
    typed = all(_ORANGE_TYPE.fullmatch(cell) or " " in cell or not cell for cell in rows[0])
    has_features = "" in rows[1] or len(rows[1]) < len(rows[0])
    return typed and has_features and all(map(_ORANGE_ROLES.fullmatch, rows[1]))


def set_aside(below: Sequence[Row]) -> list[int]:
    """The columns that the rows below the header, if they are Orange's, mark as no features."""
    roles = below[1] if _is_orange(below) else ()
    return [j for j, cell in enumerate(roles) if _ORANGE_ASIDE.intersection(cell.split())]


def _is_far_axis(row: Row, profile: _Profile) -> bool:
    """Whether a row gives the columns' positions, such as wavelengths, far from their values."""
    axis = {j: x for j in profile.values if j < len(row) and (x := _number(row[j])) is not None}
    steps = [b - a for a, b in pairwise(axis.values())]
    if len(steps) < 5 or not (min(steps) > 0 or max(steps) < 0):
        return False
    far = 0
    for j, x in axis.items():
        seen = [abs(y) for cell in profile.values[j] if (y := _number(cell)) is not None]
        far += len(seen) >= 3 and not min(seen) / 10 <= abs(x) <= 10 * max(seen)
    return far >= 0.9 * len(axis)


def _are_two_axes(rows: Sequence[Row], profile: _Profile) -> bool:
    """Whether the first two rows give the same positions in two units, such as nm and eV.

    Both rise or fall throughout, unlike the rows below, and one is linear in the other or in its
    reciprocal.
    """
    numbers = [[_number(r[j]) if j < len(r) else None for j in profile.values] for r in rows]
    if len(numbers) < 7:
        return False
    grid = np.array(numbers, float)[:, 1:]  # The first column may number the rows.
    grid = grid[:, ~np.isnan(grid[:2]).any(axis=0)]
    steps = np.diff(grid)
    turns = np.array([(row > 0).any() and (row < 0).any() for row in steps])
    if grid.shape[1] < 8 or turns[:2].any() or not steps[:2].all() or not turns[2:].all():
        return False
    upper, lower = grid[:2]
    with np.errstate(all="ignore"):
        return any(abs(np.corrcoef(x, lower)[0, 1]) > 0.9999 for x in (upper, 1 / upper))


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


def _leading(rows: Sequence[Row], dense: list[int], width: int, profile: _Profile) -> list[int]:
    """The first full rows, as far as they are surely no data. The header is one of them."""
    near = dense[1 : min(30, len(dense) // 2)]
    wordy = takewhile(lambda i: len(rows[i]) < width or _is_units(rows[i], profile), near)
    surplus = list(wordy)
    if len(rows[dense[0]]) >= width and profile.votes(rows[dense[0]])[1] == 0:
        return dense[:1]  # Data comes first.
    return [dense[0], *(i for i in surplus if profile.votes(rows[i])[1])]


def _best_names(rows: Sequence[Row], top: list[int]) -> int:
    """Units and group names repeat, and column names do not; titles stand further up."""

    def merit(i: int) -> tuple[int, bool, int]:
        cells = {cell for cell in rows[i] if not _is_value(cell)} - {""}
        is_units = 2 * sum(_UNIT.fullmatch(cell) is not None for cell in cells) >= len(cells)
        return len(cells), not is_units, -i if is_units else i

    return max((i for i in top if not _is_ruled(rows[i])), key=merit, default=top[0])


def _row_with_names(
    rows: Sequence[Row], filled: list[int], top: list[int], names: set[str], width: int
) -> int | None:
    """The row near the top that holds most of the expected names."""
    misfits = [i for i in filled if i < top[0] and len(rows[i]) > 2 and all(rows[i])]
    below = [i for i in filled if i > top[-1]][:2]
    hits = {i: len(names.intersection(map(fold, rows[i]))) for i in (*top, *misfits, *below)}
    best = max(hits, key=lambda i: (hits[i], len(set(rows[i][:width]) - {""})))
    return best if hits[best] else None


def _is_header(row: Row, later: Sequence[Row], width: int) -> bool:
    if len(row) == width - 1 and not any(map(_is_value, row)):
        return True
    profile = _Profile.of(later, width)
    fitting, words = profile.votes(row)
    repetitive = {
        j: seen for j, seen in profile.values.items() if len(seen) >= 4 * len(set(seen)) > 0
    }
    if fitting == 0 or (not profile.figures and 2 * fitting < min(len(repetitive), _count(row))):
        return True
    labels = [j for j in repetitive if j not in profile.figures and j < len(row)]
    if len(labels) >= 3 and all(row[j] not in (*repetitive[j], *_MISSING) for j in labels):
        return True  # No column of few labels ever holds this row's.
    return words >= fitting or _is_axis(row, later, profile, words > 0 or row[0] == "")


def _is_axis(row: Row, later: Sequence[Row], profile: _Profile, labelled: bool) -> bool:
    """Whether a row of numbers names the columns: wavelengths, years, or pandas' 0, 1, 2."""
    axis = {j: x for j in profile.values if j < len(row) and (x := _number(row[j])) is not None}
    numbers = list(axis.values())
    steps = [b - a for a, b in pairwise(numbers)]
    if not steps or not (min(steps) > 0 or max(steps) < 0) or not later:
        return False
    counting = all(row[j].isdecimal() and x - j == numbers[0] - min(axis) for j, x in axis.items())
    from_pandas = labelled and numbers[0] == 0
    if counting and (from_pandas or 1900 < numbers[0] < 2100 or len(numbers) >= 5):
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
