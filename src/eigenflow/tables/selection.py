"""Decide which columns are features, and say why the others are not."""

from collections.abc import Sequence

import numpy as np

from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.tables import identifiers, leaks
from eigenflow.tables.cells import Raw
from eigenflow.tables.columns import Column
from eigenflow.tables.names import listing
from eigenflow.tables.records import Roles

IDENTIFIER = "identifier"
RELABELS = "relabels the target"
_FINDINGS = {
    IDENTIFIER: ("identifier", "they name rows and measure nothing"),
    "free text": ("free-text", "free text would become one category per row"),
    "date": ("date-column", "they hold dates, which can order the folds (--time)"),
    "constant": ("constant-column", "they have one value only"),
    "empty": ("empty-column", "they have no values"),
    RELABELS: ("target-leak", "they are the target in other words, and would give it away"),
}
_REMEDIES = {"empty": "", "date": " To make features of them, pass --steps dates."}


def by_content(columns: Sequence[Column], raw: Raw, roles: Roles) -> dict[str, str]:
    """Why columns are no features, judged on all rows, including those without a target."""
    chosen = {*roles.keep, *roles.bypass, *roles.ordinal}
    reasons = {}
    for column in columns:
        name = column.name
        is_date_feature = roles.dates and column.kind == "date" and name != roles.group
        if name == roles.weights:
            reasons[name] = "weights"
        elif name in roles.drop:
            reasons[name] = "dropped on request"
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
            reasons[name] = "free text"
        elif identifiers.is_identifier(column, not raw.header and name == "0"):
            reasons[name] = IDENTIFIER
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


def explain(dropped: dict[str, str]) -> list[Finding]:
    findings = []
    for reason, (code, why) in _FINDINGS.items():
        if names := tuple(name for name in dropped if dropped[name] == reason):
            remedy = _REMEDIES.get(reason, " To use one, pass --keep.")
            message = f"Left out of the features: {listing(names)}; {why}.{remedy}"
            findings.append(Finding(code, message, names, attention=reason == RELABELS))
    return findings


def no_features(dropped: dict[str, str]) -> InputError:
    reasons = ", ".join(f"{name[:60]!r} ({why})" for name, why in list(dropped.items())[:6])
    way = "--steps dates" if "date" in dropped.values() else "--keep"
    return InputError(
        f"No column is left as a feature{': ' if reasons else ''}{reasons}. "
        f"Use one with {way}, or check --separator."
    )


def _varies(column: Column) -> bool:
    if column.is_labels:  # A missing value is a category, so "yes" or nothing is information.
        return bool(column.codes.min() < column.codes.max())
    values = column.values
    return bool(abs(values[0]) > abs(values[-1]) or np.fmin.reduce(values) < np.fmax.reduce(values))
