"""Numbers and names as the report writes them."""

import math

from eigenflow.evaluation import wording

MISSING = "\N{EN DASH}"


def number(value: float | None) -> str:
    """About four significant digits, in any unit.

    >>> number(3.14159), number(123456.7), number(2.5e-9)
    ('3.142', '123,457', '2.5e-09')
    """
    if value is None or not math.isfinite(value):
        return MISSING
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value + 0.0:.4g}"


def score(value: float | None, sign: str = "") -> str:
    """As the verdict writes it."""
    return MISSING if value is None or not math.isfinite(value) else wording.number(value, sign)


def signed(value: float | None) -> str:
    return score(value, "+")


def percent(share: float) -> str:
    return f"{share:.1%}" if math.isfinite(share) else MISSING


def count(value: float, noun: str = "", plural: str = "") -> str:
    """
    >>> count(1, "row"), count(1599, "row"), count(2, "class", "classes")
    ('1 row', '1,599 rows', '2 classes')
    """
    word = noun if value == 1 or not noun else plural or f"{noun}s"
    return f"{value:,.0f} {word}".strip()


def shorten(name: object, limit: int = 36) -> str:
    """Cut the middle out of a long name, as similar names mostly differ at one end.

    >>> shorten("concentration of sulphates (mg/l)", 20)
    'concentrati…s (mg/l)'
    """
    text, tail = str(name), limit * 2 // 5
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"
