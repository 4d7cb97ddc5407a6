"""A table too large for memory, scanned piece by piece."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from eigenflow.config import Config
from eigenflow.errors import EigenflowError
from eigenflow.evaluation.budget import MAX_ROWS, MIN_SAMPLE
from eigenflow.sources.parts import Part, check_digest, table_digest
from eigenflow.streaming.coefficients import UntrackedLabels
from eigenflow.streaming.levels import Levels, with_levels
from eigenflow.streaming.numbering import dominant_rows, unwanted_rows
from eigenflow.streaming.pieces import Executor, cut
from eigenflow.streaming.ranks import Pass
from eigenflow.streaming.records import StreamedTable
from eigenflow.streaming.sample import Candidates, classes_of
from eigenflow.streaming.scan import Scan, Tally, scan_piece
from eigenflow.streaming.schema import ChunkSchema
from eigenflow.streaming.statistics import exact_statistics
from eigenflow.streaming.variety import variety
from eigenflow.tables import embeddings, gate, identifiers, names, selection
from eigenflow.tables.cells import Raw
from eigenflow.tables.columns import Column, type_column
from eigenflow.tables.numbers import NumberFormat
from eigenflow.tables.reading.chunks import release_buffers
from eigenflow.tables.reading.content import no_rows
from eigenflow.tables.records import Roles, Table

SAMPLE_CELLS = 3_000_000
_MAX_PASSES = 5


def stream_table(parts: Sequence[Part], config: Config, executor: Executor) -> StreamedTable:
    """One pass is enough, unless the first rows misled about the columns or their labels."""
    pieces = cut(parts)
    schema, digest = ChunkSchema.guess(pieces, config), ""
    default = np.clip(SAMPLE_CELLS // len(schema.shape.names), MIN_SAMPLE, MAX_ROWS)
    size = max(int(float(f"{default:.1g}")), config.sample_rows or 0)
    if config.goal == "compress":  # A bound needs rows more than it needs repeats.
        size = max(size, embeddings.sample_size(len(schema.shape.names)))
    quotas = _quotas([piece.size for piece in pieces], size)
    each_piece = partial(executor, pieces=pieces)
    shares: dict[str, float] | None = None
    unwanted = unwanted_rows(schema, each_piece)
    for count in range(_MAX_PASSES):
        schema = replace(schema, unwanted=unwanted)
        work = partial(scan_piece, schema, quotas, not digest)
        scan: Scan = reduce(add, each_piece(f"Reading the table{' again' if count else ''}", work))
        release_buffers()
        digest = digest or table_digest(parts, scan.digests)
        check_digest(digest, config.sha256)
        tally, candidates = _require_rows(scan, schema.roles)
        draw = partial(_sample, candidates, size, tally, schema, digest)
        raw, sample = draw(shares or {})
        if shares is None and raw.rows < tally.counts.rows:
            reasons = selection.IDENTIFIER, selection.FREE_TEXT
            named = [name for name, reason in sample.dropped.items() if reason in reasons]
            if shares := variety(raw, named, tally.counts.rows, schema, each_piece):
                raw, sample = draw(shares)
        better = ChunkSchema.of(raw, config, scan.shape)
        if count == 0 and candidates.drawn < min(size, sum(scan.rows)):
            quotas = _quotas(scan.rows, size)  # Bytes told little about rows.
        elif _suits(schema, better, sample, tally):
            try:
                return _streamed(sample, tally, schema, each_piece)
            except UntrackedLabels as untracked:
                better = better.tracking(untracked.labels).tracking(schema.labelled)
        schema = better.tracking(tally.commonest(2 * config.max_categories))
    raise EigenflowError("The table changed while it was read. Run again once it is complete.")


def _quotas(amounts: Sequence[int], size: int) -> list[int]:
    """Each piece's share of the sample, with enough to spare that none runs short by chance."""
    shares = size * np.array(amounts) / max(1, sum(amounts))
    return (1.1 * shares + 6 * np.sqrt(shares) + 20).astype(int).tolist()


def _require_rows(scan: Scan, roles: Roles) -> tuple[Tally, Candidates]:
    if scan.tally is None:
        raise no_rows()
    if scan.candidates is None:
        role = scan.tally.counts.left_out.most_common(1)[0][0]
        raise gate.no_values(role, getattr(roles, role))
    return scan.tally, scan.candidates


def _sample(
    candidates: Candidates,
    size: int,
    tally: Tally,
    schema: ChunkSchema,
    digest: str,
    shares: dict[str, float],
) -> tuple[Raw, Table]:
    """The sample's cells, and what the gate makes of them."""
    roles = schema.roles

    def through_gate(strata: np.ndarray | None) -> tuple[Raw, Table]:
        raw = replace(candidates.choose(size, strata), variety=shares)
        counters = _row_counters(raw, schema, tally.counts.rows)
        named = replace(raw, row_names=raw.row_names + counters)
        table = gate.build_table(named, digest, schema.config, tally.counts)
        known = {*table.schema.layout, *counters}
        layout = tuple(name for name in raw.columns if name in known)
        return raw, replace(table, schema=replace(table.schema, layout=layout))

    if roles.target:
        classes = classes_of(schema.column(roles.target, candidates.raw), roles)
        if classes is not None:
            raw, table = through_gate(pd.factorize(classes, use_na_sentinel=False)[0])
            if table.schema.classes:
                return raw, table
    return through_gate(None)


def _row_counters(raw: Raw, schema: ChunkSchema, rows: int) -> tuple[str, ...]:
    """Columns that number all rows one by one, which the gate cannot see in a sample."""
    found = []
    settled = {*names.mentioned(schema.roles), *schema.labelled}
    for name in [name for name in raw.columns if name not in settled] if raw.rows < rows else []:
        column = type_column(name, raw.columns[name], schema.roles, schema.notation)
        if not column.is_whole or column.distinct < raw.rows:
            continue
        complete = Column(name, "number", np.arange(float(raw.rows)))
        spans_all = 0 < rows - np.ptp(column.values) <= rows * max(0.05, 20 / raw.rows)
        if spans_all and identifiers.is_identifier(complete, first_without_header=False):
            found.append(name)
    return tuple(found)


def _suits(used: ChunkSchema, better: ChunkSchema, sample: Table, tally: Tally) -> bool:
    """Whether the pass read each column of the study as its sample shows that it should."""
    schema, terms = sample.schema, set(tally.moments.terms)
    if (schema.target in used.numeric) != (schema.target in better.numeric):
        return False
    if not (used.labelled.keys() >= {*schema.levels} and used.numeric.keys() >= {*schema.numeric}):
        return False
    if any(used.dates.get(name) != better.dates[name] for name in schema.dates):
        return False
    # Until a mark is known, 1.234 is read as with a point, and 1,234 is refused.
    for name in better.forms.keys() & set(schema.numeric):
        ours, theirs = used.forms.get(name, NumberFormat()), better.forms[name]
        if (ours.mark or ".", ours.unit) != (theirs.mark or ours.mark or ".", theirs.unit):
            return False
    return all(
        # Correcting for a stand-in that lies far out would cost digits.
        abs(used.numeric[name] - better.numeric[name]) <= 30 * sample.features[name].std()
        for name in schema.numeric
        if (name, None) in terms and sample.features[name].nunique() > 1
    )


def _streamed(sample: Table, tally: Tally, schema: ChunkSchema, each_piece: Pass) -> StreamedTable:
    config = schema.config
    levels = {
        name: Levels.of(tally.labels[name], name in schema.roles.ordinal or config.match_case)
        for name in sample.schema.categorical
    }
    sample = with_levels(sample, levels)
    missing = tally.missing(sample.schema.columns)
    assert sample.schema.reading
    reading = replace(sample.schema.reading, incomplete=tuple(missing))
    sample = replace(sample, schema=replace(sample.schema, reading=reading))
    dominant = dominant_rows(sample, tally, schema, each_piece)
    sample = replace(sample, findings=(*sample.findings, *dominant))
    plain = not (config.steps or sample.schema.dates)
    exact = exact_statistics(sample, levels, tally, schema, each_piece) if plain else None
    release_buffers()
    return StreamedTable(**vars(sample), all_rows=tally.rows, all_missing=missing, statistics=exact)
