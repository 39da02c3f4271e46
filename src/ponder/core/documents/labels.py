"""Numbers as an answer shows them."""

from __future__ import annotations

import math
from decimal import MIN_EMIN, Context, Decimal
from fractions import Fraction

from ponder.core.numbers.numerals import fraction_text

_DIGITS = 6
_SMALLEST_FULL_FLOAT = 1e-300


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def number_text(number: float | Fraction, log: float | None = None) -> str:
    """Six digits, and more where six would make 1 of what is less. `log` serves below the range of floats.

    >>> number_text(0.123456789), number_text(0.99999999), number_text(0.0, -1000)
    ('0.123457', '0.99999999', '5.07596e-435')
    """
    if isinstance(number, Fraction):
        return fraction_text(number)
    if log is not None and -math.inf < log and number < _SMALLEST_FULL_FLOAT:
        return f"{Context(prec=_DIGITS, Emin=MIN_EMIN).exp(Decimal(log)).normalize(Context(Emin=MIN_EMIN)):e}"
    text = f"{number:.{_DIGITS}g}"
    if (text == "1" and number < 1) or 10**_DIGITS <= abs(number) < 1e15:
        return f"{number:.15g}"
    return text
