"""Decimals as exact fractions."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import Any

import numpy as np

_NUMERAL = re.compile(r"[+-]?((\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][+-]?\d{1,3})?|\d{1,40}/[1-9]\d{0,40})")


def exactly(number: Any) -> Fraction:
    """A float stands for the shortest decimal that reads back as it: 0.1 is 1/10."""
    if type(number) is Fraction:
        return number
    return Fraction(str(number)) if isinstance(number, (float, np.floating)) else Fraction(number)


def logarithm(number: Fraction | float) -> float:
    """Of 0 too, and of a fraction outside the range of floats.

    >>> round(logarithm(Fraction(1, 10**400)) / math.log(10))
    -400
    """
    if not number:
        return -math.inf
    if isinstance(number, Fraction) and not 1e-300 < number < 1e300:
        return math.log(number.numerator) - math.log(number.denominator)
    return math.log(number)


def as_fractions(numbers: np.ndarray) -> np.ndarray:
    """An object array of `Fraction`s."""
    if numbers.dtype == object:
        return np.array([exactly(number) for number in numbers.flat], dtype=object).reshape(numbers.shape)
    distinct, places = np.unique(numbers.ravel(), return_inverse=True)
    fractions = np.array([exactly(number) for number in distinct.tolist()], dtype=object)
    return fractions[places].reshape(numbers.shape)


def number_named(text: str) -> int | Fraction | None:
    """The number that a text spells, if it spells one."""
    if not _NUMERAL.fullmatch(text):
        return None
    number = Fraction(text)
    return number.numerator if number.denominator == 1 else number
