"""Read the cells of a text table whose layout is known."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from eigenflow.errors import InputError
from eigenflow.sources import limits
from eigenflow.tables.cells import Cells, is_text
from eigenflow.tables.reading.layout import Layout, ragged
from eigenflow.tables.reading.separators import SPACES, split_lines
from eigenflow.tables.reading.tidy import count_notes

_UNIT_SEPARATOR = "\x1f"
_TAIL_BYTES = 2**14
_PLAIN = re.compile(r"(-?\d+(\.\d*)?([eE][-+]?\d+)?)?")
_SURELY_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,})|\d{4,}\.\d+)([eE].*)?")


def read_cells(
    path: Path,
    layout: Layout,
    scratch: Path,
    floats: Collection[str] = (),
    above: int = 0,
    is_last: bool = True,
) -> tuple[dict[str, Cells], int]:
    """The columns of a UTF-8 file, and the number of footnotes below them.

    Columns are text, except that those in `floats` are converted on the way if all of them can be.
    If the file is a block of a larger one, `above` counts the lines before it.
    """
    start = _offset(path, layout.body)
    end, notes = _end_of_rows(path, start, layout, is_last)
    if layout.separator != SPACES and not layout.padded:
        with path.open("rb") as stream:
            quoted = any(b'"' in block for block in iter(lambda: stream.read(2**22), b""))
        options = csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=quoted,
            ignore_empty_lines=not layout.blank_lines,
        )
        if columns := _parse(path, start, end, layout, options, floats):
            if quoted:
                _check_quotes(columns, layout)
            return columns, notes
    even = scratch / "even"
    with even.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(even_lines(_lines(path, start, end), layout, above + layout.body))
    options = csv.ParseOptions(
        delimiter=_UNIT_SEPARATOR, quote_char=False, ignore_empty_lines=False
    )
    columns = _parse(even, 0, even.stat().st_size, layout, options, floats)
    if columns is None:
        raise InputError("A row is far longer than the others. Check the file's quotes.")
    return columns, notes


def plain_floats(layout: Layout) -> list[str]:
    """The columns whose first rows are ordinary numbers with a decimal point."""
    rows = [row for row in layout.sample if len(row) == len(layout.names)]
    return [
        name
        for name, cells in zip(layout.names, zip(*rows, strict=True), strict=False)
        if any(map(_SURELY_DECIMAL.fullmatch, cells)) and all(map(_PLAIN.fullmatch, cells))
    ]


def even_lines(lines: Iterable[str], layout: Layout, above: int) -> Iterator[str]:
    """Lines with exactly one field per column, for files that Arrow cannot take as they are."""
    width = len(layout.names)
    for offset, row in split_lines(lines, layout.separator):
        if not row and layout.blank_lines:
            row = [""]
        if len(row) != width:
            if not "".join(row).strip() or row[0].startswith("#"):
                continue
            if len(row) < layout.required or "".join(row[width:]).strip():
                raise ragged(above + offset + 1, len(row), layout.required)
            row = (row + [""] * width)[:width]
        line = _UNIT_SEPARATOR.join(row)
        if "\n" in line or "\r" in line:
            for name, cell in zip(layout.names, row, strict=True):
                _check_cell(name, cell, layout)
            line = re.sub("[\r\n]+", " ", line)
        yield line + "\n"


def _parse(
    path: Path,
    start: int,
    end: int,
    layout: Layout,
    options: csv.ParseOptions,
    floats: Collection[str],
) -> dict[str, Cells] | None:
    if start >= end:
        return {name: pa.array([], pa.string()) for name in layout.names}
    text = dict.fromkeys(layout.names, pa.string())
    # Each block makes a chunk of every column, so wide tables need large blocks.
    block = max(2**20, min(2**26, 4096 * len(layout.names)))
    reading = csv.ReadOptions(column_names=layout.names, block_size=block)
    for types in ([text | dict.fromkeys(floats, pa.float64())] if floats else []) + [text]:
        converting = csv.ConvertOptions(column_types=types, null_values=[""])
        try:
            with pa.OSFile(bytes(path)) as file:
                stream = file.get_stream(start, end - start)
                table = csv.read_csv(stream, reading, options, converting)
            return dict(zip(layout.names, table.columns, strict=True))
        except pa.ArrowInvalid as error:
            if "conversion error to double" not in str(error):
                break
    return None


def _offset(path: Path, lines: int) -> int:
    with path.open(encoding="latin-1", newline="") as text:  # One character per byte.
        above = sum(map(len, islice(text, lines)))
        return above + (3 if text.read(3) == "\xef\xbb\xbf" else 0)


def _lines(path: Path, start: int, end: int) -> Iterator[str]:
    with path.open(encoding="latin-1", newline="") as text:
        text.seek(start)
        while start < end and (line := text.readline(limits.MAX_LINE_BYTES)):
            start += len(line)
            yield line if line.isascii() else line.encode("latin-1").decode(errors="replace")


def _end_of_rows(path: Path, start: int, layout: Layout, is_last: bool) -> tuple[int, int]:
    """The offset at which footnotes begin, and their number."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        stream.seek(max(start, size - _TAIL_BYTES))
        tail = stream.read()
    if layout.blank_lines:  # Those that end the file are no rows.
        return size - is_last * (len(tail) - len(tail.rstrip())), 0
    lines = tail.splitlines(keepends=True)[1:][-40:]
    # An odd quote belongs to a cell that spans lines, whose end is no footnote.
    cut = max((i + 1 for i, line in enumerate(lines) if line.count(b'"') % 2), default=0)
    texts = [line.decode(errors="replace") for line in lines[cut:]]
    rows = [[cell.strip() for cell in row] for _, row in split_lines(texts, layout.separator)]
    if layout.separator == SPACES:  # A note's words are no fields.
        rows = [row if len(row) == layout.required else [" ".join(row)] for row in rows]
        rows = [["0"] if re.search(r"\d \S*\d", row[0]) and len(row) == 1 else row for row in rows]
    count = count_notes(rows, layout.required)
    notes = sum(any(row) for row in rows[len(rows) - count :])
    if layout.blank_rows and not notes:
        return size, 0
    return size - sum(map(len, lines[len(lines) - count :])), notes


def _check_quotes(columns: dict[str, Cells], layout: Layout) -> None:
    for name, cells in columns.items():
        if is_text(cells) and (pc.max(pc.binary_length(cells)).as_py() or 0) > len(columns):
            for cell in cells.filter(pc.match_substring(cells, "\n")).to_pylist():
                _check_cell(name, cell, layout)


def _check_cell(name: str, cell: str, layout: Layout) -> None:
    """Refuse a cell in which an unclosed quote has swallowed whole rows."""
    first, *others = cell.splitlines() or [""]
    whole = [line.count(layout.separator) == len(layout.names) - 1 for line in others]
    enough = len(whole) > 2 or (whole == [True] * len(whole) and cell.endswith("\n"))
    if whole and enough and all(whole[:-1]):
        raise InputError(
            f"In column {name!r}, the quote before {first[:40]!r} is not closed and swallows the "
            "rows below. Close or remove it."
        )
