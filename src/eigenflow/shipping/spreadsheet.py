"""Keep users' text from running as a formula when a table we wrote opens in a spreadsheet."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with an apostrophe before each name or cell that would start a formula.

    >>> escape_formulas(pd.DataFrame({"=a": ["@b", "-1.5"]})).to_dict("list")
    {"'=a": ["'@b", '-1.5']}
    """
    safe = frame.rename(columns=_as_text, index=None if _is_numeric(frame.index) else _as_text)
    for position, dtype in enumerate(frame.dtypes):
        if not _is_numeric(dtype):
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    return safe


def unescaped(cell: str) -> str:
    """
    >>> unescaped("'=1+1"), unescaped("'tis")
    ('=1+1', "'tis")
    """
    return cell[1:] if _as_text(cell[1:]) == cell else cell


def _is_numeric(values: Any) -> bool:
    return pd.api.types.is_numeric_dtype(values)


def _as_text(value: Any) -> Any:
    risky = isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value)
    return f"'{value}" if risky else value
