"""Whether the parts of a table agree on their columns, and joining those that do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from eigenflow.errors import InputError
from eigenflow.tables.cells import Cells, Raw, as_text, is_blank, is_text
from eigenflow.tables.names import listing
from eigenflow.tables.numbers import Notation, marks_in, read_numbers, swap_marks

_PROBED_ROWS = 200


@dataclass(frozen=True)
class Shape:
    """The columns of some parts. `a + b` is that of all, or an error naming the part at odds."""

    part: str
    names: tuple[str, ...]
    contents: dict[str, tuple[str, str]]
    """What each column holds and the part that showed it, where that is beyond doubt."""

    separators: frozenset[str] = frozenset()
    mark: str | None = None
    """The decimal mark, if their numbers show it."""
    doubts: dict[str | None, str] = field(default_factory=dict)
    """Parts with numbers like 1,250 and no sign of their mark, by the one that they get alone."""

    @classmethod
    def of(cls, raw: Raw, part: str, decimal: str | None = None) -> "Shape":
        typed = not raw.reading
        found = {name: _content(cells, typed) for name, cells in raw.columns.items() if part}
        shape = cls(
            part, tuple(raw.columns), {n: (held, part) for n, held in found.items() if held}
        )
        if not part or decimal or not (separator := raw.reading.get("separator")):
            return shape
        shown, unsure = marks_in([raw.columns[name] for name in found if found[name] != "text"])
        alone = None if "," in unsure and separator != "," else "."
        return replace(
            shape,
            separators=frozenset([separator]),
            mark=min(shown) if len(shown) == 1 else None,
            doubts={alone: part} if unsure and not shown else {},
        )

    def rewritten(self, raw: Raw, mark: str | None, verbatim: Collection[str] = ()) -> Raw:
        """Rows of this part, with their numbers written under the table's decimal mark."""
        if self.mark in (None, mark):
            return raw
        texts = {name for name, (held, _) in self.contents.items() if held == "text"}
        names = [name for name in raw.columns if name not in texts and name not in verbatim]
        return replace(raw, columns=raw.columns | {n: swap_marks(raw.columns[n]) for n in names})

    def __add__(self, other: "Shape") -> "Shape":
        ours, theirs = set(self.names), set(other.names)
        if ours != theirs:
            lacks = [name for name in self.names if name not in theirs]
            adds = [name for name in other.names if name not in ours]
            faults = [f"{verb} {listing(n)}" for verb, n in (("lacks", lacks), ("adds", adds)) if n]
            raise InputError(
                f"The part {other.part!r} has other columns than {self.part!r}: it "
                f"{' and '.join(faults)}. Give all parts the same columns, or leave it out."
            )
        for name, (held, part) in other.contents.items():
            usual, witness = self.contents.get(name, (held, part))
            if held != usual:
                raise InputError(
                    f"In the part {part!r}, column {name!r} holds {held}, but in {witness!r} it "
                    f"holds {usual}. Save all parts with the same types, or leave it out."
                )
        mark, doubts = self.mark or other.mark, other.doubts | self.doubts
        separators = self.separators | other.separators
        odd = [
            part for alone, part in doubts.items() if len(separators) > 1 and alone != (mark or ".")
        ]
        if odd or other.mark not in (None, mark):
            raise InputError(
                f"The part {(odd or [other.part])[0]!r} may write its numbers with another decimal "
                "mark than the others. Save all parts alike, or pass --decimal if they agree."
            )
        contents = other.contents | self.contents
        return Shape(self.part, self.names, contents, separators, mark, doubts)


def join(chunks: Sequence[Raw]) -> Raw:
    """One chunk below the other. A column whose type varies becomes floats, or else text."""
    columns = {}
    for name in chunks[0].columns:
        stacked = [chunk.columns[name] for chunk in chunks]
        if len({cells.type for cells in stacked}) > 1:
            stacked = _alike(stacked)
        arrays = [array for cells in stacked for array in getattr(cells, "chunks", [cells])]
        columns[name] = pa.chunked_array(arrays, stacked[0].type)
    findings = {finding.code: finding for chunk in chunks for finding in chunk.findings}
    totals = tuple(dict.fromkeys(label for chunk in chunks for label in chunk.totals))
    index = None
    if any(chunk.index is not None for chunk in chunks):
        first, *others = (pd.RangeIndex(c.rows) if c.index is None else c.index for c in chunks)
        index = first.append(others)
    whole = replace(chunks[0], columns=columns, findings=tuple(findings.values()))
    return replace(whole, totals=totals, index=index)


def take(raw: Raw, rows: np.ndarray) -> Raw:
    """A copy of some rows, which keeps no chunk alive."""
    taken = pa.table(raw.columns).take(rows)
    columns = dict(zip(raw.columns, taken.columns, strict=True))
    return replace(raw, columns=columns, index=None if raw.index is None else raw.index[rows])


def _alike(stacked: list[Cells]) -> list[Cells]:
    types = {cells.type for cells in stacked if cells.null_count < len(cells)}
    if len(types) == 1:  # The others are only missing values.
        kind = types.pop()
        return [cells if cells.type == kind else pa.nulls(len(cells), kind) for cells in stacked]
    if all(map(_is_number, types)):
        kind = pa.int64() if all(map(pa.types.is_integer, types)) else pa.float64()
        return [cells.cast(kind, safe=False) for cells in stacked]
    return [as_text(cells).cast(pa.large_string()) for cells in stacked]


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _content(cells: Cells, typed: bool) -> str | None:
    head = cells[:_PROBED_ROWS]
    if is_blank(head).all():
        return None
    if typed and _is_number(head.type):
        return "numbers"
    if typed and not is_text(head) and not pa.types.is_dictionary(head.type):
        return "times" if pa.types.is_temporal(head.type) else "truth values"
    if typed:
        return "text"
    # A text file has no types, and labels such as 1, 2 and 3+ may be spread over its parts.
    numbers = read_numbers(head, Notation(assumed="."))
    found = numbers.values[~np.isnan(numbers.values)]
    if numbers.words is None:
        return "numbers" if len(np.unique(found)) > 10 or (found % 1).any() else None
    return None if found.size or numbers.words.sum() < 3 else "text"
