"""Find the cells of one local file, whatever its format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.sources import limits
from eigenflow.tables.cells import Cells, Raw
from eigenflow.tables.names import Spellings, mentioned
from eigenflow.tables.reading import delimited, files, frames
from eigenflow.tables.reading.layout import Layout, head_lines, sniff
from eigenflow.tables.reading.tidy import tidy

_FLOATS_FROM_BYTES = 2**21
"""In larger files, converting numbers while parsing saves time and memory."""


def read_file(
    path: Path, config: Config, expected: Collection[str] = (), verbatim: Collection[str] = ()
) -> Raw:
    """`expected` are names that help to find the header; `verbatim` columns stay as written."""
    check_size(path)
    expected = [*expected, *mentioned(config)]
    with TemporaryDirectory(prefix="eigenflow-") as folder:
        scratch = Path(folder)
        if (form := files.find_format(path)) == "packed":
            path = files.unpack(path, scratch)
            form = files.find_format(path)
        if form == "packed":
            raise InputError("The file is an archive inside an archive. Unpack it first.")
        if form == "parquet":
            return frames.from_parquet(path)
        if form == "excel":
            from eigenflow.tables.reading.workbooks import read_sheet

            return assemble(*read_sheet(path, config, expected))
        path, layout = sniff_file(path, config.encoding, config, expected, scratch)
        floats: set[str] = set()
        if path.stat().st_size > _FLOATS_FROM_BYTES and config.decimal != ",":
            spellings = Spellings(layout.names)
            as_written = (*verbatim, *config.categorical, *config.ordinal, config.group or "")
            floats = set(delimited.plain_floats(layout))
            floats -= {name for given in as_written for name in spellings.candidates(given)}
        return assemble(layout, *delimited.read_cells(path, layout, scratch, floats))


def check_size(path: Path) -> None:
    limits.check_bytes(path.stat().st_size, limits.MAX_TABLE_BYTES, "The table")


def sniff_file(
    path: Path, encoding: str | None, config: Config, expected: Collection[str], scratch: Path
) -> tuple[Path, Layout]:
    """A text file in UTF-8 (itself, or a copy in `scratch`), and its layout."""
    encoding = encoding or files.find_encoding(path)
    path = files.in_utf8(path, encoding, scratch)
    lines = head_lines(path, config.skip_rows or 0)
    try:
        "".join(lines).encode()
    except UnicodeError:
        raise files.wrong_encoding(encoding) from None
    layout = sniff(lines, config, expected)
    return path, replace(layout, reading={"encoding": encoding} | layout.reading)


def assemble(layout: Layout, columns: dict[str, Cells], notes: int = 0) -> Raw:
    """The cells that were read by a layout, without the rows that are no data."""
    message = f"{notes} line(s) below the table were taken for footnotes and left out."
    findings = layout.findings + ((Finding("footnotes", message),) if notes else ())
    return tidy(Raw(columns, layout.header, layout.row_names, layout.reading, findings))


def peek_names(path: Path, config: Config) -> tuple[list[str], bool] | None:
    """The column names and whether they come from a header, if a file's start tells them."""
    form = files.find_format(path)
    if form == "parquet":
        return list(frames.from_parquet(path, schema_only=True).columns), True
    if form == "excel":
        return None
    with TemporaryDirectory(prefix="eigenflow-") as folder:
        with files.open_packed(path) if form == "packed" else path.open("rb") as stream:
            start = stream.read(files.BLOCK_BYTES)
        if start.count(b"\n") < 25 + (config.skip_rows or 0) or b"\0" in start:
            return None
        head = Path(folder, "head")
        head.write_bytes(start[: start.rfind(b"\n") + 1])
        _, layout = sniff_file(head, config.encoding, config, mentioned(config), Path(folder))
    return list(layout.names), layout.header
