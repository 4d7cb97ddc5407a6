"""Read numbers as people write them: decimal commas, thousands, currencies and units."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import InputError
from eigenflow.tables.cells import (
    MISSING_NUMBERS,
    Cells,
    Raw,
    as_text,
    distinct,
    flags,
    is_among,
    is_text,
    matches,
)

_EXPONENT = r"([eE][-+]?\d+)?"
_GROUPED = r"[1-9]\d{0,2}"
_WRITTEN = {
    ".": rf"(\d+|{_GROUPED}([, ']\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d*)?{_EXPONENT}"
    rf"|\.\d+{_EXPONENT}",
    ",": rf"(\d+|{_GROUPED}([. ']\d{{3}})+)(,\d+)?{_EXPONENT}|,\d+{_EXPONENT}",
}
"""An unsigned number under each decimal mark."""
BELOW, ABOVE = "<=?|≤", ">=?|≥"
"""What stands before a limit. A positive number below one counts as half of it."""
SYMBOLS = "$€£¥₹"
"""Of currencies. Unlike other units, one may appear where the study had none."""
MINUS = "[\u2212\u2013]"
_CURRENCY = rf"(?:[{SYMBOLS}]|R\$|US\$|USD|EUR|GBP|CHF)"
_PARTS = (
    rf"^(?P<limit>(?:{BELOW}|{ABOVE})?) ?"
    rf"(?P<open>\(?)(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY}?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?)(?P<minus>-?)"
    rf"(?P<unit> ?(?:%|°[CF]?|{_CURRENCY})|[kmcµμ]?[gml]|lbs?| [\pL][\pL/°.23]{{0,11}}|)"
    r"(?P<close>\)?)$"
)
_PROBED_CELLS = 50_000


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers, missing values, labels and dates."""

    decimal: str | None = None
    """The decimal mark, if the user gave it."""
    assumed: str | None = None
    """The mark by which to read 1,234 or 1.234 where the column itself does not tell."""
    missing: tuple[str, ...] = ()
    match_case: bool | None = None
    day_first: bool | None = None
    strict: bool = False
    """Whether 1.234 needs a known mark too, as 1,234 always does."""

    @property
    def mark(self) -> str | None:
        return self.decimal or self.assumed


@dataclass(frozen=True)
class NumberFormat:
    """How one column writes its numbers."""

    mark: str | None = None
    """The decimal mark, if the column or its table tells."""
    unit: str = ""
    both_marks: bool = False
    """Whether some cells have the other mark, so that such a cell is no sign of a new notation."""


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray
    """float64, with NaN for missing values and for words."""
    words: np.ndarray | None = None
    """Which cells are neither a number nor a missing value, if any."""
    form: NumberFormat = NumberFormat()
    ambiguous: str | None = None
    """A cell that needs a decimal mark to be read."""
    limits: np.ndarray | None = None
    """Which cells give only a limit, as <0.5 does, if any."""
    is_spelled: bool = False
    """Whether some cells are more than digits and a decimal mark."""

    def check(self, name: str) -> None:
        if self.ambiguous:
            sign, own, other = ("comma", *",.") if "," in self.ambiguous else ("point", *".,")
            raise InputError(
                f"In column {name!r}, the {sign} in {self.ambiguous!r} may mark decimals or "
                f"thousands. Pass --decimal {own} for decimals or --decimal {other} for thousands."
            )


def find_notation(raw: Raw, config: ReadingSettings, missing: tuple[str, ...] = ()) -> Notation:
    """The notation that the numbers in a table's first rows agree on."""
    missing = (*missing, *config.missing)
    given = Notation(config.decimal, None, missing, config.match_case, config.day_first)
    if config.decimal:
        return given
    separator = raw.reading.get("separator")
    shown, _ = marks_in([cells for cells in raw.columns.values() if separator or is_text(cells)])
    return replace(
        given, assumed=shown.pop() if len(shown) == 1 else "." if separator == "," else None
    )


def marks_in(columns: Sequence[Cells]) -> tuple[set[str], set[str]]:
    """The decimal marks that the first rows show, and the marks in numbers that could have either.

    A column that is no text was converted while it was parsed, so had points.
    """
    texts = [cells for cells in columns if is_text(cells)]
    shown = {"."} if len(texts) < len(columns) else set()
    if not (texts := texts[:500]):
        return shown, set()
    heads = [pa.chunked_array(cells[: _PROBED_CELLS // len(texts)]) for cells in texts]
    chunks = [chunk for head in heads for chunk in head.cast(pa.string()).chunks]
    probe = pc.utf8_trim(pa.chunked_array(chunks, pa.string()).unique(), " -+$€£%()\xa0")
    point, comma = (matches(probe, _WRITTEN[mark]) for mark in ".,")
    only = {".": np.sum(point & ~comma), ",": np.sum(comma & ~point)}
    shown |= {mark for mark, count in only.items() if 5 * count > max(only.values())}  # No slips.
    either = probe.filter(point & comma)
    return shown, {mark for mark in ".," if pc.any(pc.match_substring(either, mark)).as_py()}


def swap_marks(cells: Cells) -> Cells:
    """The column with points for commas and commas for points, in the cells that are numbers."""
    text = as_text(cells)
    swapped = text
    for old, new in ((",", "\0"), (".", ","), ("\0", ".")):
        swapped = pc.replace_substring(swapped, old, new)
    is_number = matches(text, rf"[^\d.,]*({_WRITTEN['.']}|{_WRITTEN[',']})[^\d.,]*")
    return pc.if_else(is_number, swapped, text)


def read_numbers(cells: Cells, notation: Notation, form: NumberFormat | None = None) -> Numbers:
    """Every cell as a number, as far as it is one. Infinite values are kept.

    `form` is what was decided for the column on other rows.
    """
    if form and form.mark:
        notation = replace(notation, assumed=form.mark)
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        numbers = Numbers(_floats(cells))
    elif is_text(cells) and (values := _plain(cells, notation)) is not None:
        mark = notation.mark or ("." if _has_points(cells) else None)
        numbers = Numbers(values, form=NumberFormat(mark))
    else:
        numbers = _spelled(cells, notation, form)
    codes = []
    for spelling in notation.missing:  # A code such as -999 is also written -999.0.
        with suppress(ValueError):
            codes.append(float(spelling.replace(",", ".")))
    if not codes:
        return numbers
    return replace(numbers, values=np.where(np.isin(numbers.values, codes), np.nan, numbers.values))


def _has_points(text: Cells) -> bool:
    return bool(pc.any(pc.match_substring(text, ".")).as_py())


def _floats(cells: Cells) -> np.ndarray:
    if cells.type != pa.float64():  # Even a cast that changes nothing gives up the GIL.
        cells = cells.cast(pa.float64(), safe=False)
    return cells.to_numpy(zero_copy_only=False)


def _plain(text: Cells, notation: Notation) -> np.ndarray | None:
    """The quick way, for columns of bare numbers and missing values."""
    if len(text) > 1000 and _plain(text[:100], notation) is None:
        return None  # A cast that fails on every cell is slow.
    if (notation.mark == "," or (notation.strict and not notation.mark)) and _has_points(text):
        return None
    if notation.mark == ",":
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return _floats(text)
    text = pc.ascii_trim_whitespace(text)
    with suppress(pa.ArrowInvalid):
        return _floats(pc.if_else(is_among(text, MISSING_NUMBERS + notation.missing), None, text))
    return None


def _spelled(cells: Cells, notation: Notation, form: NumberFormat | None) -> Numbers:
    codes, spellings = distinct(cells)
    missing = flags(is_among(spellings, MISSING_NUMBERS + notation.missing))
    numbers = Numbers(np.full(len(spellings), np.nan))
    if pc.any(pc.match_substring_regex(spellings, r"\pN")).as_py():
        numbers = _parse(spellings, np.bincount(codes), notation, form)
    values = numbers.values
    lowered = pc.utf8_lower(spellings)
    values[matches(lowered, r"[-+]?(inf|infinity|∞)")] = np.inf
    for word, value in (("false", 0.0), ("true", 1.0)):
        values[flags(pc.equal(lowered, word))] = value
    values[missing] = np.nan
    words = np.isnan(values) & ~missing
    limits = ~np.isnan(values) & (numbers.limits is not None and numbers.limits)
    return replace(
        numbers,
        values=values[codes],
        words=words[codes] if words.any() else None,
        limits=limits[codes] if limits.any() else None,
        is_spelled=is_text(cells),
    )


def _parse(
    spellings: pa.Array, counts: np.ndarray, notation: Notation, form: NumberFormat | None
) -> Numbers:
    text = pc.utf8_normalize(spellings, "NFKC")
    text = pc.replace_substring(pc.replace_substring_regex(text, MINUS, "-"), "\u2019", "'")
    found = pc.extract_regex(text, _PARTS)
    part = {field.name: found.field(field.name).fill_null("") for field in found.type}
    has = {name: flags(pc.not_equal(cells, "")) for name, cells in part.items()}
    valid = flags(found.is_valid()) & (has["open"] == has["close"])
    fits = {mark: valid & matches(part["digits"], _WRITTEN[mark]) for mark in ".,"}
    only = {mark: int((fits[mark] & ~fits[other]).sum()) for mark, other in (".,", ",.")}
    mark = notation.mark
    if not notation.decimal and only["."] != only[","] and not (form and form.both_marks):
        mark = max(only, key=only.__getitem__)
    unsure = (
        fits["."] & fits[","] & matches(part["digits"], ".*[,.].*" if notation.strict else ".*,.*")
    )
    ambiguous = spellings[int(unsure.argmax())].as_py() if mark is None and unsure.any() else None
    values = np.full(len(spellings), np.nan)
    # The column's own mark comes last, so it wins where both fit.
    for each in notation.decimal or (".," if mark == "," else ",."):
        digits = pc.replace_substring_regex(part["digits"], rf"[^\deE+{each}-]", "")
        digits = pc.replace_substring(digits.filter(fits[each]), ",", ".")
        values[fits[each]] = _floats(digits)
    values[flags(pc.equal(part["sign"], "-")) | has["inner"] | has["minus"] | has["open"]] *= -1
    values[matches(part["limit"], BELOW) & (values > 0)] /= 2
    units = pc.utf8_trim_whitespace(pc.if_else(has["unit"], part["unit"], part["currency"]))
    unit = _in_one_unit(values, units.to_numpy(zero_copy_only=False), counts, form)
    mark = mark or ("." if _has_points(part["digits"]) else None)
    both = mark is not None and only["," if mark == "." else "."] > 0
    return Numbers(values, None, NumberFormat(mark, unit, both), ambiguous, has["limit"])


def _in_one_unit(
    values: np.ndarray, units: np.ndarray, counts: np.ndarray, form: NumberFormat | None
) -> str:
    """The column's unit. Values in another are blanked: 500 g among kilograms is a word."""
    numbers = ~np.isnan(values)
    marked = numbers & (units != "")
    codes, spellings = pd.factorize(units[marked])
    kinds = [spelling.lower().removesuffix("s") for spelling in spellings]
    cells = Counter[str]()
    for kind, count in zip(kinds, np.bincount(codes, counts[marked]), strict=True):
        cells[kind] += int(count)
    unit = ""
    if form and form.unit:
        unit = form.unit
    elif cells:
        kind, count = cells.most_common(1)[0]
        others = cells.total() - count
        usual = max((s for s, k in zip(spellings, kinds, strict=True) if k == kind), key=len)
        is_meant = usual in SYMBOLS or (form is None and 2 * marked.sum() >= numbers.sum())
        if is_meant and others <= max(count // 10, count >= 3):
            unit = usual
    same = np.array([kind == unit.lower().removesuffix("s") and unit != "" for kind in kinds], bool)
    values[np.flatnonzero(marked)[~same[codes]]] = np.nan
    return unit
