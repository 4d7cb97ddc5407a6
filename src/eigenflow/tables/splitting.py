"""What the folds need to know about rows: their groups, their times, and their repeats."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from eigenflow.errors import InputError
from eigenflow.findings import Finding, flag
from eigenflow.tables import identifiers
from eigenflow.tables.columns import Column
from eigenflow.tables.dates import date_order
from eigenflow.tables.hashing import twin_codes
from eigenflow.tables.names import listing, words
from eigenflow.tables.records import Roles, Table

_TIME_WORDS = {"time", "year", "day", "week", "period", "date", "timestamp"}


def read_groups(column: Column, pattern: str | None) -> np.ndarray:
    """Integer codes of a column of labels. A row without a group is a group of its own."""
    codes = column.codes.astype(np.int64)
    if pattern:
        keys = [group_of(label, pattern, column.name) for label in column.values.categories]
        codes = np.append(pd.factorize(pd.Series(keys))[0], -1)[codes]
    if codes.max() < 1:
        raise InputError(
            f"group: column {column.name!r} does not give two groups, so no row can be held out. "
            "Choose another column or pattern."
        )
    missing = codes < 0
    codes[missing] = codes.max() + 1 + np.arange(missing.sum())
    return pd.factorize(codes)[0]


def group_keys(labels: Iterable[str], pattern: str | None, name: str) -> list[str]:
    """Each label's group, spelled so that two tables can be matched. A blank one has none."""
    texts = (label.strip() for label in labels)
    return [(group_of(t, pattern, name) if pattern and t else t).casefold() for t in texts]


def read_times(column: Column, roles: Roles, day_first: bool | None) -> np.ndarray:
    """Integer ranks of a column without missing values."""
    order = column.values
    if column.name in roles.ordinal:
        order = column.codes
    elif column.is_labels:
        order = date_order(column.name, column.values, day_first)
    times, ranks = np.unique(order, return_inverse=True)
    if len(times) < 2:
        raise InputError(
            f"time: column {column.name!r} is the same in every row, so no row is later than "
            "another. Choose another column."
        )
    return ranks


def unused_structure(
    columns: Sequence[Column], named_rows: Sequence[str], roles: Roles
) -> list[Finding]:
    """Flag subjects and times that the folds ignore."""
    findings = []
    for column in columns if roles.group is None else ():
        pattern = identifiers.group_pattern(column) if column.name in named_rows else None
        if identifiers.names_subjects(column) or _recurs(column, named_rows):
            remedy = flag("group", column.name)
        elif pattern:
            remedy = f"{flag('group', column.name)} {flag('group_pattern', pattern)}"
        else:
            continue
        message = (
            f"{column.name!r} looks like subjects with several rows each. Scores flatter when one "
            f"subject's rows are on both sides of a split. If so, pass {remedy}."
        )
        findings.append(Finding("possible-group", message, (column.name,), attention=True))
    if roles.time is None and (names := tuple(c.name for c in columns if _is_time(c))):
        message = (
            f"{listing(names)} looks like a time, but rows are split at random. "
            f"If you will predict later rows from earlier ones, pass {flag('time', names[0])}."
        )
        findings.append(Finding("possible-time", message, names, attention=True))
    return findings


def duplicate_finding(table: Table) -> list[Finding]:
    """Counts the rows that repeat another. With a target, a study's plan says this in its place."""
    count = pd.DataFrame({"x": twin_codes(table.features), "y": table.target}).duplicated().sum()
    message = (
        f"{count:,} row(s) repeat an earlier row. They are kept, and rows with identical features "
        "share a fold, so that no model is tested on a row it was trained on."
    )
    return [Finding("duplicate-rows", message)] if count else []


def group_of(label: str, pattern: str, name: str) -> str:
    match = re.search(pattern, label)
    if match is None:
        raise InputError(
            f"group_pattern: {pattern} does not match {label!r} in column {name!r}. "
            "It has to match every value."
        )
    return repr(match.groups() or match[0])


def _recurs(column: Column, named_rows: Sequence[str]) -> bool:
    return column.name in named_rows and 5 <= column.distinct <= np.sum(~column.is_missing) / 2


def _is_time(column: Column) -> bool:
    if column.kind == "date":
        return True
    if column.kind != "number" or not _TIME_WORDS.intersection(words(column.name)):
        return False
    steps = np.diff(column.values)  # In a panel, time starts again with each subject.
    return bool(4 * np.sum(steps < 0) < np.sum(steps > 0)) and column.distinct > 2
