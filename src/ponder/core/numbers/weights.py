"""Weights that never underflow: a fraction while one will do, and from then on a logarithm."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce

import numpy as np

from ponder.core.numbers.decimals import logarithm
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.reals import Number


class Log:
    """A weight held as its natural logarithm; for an estimate, as an array with one for each variant."""

    __slots__ = ("log",)

    def __init__(self, log: Numbers) -> None:
        self.log = log

    def __mul__(self, other: Weight) -> Weight:
        return Log(self.log + log_of(other))

    def __add__(self, other: Weight) -> Weight:
        return Log(np.logaddexp(self.log, log_of(other)))

    __rmul__, __radd__ = __mul__, __add__

    def __bool__(self) -> bool:
        return bool(np.any(self.log > -math.inf))


class PowerOfE(Log):
    """`factor * e^exponent`, both rational. The power may cancel, and leave a fraction after all."""

    __slots__ = ("exponent", "factor")

    def __init__(self, exponent: Fraction | int, factor: Fraction | int) -> None:
        super().__init__(exponent + logarithm(factor))
        self.exponent, self.factor = exponent, factor

    def __mul__(self, other: Weight) -> Weight:
        if isinstance(other, PowerOfE):
            return power_of_e(self.exponent + other.exponent, self.factor * other.factor)
        return (
            power_of_e(self.exponent, self.factor * other)
            if not isinstance(other, Log) and is_rational(other)
            else super().__mul__(other)
        )

    def __add__(self, other: Weight) -> Weight:
        if isinstance(other, PowerOfE) and other.exponent == self.exponent:
            return PowerOfE(self.exponent, self.factor + other.factor)
        return super().__add__(other)

    __rmul__, __radd__ = __mul__, __add__


Weight = int | Fraction | Log


def power_of_e(exponent: Fraction | int, factor: Fraction | int = 1) -> Weight:
    return PowerOfE(exponent, factor) if exponent and factor else factor


def shared_power(weights: Iterable[Weight]) -> Weight:
    """The power of e of which all the weights are rational multiples, if there is one; else 1."""
    exponents = {weight.exponent if isinstance(weight, PowerOfE) else 0 for weight in weights}
    return power_of_e(exponents.pop()) if len(exponents) == 1 else 1


def log_of(weight: Number | Log) -> Numbers:
    return weight.log if isinstance(weight, Log) else logarithm(weight)


def product_of(weights: Iterable[Weight]) -> Weight:
    return reduce(operator.mul, weights, 1)


def quotient(top: Weight, bottom: Weight) -> Weight:
    if isinstance(bottom, PowerOfE):
        return top * PowerOfE(-bottom.exponent, 1 / Fraction(bottom.factor))
    if isinstance(top, Log) or isinstance(bottom, Log):
        return Log(log_of(top) - log_of(bottom))
    return Fraction(top) / bottom


def plain(weight: Weight) -> Numbers:
    return np.exp(weight.log) if isinstance(weight, Log) else weight


def is_rational(*numbers: object) -> bool:
    return all(isinstance(number, (int, Fraction)) for number in numbers)


def fraction_near(log: float) -> Fraction:
    """A fraction that is exp(log) to a float's precision, however far outside a float's range."""
    if log == -math.inf:
        return Fraction(0)
    twos = round(log / math.log(2))
    mantissa = Fraction(math.exp(log - twos * math.log(2)))
    return mantissa * (1 << twos) if twos >= 0 else mantissa / (1 << -twos)


def exact_or_log(number: Number | Log) -> Weight:
    return number if isinstance(number, (int, Fraction)) else Log(log_of(number))
