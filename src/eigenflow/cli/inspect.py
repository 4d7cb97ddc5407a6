"""`eigenflow inspect`: how a table is read."""

import json
import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import typer

from eigenflow.cli.options import FORMAT, ROLES, AsJson, Source, with_flags
from eigenflow.findings import Finding

if TYPE_CHECKING:
    from eigenflow.tables.records import Table

commands = typer.Typer()

_SHOWN_COLUMNS = 60
_NAME_WIDTH = 36
_FLAGS = re.compile(r"""(--[a-z-]+ ('[^']*'|"'"|\S)+( (?=--))?)+""")


@commands.command()
@with_flags(ROLES, FORMAT)
def inspect(source: Source, as_json: AsJson = False, **options: Any) -> None:
    """Show how a table is read, and why."""
    from eigenflow.config.files import load_config
    from eigenflow.streaming.intake import load_table, streamed_finding
    from eigenflow.tables.splitting import duplicate_finding

    config = load_config(source, **options, log_rows=True)  # Nothing here is recorded.
    table = load_table(config)
    findings = [*streamed_finding(table, exact=not config.steps), *table.findings]
    findings += duplicate_finding(table)
    if as_json:
        listed = [finding.to_dict() for finding in findings]
        typer.echo(json.dumps(table.to_dict() | {"findings": listed}, indent=2))
    else:
        typer.echo("\n".join(map(_printable, describe(table, findings))))


def describe(table: "Table", findings: Sequence[Finding]) -> Iterator[str]:
    schema = table.schema
    yield (
        f"{table.name}: {table.total_rows:,} rows, {len(schema.numeric):,} numeric and "
        f"{len(schema.categorical):,} categorical features"
    )
    if schema.sparse:
        filled = table.features.nnz / (table.rows * len(schema.columns))
        yield f"A sparse matrix with {table.features.nnz:,} values ({100 * filled:.2g}% filled)"
    if table.reading:
        yield "Read with " + ", ".join(f"{key}={value!r}" for key, value in table.reading.items())
    yield _target(table)
    yield ""
    features = [_feature(table, name) for name in schema.inputs[:_SHOWN_COLUMNS]]
    dropped = [(name, "left out", "", why) for name, why in table.dropped.items()]
    yield from _aligned(
        [("Column", "Read as", "Missing", "Values"), *features, *dropped[:_SHOWN_COLUMNS]]
    )
    if hidden := len(schema.inputs) - len(features) + len(dropped[_SHOWN_COLUMNS:]):
        yield f"... and {hidden:,} more columns; --json lists them all."
    width = min(100, shutil.get_terminal_size().columns)
    for title, attention in (("Check", True), ("Handled", False)):
        if listed := [finding for finding in findings if finding.attention == attention]:
            yield from ("", title)
        for finding in listed:
            yield from _wrapped(f"- {finding.message} [{finding.code}]", width)


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Flags stay on one line with their values, so that they can be copied."""
    tied = _FLAGS.sub(lambda flags: flags[0].replace(" ", "\0"), _printable(text))
    lines = textwrap.wrap(
        tied, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return (line.replace("\0", " ") for line in lines)


def _target(table: "Table") -> str:
    target = table.target
    if target is None:
        return "No target: PCA alone. To compare models, pass --target."
    if table.schema.task == "regression":
        return f"Target {target.name!r}: regression, from {target.min():g} to {target.max():g}"
    counts = target.value_counts().sort_index()
    classes = _some([f"{label} ({count:,} rows)" for label, count in counts.items()], 8)
    threshold = "" if table.roles.threshold is None else f" >= {table.roles.threshold:g}"
    return f"Target {target.name!r}{threshold}: classification into {classes}"


def _feature(table: "Table", name: str) -> tuple[str, str, str, str]:
    if parts := table.schema.vectors.get(name):
        absent = min(table.missing_counts.get(part, 0) for part in parts)
        return name, "vector", f"{absent:,}" if absent else "", f"{len(parts):,} numbers"
    values = table.column(name)
    missing = f"{count:,}" if (count := table.missing_counts.get(name)) else ""
    if name in table.schema.dates:
        first, last = (date(1970, 1, 1) + timedelta(day // 1) for day in values.agg(["min", "max"]))
        return name, "date", missing, f"{first} to {last}"
    if name not in table.schema.levels:
        return name, "numeric", missing, f"{values.min():g} to {values.max():g}"
    levels = table.schema.levels[name]
    kind = "ordinal" if name in table.roles.ordinal else "categorical"
    return name, kind, missing, _some([_cut(level, 20) for level in levels], 3)


def _aligned(rows: Sequence[tuple[str, str, str, str]]) -> Iterator[str]:
    width = min(_NAME_WIDTH, max(len(row[0]) for row in rows))
    for name, kind, missing, note in rows:
        yield f"{_cut(name, width):{width}}  {kind:11}  {missing:>7}  {note}".rstrip()


def _some(items: Sequence[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def _printable(line: str) -> str:
    """Control characters in a name would steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
