"""The layout of a text table or a sheet, decided from its first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.sources import limits
from eigenflow.tables.cells import is_figure
from eigenflow.tables.names import UNNAMED, unique_names
from eigenflow.tables.reading import separators
from eigenflow.tables.reading.files import not_a_table
from eigenflow.tables.reading.header import Row, outline, outline_for_model, set_aside
from eigenflow.tables.records import Known

HEAD_ROWS = 120
ROW_NAMES = "rownames"
_HEAD_CHARACTERS = 2**18
_FOREIGN = {
    r"(?is)<(!doctype|html|head|body|\?xml|!--)": "a web page or other markup",
    r'(?s)\[?\s*\{\s*"[^"]*"\s*:': "JSON (save it as JSON Lines, with a row on each line)",
    r"version https://git-lfs": "a Git LFS pointer (run `git lfs pull`)",
    r"(?s).{257}ustar": "a tar archive",
}


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    """One for each field of a usual row."""
    header: bool
    body: int
    """Lines above the first row of data."""
    required: int
    """A row with fewer fields is broken. The fields past these are only trailing separators."""
    row_names: tuple[str, ...]
    sample: tuple[Row, ...]
    """The first rows of data."""
    reading: dict[str, Any]
    findings: tuple[Finding, ...]
    notes: tuple[tuple[str, ...], ...]
    set_aside: tuple[str, ...] = ()
    separator: str = ""
    padded: bool = False
    """Whether spaces stand between a separator and an opening quote."""
    blank_rows: bool = False
    """Whether a row of bare separators is a row."""
    blank_lines: bool = False
    """Whether an empty line between rows is one, as it is in a table of one column."""


def head_lines(path: Path, skip: int = 0) -> list[str]:
    """The first lines of a UTF-8 file, with their ends: enough to judge it by, even if wide."""
    lines: list[str] = []
    size = 0
    with path.open(encoding="utf-8", newline="") as text:
        while line := text.readline(limits.MAX_LINE_BYTES + 1):
            limits.check_line(len(line), len(lines) + 1)
            lines.append(line)
            size += len(line)
            enough = 25 if size > _HEAD_CHARACTERS else HEAD_ROWS
            if len(lines) >= skip + enough or size > 2 * limits.MAX_LINE_BYTES:
                break
    return lines


def sniff(lines: Sequence[str], config: ReadingSettings, known: Known) -> Layout:
    """The layout of a text table that starts with these lines."""
    lines = [line.lstrip("\ufeff") for line in lines]
    start = "".join(islice(lines, 30)).lstrip()[:1000]
    for pattern, kind in _FOREIGN.items():
        if re.match(pattern, start):
            raise not_a_table(kind)
    declared = separators.declared_separator(lines[0]) if lines else None
    skip = max(config.skip_rows or 0, declared is not None)
    chosen = config.separator or declared
    if chosen:
        separator = separators.parse_separator(chosen)
    else:
        separator = separators.find_separator(lines[skip:], known)
    numbered = list(separators.split_lines(_uncommented(lines[skip:], separator), separator))
    rows = [[cell.strip() for cell in row] for _, row in numbered]
    starts = [skip + above for above, _ in numbered] + [len(lines)]
    layout = lay_out(rows, starts, config, known)
    return replace(
        layout,
        reading={"separator": "tab" if separator == "\t" else separator} | layout.reading,
        separator=separator,
        padded=any(f'{separator} "' in line for line in lines),
    )


def _uncommented(lines: Sequence[str], separator: str) -> list[str]:
    """Blank the leading comments, except a last one that is the header, as NumPy writes it."""
    count = next((i for i, line in enumerate(lines) if not re.match("#(?! of )[ #\r\n]", line)), 0)
    if not count:
        return list(lines)
    last = lines[count - 1][1:].lstrip(" ")
    widths = {len(row) for _, row in separators.split_lines([last, lines[count]], separator)}
    return ["\n"] * (count - 1) + [last if len(widths) == 1 else "\n", *lines[count:]]


def lay_out(
    rows: Sequence[Row], starts: Sequence[int], config: ReadingSettings, known: Known
) -> Layout:
    """The layout of stripped rows. `starts` counts the lines above each, and above the next."""
    found = outline(rows, config.header, known.names, titles=config.skip_rows is None)
    if known.model:
        found = outline_for_model(rows, found, config.header, known)
    below = rows[found.header + 1 : found.body] if found.header is not None else ()
    notes = tuple(tuple(dict.fromkeys(filter(None, row))) for row in below if any(row))
    sample = tuple(row for row in rows[found.body :] if any(row))
    usual = [row for row in sample if len(row) == found.width]
    width = found.width if usual or not sample else len(sample[0])
    used = max(map(_used, usual or sample[:1]), default=0)
    limits.check_columns(width)
    top = found.body if found.header is None else found.header
    findings = []
    if titles := sum(any(row) for row in rows[:top]):
        message = (
            f"{titles} line(s) above the table were taken for a title or notes. "
            "If they are not, set --skip-rows."
        )
        findings.append(Finding("skipped-lines", message))
    row_names: tuple[str, ...] = ()
    if found.header is None:
        names, required = [str(position) for position in range(width)], used
        if config.header is None:
            above = rows[top - 1] if top else ()
            if len(above) > 1 and all(above) and not any(map(is_figure, above)):
                raise ragged(starts[top] + 1, width, len(above))  # A header that does not fit.
            message = (
                "The first row looks like data, so columns are named by position from 0. "
                "If it holds the names, pass --header."
            )
            findings.append(Finding("no-header", message))
    else:
        header = _unquoted(_header(rows, top))
        if len(header) == width - 1 and used == width and _names_rows(usual, header):
            header, row_names = [ROW_NAMES, *header], (ROW_NAMES,)
            if len({row[0] for row in usual}) < len(usual):
                message = (
                    "The header is one name short, so each row's first field was taken for its "
                    "name, as R writes it, though those repeat. If not, complete the header."
                )
                findings.append(Finding("short-header", message, attention=True))
        elif len(rows[top]) < used:
            raise ragged(starts[found.body] + 1, used, len(rows[top]))
        required = max(used, _used(header))
        width = max(width, required)
        names, renamed = unique_names([*header, *[""] * width][:width])
        findings += renamed
        if notes:
            message = (
                f"{len(notes)} row(s) below the header hold units or notes, and were left out."
            )
            findings.append(Finding("units-row", message))
    reading = {"header": found.header is not None, "skip_rows": starts[top]}
    blank_rows, body = known.keeps_blank_rows, found.body
    while blank_rows and found.header is None and body and rows[body - 1] == [""] * width:
        body -= 1
    # An empty line after each row is only spacing.
    is_spaced = len(sample) > 2 and not any(a and b for a, b in pairwise(rows[top:]))
    aside = tuple(names[j] for j in set_aside(below) if j < len(names))
    return Layout(
        tuple(names), found.header is not None, starts[body], required, row_names, sample,
        reading, tuple(findings), notes, aside,
        blank_rows=blank_rows, blank_lines=blank_rows and len(names) == 1 and not is_spaced,
    )  # fmt: skip


def ragged(line: int, fields: int, expected: int) -> InputError:
    remedy = (
        "Put quotes around values that hold the separator"
        if fields > expected
        else "Complete or delete the line, check its quotes"
    )
    return InputError(
        f"Line {line:,} has {fields:,} field(s), but the table has {expected:,} columns. "
        f"{remedy}, or set --separator or --skip-rows."
    )


def is_unnamed(name: str, header: bool) -> bool:
    return not header or name.startswith(UNNAMED)


def _used(row: Row) -> int:
    return next((j + 1 for j in reversed(range(len(row))) if row[j]), 0)


def _header(rows: Sequence[Row], top: int) -> list[str]:
    """The names. In a header of two rows, a merged cell has its name in the upper one."""
    upper = rows[top - 1] if top and len(rows[top - 1]) == len(rows[top]) else []
    if sum(map(bool, upper)) < 2:
        return list(rows[top])
    return [name or above for name, above in zip(rows[top], upper, strict=True)]


def _unquoted(header: list[str]) -> list[str]:
    """Single quotes are no part of the names if they enclose every one."""
    quoted = all(re.fullmatch("'.*'", name) for name in header if name)
    return [name[1:-1] for name in header] if quoted else header


def _names_rows(rows: Sequence[Row], header: Row) -> bool:
    """Whether a header is one field short because R wrote each row's name in front."""
    firsts = [row[0] for row in rows]
    measured = any(is_figure(cell) and re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in firsts)
    # A matrix may repeat its row names, but a few words are rather a category.
    are_names = len(set(firsts)) >= (
        len(firsts) if any(map(is_figure, firsts)) else min(8, len(firsts))
    )
    return are_names and not measured and header[0].lower() != "id"
