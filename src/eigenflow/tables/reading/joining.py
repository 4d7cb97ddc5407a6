"""Join a second table, such as a sample sheet, to the rows that it names."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.tables import names
from eigenflow.tables.cells import Cells, Raw, as_text, flags, is_text, matches
from eigenflow.tables.names import UNNAMED, Spellings, listing
from eigenflow.tables.reading.transposing import has_words
from eigenflow.tables.records import Known

LABEL = "label"
"""The name of a column of labels that has no header."""


def joined(raw: Raw, labels: Raw, config: Config, known: Known) -> Raw:
    """`raw`, with those columns of `labels` that the config names or that a model takes.

    The others describe the samples, often by their class, so they become no features unasked.
    """
    findings: list[Finding] = []
    expected, is_test = known.names, bool(known.model and config.test)
    if not labels.header:
        labels = with_names(labels)
    target = (known.model and known.model.target) or ""
    has_target = bool(target and Spellings(raw.columns).candidates(target))
    if has_target:  # New rows bring their own, and it names no row.
        spelled = Spellings(labels.columns).candidates(target)
        if not (others := {n: cells for n, cells in labels.columns.items() if n not in spelled}):
            return raw
        labels = replace(labels, columns=others)
    # Transposing makes a header of the features, so only its row names can name samples.
    may_name = raw.header and not config.transpose
    if keys := _keys(raw, labels, may_name):
        ours, theirs = _row_names(raw.columns[keys[0]]), _row_names(labels.columns[keys[1]])
        places = _places(ours, theirs, keys[1])
        findings += _unmatched(ours, theirs, config.log_rows)
        raw = replace(raw, row_names=tuple(dict.fromkeys((keys[0], *raw.row_names))))
    elif indexes := _indexes(raw, labels, is_test):
        places = _places(*indexes, "index")
        findings += _unmatched(*indexes, config.log_rows)
    elif is_test:  # Their order is that of the study's rows, not of these.
        if has_target:
            return raw
        raise InputError(
            "The labels name none of its rows. Give it a column with the target, or leave out "
            "--test and pass it to `eigenflow score` with its own --labels."
        )
    else:
        _check_positions(raw, labels, may_name)
        places = pa.array(np.arange(raw.rows))
        message = "The rows have no names to join by, so the labels were matched by position."
        findings.append(Finding("labels-by-position", message))
    offered = [name for name in labels.columns if name not in (*raw.columns, *keys[1:])]
    # A model's new rows need not hold the columns that its study's config names.
    roles = None if expected else names.resolve(config, [*raw.columns, *offered], True)
    asked = set(names.mentioned(roles) if roles else ())
    spellings = Spellings(offered)
    asked.update(found for name in expected for found in spellings.candidates(name))
    if twice := [n for n in labels.columns if n in raw.columns and n in asked and n not in keys]:
        raise InputError(f"labels: both tables have a column {listing(twice)}. Rename one.")
    if roles and (unused := [name for name in offered if name not in asked]):
        message = (
            f"Not used from the labels: {listing(unused)}. Name one with --target or --group, "
            "or make it a feature with --keep."
        )
        findings.append(Finding("unused-labels", message, tuple(unused)))
    added = {name: labels.columns[name].take(places) for name in offered if name in asked}
    return replace(raw, columns=raw.columns | added, findings=(*raw.findings, *findings))


def with_names(labels: Raw) -> Raw:
    """Positions would clash with those of the table. The last column holds the labels."""
    plain = [name for name in labels.columns if name not in labels.row_names]
    renamed = {name: f"{LABEL} {name}" for name in plain} | {plain[-1]: LABEL}
    return replace(labels, columns={renamed.get(n, n): c for n, c in labels.columns.items()})


def numbering(raw: Raw) -> pd.Index | None:
    """The rows' index of integers, in any way that pandas saves one.

    0, 1, 2, ... is none, as that is what rows get when their index is reset.
    """
    index = raw.index
    if index is None and (name := next(iter(raw.row_names), f"{UNNAMED}0")) in raw.columns:
        written = _row_names(raw.columns[name])
        if matches(written, r"-?\d{1,18}").all():
            index = pd.Index(written.cast(pa.int64()).to_numpy())
    return None if index is None or index.equals(pd.RangeIndex(raw.rows)) else index


def _indexes(raw: Raw, labels: Raw, is_test: bool) -> tuple[pa.Array, pa.Array] | None:
    """Both tables' indexes as names, if they are sure to mean the same rows."""
    ours, theirs = numbering(raw), numbering(labels)
    if ours is not None and theirs is not None:
        is_alike = ours.equals(theirs)  # Position then says the same, even if they repeat.
        is_shared = ours.isin(theirs).any() and (ours.is_unique or not is_alike)
    elif (some := theirs if ours is None else ours) is None or is_test:
        return None
    else:  # Rows that were picked from the other table keep their places in it.
        every = pd.RangeIndex(raw.rows if ours is None else labels.rows)
        is_shared = len(some) < len(every) and some.is_unique and some.isin(every).all()
        ours, theirs = (every, some) if ours is None else (some, every)
    if not is_shared:
        return None
    return pa.array(ours.map(str), pa.large_string()), pa.array(theirs.map(str), pa.large_string())


def check_order(raw: Raw, labels: Raw) -> None:
    """Refuse to match by position where an index speaks against it."""
    ours, theirs = numbering(raw), numbering(labels)
    if ours is not None and theirs is not None and not ours.equals(theirs):
        raise InputError(
            "labels: its index has no row in common with the table's. Give both the same "
            "index, or, to match them by position, neither: reset_index(drop=True)."
        )
    for moved, own, other in (("table", ours, theirs), ("labels", theirs, ours)):
        # An index that repeats, as after `concat`, names no rows, and sorting would mix them.
        is_moved = own is not None and own.is_unique and not own.is_monotonic_increasing
        if is_moved and other is None and raw.rows == labels.rows:
            raise InputError(
                f"labels: the index of the {moved} is out of order, so the two tables may each "
                f"have another order. To match them by index, give the {moved} after "
                "sort_index(); by position, after reset_index(drop=True)."
            )


def _check_positions(raw: Raw, labels: Raw, may_name: bool) -> None:
    check_order(raw, labels)
    if raw.rows != labels.rows or ((raw.row_names or may_name) and len(labels.columns) > 1):
        raise InputError(
            f"labels: no column of its {labels.rows:,} rows holds any of the names of the table's "
            f"{raw.rows:,}. Give both tables a column of row names, spelled alike. If the samples "
            "lie in columns, pass --transpose."
        )


def _keys(raw: Raw, labels: Raw, may_name: bool) -> tuple[str, ...]:
    """The column of each table in which the two share most names, if they share any."""
    first, spellings = next(iter(raw.columns)), Spellings(labels.columns)
    # Numbers that repeat may be a measurement, which would match row numbers by accident.
    start = raw.columns[first]
    is_naming = has_words(start).any() or (may_name and len(start.unique()) == raw.rows)
    leading = [*raw.row_names, *([first] if is_naming else [])]
    pairs = [(name, other) for name in raw.columns for other in spellings.candidates(name)]
    pairs += [
        (name, other)
        for name in leading
        for place, (other, cells) in enumerate(labels.columns.items())
        if len(labels.columns) > 1 and (not place or other in labels.row_names or is_text(cells))
    ]

    def shared(pair: tuple[str, str]) -> int:
        ours, theirs = _row_names(raw.columns[pair[0]]), _row_names(labels.columns[pair[1]])
        return pc.sum(pc.is_in(ours.drop_null().unique(), theirs)).as_py() or 0

    best = max(pairs, key=shared, default=None)
    return best if best and shared(best) else ()


def _row_names(cells: Cells) -> pa.Array:
    text = pc.utf8_trim_whitespace(as_text(cells).cast(pa.large_string()))
    return pa.chunked_array(pc.if_else(pc.equal(text, ""), None, text)).combine_chunks()


def _places(ours: pa.Array, theirs: pa.Array, key: str) -> pa.Array:
    """For each of our rows, its row among the labels, or null."""
    needed = pc.is_in(theirs, ours, skip_nulls=True).to_numpy(zero_copy_only=False)
    first = pc.index_in(theirs, theirs).to_numpy()
    if (repeats := np.flatnonzero(needed & (first != np.arange(len(theirs))))).size:
        raise InputError(
            f"labels: {repeats.size:,} row(s) repeat a name in {key!r}, as row {repeats[0] + 1:,} "
            f"does that of row {first[repeats[0]] + 1:,}. Give each name one row."
        )
    return pc.index_in(ours, theirs, skip_nulls=True)


def _unmatched(ours: pa.Array, theirs: pa.Array, log_rows: bool) -> Iterator[Finding]:
    for code, own, other, told in (
        ("rows-without-labels", ours, theirs, "of the table are not in the labels, so have none"),
        ("labels-without-rows", theirs, ours, "of the labels are not in the table"),
    ):
        found = pc.is_in(own, other, skip_nulls=True).to_numpy(zero_copy_only=False)
        is_spacer = own is theirs and flags(own.is_null())
        if not (rows := np.flatnonzero(~(found | is_spacer))).size:
            continue
        start = f"{rows.size:,} row(s) {told}"
        named = f"{start}: {listing(own.take(rows).fill_null('').to_pylist(), 20)}."
        if not log_rows:  # A finding reaches MLflow, and the terminal does not.
            logging.getLogger(__name__).warning(named)
        counted = f"{start}, such as row {rows[0] + 1:,}. `eigenflow inspect` names them."
        yield Finding(code, named if log_rows else counted, attention=own is ours)
