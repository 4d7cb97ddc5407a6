"""The gate: from a table's cells to a table that is ready to study."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.runtime.redaction import redact
from eigenflow.sources.addresses import address, default_name
from eigenflow.tables import balance, dates, embeddings, leaks, names, selection, splitting
from eigenflow.tables.cells import Raw, is_blank, is_text
from eigenflow.tables.columns import Column, date_column, date_formats, labels_column, type_columns
from eigenflow.tables.conform import feature_frame, verbatim
from eigenflow.tables.numbers import Notation, NumberFormat, find_notation
from eigenflow.tables.reading.layout import is_unnamed
from eigenflow.tables.records import Counts, Reading, Roles, Schema, Table
from eigenflow.tables.repairs import repairs
from eigenflow.tables.targets import Target, read_target
from eigenflow.tables.weights import read_weights


def build_table(
    raw: Raw, digest: str, config: Config, counts: Counts | None = None, sparse: bool = False
) -> Table:
    """The table that these cells hold. If they are a sample, `counts` are those of all rows.

    With `sparse`, the features are not among them, and the caller adds those.
    """
    unwanted = [] if counts else config.drop_rows  # A sample is without them already.
    raw, numbers = selection.without_rows(_without_blank_columns(raw), unwanted)
    roles = names.resolve(config, list(raw.columns), raw.header, raw.encoding_hint)
    notation = find_notation(raw, config)
    written = type_columns(raw, roles, notation)
    candidates = [column for name, column in written.items() if name != roles.target]
    dropped = selection.by_content(candidates, raw, roles)
    identifiers = [name for name, reason in dropped.items() if reason == selection.IDENTIFIER]
    formats = date_formats((c for c in candidates if c.name not in dropped), raw, roles, notation)
    typed = written | {name: _days(written[name], raw, formats[name], notation) for name in formats}
    if counts:
        typed = {name: _recounted(column, counts) for name, column in typed.items()}

    rows, left_out = _usable_rows(written, roles)
    columns = typed if len(rows) == raw.rows else {n: c.take(rows) for n, c in typed.items()}
    target = read_target(columns[roles.target], roles) if roles.target else None
    features = [columns[c.name] for c in candidates if c.name not in dropped]
    in_vectors = {part for parts in raw.vectors.values() for part in parts}
    layout = tuple(name for name in raw.columns if name not in raw.row_names)
    if not raw.vectors and embeddings.is_plain_vector(layout, config):
        # A constant number has its part in lengths and angles.
        in_vectors = {column.name for column in features if column.kind == "number"}
    single = [column for column in features if column.name not in in_vectors]
    dropped |= selection.by_use(single, _target_forms(columns, target, roles), roles)
    others = (column.name for column in features if column.name not in dropped)
    beside = embeddings.beside_vector(others, raw.vectors, roles, config)
    dropped |= dict.fromkeys(beside, selection.BESIDE)
    dropped = {name: dropped[name] for name in raw.columns if name in dropped}
    features = [column for column in features if column.name not in dropped]
    if not (features or sparse):
        raise selection.no_features(dropped, columns, config)

    read = [column for name, column in typed.items() if name not in dropped or column.mixed]
    findings = [
        *raw.findings,
        *repairs(read, retype=True),
        *selection.explain(dropped, columns, config),
    ]
    findings += _left_out(
        roles, *((counts.left_out, counts.rows) if counts else (left_out, raw.rows))
    )
    row_numbers = None if counts and (counts.rows > raw.rows or config.drop_rows) else numbers[rows]
    quantity = columns[roles.target] if roles.target and target and not target.classes else None
    findings += balance.check_features(features, quantity, row_numbers, roles, config)
    findings += balance.left_out_content(raw, dropped, len(features))
    if target and roles.target:
        findings += [*target.findings, *leaks.formula(features, columns[roles.target])]
        if target.classes and roles.threshold is None:
            findings += leaks.spelling(features, columns[roles.target])
        findings += splitting.unused_structure(candidates, identifiers, roles)

    formats = {name: form for name, form in formats.items() if name not in dropped}
    schema = Schema(
        columns=tuple(column.name for column in features),
        levels={c.name: tuple(c.values.categories) for c in features if c.is_labels},
        target=roles.target,
        task=target.task if target else None,
        classes=target.classes if target else (),
        identifiers=tuple(n for n in dropped if dropped[n] in selection.CARRIED),
        missing=notation.missing,
        layout=layout,
        numeric_with_text=tuple(column.name for column in features if column.words),
        dates={name: bool(form.day_first) for name, form in formats.items()},
        date_units={name: form.unit for name, form in formats.items() if form.unit},
        weights=roles.weights,
        vectors={name: parts for name, parts in raw.vectors.items() if {*parts} - dropped.keys()},
        transposed=bool(config.transpose),
        threshold=roles.threshold,
        reading=_reading(raw, written, features, roles),
    )
    row_names = (verbatim(name, raw.columns[name].take(rows)) for name in identifiers)
    name = config.name or default_name(address(config))
    time, weights = (
        written[role].take(rows) if role else None for role in (roles.time, roles.weights)
    )
    groups, group_keys = _groups(raw, rows, roles, notation)
    return Table(
        digest=digest,
        schema=replace(schema, writes_vector=embeddings.writes_vector(schema, config)),
        features=feature_frame({column.name: column.values for column in features}),
        target=target.values if target else None,
        groups=groups,
        group_keys=group_keys,
        spelled=tuple(column.name for column in features if column.is_spelled),
        times=splitting.read_times(time, roles, notation.day_first) if time else None,
        row_names=next(row_names, None),
        row_numbers=row_numbers,
        dropped=dropped,
        reading=raw.reading | ({"decimal": notation.mark or "."} if raw.reading else {}),
        findings=tuple(findings),
        roles=roles,
        name=name,
        address=redact(address(config)),
        weights=read_weights(weights.name, weights.values) if weights else None,
    )


def no_values(role: str, name: str) -> InputError:
    return InputError(f"{role}: column {name!r} has no values. Choose another column.")


def _reading(raw: Raw, written: dict[str, Column], features: list[Column], roles: Roles) -> Reading:
    separator, encoding = raw.reading.get("separator"), raw.reading.get("encoding", "utf")
    read = [*(column.name for column in features), *filter(None, (roles.target, roles.weights))]
    # Those of a text file that are no text were converted while it was parsed.
    forms = {
        name: NumberFormat(".")
        if separator and not is_text(raw.columns[name])
        else written[name].form
        for name in read
    }
    return Reading(
        separator=separator,
        encoding=None if encoding.lower().startswith("utf") else encoding,
        notes=raw.notes,
        totals=raw.totals,
        numbers={name: form for name, form in forms.items() if form != NumberFormat()},
        incomplete=tuple(column.name for column in features if column.is_missing.any()),
    )


def _days(column: Column, raw: Raw, form: dates.DateFormat, notation: Notation) -> Column:
    if form.day_first is None:
        raise dates.ambiguous(column.name, column.values)
    return date_column(column.name, raw.columns[column.name], form, notation)


def _recounted(column: Column, counts: Counts) -> Column:
    if column.is_labels:
        return column
    return replace(column, words=counts.words[column.name], infinite=counts.infinite[column.name])


def _without_blank_columns(raw: Raw) -> Raw:
    """A column with neither a name nor a value is only a stray separator."""
    columns = {
        name: cells
        for name, cells in raw.columns.items()
        if not (is_unnamed(name, raw.header) and is_blank(cells[:1])[0] and is_blank(cells).all())
    }
    return replace(raw, columns=columns or raw.columns)


def _usable_rows(columns: dict[str, Column], roles: Roles) -> tuple[np.ndarray, Counter[str]]:
    """The positions of the rows that can be studied, and how many lack each role."""
    usable = np.ones(len(next(iter(columns.values())).values), bool)
    left_out = Counter[str]()
    for role, name in (("target", roles.target), ("time", roles.time)):
        if name is not None and (missing := usable & columns[name].is_missing).any():
            usable &= ~missing
            if not usable.any():
                raise no_values(role, name)
            left_out[role] = int(missing.sum())
    if usable.sum() < 2:
        raise InputError("The table has only one usable row. A study needs several.")
    return np.flatnonzero(usable), left_out


def _left_out(roles: Roles, counts: Counter[str], rows: int) -> Iterator[Finding]:
    for role, count in counts.items():
        name = getattr(roles, role)
        message = f"{count:,} row(s) have no {role} in {name!r} and were left out."
        yield Finding(f"missing-{role}", message, (name,), attention=count > 0.2 * rows)


def _target_forms(columns: dict[str, Column], target: Target | None, roles: Roles) -> list[Column]:
    """The target as written and, after a threshold, as it is predicted."""
    if target is None or roles.target is None:
        return []
    written = columns[roles.target]
    if roles.threshold is None:
        return [written]
    return [written, Column(written.name, "number", target.values.to_numpy(float))]


def _groups(
    raw: Raw, rows: np.ndarray, roles: Roles, notation: Notation
) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """Each row's code, and the groups' keys."""
    if roles.group is None:
        return None, ()
    # As text, since long numeric ids would collide as floats.
    labels = labels_column(roles.group, raw.columns[roles.group].take(rows), notation)
    keys = splitting.group_keys(labels.values.categories, roles.group_pattern, roles.group)
    return splitting.read_groups(labels, roles.group_pattern), tuple(dict.fromkeys(keys))
