"""Numbers, counts and outcomes as a reader sees them. Every plain answer imports this file."""

from __future__ import annotations

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction

from ponder.core.expressions import Value, state_label
from ponder.core.numbers.numerals import fraction_text

Outcome = Value | tuple[Value, ...]  # a row of a distribution: a value, or one for each target

_DIGITS = 6
_SMALLEST_FULL_FLOAT = 1e-300
_BEYOND_FLOATS = Context(prec=_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def outcome_label(outcome: Outcome) -> str:
    return ", ".join(map(state_label, outcome)) if isinstance(outcome, tuple) else state_label(outcome)


def number_text(number: float | Fraction | Decimal, log: float | None = None, digits: int = _DIGITS) -> str:
    """A fraction in full, or so many significant digits. `log` serves below the range of floats.

    Rounding neither makes 1 of what is less nor cuts into the whole part: an answer then has twelve digits
    or more, and a shorter figure has as many more as it needs.

    >>> number_text(0.123456789), number_text(0.99999999), number_text(0.0, -1000)
    ('0.123457', '0.99999999', '5.07596e-435')
    >>> number_text(0.9999712, digits=2), number_text(12345.678, digits=2)
    ('0.99997', '12346')
    >>> number_text(2100000000.00021), number_text(1234567.89)
    ('2100000000', '1234567.89')
    """
    if isinstance(number, Fraction):
        return fraction_text(number)
    if log is not None and -math.inf < log and number < _SMALLEST_FULL_FLOAT:
        number = _BEYOND_FLOATS.exp(Decimal(log))
    if isinstance(number, Decimal):
        return f"{number.normalize(_BEYOND_FLOATS):e}"
    for kept in (digits, 12, 13, 14, 15) if digits == _DIGITS else range(digits, max(digits, 15) + 1):
        text = f"{number:.{kept}g}"
        if not ((text == "1" and number < 1) or ("e+" in text and abs(number) < 1e15)):
            break
    return text
