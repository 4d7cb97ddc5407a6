"""Remove what stands in a table without being data: blanks, repeated headers, totals and notes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from eigenflow.findings import Finding
from eigenflow.tables.cells import Cells, Raw, as_text, flags, is_blank, is_figure, is_text
from eigenflow.tables.numbers import Notation, read_numbers
from eigenflow.tables.reading.layout import Layout
from eigenflow.tables.records import Known

_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|(?P<mean>average|mean))\s*:?", re.IGNORECASE
)
_MARKED = re.compile(r"# |\*|```|©|\x1a|(sources?|notes?|quelle)\b.*[: ]", re.IGNORECASE)
_SENTENCE = re.compile(r".*: .*|(\S+ ){2,}\S+\.|(\S+ ){6}.*")


def count_notes(rows: Sequence[Sequence[str]], width: int) -> int:
    """How many of these last rows are notes or blank. A row that was cut short is neither."""
    start = len(rows)
    while width > 1 and start:
        row, set_off = rows[start - 1], start > 1 and not any(rows[start - 2])
        if any(row) and not _is_note(row, width, set_off):
            break
        start -= 1
    return len(rows) - start


def _is_note(row: Sequence[str], width: int, set_off: bool) -> bool:
    alone = not any(row[1:])
    if not row[0] or is_figure(row[0]) or (len(row) >= width and not alone):
        return False
    if _MARKED.match(row[0]) or _SENTENCE.fullmatch(row[0]):
        return True
    return " " in row[0] and (set_off or len(row) == 1)


def assemble(layout: Layout, columns: dict[str, Cells], notes: int, known: Known) -> Raw:
    """The cells that were read by a layout, without the rows that are no data."""
    message = f"{notes} line(s) below the table were taken for footnotes and left out."
    findings = layout.findings + ((Finding("footnotes", message),) if notes else ())
    raw = Raw(columns, layout.header, layout.row_names, layout.reading, findings, layout.notes)
    raw = replace(raw, set_aside=layout.set_aside)
    return tidy(raw, known)


def tidy(raw: Raw, known: Known) -> Raw:
    blank = _blank_rows(raw := _without_headers(raw))
    data = _without_totals(_without(raw, blank), known)
    if not blank.size or not known.keeps_blank_rows:
        return data
    filled = np.delete(np.arange(raw.rows), blank)
    end = filled[data.rows - 1] + 1 if data.rows else 0
    raw = replace(raw, findings=data.findings, totals=data.totals)
    if data.rows < len(filled):  # Blank rows around totals only set them off.
        return _without(raw, np.arange(end, raw.rows))
    if not _is_padding(raw.rows - end, data, known):
        return raw
    message = (
        f"{raw.rows - end:,} row(s) of bare separators end the table, and were left out. "
        "If one is a row of missing values, write NA in it."
    )
    return _without(raw, np.arange(end, raw.rows), Finding("blank-rows", message))


def _is_padding(count: int, data: Raw, known: Known) -> bool:
    """Whether the blank rows after `data` are a spreadsheet's unused ones.

    pandas writes a row of missing values alike. But that row would have a name or a target if the
    others do, and several are unlikely where some column never lacks a value.
    """
    if not (count and data.rows) or len(data.columns) == 1:
        return False
    if not known.model:  # If a row of labels is lost here, their count shows it.
        return True
    names = {*known.model.identifiers, known.model.target, *data.row_names}
    full = {name for name, cells in data.columns.items() if not is_blank(cells).any()}
    is_named = data.header and not full.isdisjoint(names)
    return is_named or (count > 1 and not full.issubset(known.reading.incomplete))


def _without_headers(raw: Raw) -> Raw:
    if raw.header and (repeats := _repeated_headers(raw)).size:
        message = f"The header is repeated on {repeats.size:,} row(s), which were left out."
        raw = _without(raw, repeats, Finding("repeated-header", message))
    return raw


def _without_totals(raw: Raw, known: Known) -> Raw:
    while raw.rows > 2 and (label := _total_label(raw)) is not None:
        if known.model and label not in known.reading.totals:
            message = "The last row looks like totals. The study had none, so it counts as a row."
            doubt = () if label in known.levels else (Finding("total-row", message),)
            return replace(raw, findings=raw.findings + doubt)
        message = "The last row holds totals or averages of the others, so it was left out."
        raw = _without(raw, np.array([raw.rows - 1]), Finding("total-row", message))
        raw = replace(raw, totals=(*raw.totals, label))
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
    could_be_data = len(raw.columns) < 2 or all(re.fullmatch(r"\d\d?", n) for n in raw.columns)
    for name, cells in raw.columns.items():
        if not is_text(cells) or could_be_data:
            return np.array([], int)
        same = flags(pc.equal(pc.utf8_trim(cells, " \ufeff"), name))
        repeated &= is_blank(cells) if name.startswith("Unnamed") else same
        if not repeated.any():
            break
    return np.flatnonzero(repeated)


def _total_label(raw: Raw) -> str | None:
    """If the last row holds totals, the word that says so, which may be blank."""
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
        return labelled[0][0]
    if not labelled and (last[0] or not before[0] or raw.rows < 10):
        return None
    sums = means = summable = 0
    stacked = any(map(_TOTAL.fullmatch, before))  # An average below the totals.
    for cells in columns:
        values = read_numbers(cells, Notation(assumed=".")).values
        others = values[:-1][np.isfinite(values[:-1])]
        if np.count_nonzero(others) > 1:
            summable += bool(np.isfinite(values[-1]))
            sums += bool(np.isclose(values[-1], others.sum(), rtol=1e-3))
            means += bool(abs(values[-1] - others.mean()) < 0.005 * others.std())
    if labelled:
        return labelled[0][0] if stacked or sums + means > 0 else None
    return "" if sums >= max(2, summable / 2) else None
