"""Any table: read whole if it is small, and otherwise streamed."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from eigenflow.config import Config
from eigenflow.findings import Finding
from eigenflow.sources import addresses as sources
from eigenflow.sources.parts import Part, find_parts, names_one_file
from eigenflow.streaming.pieces import Executor, cut, on_threads
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.tables import gate
from eigenflow.tables.records import Table
from eigenflow.tables.stream import is_streamed, memory_needed, read_in_turn, read_whole


def load_table(config: Config, executor: Executor | None = None) -> Table:
    """The table behind a file, a folder, a glob, a URL or a frame."""
    data = sources.address(config)
    parts = [] if sources.is_frame(data) else find_parts(config)
    if parts and is_streamed(parts, config) and (config.stream or _is_tall(parts, config)):
        from eigenflow.streaming.load import stream_table  # Its imports take seconds.

        return stream_table(parts, config, executor or partial(on_threads, workers=config.workers))
    if not parts or names_one_file(data):
        return gate.load_table(config)
    return gate.build_table(*read_whole(parts, config), config)


def preflight(config: Config) -> Table | None:
    """`gate.preflight` for any local table. One that is far away is left to the flow's retries."""
    data = sources.address(config)
    if "://" in data:
        return None
    if sources.is_frame(data) or (names_one_file(data) and not config.stream):
        return gate.preflight(config)
    ChunkSchema.guess(cut(find_parts(config)[:1]), config)
    return None


def streamed_finding(table: Table, exact: bool) -> list[Finding]:
    """Says what rests on a sample, if anything does. `exact` is whether the spectrum does not."""
    if table.rows == table.total_rows:
        return []
    sampled = (
        f"The spectrum is exact over all {table.total_rows:,} rows; models, pictures and the other "
        f"checks use a seeded sample of {table.rows:,}."
        if exact
        else "As steps need their rows in memory, the spectrum, models, pictures and checks use a "
        f"seeded sample of {table.rows:,} of the {table.total_rows:,} rows."
    )
    return [Finding("streamed", f"The table was streamed. {sampled} Set sample_rows to use more.")]


def _is_tall(parts: Sequence[Part], config: Config) -> bool:
    """Whether the rows take much more memory than their moments, columns by columns, would."""
    with closing(read_in_turn(parts, config)) as chunks:
        return memory_needed(parts) > 10 * 8 * len(next(chunks).columns) ** 2
