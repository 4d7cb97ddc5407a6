"""Read a part's cells in chunks of bounded size, with the readers of whole files."""

import codecs
import shutil
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet

from eigenflow.config import Config
from eigenflow.sources import limits
from eigenflow.sources.parts import Part
from eigenflow.tables.cells import Raw
from eigenflow.tables.names import Spellings, mentioned
from eigenflow.tables.reading import delimited, files, frames, reader
from eigenflow.tables.reading.layout import Layout

CHUNK_CELLS = 4_000_000
BLOCK_BYTES = 2**24
_EXPANSION = 5
"""A guess at how much compressed text grows."""
_COMPRESSED = (".gz", ".bz2", ".xz")
_READ_WHOLE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""Workbooks and zip archives."""


def unpacked_bytes(part: Part) -> int:
    """Roughly what the part's cells take in memory."""
    with part.open() as stream, suppress(pa.ArrowInvalid):  # Reading it will name the damage.
        if _is_parquet(stream):
            metadata = _parquet(stream).metadata
            return max(part.size, 8 * metadata.num_rows * metadata.num_columns)
    return part.size * (_EXPANSION if part.path.lower().endswith((*_COMPRESSED, ".zip")) else 1)


def is_divisible(part: Part) -> bool:
    """Whether it can be read in chunks."""
    with part.open() as stream:
        return not _is_whole(stream)


def divided(part: Part, size: int) -> list[Part]:
    """The part, by row group if it is Parquet and larger than `size`."""
    if part.size > size:
        with part.open() as stream:
            if _is_parquet(stream) and (metadata := _parquet(stream).metadata).num_rows:
                rows = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
                share = part.size / metadata.num_rows
                return [
                    replace(part, size=int(n * share), row_groups=(i,)) for i, n in enumerate(rows)
                ]
    return [part]


def read_chunks(
    part: Part, config: Config, expected: Collection[str] = (), verbatim: Collection[str] = ()
) -> Generator[Raw, None, None]:
    """The part's rows in order; no chunk is empty. The last arguments are `read_file`'s."""
    with part.open() as stream, TemporaryDirectory(prefix="eigenflow-") as folder:
        scratch, compressed = Path(folder), part.path.lower().endswith(_COMPRESSED)
        if _is_parquet(stream):
            chunks = _parquet_chunks(part, stream)
        elif part.size * (_EXPANSION if compressed else 1) <= BLOCK_BYTES or _is_whole(stream):
            path = part.file if part.is_local else _copy(stream, scratch / "part")
            chunks = iter([reader.read_file(path, config, expected, verbatim)])
        else:
            chunks = _text_chunks(part, config, [*expected, *mentioned(config)], verbatim, scratch)
        for raw in chunks:
            if raw.rows:
                folders = {
                    name: pa.repeat(value, raw.rows)
                    for name, value in part.partitions.items()
                    if name not in raw.columns
                }
                yield replace(raw, columns=raw.columns | folders)


def release_buffers() -> None:
    """Give back what finished readers used, megabytes per column: NumPy cannot reuse it."""
    pa.default_memory_pool().release_unused()


def _start(stream: IO[bytes]) -> bytes:
    start = stream.read(5)
    stream.seek(0)
    return start


def _is_parquet(stream: IO[bytes]) -> bool:
    return _start(stream) == b"PAR1\x15"


def _is_whole(stream: IO[bytes]) -> bool:
    return _start(stream).startswith(_READ_WHOLE)


def _copy(stream: IO[bytes], path: Path) -> Path:
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _parquet(source: Any) -> parquet.ParquetFile:
    # With a buffer, Arrow reads page by page instead of a whole row group at once.
    return parquet.ParquetFile(source, pre_buffer=False, buffer_size=2**16)


def _parquet_chunks(part: Part, stream: IO[bytes]) -> Iterator[Raw]:
    source = part.path if part.is_local else stream
    with _parquet(source) as file, ThreadPoolExecutor(1) as decoder:
        rows = max(1000, CHUNK_CELLS // max(1, file.metadata.num_columns))
        batches = file.iter_batches(min(rows, 200_000), part.row_groups)
        ahead = decoder.submit(next, batches, None)
        empty = frames.from_arrow(file.schema_arrow.empty_table())
        is_plain = [cells.type for cells in empty.columns.values()] == file.schema_arrow.types
        while (batch := ahead.result()) is not None:
            ahead = decoder.submit(next, batches, None)
            if is_plain:
                yield replace(empty, columns=dict(zip(empty.columns, batch.columns, strict=True)))
            else:
                yield frames.from_arrow(pa.Table.from_batches([batch]))


def _text_chunks(
    part: Part, config: Config, expected: Collection[str], verbatim: Collection[str], scratch: Path
) -> Iterator[Raw]:
    block, layout, above, held = scratch / "block", None, 0, b""
    given = config.encoding
    with part.open(unpacked=True) as stream:
        start = stream.read(4)
        stream.seek(0)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            stream = codecs.EncodedFile(stream, "utf-8", "utf-16")
            given = "utf-8"
        for text, is_last in _blocks(stream):
            block.write_bytes(held := held + text)
            encoding = given or files.find_encoding(block)
            if not above:
                path, layout = reader.sniff_file(block, encoding, config, expected, scratch)
                floats = _floats(layout, config, verbatim)
            else:
                path = files.in_utf8(block, encoding, scratch)
            assert layout
            cells = delimited.read_cells(path, layout, scratch, floats, above)
            raw = reader.assemble(layout, *cells)
            # What looks like totals or footnotes is data if more follows: read it again with that.
            if is_last or not any(f.code in ("footnotes", "total-row") for f in raw.findings):
                yield raw
                layout, above, held = replace(layout, body=0), above + held.count(b"\n"), b""


def _blocks(stream: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Blocks that end where a row ends, and whether each is the last."""
    text = stream.read(BLOCK_BYTES)
    while more := stream.read(BLOCK_BYTES):
        if end := _last_row_end(text):
            yield text[:end], False
        limits.check_line(len(text) - end, 1)
        text = text[end:] + more
    yield text, True


def _last_row_end(text: bytes) -> int:
    """The offset after the last line break outside quotes."""
    ending = b"\n" if b"\n" in text else b"\r"
    end = last = text.rfind(ending) + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    while quotes % 2 and end > max(0, last - 2**16):
        start = text.rfind(ending, 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', start, end), start
    return last if quotes % 2 or not end else end  # A lone quote, as in 5" nails, opens no cell.


def _floats(layout: Layout, config: Config, verbatim: Collection[str]) -> set[str]:
    spellings = Spellings(layout.names)
    as_written = [spellings.candidates(name) for name in (*verbatim, *mentioned(config))]
    plain = delimited.plain_floats(layout) if config.decimal != "," else []
    return set(plain).difference(*as_written)
