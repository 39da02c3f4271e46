"""Whole numbers and fractions: their sizes and their roots."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction
from typing import SupportsAbs, TypeVar, cast

from ponder.core.numbers.balls import MARGIN
from ponder.limits import MAX_RESULT_BITS

Rational = int | Fraction
_Number = TypeVar("_Number", bound=SupportsAbs[object])


def whole(number: Rational) -> Rational:
    """A whole number as an int, which is many times faster than a fraction."""
    return number.numerator if number.denominator == 1 else number


def bit_length(number: Rational) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def check_bits(bits: Rational) -> None:
    """Definitions that square one another would double the digits at each link."""
    if bits > MAX_RESULT_BITS:
        raise OverflowError(f"a number may have at most {MAX_RESULT_BITS:,} bits")


def whole_root(number: int, degree: int) -> int | None:
    """The root of a whole number that is not negative, if that root is whole too."""
    if degree == 2 or number < 2:
        root = math.isqrt(number)
    elif degree >= number.bit_length():
        return None
    else:
        root = 1 << -(-number.bit_length() // degree)
        with suppress(OverflowError):  # Newton's method is slow from far above
            root = int(2 ** (math.log2(number) / degree) * MARGIN) + 1
        while (nearer := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root:
            root = nearer
    return root if number < 2 or root**degree == number else None


def rational_root(number: Rational, degree: int) -> Rational | None:
    top = whole_root(number.numerator, degree)
    bottom = None if top is None else whole_root(number.denominator, degree)
    return None if top is None or bottom is None else top if bottom == 1 else Fraction(top, bottom)


def magnitude(number: _Number) -> _Number:
    """`abs`, whose result a type checker would take for any object."""
    return cast(_Number, abs(number))
