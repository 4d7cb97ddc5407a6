"""Read numbers as people write them: decimal commas, thousands, currencies and units."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import InputError
from eigenflow.tables.cells import (
    MISSING_NUMBERS,
    Cells,
    Raw,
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
_CURRENCY = r"(?:[$€£¥₹]|R\$|US\$|USD|EUR|GBP|CHF)"
_PARTS = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY}?) ?(?P<inner>-?)"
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

    @property
    def mark(self) -> str | None:
        return self.decimal or self.assumed


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray
    """float64, with NaN for missing values and for words."""
    words: np.ndarray | None = None
    """Which cells are neither a number nor a missing value, if any."""
    unit: str = ""
    ambiguous: str | None = None
    """A cell that needs a decimal mark to be read."""

    def check(self, name: str) -> None:
        if self.ambiguous:
            raise InputError(
                f"In column {name!r}, the comma in {self.ambiguous!r} may mark decimals or "
                "thousands. Pass --decimal , for decimals or --decimal . for thousands."
            )


def find_notation(raw: Raw, config: ReadingSettings, missing: tuple[str, ...] = ()) -> Notation:
    """The notation that the numbers in a table's first rows agree on."""
    missing = (*missing, *config.missing)
    given = Notation(config.decimal, None, missing, config.match_case, config.day_first)
    if config.decimal:
        return given
    texts = [cells for cells in raw.columns.values() if is_text(cells)][:500]
    marks = {"."} if len(texts) < len(raw.columns) and "separator" in raw.reading else set()
    if texts:
        rows = _PROBED_CELLS // len(texts)
        heads = [pa.chunked_array(cells[:rows]).cast(pa.string()) for cells in texts]
        probe = pa.chunked_array([chunk for head in heads for chunk in head.chunks], pa.string())
        probe = pc.utf8_trim(probe.unique(), " -+$€£%()\xa0")
        point, comma = (matches(probe, _WRITTEN[mark]) for mark in ".,")
        marks |= {
            mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()
        }
    if len(marks) == 1:
        return replace(given, assumed=marks.pop())
    return replace(given, assumed="." if raw.reading.get("separator") == "," else None)


def read_numbers(cells: Cells, notation: Notation) -> Numbers:
    """Every cell as a number, as far as it is one. Infinite values are kept."""
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        numbers = Numbers(_floats(cells))
    elif is_text(cells) and (values := _plain(cells, notation)) is not None:
        numbers = Numbers(values)
    else:
        numbers = _spelled(cells, notation)
    codes = []
    for spelling in notation.missing:  # A code such as -999 is also written -999.0.
        with suppress(ValueError):
            codes.append(float(spelling.replace(",", ".")))
    if not codes:
        return numbers
    values = np.where(np.isin(numbers.values, codes), np.nan, numbers.values)
    return Numbers(values, numbers.words, numbers.unit, numbers.ambiguous)


def _floats(cells: Cells) -> np.ndarray:
    if cells.type != pa.float64():  # Even a cast that changes nothing gives up the GIL.
        cells = cells.cast(pa.float64(), safe=False)
    return cells.to_numpy(zero_copy_only=False)


def _plain(text: Cells, notation: Notation) -> np.ndarray | None:
    """The quick way, for columns of bare numbers and missing values."""
    if len(text) > 1000 and _plain(text[:100], notation) is None:
        return None  # A cast that fails on every cell is slow.
    if notation.mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return _floats(text)
    text = pc.ascii_trim_whitespace(text)
    with suppress(pa.ArrowInvalid):
        return _floats(pc.if_else(is_among(text, MISSING_NUMBERS + notation.missing), None, text))
    return None


def _spelled(cells: Cells, notation: Notation) -> Numbers:
    codes, spellings = distinct(cells)
    missing = flags(is_among(spellings, MISSING_NUMBERS + notation.missing))
    values = np.full(len(spellings), np.nan)
    unit, ambiguous = "", None
    if pc.any(pc.match_substring_regex(spellings, r"\pN")).as_py():
        values, unit, ambiguous = _parse(spellings, notation)
    lowered = pc.utf8_lower(spellings)
    values[matches(lowered, r"[-+]?(inf|infinity|∞)")] = np.inf
    for word, value in (("false", 0.0), ("true", 1.0)):
        values[flags(pc.equal(lowered, word))] = value
    values[missing] = np.nan
    words = np.isnan(values) & ~missing
    return Numbers(values[codes], words[codes] if words.any() else None, unit, ambiguous)


def _parse(spellings: pa.Array, notation: Notation) -> tuple[np.ndarray, str, str | None]:
    text = pc.utf8_normalize(spellings, "NFKC")
    text = pc.replace_substring(
        pc.replace_substring_regex(text, "[\u2212\u2013]", "-"), "\u2019", "'"
    )
    found = pc.extract_regex(text, _PARTS)
    part = {field.name: found.field(field.name).fill_null("") for field in found.type}
    has = {name: flags(pc.not_equal(cells, "")) for name, cells in part.items()}
    valid = flags(found.is_valid()) & (has["open"] == has["close"])
    fits = {mark: valid & matches(part["digits"], _WRITTEN[mark]) for mark in ".,"}
    only = {mark: int((fits[mark] & ~fits[other]).sum()) for mark, other in (".,", ",.")}
    mark = notation.mark
    if not notation.decimal and only["."] != only[","]:
        mark = max(only, key=only.__getitem__)
    unsure = fits["."] & fits[","] & flags(pc.match_substring(part["digits"], ","))
    ambiguous = spellings[int(unsure.argmax())].as_py() if mark is None and unsure.any() else None
    values = np.full(len(spellings), np.nan)
    # The column's own mark comes last, so it wins where both fit.
    for each in notation.decimal or (".," if mark == "," else ",."):
        digits = pc.replace_substring_regex(part["digits"], rf"[^\deE+{each}-]", "")
        digits = pc.replace_substring(digits.filter(fits[each]), ",", ".")
        values[fits[each]] = _floats(digits)
    values[flags(pc.equal(part["sign"], "-")) | has["inner"] | has["minus"] | has["open"]] *= -1
    units = pc.utf8_trim_whitespace(pc.if_else(has["unit"], part["unit"], part["currency"]))
    return _in_one_unit(values, units.to_numpy(zero_copy_only=False), ambiguous)


def _in_one_unit(
    values: np.ndarray, units: np.ndarray, ambiguous: str | None
) -> tuple[np.ndarray, str, str | None]:
    """Keep the numbers that can be compared: 500 g beside 2 kg, or 3 k beside 40, is a word."""
    numbers = ~np.isnan(values)
    marked = numbers & (units != "")
    kinds = set(units[marked])
    if len({kind.lower().removesuffix("s") for kind in kinds}) == 1:
        unit = max(kinds, key=len)
        if unit in "$€£¥₹" or 2 * marked.sum() >= numbers.sum():
            return values, unit, ambiguous
    return np.where(marked, np.nan, values), "", ambiguous
