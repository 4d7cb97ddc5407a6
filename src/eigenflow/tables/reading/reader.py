"""Find the cells of one local file, whatever its format."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.sources import limits
from eigenflow.tables.cells import Cells, Raw, is_text
from eigenflow.tables.names import Spellings, listing, mentioned
from eigenflow.tables.reading import delimited, files, formats
from eigenflow.tables.reading.layout import Layout, head_lines, sniff
from eigenflow.tables.reading.tidy import tidy
from eigenflow.tables.records import NOTHING, Known

_BLOCK_BYTES = 2**22
_FLOATS_FROM_BYTES = 2**21
"""In larger files, converting numbers while parsing saves time and memory."""


def read_file(path: Path, config: Config, known: Known = NOTHING) -> Raw:
    check_size(path)
    with TemporaryDirectory(prefix="eigenflow-") as folder:
        scratch = Path(folder)
        if (form := files.find_format(path)) == "packed":
            path = files.unpack(path, scratch)
            form = files.find_format(path)
        if form == "packed":
            raise InputError("The file is an archive inside an archive. Unpack it first.")
        with path.open("rb") as stream:
            if typed := formats.format_of(stream.read(formats.START_BYTES)):
                return typed.read(formats.Request(path, config, known))
        known = known.naming(mentioned(config))
        if form == "excel":
            from eigenflow.tables.reading.workbooks import read_sheet

            return assemble(*read_sheet(path, config, known), known)
        decoded = scratch / "decoded"
        with path.open("rb") as stream, decoded.open("wb") as copy:
            text = files.Text(stream, config.encoding, known.reading.encoding)
            while block := text.read(_BLOCK_BYTES):
                copy.write(block)
        layout = sniff(head_lines(decoded, config.skip_rows or 0), config, known)
        is_large = decoded.stat().st_size > _FLOATS_FROM_BYTES
        floats = convertible(layout, config, known) if is_large else set()
        raw = assemble(layout, *delimited.read_cells(decoded, layout, scratch, floats), known)
        return with_encoding(raw, text.encoding, config)


def check_size(path: Path) -> None:
    limits.check_bytes(path.stat().st_size, limits.MAX_TABLE_BYTES, "The table")


def convertible(layout: Layout, config: Config, known: Known) -> set[str]:
    """The columns that may be converted to numbers while they are parsed."""
    spellings = Spellings(layout.names)
    as_written = (*known.verbatim, *config.categorical, *config.ordinal, config.group or "")
    plain = delimited.plain_floats(layout) if config.decimal != "," else []
    return set(plain).difference(*map(spellings.matching, as_written))


def assemble(layout: Layout, columns: dict[str, Cells], notes: int, known: Known) -> Raw:
    """The cells that were read by a layout, without the rows that are no data."""
    message = f"{notes} line(s) below the table were taken for footnotes and left out."
    findings = layout.findings + ((Finding("footnotes", message),) if notes else ())
    raw = Raw(columns, layout.header, layout.row_names, layout.reading, findings, layout.notes)
    raw = replace(raw, set_aside=layout.set_aside)
    return tidy(raw, known)


def with_encoding(raw: Raw, encoding: str, config: Config) -> Raw:
    """The cells with their encoding, and with a finding if that is only a guess."""
    raw = replace(raw, reading={"encoding": encoding} | raw.reading)
    if config.encoding or encoding != files.LEGACY:
        return raw
    if names := [name for name in raw.columns if not name.isascii()]:
        check = f"a name reads {names[0][:60]!r}"
    else:
        texts = {name: cells for name, cells in raw.columns.items() if is_text(cells)}
        names = [name for name in texts if not pc.all(pc.string_is_ascii(texts[name])).as_py()]
        check = f"some cells of {listing(names)} may be wrong" if names else "notes may be wrong"
    message = (
        f"The file is no Unicode, so it was read as {encoding}, in which {check}. "
        f"If that is garbled, {files.NAME_THE_ENCODING}"
    )
    return replace(raw, findings=(Finding("encoding", message, attention=True), *raw.findings))
