"""Conversions between exact numbers, floats and the decimals that people write."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np

from ponder.core.numbers.rational_functions import RationalFunction
from ponder.core.numbers.rationals import whole
from ponder.core.numbers.reals import Number, Real

PRECISION = 2.0**-42  # a bound on the relative error of a float that stands for an exact number

_SAFE_EXPONENT = 960
_SAFE_LEAST = 2.0**-_SAFE_EXPONENT
_NUMERAL = re.compile(r"[+-]?((\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][+-]?\d{1,3})?|\d{1,40}/[1-9]\d{0,40})")


def exactly(number: Number | Decimal | np.floating) -> Fraction:
    """The number as a fraction. A float stands for the shortest decimal that reads back as it: 0.1 is 1/10.

    A `Real` is rounded to as many digits as a float has, however large or small it is.
    """
    if type(number) is Fraction:
        return number
    if type(number) is Real:
        return number.fraction()
    return Fraction(str(number) if isinstance(number, (float, np.floating)) else number)


def as_weight(number: Number) -> Fraction | Real:
    """A number as exact tables hold it."""
    return number if isinstance(number, (Real, RationalFunction)) else exactly(number)


def logarithm(number: Fraction | float | Real) -> float:
    """The natural logarithm, also of 0 and of a number outside the range of floats.

    >>> round(logarithm(Fraction(1, 10**400)) / math.log(10))
    -400
    """
    if not number:
        return -math.inf
    if isinstance(number, Real):
        mantissa, exponent = number.frexp()
        return math.log(number) if abs(exponent) < 1_000 else math.log(mantissa) + exponent * math.log(2)
    if isinstance(number, Fraction) and not 1e-300 < number < 1e300:
        return math.log(number.numerator) - math.log(number.denominator)
    return math.log(number)


def scaled(number: Number | np.floating) -> tuple[float, int]:
    """A float, and the power of 2 by which to multiply it; that is 0 unless the number is beyond floats."""
    if type(number) is Real:
        if number.is_within(PRECISION) and _SAFE_LEAST < abs(number.centre) < 1 / _SAFE_LEAST:
            return number.centre, 0
        mantissa, exponent = number.frexp(PRECISION)
        return (mantissa, exponent) if abs(exponent) > _SAFE_EXPONENT else (math.ldexp(mantissa, exponent), 0)
    top, bottom = (number.item() if isinstance(number, np.generic) else number).as_integer_ratio()
    exponent = top.bit_length() - bottom.bit_length()
    if abs(exponent) <= _SAFE_EXPONENT:
        return top / bottom, 0
    return (top << max(0, -exponent)) / (bottom << max(0, exponent)), exponent


def as_float(number: Number) -> float:
    """The nearest float, which is infinite if the number is too large."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def as_fractions(numbers: np.ndarray) -> np.ndarray:
    """An object array of `Fraction`s."""
    if numbers.dtype == object:
        return np.array([exactly(number) for number in numbers.flat], dtype=object).reshape(numbers.shape)
    distinct, places = np.unique(numbers.ravel(), return_inverse=True)
    fractions = np.array([exactly(number) for number in distinct.tolist()], dtype=object)
    return fractions[places].reshape(numbers.shape)


def holds_reals(numbers: np.ndarray) -> bool:
    return numbers.dtype == object and Real in map(type, numbers.flat)


def number_named(text: str) -> int | Fraction | None:
    """The number that a text stands for, if there is one."""
    if not _NUMERAL.fullmatch(text):
        return None
    return whole(Fraction(text))
