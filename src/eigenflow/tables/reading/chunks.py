"""Read a part's cells in chunks of bounded size, with the readers of whole files."""

import shutil
from collections.abc import Generator, Iterator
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
from eigenflow.tables.names import mentioned
from eigenflow.tables.reading import delimited, files, formats, frames, reader
from eigenflow.tables.reading.layout import head_lines, sniff
from eigenflow.tables.reading.tidy import assemble
from eigenflow.tables.reading.vectors import unfold
from eigenflow.tables.records import NOTHING, Known

BLOCK_BYTES = 2**24
_EXPANSION = 5
"""A guess at how much compressed text grows."""
_ENDINGS = ("footnotes", "total-row", "blank-rows")


def unpacked_bytes(part: Part) -> int:
    """Roughly what the part's cells take in memory."""
    with part.open() as stream:
        with suppress(pa.ArrowInvalid):  # Reading it will name the damage.
            if _is_parquet(stream):
                metadata = _parquet(stream).metadata
                return max(part.size, 8 * frames.parquet_cells(metadata))
        return part.size * (_EXPANSION if files.is_packed(stream) else 1)


def is_divisible(part: Part) -> bool:
    """Whether it can be read in chunks."""
    with part.open() as stream:
        return _is_parquet(stream) or not _is_whole(stream)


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


def read_chunks(part: Part, config: Config, known: Known = NOTHING) -> Generator[Raw, None, None]:
    """The part's rows in order; no chunk is empty."""
    with part.open() as stream, TemporaryDirectory(prefix="eigenflow-") as folder:
        scratch, size = Path(folder), part.size * (_EXPANSION if files.is_packed(stream) else 1)
        if _is_parquet(stream):
            chunks = _parquet_chunks(part, stream)
        elif size <= BLOCK_BYTES or _is_whole(stream):
            path = part.file if part.is_local else _copy(stream, scratch / "part")
            chunks = iter([reader.read_file(path, config, known)])
        else:
            chunks = _text_chunks(stream, config, known.naming(mentioned(config)), scratch)
        for raw in chunks:
            if raw.rows:
                raw = unfold(raw, config, known)
                known = known if known.names else known.naming(raw.columns)
                folders = {
                    name: pa.repeat(value, raw.rows)
                    for name, value in part.partitions.items()
                    if name not in raw.columns
                }
                yield replace(
                    raw, columns=raw.columns | folders, findings=raw.findings + part.findings
                )


def release_buffers() -> None:
    """Give back what finished readers used, megabytes per column: NumPy cannot reuse it."""
    pa.default_memory_pool().release_unused()


def _is_parquet(stream: IO[bytes]) -> bool:
    stream.seek(0)
    return formats.format_of(stream.read(16)) is formats.PARQUET


def _is_whole(stream: IO[bytes]) -> bool:
    """Zip archives are, and every format but text."""
    if files.media_type(stream) == files.ZIP:
        return True
    with files.unpacked(stream) as content:
        return formats.format_of(content.read(formats.START_BYTES)) is not None


def _copy(stream: IO[bytes], path: Path) -> Path:
    stream.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _parquet(source: Any) -> parquet.ParquetFile:
    # With a buffer, Arrow reads page by page instead of a whole row group at once.
    return parquet.ParquetFile(source, pre_buffer=False, buffer_size=2**16)


def _parquet_chunks(part: Part, stream: IO[bytes]) -> Iterator[Raw]:
    source = part.path if part.is_local else stream
    with _parquet(source) as file, ThreadPoolExecutor(1) as decoder:
        batches = file.iter_batches(frames.parquet_rows(file.metadata), part.row_groups)
        ahead = decoder.submit(next, batches, None)
        empty = frames.from_arrow(file.schema_arrow.empty_table())
        is_plain = [cells.type for cells in empty.columns.values()] == file.schema_arrow.types
        steps = frames.stored_range(file.schema_arrow, file.metadata.num_rows)
        earlier = range(part.row_groups[0] if part.row_groups else 0)
        above = sum(file.metadata.row_group(i).num_rows for i in earlier)
        while (batch := ahead.result()) is not None:
            ahead = decoder.submit(next, batches, None)
            if is_plain and steps is None:
                yield replace(empty, columns=dict(zip(empty.columns, batch.columns, strict=True)))
            else:
                own = None if steps is None else steps[above : above + len(batch)]
                yield frames.from_arrow(pa.Table.from_batches([batch]), own)
            above += len(batch)


def _text_chunks(stream: IO[bytes], config: Config, known: Known, scratch: Path) -> Iterator[Raw]:
    path, above, held = scratch / "block", 0, b""
    with files.unpacked(stream) as content:
        encoding = config.encoding or files.encoding_of(content, known.reading.encoding)
    with files.unpacked(stream) as content:
        for block, is_last in _blocks(files.in_utf8(content, encoding, BLOCK_BYTES)):
            path.write_bytes(held := held + block)
            if not above:
                layout = sniff(head_lines(path, config.skip_rows or 0), config, known)
                floats = reader.convertible(layout, config, known)
            cells = delimited.read_cells(path, layout, scratch, floats, above, is_last)
            raw = assemble(layout, *cells, known)
            # What looks like the table's end is data if more follows: read it again with that.
            if is_last or not any(finding.code in _ENDINGS for finding in raw.findings):
                yield reader.with_encoding(raw, encoding, config)
                layout, above, held = replace(layout, body=0), above + held.count(b"\n"), b""


def _blocks(blocks: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Blocks that end where a row ends, and whether each is the last."""
    text = next(blocks, b"")
    for more in blocks:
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
