"""The gate: from a config to a table that is ready to study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.sources import addresses as sources
from eigenflow.tables import leaks, names, reader, roles, splitting
from eigenflow.tables.categories import read_categories
from eigenflow.tables.cells import Raw, is_blank
from eigenflow.tables.columns import Column, type_columns
from eigenflow.tables.conform import feature_frame, verbatim
from eigenflow.tables.layout import is_unnamed
from eigenflow.tables.numbers import find_notation
from eigenflow.tables.records import Schema, Table
from eigenflow.tables.repairs import repairs
from eigenflow.tables.targets import Target, read_target

PREFLIGHT_BYTES = 8 * 2**20


def load_table(config: Config) -> Table:
    """Read `config.data`, type its columns and give them roles."""
    raw, digest = reader.read(config)
    return build_table(raw, digest, config)


def preflight(config: Config) -> Table | None:
    """Raise the input errors that can be found at once. A small local table is returned whole."""
    data = sources.address(config)
    if sources.is_url(data):
        return None
    if (
        sources.is_frame(data)
        or (path := sources.local_file(data)).stat().st_size <= PREFLIGHT_BYTES
    ):
        return load_table(config)
    if peeked := reader.peek_names(path, config):
        names.resolve(config, *peeked)
    return None


def build_table(raw: Raw, digest: str, config: Config) -> Table:
    """The table that these cells hold."""
    raw = _without_blank_columns(raw)
    config = names.resolve(config, list(raw.columns), raw.header)
    notation = find_notation(raw, config)
    typed = type_columns(raw, config, notation)
    candidates = [column for name, column in typed.items() if name != config.target]
    dropped = roles.by_content(candidates, raw, config)
    identifiers = [name for name, reason in dropped.items() if reason == roles.IDENTIFIER]

    rows, left_out = _usable_rows(typed, dropped, config)
    columns = typed if len(rows) == raw.rows else {n: c.take(rows) for n, c in typed.items()}
    target = read_target(columns[config.target], config) if config.target else None
    features = [columns[c.name] for c in candidates if c.name not in dropped]
    dropped |= roles.by_use(features, _target_forms(columns, target, config), config)
    dropped = {name: dropped[name] for name in raw.columns if name in dropped}
    features = [column for column in features if column.name not in dropped]
    if not features:
        raise roles.no_features(dropped)

    read = [column for name, column in typed.items() if name not in dropped or column.mixed]
    findings = [*raw.findings, *repairs(read), *roles.explain(dropped), *left_out]
    findings += _duplicates([column for name, column in columns.items() if name not in dropped])
    if target and config.target:
        findings += [*target.findings, *leaks.formula(features, columns[config.target])]
        findings += splitting.unused_structure(candidates, identifiers, config)

    schema = _schema(features, target, dropped, raw, config)
    row_names = (verbatim(name, raw.columns[name].take(rows)) for name in identifiers)
    return Table(
        config=_decided(config, schema),
        digest=digest,
        schema=schema,
        features=feature_frame({column.name: column.values for column in features}),
        target=target.values if target else None,
        groups=_groups(raw, rows, config),
        times=splitting.read_times(columns[config.time], config) if config.time else None,
        row_names=next(row_names, None),
        dropped=dropped,
        reading=raw.reading | ({"decimal": notation.mark or "."} if raw.reading else {}),
        findings=tuple(findings),
    )


def no_values(role: str, name: str) -> InputError:
    return InputError(f"{role}: column {name!r} has no values. Choose another column.")


def rows_without(role: str, name: str, count: int, rows: int) -> Finding:
    message = f"{count:,} row(s) have no {role} in {name!r} and were left out."
    return Finding(f"missing-{role}", message, (name,), attention=count > 0.2 * rows)


def _schema(
    features: Sequence[Column],
    target: Target | None,
    dropped: dict[str, str],
    raw: Raw,
    config: Config,
) -> Schema:
    return Schema(
        columns=tuple(column.name for column in features),
        levels={c.name: tuple(c.values.categories) for c in features if c.is_labels},
        target=config.target,
        task=target.task if target else None,
        classes=target.classes if target else (),
        identifiers=tuple(n for n, why in dropped.items() if why in (roles.IDENTIFIER, "group")),
        missing=tuple(config.missing),
        layout=tuple(name for name in raw.columns if name not in raw.row_names),
        worded=tuple(column.name for column in features if column.words),
    )


def _decided(config: Config, schema: Schema) -> Config:
    name = config.name or sources.default_name(sources.address(config))
    return config.model_copy(update={"name": name, "task": schema.task})


def _without_blank_columns(raw: Raw) -> Raw:
    """A column with neither a name nor a value is only a stray separator."""
    columns = {
        name: cells
        for name, cells in raw.columns.items()
        if not (is_unnamed(name, raw.header) and is_blank(cells[:1])[0] and is_blank(cells).all())
    }
    return replace(raw, columns=columns or raw.columns)


def _usable_rows(
    columns: dict[str, Column], dropped: dict[str, str], config: Config
) -> tuple[np.ndarray, list[Finding]]:
    """The positions of the rows that can be studied, and what was left out."""
    usable = np.ones(len(next(iter(columns.values())).values), bool)
    findings = []
    for role, name in (("target", config.target), ("time", config.time)):
        if name is not None and (gaps := usable & columns[name].gaps).any():
            usable &= ~gaps
            if not usable.any():
                raise no_values(role, name)
            findings.append(rows_without(role, name, int(gaps.sum()), len(gaps)))
    if usable.sum() < 2:
        raise InputError("The table has only one usable row. A study needs several.")
    return np.flatnonzero(usable), findings


def _target_forms(
    columns: dict[str, Column], target: Target | None, config: Config
) -> list[Column]:
    """The target as written and, after a threshold, as it is predicted."""
    if target is None or config.target is None:
        return []
    written = columns[config.target]
    if config.threshold is None:
        return [written]
    return [written, Column(written.name, "number", target.values.to_numpy(float))]


def _groups(raw: Raw, rows: np.ndarray, config: Config) -> np.ndarray | None:
    if config.group is None:
        return None
    # As text, since long numeric ids would collide as floats.
    labels, _ = read_categories(
        raw.columns[config.group].take(rows), config.missing, config.match_case
    )
    return splitting.read_groups(Column(config.group, "text", labels), config.group_pattern)


def _duplicates(columns: Sequence[Column]) -> list[Finding]:
    count = splitting.duplicate_rows(columns)
    message = (
        f"{count:,} row(s) repeat an earlier row. They are kept, and rows with identical features "
        "share a fold, so that no model is tested on a row it was trained on."
    )
    return [Finding("duplicate-rows", message)] if count else []
