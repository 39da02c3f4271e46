"""The numbers in a derivation: an exact `Fraction`, a float, or a `Decimal` that is too small for one."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable, Mapping
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction

from ponder.core.documents.labels import Outcome
from ponder.core.expressions import show_value
from ponder.core.numbers.numerals import fraction_text
from ponder.errors import TooLarge

Amount = Fraction | float | Decimal
Result = Amount | Mapping[Outcome, Amount]  # a number, or a distribution
Interval = tuple[float, float]

MAX_DIGITS = 200_000
WIDE = Context(prec=17, Emin=MIN_EMIN, Emax=MAX_EMAX)

_FRACTION = re.compile(rf"(-?[0-9]{{1,{MAX_DIGITS}}})(?:/([1-9][0-9]{{0,{MAX_DIGITS}}}))?")
_DECIMAL = re.compile(r"-?[0-9]{1,400}(\.[0-9]{1,400})?([eE][+-]?[0-9]{1,6})?")
_VAST = re.compile(r"-?[0-9.]{1,800}[eE][+-]?[0-9]{7,300}")


def rounded(number: Fraction) -> float | Decimal:
    in_range = number == 0 or sys.float_info.min < abs(number) < sys.float_info.max
    return float(number) if in_range else WIDE.divide(Decimal(number.numerator), Decimal(number.denominator))


def from_log(logarithm: float) -> Decimal:
    return WIDE.exp(Decimal(logarithm))


def write_number(number: Amount | int) -> str:
    """`3/4` and `1` are exact; `0.75` and `1.0` are rounded. A comparison is `true` or `false`."""
    if isinstance(number, bool):
        return show_value(number)
    if isinstance(number, float):
        return repr(float(number))
    if isinstance(number, Decimal):
        return f"{number:e}"
    return fraction_text(number)


def read_number(text: object) -> tuple[Fraction, bool]:
    """The number that `write_number` wrote, and whether it is exact."""
    if isinstance(text, str):
        if parts := _FRACTION.fullmatch(text):
            return Fraction(int(Decimal(parts[1])), int(Decimal(parts[2] or 1))), True
        if _DECIMAL.fullmatch(text):
            return Fraction(Decimal(text)), False
        if _VAST.fullmatch(text):
            raise TooLarge("one of its numbers has an exponent of more than six digits")
    raise ValueError(f"{str(text)[:40]!r} is not a fraction or a decimal in quotes")


def outcome_key(outcome: Hashable) -> str:
    """An outcome as a saved derivation has it: unlike its label, quoted as a question would quote it."""
    return ", ".join(map(show_value, outcome)) if isinstance(outcome, tuple) else show_value(outcome)
