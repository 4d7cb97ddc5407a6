"""Any table: read whole if it is small, and otherwise streamed."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from eigenflow.config import Config
from eigenflow.findings import Finding
from eigenflow.sources.addresses import address, open_source, source_of
from eigenflow.sources.limits import MAX_COLUMNS
from eigenflow.sources.parts import Part
from eigenflow.sources.sparse import SparseRows
from eigenflow.streaming.pieces import Executor, cut, on_threads
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.tables.cells import Raw
from eigenflow.tables.gate import build_table
from eigenflow.tables.names import Spellings, resolve
from eigenflow.tables.reading.arranging import read_arranged
from eigenflow.tables.reading.chunks import BLOCK_BYTES, is_divisible, release_buffers
from eigenflow.tables.reading.content import (
    is_streamed,
    memory_needed,
    only_file,
    read_in_turn,
)
from eigenflow.tables.reading.transposing import feature_names, offered
from eigenflow.tables.records import Table
from eigenflow.tables.sparse import build_sparse_table

PREFLIGHT_BYTES = 8 * 2**20


def load_table(config: Config, executor: Executor | None = None) -> Table:
    """Read `config.data`, type its columns and give them roles."""
    content = open_source(config)
    if isinstance(content, SparseRows):
        return build_sparse_table(content, config)
    if is_streamed(content, config) and (config.stream or _is_tall(content, config)):
        from eigenflow.streaming.load import stream_table  # Its imports take seconds.

        _offer_transposing(content, config)
        executor = executor or partial(on_threads, workers=config.workers)
        return stream_table(content, config, executor)
    table = build_table(*read_arranged(content, config), config)
    release_buffers()
    return table


def preflight(config: Config) -> Table | None:
    """Raise the input errors that can be found at once. A small table is returned whole.

    A remote one is left to the flow, which retries.
    """
    if any(source_of(data).remote for data in (address(config), config.labels) if data):
        return None
    content = open_source(config)
    if isinstance(content, SparseRows):
        return build_sparse_table(content, config)
    path = None if config.stream else only_file(content)
    if config.transpose or config.labels:  # Its first lines do not tell its columns.
        small = path and path.stat().st_size <= PREFLIGHT_BYTES
        return build_table(*read_arranged(content, config), config) if small else None
    if isinstance(content, list) and not path:
        ChunkSchema.guess(cut(content[:1]), config)
    elif not path or path.stat().st_size <= PREFLIGHT_BYTES:
        return build_table(*read_arranged(content, config), config)
    elif isinstance(content, list) and is_divisible(content[0]):
        head = _offer_transposing(content, config)
        resolve(config, list(head.columns), head.header, head.encoding_hint)
    return None


def streamed_finding(table: Table, exact: bool) -> list[Finding]:
    """Says what rests on a sample, if anything does. `exact` is whether the spectrum does not."""
    if table.rows == table.total_rows:
        return []
    sampled = (
        f"The spectrum is exact over all {table.total_rows:,} rows; models, pictures and the other "
        f"checks use a seeded sample of {table.rows:,}."
        if exact and not table.schema.dates
        else "As steps need their rows in memory, the spectrum, models, pictures and checks use a "
        f"seeded sample of {table.rows:,} of the {table.total_rows:,} rows."
    )
    return [Finding("streamed", f"The table was streamed. {sampled} Set sample_rows to use more.")]


def _is_tall(parts: Sequence[Part], config: Config) -> bool:
    """Whether the rows take much more memory than their moments, columns by columns, would."""
    return memory_needed(parts) > 10 * 8 * len(_first_chunk(parts, config).columns) ** 2


def _offer_transposing(parts: Sequence[Part], config: Config) -> Raw:
    """The first chunk, unless the samples plainly lie in columns."""
    head = _first_chunk(parts, config)
    if config.transpose is None and head.rows * memory_needed(parts) <= MAX_COLUMNS * BLOCK_BYTES:
        offered(head, config)
        is_absent = config.target and not Spellings(head.columns).candidates(config.target)
        if is_absent and feature_names(head):
            for chunk, _ in read_in_turn(parts, config):  # It may name a later row.
                offered(chunk, config)
    return head


def _first_chunk(parts: Sequence[Part], config: Config) -> Raw:
    with closing(read_in_turn(parts, config)) as chunks:
        return next(chunks)[0]
