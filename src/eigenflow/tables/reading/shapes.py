"""Whether the parts of a table agree on their columns, and joining those that do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from eigenflow.errors import InputError
from eigenflow.tables.cells import Cells, Raw, as_text, is_blank, is_text
from eigenflow.tables.names import listing
from eigenflow.tables.numbers import Notation, read_numbers

_PROBED_ROWS = 200


@dataclass(frozen=True)
class Shape:
    """The columns of some parts. `a + b` is that of all, or an error naming the part at odds."""

    part: str
    names: tuple[str, ...]
    contents: dict[str, tuple[str, str]]
    """What each column holds and the part that showed it, where that is beyond doubt."""

    @classmethod
    def of(cls, raw: Raw, part: str) -> "Shape":
        typed = not raw.reading
        found = {name: _content(cells, typed) for name, cells in raw.columns.items() if part}
        return cls(part, tuple(raw.columns), {n: (held, part) for n, held in found.items() if held})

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
        return replace(self, contents=other.contents | self.contents)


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
    return replace(chunks[0], columns=columns, findings=tuple(findings.values()))


def take(raw: Raw, rows: np.ndarray) -> Raw:
    """A copy of some rows, which keeps no chunk alive."""
    taken = pa.table(raw.columns).take(rows)
    return replace(raw, columns=dict(zip(raw.columns, taken.columns, strict=True)))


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
