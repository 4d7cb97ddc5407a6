"""Find the cells of one local file, whatever its format."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.sources import limits
from eigenflow.tables.cells import Raw, is_text
from eigenflow.tables.names import Spellings, listing, mentioned
from eigenflow.tables.reading import delimited, files, formats
from eigenflow.tables.reading.layout import Layout, head_lines, sniff
from eigenflow.tables.reading.tidy import assemble
from eigenflow.tables.records import NOTHING, Known

_BLOCK_BYTES = 2**22
_FLOATS_FROM_BYTES = 2**21
"""In larger files, converting numbers while parsing saves time and memory."""


def read_file(path: Path, config: Config, known: Known = NOTHING) -> Raw:
    check_size(path)
    with TemporaryDirectory(prefix="eigenflow-") as folder:
        scratch = Path(folder)
        path, decoded = files.unpack(path, scratch), scratch / "decoded"
        with path.open("rb") as stream:
            if typed := formats.format_of(stream.read(formats.START_BYTES)):
                return typed.read(formats.Request(path, config, known))
            _require_text(files.media_type(stream))
            legacy = known.reading.encoding
            encoding = config.encoding or files.encoding_of(files.skip_ascii(stream), legacy)
            stream.seek(0)
            with decoded.open("wb") as copy:
                copy.writelines(files.in_utf8(stream, encoding, _BLOCK_BYTES))
        known = known.naming(mentioned(config))
        layout = sniff(head_lines(decoded, config.skip_rows or 0), config, known)
        is_large = decoded.stat().st_size > _FLOATS_FROM_BYTES
        floats = convertible(layout, config, known) if is_large else set()
        raw = assemble(layout, *delimited.read_cells(decoded, layout, scratch, floats), known)
        return with_encoding(raw, encoding, config)


def _require_text(kind: str) -> None:
    if kind == "application/x-sqlite3":
        raise InputError("The file is a database. Give it as sqlite:///PATH, with --query.")
    if not kind.startswith(("text/", "application/octet-stream")) and kind:
        raise files.not_a_table(f"of the type {kind}")


def check_size(path: Path) -> None:
    limits.check_bytes(path.stat().st_size, limits.MAX_TABLE_BYTES, "The table")


def convertible(layout: Layout, config: Config, known: Known) -> set[str]:
    """The columns that may be converted to numbers while they are parsed."""
    spellings = Spellings(layout.names)
    as_written = (*known.verbatim, *config.categorical, *config.ordinal, config.group or "")
    plain = delimited.plain_floats(layout) if config.decimal != "," else []
    return set(plain).difference(*map(spellings.matching, as_written))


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
