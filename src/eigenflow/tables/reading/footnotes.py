"""Tell the notes below a table from its last rows."""

import re
from collections.abc import Sequence

from eigenflow.tables.cells import is_figure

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
