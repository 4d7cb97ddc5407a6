"""Checks that no accident of the table decides what PCA sees, whatever its cause."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from eigenflow.config import Config
from eigenflow.findings import Finding, flag
from eigenflow.tables import extremes, selection
from eigenflow.tables.cells import Raw, flags, is_text
from eigenflow.tables.columns import Column
from eigenflow.tables.reading import vectors
from eigenflow.tables.records import Roles

_MANY = 8
"""Dummies of a column, or values in a cell."""
_CHARACTERS_PER_VALUE, _BYTES_PER_VALUE = 16, 3


def check_features(
    features: Sequence[Column],
    target: Column | None,
    numbers: np.ndarray | None,
    roles: Roles,
    config: Config,
) -> list[Finding]:
    """`target` is that of a regression, and `numbers` are those of the rows in the file."""
    measured = extremes.Ranges.of([column for column in features if column.kind == "number"])
    measured.require_scale(extremes.FEATURE_SCALE, config.scaler)
    targets = extremes.Ranges.of([target] if target else [])
    targets.require_scale(extremes.TARGET_SCALE)
    findings = extremes.missing_codes(measured + targets)
    if any(step != "dates" for step in config.steps):  # PCA then sees other numbers than these.
        return findings
    bypass = set(roles.bypass)
    main = [column for column in features if column.name not in bypass]
    dummies = {column.name: _dummies(column, config) for column in main if column.is_labels}
    if not findings and numbers is not None:  # Rows that hold such a code are not to blame.
        numeric = [column for column in main if column.kind in ("number", "boolean")]
        findings += extremes.dominant_rows(numeric, numbers, sum(dummies.values()), config)
    if config.scaler == "standard":  # The others leave a column's dummies little variance.
        findings += _swamping(dummies, len(main) - len(dummies) + sum(dummies.values()))
    return findings


def left_out_content(raw: Raw, dropped: dict[str, str], features: int) -> Iterator[Finding]:
    """Flag columns that are no features, although their cells hold more than the features do."""
    for name, reason in dropped.items():
        cells = raw.columns[name]
        if reason not in (selection.IDENTIFIER, selection.FREE_TEXT) or not is_text(cells):
            continue
        probe = cells.take(np.linspace(0, raw.rows - 1, 50).astype(int)).fill_null("")
        # Bytes have become text, with a stand-in for each that is no character.
        is_binary = flags(pc.match_substring_regex(probe, r"[\x00\x{fffd}]")).mean() > 0.5
        per_value = _BYTES_PER_VALUE if is_binary else _CHARACTERS_PER_VALUE
        values = max(
            pc.mean(pc.count_substring_regex(probe, r"[^\s,;|]+")).as_py(),
            pc.mean(pc.utf8_length(probe)).as_py() / per_value,
        )
        if values >= max(_MANY, features):
            remedy = (
                f"pass {flag('numeric', name)}, which reads each cell as a vector"
                if vectors.looks_written(cells, vectors.BARE)
                else "turn its bytes into lists of numbers, as numpy.frombuffer does"
                if is_binary
                else "store it as numbers, such as an embedding"
            )
            message = (
                f"{name!r} is no feature ({reason}), yet it holds most of the table: about "
                f"{values:,.0f} words or values a row, beside {features:,} feature(s). To study "
                f"it, {remedy}. If it does not matter, pass {flag('drop', name)}."
            )
            yield Finding("left-out-content", message, (name,), attention=True)


def _dummies(column: Column, config: Config) -> int:
    if column.values.ordered or column.distinct + column.is_missing.any() <= 2:
        return 1
    counts = np.bincount(column.codes.astype(np.intp) + 1)
    own = int(np.sum(counts >= config.min_category_rows))
    return min(own + int(own < np.count_nonzero(counts)), config.max_categories)


def _swamping(dummies: dict[str, int], width: int) -> Iterator[Finding]:
    for name, count in dummies.items():
        if count >= _MANY and 2 * width <= 3 * count < 3 * width:
            message = (
                f"The {count} dummies of {name!r} are {count / width:.0%} of the columns that PCA "
                "sees, and of their variance, so most components only tell its categories apart. "
                f"If it names rows or batches, pass {flag('drop', name)}. If it is a feature, pass "
                f"{flag('bypass', name)} to give it to the models beside the components."
            )
            yield Finding("dominant-dummies", message, (name,), attention=True)
