"""The numbers in which a question is worked: floats, exact fractions or rational functions.

The API turns `exact=True` into a number type, and everything below it is handed that one object. The plan
and the kernels only add and multiply, so another exact type needs no more than a subclass of `ExactType`.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from ponder.core.numbers.balls import TINY
from ponder.core.numbers.decimals import as_fractions, holds_reals, logarithm, scaled
from ponder.core.numbers.rational_functions import RationalFunction, common_multiple
from ponder.errors import TooLarge
from ponder.limits import MAX_LOG_WEIGHT

Scalar: TypeAlias = Any  # a number of whichever type is in use, which is only known at run time

_ROUNDING = 2.3e-16
_SAFE_BITS = 960


class NumberType(ABC):
    """Says how a model's weights become tables, and how the entries of those tables are worked."""

    is_exact: bool
    dtype: type  # of a table
    zero: Scalar
    one: Scalar

    @abstractmethod
    def convert(self, number: Scalar) -> Scalar:
        """A rational number, or one of this type, as this type."""

    @abstractmethod
    def normalised(self, weights: np.ndarray) -> np.ndarray:
        """A model's weights, each divided by the sum along the last axis."""

    @abstractmethod
    def table(self, weights: np.ndarray) -> np.ndarray:
        """A model's weights as the table of a factor."""

    @abstractmethod
    def divide(self, top: Scalar, bottom: Scalar) -> Scalar:
        """The quotient of two numbers, or of two arrays entry by entry."""

    def zeros(self, shape: int | Sequence[int]) -> np.ndarray:
        return np.full(shape, self.zero, object) if self.is_exact else np.zeros(shape)


class ExactType(NumberType):
    """Quotients that are never rounded, as fractions are quotients of integers.

    Each table is brought to a common denominator, and the kernels add and multiply the numerators alone.
    """

    is_exact, dtype = True, object

    @abstractmethod
    def as_ratio(self, number: Scalar) -> tuple[Scalar, Scalar]:
        """The numerator and the denominator of a table's entry, in lowest terms and hashable."""

    @abstractmethod
    def common_denominator(self, denominators: Iterable[Scalar]) -> Scalar:
        """The least common multiple."""

    @abstractmethod
    def bits(self, denominator: Scalar) -> int:
        """How long a denominator is, from which the planner estimates the cost of arithmetic."""

    @abstractmethod
    def log(self, number: Scalar) -> float:
        """The natural logarithm, which is minus infinity only for zero."""


class FloatType(NumberType):
    is_exact, dtype = False, np.float64
    zero, one = 0.0, 1.0

    def __reduce__(self) -> str:
        return "FLOATS"

    def convert(self, number: Scalar) -> float:
        return float(number)

    def normalised(self, weights: np.ndarray) -> np.ndarray:
        if weights.dtype == object:  # rows of irrational numbers already sum to 1
            return (weights if holds_reals(weights) else FRACTIONS.normalised(weights)).astype(np.float64)
        sums = weights.sum(axis=-1, keepdims=True)
        # A row that misses 1 by rounding alone stays as it is, so saving and loading change no bit.
        is_off = np.abs(sums - 1) > weights.shape[-1] * _ROUNDING
        is_ready = weights.dtype == np.float64 and not np.count_nonzero(is_off)
        return weights if is_ready else weights / np.where(is_off, sums, 1.0)

    def table(self, weights: np.ndarray) -> np.ndarray:
        """Weights beyond the range of floats are kept as they are; the engine gives them exponents."""
        if weights.dtype != object:
            return weights
        if not holds_reals(weights):
            return weights.astype(np.float64) if all(map(_fits_a_float, weights.flat)) else weights
        mantissas, exponents = zip(*map(scaled, weights.flat))
        if not (widest := max(map(abs, exponents))):
            return np.array(mantissas).reshape(weights.shape)
        if widest > MAX_LOG_WEIGHT / math.log(2):
            raise TooLarge(
                f"a probability or a weight lies beyond exp(±{MAX_LOG_WEIGHT:.0e})",
                hint="bound the power, as in exp(-min(x, 1e9))",
            )
        return weights

    def divide(self, top: Scalar, bottom: Scalar) -> Scalar:
        return top / bottom


class FractionType(ExactType):
    zero, one = Fraction(0), Fraction(1)

    def __reduce__(self) -> str:
        return "FRACTIONS"

    def convert(self, number: Scalar) -> Fraction:
        return Fraction(number)

    def normalised(self, weights: np.ndarray) -> np.ndarray:
        rows = as_fractions(weights)
        sums = rows.sum(axis=-1, keepdims=True)
        return rows if all(total == 1 for total in sums.flat) else rows / sums

    def table(self, weights: np.ndarray) -> np.ndarray:
        """A question that depends on an irrational weight is refused, so a rough stand-in for one will do."""
        if weights.dtype != object:
            return as_fractions(weights)
        if not holds_reals(weights):
            return weights
        rough = (mantissa * (TINY if power < 0 else 1) for mantissa, power in map(scaled, weights.flat))
        return np.array(list(map(Fraction, rough)), dtype=object).reshape(weights.shape)

    def divide(self, top: Scalar, bottom: Scalar) -> Scalar:
        return _fractions_of(top, bottom)

    def as_ratio(self, number: Scalar) -> tuple[int, int]:
        return (number.item() if isinstance(number, np.generic) else number).as_integer_ratio()

    def common_denominator(self, denominators: Iterable[int]) -> int:
        return math.lcm(*denominators)

    def bits(self, denominator: int) -> int:
        return denominator.bit_length()

    def log(self, number: Fraction) -> float:
        return logarithm(number)


class FunctionType(FractionType):
    """Rational functions of a model's constants. Whatever is constant stays a fraction, which is quicker."""

    def __reduce__(self) -> str:
        return "FUNCTIONS"

    def convert(self, number: Scalar) -> Scalar:
        return number if type(number) is RationalFunction else Fraction(number)

    def normalised(self, weights: np.ndarray) -> np.ndarray:
        if RationalFunction not in map(type, weights.flat if weights.dtype == object else ()):
            return super().normalised(weights)
        sums = weights.sum(axis=-1, keepdims=True)
        return weights if all(total == 1 for total in sums.flat) else self.divide(weights, sums)

    def divide(self, top: Scalar, bottom: Scalar) -> Scalar:
        return np.frompyfunc(lambda one, other: self.convert(one) / other, 2, 1)(top, bottom)

    def as_ratio(self, number: Scalar) -> tuple[Scalar, Scalar]:
        return number.as_ratio() if type(number) is RationalFunction else super().as_ratio(number)

    def common_denominator(self, denominators: Iterable[Scalar]) -> Scalar:
        return reduce(common_multiple, denominators, 1)

    def bits(self, denominator: Scalar) -> int:
        """The work on polynomials has a limit of its own."""
        return denominator.bit_length() if isinstance(denominator, int) else 0

    def log(self, number: Scalar) -> float:
        """A function has no one size, and all that matters is whether it is 0."""
        return 0.0 if number else -math.inf


FLOATS, FRACTIONS, FUNCTIONS = FloatType(), FractionType(), FunctionType()
_fractions_of = np.frompyfunc(Fraction, 2, 1)


def number_type(exact: bool) -> NumberType:
    """The type that the API's `exact` asks for."""
    return FRACTIONS if exact else FLOATS


def _fits_a_float(weight: Fraction | float) -> bool:
    top, bottom = weight.as_integer_ratio()
    return abs(top.bit_length() - bottom.bit_length()) < _SAFE_BITS or not top
