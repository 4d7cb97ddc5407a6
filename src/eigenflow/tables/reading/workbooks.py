"""Read a sheet of an Excel or OpenDocument workbook."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from eigenflow.config.sections import ReadingSettings
from eigenflow.errors import InputError, suggest
from eigenflow.findings import Finding, flag
from eigenflow.tables.cells import Cells
from eigenflow.tables.names import Spellings, fold, listing
from eigenflow.tables.reading.frames import from_objects, spell
from eigenflow.tables.reading.layout import HEAD_ROWS, Layout, lay_out
from eigenflow.tables.reading.tidy import count_notes
from eigenflow.tables.records import Known


def read_sheet(
    path: Path, config: ReadingSettings, known: Known
) -> tuple[Layout, dict[str, Cells], int]:
    """The sheet's layout, its columns, and the number of footnotes below them."""
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheet = _choose(book, config.sheet, known.names)
            others = [name for name in book.sheet_names if name != sheet.name]
            rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
    except CalamineError as error:
        raise InputError(
            f"The workbook cannot be read ({error}). Save it again, without a password."
        ) from None
    left = sheet.start[1] if sheet.start else 0
    rows = [row[left:] for row in rows] if left else rows
    skip = config.skip_rows or 0
    head = _spelled(rows[skip : skip + HEAD_ROWS])
    layout = lay_out(head, range(skip, skip + len(head) + 1), config, known)
    body = rows[layout.body :]
    end = len(body) - count_notes(_spelled(body[1:][-40:]), layout.required)
    columns = [from_objects(cells) for cells in zip(*body[:end], strict=True)]
    columns = columns or [pa.array([], pa.string())] * len(layout.names)
    findings = layout.findings
    if others and config.sheet is None:
        message = (
            f"The sheet {sheet.name!r} was read, and not {listing(others)}. "
            f"To read another, pass {flag('sheet', others[0])} or the like."
        )
        findings = (Finding("other-sheets", message), *findings)
    layout = replace(layout, reading={"sheet": sheet.name} | layout.reading, findings=findings)
    notes = sum(map(any, _spelled(body[end:])))
    return layout, dict(zip(layout.names, columns, strict=True)), notes


def _spelled(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[(spell(cell) or "").strip() for cell in row] for row in rows]


def _choose(book: CalamineWorkbook, wanted: str | None, expected: Collection[str]) -> CalamineSheet:
    """The wanted sheet, or the first that is neither a cover page nor a list of the columns."""
    names = book.sheet_names
    if wanted is not None:
        if found := Spellings(names).candidates(wanted) or [n for n in names if n == wanted]:
            return _load(book, found[0])
        if wanted.isdecimal() and int(wanted) < len(names):
            return _load(book, names[int(wanted)])
        raise InputError(f"sheet: there is no sheet {wanted!r}. {suggest(wanted, names)}")
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [_load(book, name) for name in shown or names]
    folded = set(map(fold, expected))
    sheets = [sheet for sheet in sheets if _mentions(sheet, folded)] or sheets
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if 4 * sheet.height * sheet.width >= largest)


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _mentions(sheet: CalamineSheet, names: set[str]) -> bool:
    top = _spelled(sheet.to_python(nrows=20)) if names and sheet.height else []
    return any(fold(cell) in names for row in top for cell in row)
