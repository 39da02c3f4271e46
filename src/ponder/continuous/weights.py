"""Weights that never underflow: a fraction while one will do, and from then on a logarithm."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np


class Log:
    """A weight held as its natural logarithm; for an estimate, as an array with one for each variant."""

    __slots__ = ("log",)

    def __init__(self, log: Any) -> None:
        self.log = log

    def __mul__(self, other: Weight) -> Log:
        return Log(self.log + log_of(other))

    def __add__(self, other: Weight) -> Log:
        return Log(np.logaddexp(self.log, log_of(other)))

    __rmul__, __radd__ = __mul__, __add__

    def __bool__(self) -> bool:
        return bool(np.any(self.log > -math.inf))


Weight = int | Fraction | Log


def log_of(weight: Weight) -> Any:
    if isinstance(weight, Log):
        return weight.log
    if weight and not 1e-300 < weight < 1e300:
        return math.log(weight.numerator) - math.log(weight.denominator)
    return math.log(weight) if weight else -math.inf


def product_of(weights: Iterable[Weight]) -> Weight:
    return reduce(operator.mul, weights, 1)


def quotient(top: Weight, bottom: Weight) -> Weight:
    if isinstance(top, Log) or isinstance(bottom, Log):
        return Log(log_of(top) - log_of(bottom))
    return Fraction(top) / bottom


def plain(weight: Weight) -> Any:
    return np.exp(weight.log) if isinstance(weight, Log) else weight


def is_rational(*numbers: Any) -> bool:
    return all(isinstance(number, (int, Fraction)) for number in numbers)


def fraction_near(log: float) -> Fraction:
    """A fraction that is exp(log) to a float's precision, however far outside a float's range."""
    if log == -math.inf:
        return Fraction(0)
    twos = round(log / math.log(2))
    mantissa = Fraction(math.exp(log - twos * math.log(2)))
    return mantissa * (1 << twos) if twos >= 0 else mantissa / (1 << -twos)


def exact_or_log(number: Any) -> Weight:
    return number if is_rational(number) else Log(log_of(number))
