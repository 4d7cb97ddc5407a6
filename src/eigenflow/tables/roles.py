"""Decide which columns are features, and say why the others are not."""

from collections.abc import Sequence

import numpy as np

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.findings import Finding
from eigenflow.tables import identifiers, leaks
from eigenflow.tables.cells import Raw
from eigenflow.tables.columns import Column
from eigenflow.tables.names import listing

IDENTIFIER = "identifier"
RELABELS = "relabels the target"
_FINDINGS = {
    IDENTIFIER: ("identifier", "they name rows and measure nothing"),
    "free text": ("free-text", "free text would become one category per row"),
    "date": ("date-column", "dates are no features, though they can order the folds (--time)"),
    "constant": ("constant-column", "they have one value only"),
    "empty": ("empty-column", "they have no values"),
    RELABELS: ("target-leak", "they are the target in other words, and would give it away"),
}


def by_content(columns: Sequence[Column], raw: Raw, config: Config) -> dict[str, str]:
    """Why columns are no features, judged on all rows, including those without a target."""
    chosen = {*config.keep, *config.bypass, *config.ordinal}
    reasons = {}
    for column in columns:
        name = column.name
        if name in config.drop:
            reasons[name] = "dropped on request"
        elif name in config.keep or name in config.bypass:
            continue
        elif name in (config.group, config.time):
            reasons[name] = "group" if name == config.group else "time"
        elif name in raw.row_names:
            reasons[name] = IDENTIFIER
        elif column.kind == "date":
            reasons[name] = "date"
        elif name in chosen or name in config.numeric or name in config.categorical:
            continue
        elif identifiers.is_free_text(column):
            reasons[name] = "free text"
        elif identifiers.is_identifier(column, not raw.header and name == "0"):
            reasons[name] = IDENTIFIER
    return reasons


def by_use(columns: Sequence[Column], targets: Sequence[Column], config: Config) -> dict[str, str]:
    """Why further columns are no features, judged on the rows of the study."""
    kept = {*config.keep, *config.bypass}
    reasons = {}
    for column in columns:
        if _varies(column):
            continue
        if column.gaps.all():
            reasons[column.name] = "empty"
        elif column.name not in kept and config.image_shape is None:  # A picture needs its border.
            reasons[column.name] = "constant"
    others = [c for c in columns if c.name not in reasons and c.name not in kept]
    for target in targets:
        reasons |= dict.fromkeys(leaks.relabelling(others, target), RELABELS)
    return reasons


def explain(dropped: dict[str, str]) -> list[Finding]:
    findings = []
    for reason, (code, why) in _FINDINGS.items():
        if names := tuple(name for name in dropped if dropped[name] == reason):
            remedy = "" if reason == "empty" else " To use one, pass --keep."
            message = f"Left out of the features: {listing(names)}; {why}.{remedy}"
            findings.append(Finding(code, message, names, attention=reason == RELABELS))
    return findings


def no_features(dropped: dict[str, str]) -> InputError:
    reasons = ", ".join(f"{name[:60]!r} ({why})" for name, why in list(dropped.items())[:6])
    return InputError(
        f"No column is left as a feature{': ' if reasons else ''}{reasons}. "
        "Use one with --keep, or check --separator."
    )


def _varies(column: Column) -> bool:
    if column.is_labels:  # A gap is a category, so "yes" or nothing is information.
        return bool(column.codes.min() < column.codes.max())
    values = column.values
    return bool(abs(values[0]) > abs(values[-1]) or np.fmin.reduce(values) < np.fmax.reduce(values))
