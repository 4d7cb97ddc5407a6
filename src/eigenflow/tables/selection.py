"""Decide which rows are studied and which columns are features, and say why others are not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding, flag
from eigenflow.tables import identifiers, leaks
from eigenflow.tables.categories import read_categories
from eigenflow.tables.cells import Raw
from eigenflow.tables.columns import Column, with_variety
from eigenflow.tables.names import listing
from eigenflow.tables.reading import vectors
from eigenflow.tables.reading.shapes import take
from eigenflow.tables.records import Roles

IDENTIFIER = "identifier"
FREE_TEXT = "free text"
RAGGED = "ragged lists"
MARKED = "marked in the file"
RELABELS = "relabels the target"
BESIDE = "beside the vector"
CARRIED = (IDENTIFIER, BESIDE, "group")
"""Columns that a model's answers carry along."""
_FINDINGS = {
    BESIDE: ("beside-vector", "a search is by the vector alone, and transform passes the rest on"),
    IDENTIFIER: ("identifier", "an identifier names rows and measures nothing"),
    FREE_TEXT: ("free-text", "free text would become one category per row"),
    RAGGED: ("ragged-lists", "lists that are empty or differ in length are no vectors"),
    MARKED: ("marked-column", "the role in the file is meta, ignore or weight"),
    "date": ("date-column", "a date is no measurement"),
    "constant": ("constant-column", "there is only one value"),
    "empty": ("empty-column", "there are no values"),
    RELABELS: ("target-leak", "the target in other words would give it away"),
}


def without_rows(raw: Raw, unwanted: Sequence[int]) -> tuple[Raw, np.ndarray]:
    """The other rows, and their numbers from 1."""
    numbers = np.arange(1, raw.rows + 1)
    if not unwanted:
        return raw, numbers
    check_rows(unwanted, raw.rows)
    numbers = np.setdiff1d(numbers, unwanted)
    return take(raw, numbers - 1), numbers


def check_rows(unwanted: Sequence[int], rows: int) -> None:
    if max(unwanted) > rows:
        raise InputError(f"drop_rows: there is no row {max(unwanted)}. The last is {rows}.")
    if len(set(unwanted)) == rows:
        raise InputError("drop_rows leaves no row. List fewer.")


def by_content(columns: Sequence[Column], raw: Raw, roles: Roles) -> dict[str, str]:
    """Why columns are no features, judged on all rows, including those without a target."""
    chosen = {*roles.keep, *roles.bypass, *roles.ordinal}
    chosen.update(*raw.vectors.values())
    reasons = {}
    for column in (with_variety(own, raw.variety.get(own.name)) for own in columns):
        name = column.name
        is_date_feature = column.kind == "date" and roles.takes_date(name)
        if name == roles.weights:
            reasons[name] = "weights"
        elif name in roles.drop:
            reasons[name] = "dropped on request"
        elif name in raw.vectors:
            reasons[name] = RAGGED
        elif name in roles.keep or name in roles.bypass or is_date_feature:
            continue
        elif name in (roles.group, roles.time):
            reasons[name] = "group" if name == roles.group else "time"
        elif name in raw.row_names:
            reasons[name] = IDENTIFIER
        elif column.kind == "date":
            reasons[name] = "date"
        elif name in chosen or name in roles.numeric or name in roles.categorical:
            continue
        elif identifiers.is_free_text(column):
            reasons[name] = FREE_TEXT
        elif identifiers.is_identifier(_as_written(column, raw), not raw.header and name == "0"):
            reasons[name] = IDENTIFIER
        elif name in raw.set_aside:
            reasons[name] = MARKED
    return reasons


def by_use(columns: Sequence[Column], targets: Sequence[Column], roles: Roles) -> dict[str, str]:
    """Why further columns are no features, judged on the rows of the study."""
    kept = {*roles.keep, *roles.bypass}
    reasons = {}
    for column in columns:
        if _varies(column):
            continue
        if column.is_missing.all():
            reasons[column.name] = "empty"
        elif column.name not in kept and roles.image_shape is None:  # A picture needs its border.
            reasons[column.name] = "constant"
    others = [c for c in columns if c.name not in reasons and c.name not in kept]
    for target in targets:
        reasons |= dict.fromkeys(leaks.relabelling(others, target), RELABELS)
    return reasons


def explain(dropped: dict[str, str], columns: dict[str, Column], config: Config) -> list[Finding]:
    findings = []
    for reason, (code, why) in _FINDINGS.items():
        if names := tuple(name for name in dropped if dropped[name] == reason):
            remedy = _remedy(reason, [columns[name] for name in names], config)
            message = f"Left out of the features: {listing(names)}; {why}.{remedy}"
            findings.append(Finding(code, message, names, attention=reason in (RELABELS, RAGGED)))
    return findings


def no_features(dropped: dict[str, str], columns: dict[str, Column], config: Config) -> InputError:
    reasons = ", ".join(f"{name[:60]!r} ({why})" for name, why in list(dropped.items())[:6])
    remedies = (
        _remedy(why, [columns[name]], config)
        for name, why in dropped.items()
        if why in ("date", IDENTIFIER, FREE_TEXT, MARKED, RELABELS)
    )
    return InputError(
        f"No column is left as a feature{': ' if reasons else ''}{reasons}."
        f"{next(filter(None, remedies), '')} If the table has more columns, check --separator."
    )


def _remedy(reason: str, columns: Sequence[Column], config: Config) -> str:
    if reason == "date":
        # The flag would replace other steps.
        every = "" if config.steps else "; of all, pass --steps dates"
        return f" To make features of one, pass {flag('keep', columns[0].name)}{every}."
    if reason == RAGGED:
        return f" To use one as labels, pass {flag('categorical', columns[0].name)}."
    if reason == FREE_TEXT:
        if vectors.looks_written(pa.array(columns[0].values.categories[:100]), vectors.BARE):
            return f" To read its cells as vectors, pass {flag('numeric', columns[0].name)}."
        return " To use it, store it as numbers, such as an embedding."
    for column in columns if reason != "empty" else ():
        # Labels that are all rare would be pooled into one, which says nothing.
        if not column.is_labels or np.any(
            np.bincount(column.codes[column.codes >= 0]) >= config.min_category_rows
        ):
            return f" To use one all the same, pass {flag('keep', column.name)}."
    return ""


def _as_written(column: Column, raw: Raw) -> Column:
    """`ALDER` and `Alder` are one category, but they may name two rows."""
    if not column.respelled:
        return column
    return replace(column, values=read_categories(raw.columns[column.name], match_case=True)[0])


def _varies(column: Column) -> bool:
    if column.is_labels:  # A missing value is a category, so "yes" or nothing is information.
        return bool(column.codes.min() < column.codes.max())
    values = column.values
    return bool(abs(values[0]) > abs(values[-1]) or np.fmin.reduce(values) < np.fmax.reduce(values))
