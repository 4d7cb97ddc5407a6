"""Remove what stands in a saved table without being data: blanks, repeated headers and totals."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from eigenflow.findings import Finding
from eigenflow.tables.cells import Raw, as_text, flags, is_blank, is_text
from eigenflow.tables.numbers import Notation, read_numbers

_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|(?P<mean>average|mean))\s*:?", re.IGNORECASE
)


def tidy(raw: Raw) -> Raw:
    raw = _without(raw, _blank_rows(raw))
    if raw.header and (repeats := _repeated_headers(raw)).size:
        message = f"The header is repeated on {repeats.size:,} row(s), which were left out."
        raw = _without(raw, repeats, Finding("repeated-header", message))
    while raw.rows > 2 and _ends_in_total(raw):
        message = "The last row holds totals or averages of the others, so it was left out."
        raw = _without(raw, np.array([raw.rows - 1]), Finding("total-row", message))
    return raw


def _without(raw: Raw, rows: np.ndarray, *findings: Finding) -> Raw:
    if not rows.size:
        return raw
    if rows[0] == raw.rows - rows.size:
        columns = {name: cells[: rows[0]] for name, cells in raw.columns.items()}
    else:
        kept = np.delete(np.arange(raw.rows), rows)
        columns = {name: cells.take(kept) for name, cells in raw.columns.items()}
    return replace(raw, columns=columns, findings=raw.findings + findings)


def _blank_rows(raw: Raw) -> np.ndarray:
    rows = np.arange(raw.rows)
    for cells in raw.columns.values():
        if rows.size:
            rows = rows[is_blank(cells if rows.size == raw.rows else cells.take(rows))]
    return rows


def _repeated_headers(raw: Raw) -> np.ndarray:
    """The rows where files were joined end to end."""
    repeated = np.ones(raw.rows, bool)
    for name, cells in list(raw.columns.items())[:4]:
        if not is_text(cells) or len(raw.columns) < 2:
            return np.array([], int)
        same = flags(pc.equal(pc.utf8_trim(cells, " \ufeff"), name))
        repeated &= is_blank(cells) if name.startswith("Unnamed") else same
        if not repeated.any():
            break
    return np.flatnonzero(repeated)


def _ends_in_total(raw: Raw) -> bool:
    columns = list(raw.columns.values())[:30]
    before, last = (
        [(as_text(cells[row : row + 1])[0].as_py() or "").strip() for cells in columns]
        for row in (raw.rows - 2, raw.rows - 1)
    )
    labelled = [
        label
        for cell, cells in zip(last, columns, strict=True)
        if is_text(cells)
        and (label := _TOTAL.fullmatch(cell))
        and pc.sum(pc.match_substring(cells, cell)).as_py() == 1
    ]
    # "Average" is also a common category, so there the numbers must bear it out.
    if any(not label["mean"] for label in labelled) and last.count("") > before.count(""):
        return True
    if not labelled and (last[0] or not before[0] or raw.rows < 10):
        return False
    sums = means = summable = 0
    stacked = any(map(_TOTAL.fullmatch, before))  # An average below the totals.
    for cells in columns:
        values = read_numbers(cells, Notation(assumed=".")).values
        others = values[:-1][np.isfinite(values[:-1])]
        if np.count_nonzero(others) > 1:
            summable += bool(np.isfinite(values[-1]))
            sums += bool(np.isclose(values[-1], others.sum(), rtol=1e-3))
            means += bool(abs(values[-1] - others.mean()) < 0.005 * others.std())
    return stacked or sums + means > 0 if labelled else sums >= max(2, summable / 2)
