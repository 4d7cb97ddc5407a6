"""The cells of any source's content: whole, or chunk by chunk if it is too large for memory."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from eigenflow.config import Config
from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import InputError
from eigenflow.sources.addresses import Content
from eigenflow.sources.parts import Part, check_digest, part_digest, table_digest
from eigenflow.sources.sparse import SparseRows
from eigenflow.tables.cells import Raw
from eigenflow.tables.reading import frames, reader
from eigenflow.tables.reading.chunks import is_divisible, read_chunks, unpacked_bytes
from eigenflow.tables.reading.shapes import Shape, join
from eigenflow.tables.reading.vectors import unfold
from eigenflow.tables.records import NOTHING, Known

STREAM_BYTES = 200_000_000
"""A study in memory needs about five times its table."""


def is_streamed(content: Content, settings: ReadingSettings) -> TypeGuard[list[Part]]:
    if not isinstance(content, list):
        return False
    if settings.transpose or settings.labels:
        return False
    if settings.stream is not None:
        return settings.stream
    return memory_needed(content) > STREAM_BYTES and (len(content) > 1 or is_divisible(content[0]))


def only_file(content: Content) -> Path | None:
    """The local file that is the whole table, if there is one."""
    if isinstance(content, list) and content[0].is_local and not content[0].name:
        return content[0].file
    return None


def memory_needed(parts: Sequence[Part]) -> float:
    """Roughly the bytes of all cells, judged by the largest part."""
    largest = max(parts, key=lambda part: part.size)
    return unpacked_bytes(largest) * sum(part.size for part in parts) / max(1, largest.size)


def read_whole(content: Content, config: Config, known: Known = NOTHING) -> tuple[Raw, str]:
    """All cells, and the SHA-256 of the content."""
    if isinstance(content, SparseRows):
        raise InputError("A sparse matrix can only hold the features. Give a table.")
    if isinstance(content, list):
        if path := only_file(content):
            reader.check_size(path)  # Before the digest, which reads it all.
        digest = table_digest(content, [part_digest(part) for part in content])
        check_digest(digest, config.sha256)
        if path:
            raw = reader.read_file(path, config, known)
        else:
            raw = join([raw for raw, _ in read_in_turn(content, config, known)])
    else:
        raw = frames.from_frame(content)
        check_digest(digest := frames.content_digest(raw), config.sha256)
    if not raw.columns:
        raise InputError("The table has no columns. Check the export.")
    if not raw.rows:
        raise InputError(
            "The table has a header but no rows. Check the export; "
            "if its only line is data, pass --no-header."
        )
    return unfold(raw, config, known), digest


def read_in_turn(
    parts: Sequence[Part], config: Config, known: Known = NOTHING, shape: Shape | None = None
) -> Generator[tuple[Raw, Shape], None, None]:
    """The chunks of all parts in one notation, each with the shape of all that were read so far.

    The parts have to agree on their columns, and with `shape`, which is that of other parts.
    """
    for part in parts:
        chunks = read_chunks(part, config, known.naming(shape.names if shape else ()))
        for count, raw in enumerate(chunks):
            if count == 0:
                own = Shape.of(raw, part.name, config.decimal)
                mark = (shape and shape.mark) or own.mark
                shape = shape + replace(own, mark=mark) if shape else own
            assert shape
            yield own.rewritten(raw, mark, known.verbatim), shape
    if shape is None:
        raise no_rows()


def no_rows() -> InputError:
    return InputError("The table has no rows. Check the export.")
