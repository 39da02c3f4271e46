"""Arithmetic on constants, within the limit on their digits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ponder.core.expressions.evaluation import OPERATIONS
from ponder.core.numbers.reals import Real, bit_length, settled
from ponder.errors import PonderError
from ponder.limits import MAX_NUMBER_BITS

_MAX_DIGITS = int(MAX_NUMBER_BITS * math.log10(2))


def _too_many_digits() -> PonderError:
    return PonderError(f"this number has more than {_MAX_DIGITS:,} digits", hint="use a smaller one")


def tidy(value: Any) -> Any:
    """A rational number as a fraction, and a whole one as an int; a number past the limits is refused."""
    if type(value) is Real:
        value = settled(value)
    if type(value) is Fraction:
        if bit_length(value) > MAX_NUMBER_BITS:
            raise _too_many_digits()
        return value.numerator if value.denominator == 1 else value
    if type(value) is int and value.bit_length() > MAX_NUMBER_BITS:
        raise _too_many_digits()
    if type(value) is float and not math.isfinite(value):
        raise PonderError("this number is too large", hint="use a smaller one")
    return value


@lru_cache(maxsize=1024)
def number_written(digits: str) -> int | Fraction:
    exponent = digits.lower().partition("e")[2]
    if len(digits) > _MAX_DIGITS or (exponent and abs(int(exponent)) > _MAX_DIGITS):
        raise _too_many_digits()
    return tidy(Fraction(digits))


def calculate(op: str, values: Sequence[Any]) -> Any:
    """An operation on constants."""
    try:
        return tidy(OPERATIONS[op](*values))
    except ZeroDivisionError:
        raise PonderError("this divides by zero", hint="guard it: a / b if b != 0 else 0") from None
    except OverflowError:
        raise PonderError("this number is too large", hint="use a smaller one") from None
    except ValueError:
        raise PonderError(f"{op} has no real value here", hint="its argument must be positive") from None
