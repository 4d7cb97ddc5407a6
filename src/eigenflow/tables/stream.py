"""Tables in parts, far away or too large for memory: whether to stream, and reading in turn."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence

import pandas as pd

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.runtime.progress import announce
from eigenflow.sources import addresses as sources
from eigenflow.sources.parts import Part, find_parts, names_one_file, part_digest, table_digest
from eigenflow.tables import reader
from eigenflow.tables.cells import Raw
from eigenflow.tables.chunks import is_divisible, read_chunks, renumbered, unpacked_bytes
from eigenflow.tables.conform import conform, conform_cells, warn
from eigenflow.tables.numbers import find_notation
from eigenflow.tables.records import Schema
from eigenflow.tables.shapes import Shape, join

STREAM_BYTES = 200_000_000
"""A study in memory needs about five times its table."""


def is_streamed(parts: Sequence[Part], config: Config) -> bool:
    if config.stream is not None:
        return config.stream
    return memory_needed(parts) > STREAM_BYTES and (len(parts) > 1 or is_divisible(parts[0]))


def memory_needed(parts: Sequence[Part]) -> float:
    """Roughly the bytes of all cells, judged by the largest part."""
    largest = max(parts, key=lambda part: part.size)
    return unpacked_bytes(largest) * sum(part.size for part in parts) / max(1, largest.size)


def read_whole(
    parts: Sequence[Part],
    config: Config,
    expected: Collection[str] = (),
    verbatim: Collection[str] = (),
) -> tuple[Raw, str]:
    """`reader.read` for any parts: all their cells, and the SHA-256 of their content."""
    digest = table_digest(parts, [part_digest(part) for part in parts])
    sources.check_digest(digest, config)
    if len(parts) == 1 and parts[0].is_local and not parts[0].name:
        return reader.with_rows(reader.read_file(parts[0].file, config, expected, verbatim)), digest
    return join(list(read_in_turn(parts, config, expected, verbatim))), digest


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


def conform_chunks(config: Config, schema: Schema) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """`conform` in bounded memory: features and identifiers, chunk by chunk, in row order."""
    data = sources.address(config)
    parts = [] if sources.is_frame(data) else find_parts(config)
    streamed = bool(parts) and is_streamed(parts, config)
    if not parts or (names_one_file(data) and not streamed):
        yield conform(config, schema)
        return
    names = (*schema.columns, *schema.identifiers), (*schema.identifiers, *schema.levels)
    chunks: Iterable[Raw]
    if streamed:
        chunks = read_in_turn(parts, config, *names)
    else:
        chunks = [read_whole(parts, config, *names)[0]]
    rows, notation, told = 0, None, set[tuple[str, tuple[str, ...]]]()
    for raw in chunks:
        notation = notation or find_notation(raw, config, schema.missing)
        try:
            conformed = conform_cells(raw, schema, notation)
        except InputError as error:
            raise renumbered(error, rows) from None
        warn([f for f in conformed.findings if (f.code, f.columns) not in told])
        told |= {(f.code, f.columns) for f in conformed.findings}
        yield conformed.features, conformed.identifiers
        rows += raw.rows
        announce(f"Streaming the table: {rows:,} rows")
