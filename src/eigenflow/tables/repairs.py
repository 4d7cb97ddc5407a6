"""Report what was done to cells in order to read them."""

from collections.abc import Sequence

from eigenflow.findings import Finding, flag
from eigenflow.tables.columns import Column
from eigenflow.tables.names import listing

# The attribute of a column: the code, whether it needs attention, and the message.
_REPAIRS = {
    "non_numbers": (
        "stray-words",
        True,
        "{count:,} cell(s) among the numbers of {names} are no numbers or have another unit, and "
        "count as missing. Correct them, or name them with --missing.",
    ),
    "non_dates": (
        "stray-words",
        True,
        "{count:,} cell(s) among the dates of {names} are no dates, and count as missing. "
        "Correct them, or name them with --missing.",
    ),
    "mixed": (
        "mixed-column",
        True,
        "{names}: mostly numbers, but read as labels because of the many words among them. "
        "To count the words as missing, pass {numeric}.",
    ),
    "infinite": (
        "infinite-values",
        False,
        "{count:,} infinite value(s) in {names} count as missing.",
    ),
    "limits": (
        "detection-limits",
        False,
        "Cells in {names} give a limit. One with < counts as half of it, and one with "
        "> as the limit. To count them as missing, name them with --missing.",
    ),
    "unit": (
        "units-in-cells",
        False,
        "{names}: read as numbers, without the unit, currency or percent sign.",
    ),
    "respelled": (
        "merged-spellings",
        False,
        "In {names}, labels that differ only in case or a final point count as one. "
        "To tell them apart, pass --match-case.",
    ),
}


def repairs(columns: Sequence[Column], retype: bool = False) -> list[Finding]:
    """`retype` is whether the user can still choose the columns' types, as a model's are fixed."""
    findings = []
    for attribute, (code, attention, message) in _REPAIRS.items():
        marks = {column.name: mark for column in columns if (mark := getattr(column, attribute))}
        if names := tuple(marks):
            count = sum(mark for mark in marks.values() if isinstance(mark, int))
            text = message.format(
                names=listing(names), count=count, numeric=flag("numeric", *names[:6])
            )
            if retype and attribute == "non_numbers":
                text += f" If they are labels, pass {flag('categorical', *names[:6])}."
            findings.append(Finding(code, text, names, attention))
    return findings
