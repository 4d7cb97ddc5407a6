"""Numbers and names as the report writes them."""

import math

from eigenflow.evaluation.digits import Digits

MISSING = "\N{EN DASH}"


def number(value: float | None) -> str:
    """About four significant digits, in any unit.

    >>> number(3.14159), number(123456.7), number(2.5e-9)
    ('3.142', '123,457', '2.5e-09')
    """
    if value is None or not math.isfinite(value):
        return MISSING
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value + 0.0:.4g}"


def tick(value: float) -> str:
    """A number short enough for an axis.

    >>> tick(0.25), tick(250_000), tick(1e-5)
    ('0.25', '250k', '1e-5')
    """
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(unit, 1e4) <= abs(value) < 1e3 * unit:
            return f"{value / unit:.4g}{suffix}"
    if 0 < abs(value) < 1e-3:
        mantissa, exponent = f"{value:.2e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}"
    return f"{value + 0.0:.5g}"


def score(value: float | None, digits: Digits, sign: str = "") -> str:
    """As the verdict writes it."""
    return MISSING if value is None or not math.isfinite(value) else digits(value, sign)


def percent(share: float, decimals: int = 1) -> str:
    """A share that is rounded neither to nothing nor to everything.

    >>> percent(0.8552), percent(0.9999), percent(0.0001)
    ('85.5%', '>99.9%', '<0.1%')
    """
    step = 10.0 ** -(decimals + 2)
    if 0 < share < step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= share < 1 - 1e-12:
        return f">{1 - step:.{decimals}%}"
    return f"{share:.{decimals}%}"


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
