"""The cells of any source's content: whole, or chunk by chunk if it is too large for memory."""

from collections.abc import Collection, Generator, Sequence
from pathlib import Path
from typing import TypeGuard

from eigenflow.config import Config
from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import InputError
from eigenflow.sources.addresses import Content
from eigenflow.sources.parts import Part, check_digest, part_digest, table_digest
from eigenflow.tables.cells import Raw
from eigenflow.tables.reading import frames, reader
from eigenflow.tables.reading.chunks import is_divisible, read_chunks, unpacked_bytes
from eigenflow.tables.reading.shapes import Shape, join

STREAM_BYTES = 200_000_000
"""A study in memory needs about five times its table."""


def is_streamed(content: Content, settings: ReadingSettings) -> TypeGuard[list[Part]]:
    if not isinstance(content, list):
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


def read_whole(
    content: Content, config: Config, expected: Collection[str] = (), verbatim: Collection[str] = ()
) -> tuple[Raw, str]:
    """All cells, and the SHA-256 of the content. The last arguments are `read_file`'s."""
    if isinstance(content, list):
        if path := only_file(content):
            reader.check_size(path)  # Before the digest, which reads it all.
        digest = table_digest(content, [part_digest(part) for part in content])
        check_digest(digest, config.sha256)
        if path:
            raw = reader.read_file(path, config, expected, verbatim)
        else:
            raw = join(list(read_in_turn(content, config, expected, verbatim)))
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
    return raw, digest


def read_in_turn(
    parts: Sequence[Part],
    config: Config,
    expected: Collection[str] = (),
    verbatim: Collection[str] = (),
) -> Generator[Raw, None, None]:
    """The chunks of all parts, which have to agree on their columns."""
    shape = None
    for part in parts:
        names = [*expected, *(shape.names if shape else ())]
        for count, raw in enumerate(read_chunks(part, config, names, verbatim)):
            if count == 0:
                shape = shape + Shape.of(raw, part.name) if shape else Shape.of(raw, part.name)
            yield raw
    if shape is None:
        raise no_rows()


def no_rows() -> InputError:
    return InputError("The table has no rows. Check the export.")
