"""A table too large for memory, scanned piece by piece."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from eigenflow.config import Config
from eigenflow.errors import EigenflowError
from eigenflow.evaluation.budget import MAX_ROWS, MIN_SAMPLE
from eigenflow.findings import Finding
from eigenflow.sources import addresses as sources
from eigenflow.sources.parts import Part, table_digest
from eigenflow.streaming.census import take_census
from eigenflow.streaming.levels import Levels, with_levels
from eigenflow.streaming.pieces import Spread, cut
from eigenflow.streaming.ranks import Pass
from eigenflow.streaming.recipe import Recipe
from eigenflow.streaming.records import StreamedTable
from eigenflow.streaming.sample import Candidates, classes_of
from eigenflow.streaming.scan import Scan, Tally, scan_piece
from eigenflow.streaming.weights import UntrackedLabels
from eigenflow.tables import gate, identifiers, names
from eigenflow.tables.cells import Raw
from eigenflow.tables.chunks import release_buffers
from eigenflow.tables.columns import Column, type_column
from eigenflow.tables.records import Table
from eigenflow.tables.repairs import repairs
from eigenflow.tables.stream import no_rows

SAMPLE_CELLS = 3_000_000
_MAX_PASSES = 5
_COUNTED_ON_ALL_ROWS = ("stray-words", "infinite-values", "missing-target", "missing-time")


def stream_table(parts: Sequence[Part], config: Config, spread: Spread) -> StreamedTable:
    """One pass is enough, unless the first rows misled about the columns or their labels."""
    pieces = cut(parts)
    recipe, digest = Recipe.guess(pieces, config), ""
    default = np.clip(SAMPLE_CELLS // len(recipe.shape.names), MIN_SAMPLE, MAX_ROWS)
    size = max(int(float(f"{default:.1g}")), config.sample_rows or 0)
    quotas = _quotas([piece.size for piece in pieces], size)
    each_piece = partial(spread, config, pieces=pieces)
    for count in range(_MAX_PASSES):
        work = partial(scan_piece, recipe, quotas, not digest)
        scan: Scan = reduce(add, each_piece(f"Reading the table{' again' if count else ''}", work))
        release_buffers()
        digest = digest or table_digest(parts, scan.digests)
        sources.check_digest(digest, config)
        tally, candidates = _require_rows(scan, recipe.config)
        raw, sample = _sample(candidates, size, tally, recipe, digest)
        better = Recipe.of(raw, config, scan.shape)
        if count == 0 and candidates.drawn < min(size, sum(scan.rows)):
            quotas = _quotas(scan.rows, size)  # Bytes told little about rows.
        elif _suits(recipe, better, sample, tally):
            try:
                return _streamed(sample, tally, recipe, each_piece)
            except UntrackedLabels as untracked:
                better = better.tracking(untracked.labels).tracking(recipe.labelled)
        recipe = better.tracking(tally.commonest(2 * config.max_categories))
    raise EigenflowError("The table changed while it was read. Run again once it is complete.")


def _quotas(amounts: Sequence[int], size: int) -> list[int]:
    """Each piece's share of the sample, with enough to spare that none runs short by chance."""
    shares = size * np.array(amounts) / max(1, sum(amounts))
    return (1.1 * shares + 6 * np.sqrt(shares) + 20).astype(int).tolist()


def _require_rows(scan: Scan, config: Config) -> tuple[Tally, Candidates]:
    if scan.tally is None:
        raise no_rows()
    if scan.candidates is None:
        role = scan.tally.left_out.most_common(1)[0][0]
        raise gate.no_values(role, getattr(config, role))
    return scan.tally, scan.candidates


def _sample(
    candidates: Candidates, size: int, tally: Tally, recipe: Recipe, digest: str
) -> tuple[Raw, Table]:
    """The sample's cells, and what the gate makes of them."""
    config = recipe.config

    def through_gate(strata: np.ndarray | None) -> tuple[Raw, Table]:
        raw = candidates.choose(size, strata)
        counters = _row_counters(raw, recipe, tally.rows + tally.left_out.total())
        table = gate.build_table(replace(raw, row_names=raw.row_names + counters), digest, config)
        known = {*table.schema.layout, *counters}
        layout = tuple(name for name in raw.columns if name in known)
        return raw, replace(table, schema=replace(table.schema, layout=layout))

    if config.target:
        classes = classes_of(recipe.column(config.target, candidates.raw), config)
        if classes is not None:
            raw, table = through_gate(pd.factorize(classes, use_na_sentinel=False)[0])
            if table.schema.classes:
                return raw, table
    return through_gate(None)


def _row_counters(raw: Raw, recipe: Recipe, rows: int) -> tuple[str, ...]:
    """Columns that number all rows one by one, which the gate cannot see in a sample."""
    found = []
    settled = {*names.mentioned(recipe.config), *recipe.labelled}
    for name in [name for name in raw.columns if name not in settled] if raw.rows < rows else []:
        column = type_column(name, raw.columns[name], recipe.config, recipe.notation)
        if not column.is_whole or column.distinct < raw.rows:
            continue
        complete = Column(name, "number", np.arange(float(raw.rows)))
        spans_all = 0 < rows - np.ptp(column.values) <= rows * max(0.05, 20 / raw.rows)
        if spans_all and identifiers.is_identifier(complete, first_without_header=False):
            found.append(name)
    return tuple(found)


def _suits(used: Recipe, better: Recipe, sample: Table, tally: Tally) -> bool:
    """Whether the pass read each column of the study as its sample shows that it should."""
    schema, terms = sample.schema, set(tally.moments.terms)
    if (schema.target in used.numeric) != (schema.target in better.numeric):
        return False
    if not (used.labelled.keys() >= {*schema.levels} and used.numeric.keys() >= {*schema.numeric}):
        return False
    # Until a mark is known, 1.234 is read as with a point, and 1,234 is refused.
    if (used.notation.mark or ".") != (better.notation.mark or used.notation.mark or "."):
        return False
    return all(
        # Correcting for a stand-in that lies far out would cost digits.
        abs(used.numeric[name] - better.numeric[name]) <= 30 * sample.features[name].std()
        for name in schema.numeric
        if (name, None) in terms and sample.features[name].nunique() > 1
    )


def _streamed(sample: Table, tally: Tally, recipe: Recipe, each_piece: Pass) -> StreamedTable:
    config, schema = sample.config, sample.schema
    levels = {
        name: Levels.of(tally.labels[name], name in config.ordinal or config.match_case)
        for name in schema.categorical
    }
    sample = with_levels(sample, levels)
    census = take_census(sample, levels, tally, recipe, each_piece)
    release_buffers()
    kept = [finding for finding in sample.findings if finding.code not in _COUNTED_ON_ALL_ROWS]
    worded = tuple(name for name in schema.numeric if tally.words[name])
    table = replace(
        sample,
        schema=replace(sample.schema, worded=worded),
        findings=(*_findings(sample, tally), *kept),
    )
    return StreamedTable(**vars(table), census=census)


def _findings(sample: Table, tally: Tally) -> Iterator[Finding]:
    config, read = sample.config, tally.rows + tally.left_out.total()
    if sample.rows < tally.rows:
        yield Finding(
            "streamed",
            f"The table was streamed. The spectrum is exact over all {tally.rows:,} rows; models, "
            f"pictures and the other checks use a seeded sample of {sample.rows:,}. "
            "Set sample_rows to use more.",
        )
    for role, count in tally.left_out.items():
        yield gate.rows_without(role, getattr(config, role), count, read)
    used = [name for name in tally.words + tally.infinite if name not in sample.dropped]
    yield from repairs(
        [Column(name, "number", None, tally.words[name], tally.infinite[name]) for name in used]
    )
