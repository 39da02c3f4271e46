"""Interval arithmetic on arrays. Each end has an exponent of its own, so nothing overflows or underflows."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

LOG_2 = math.log(2)
_OUTWARDS = np.array([[-1.0], [1.0]])
_ROUNDING = 2.0**-50  # of one operation: several times what NumPy's functions commit
_LARGEST_EXPONENT = 2.0**50
_SMALLEST_FRACTION = -200_000  # as a power of 2
_LEAST_FACTORIAL = 0.4616321449683623  # where x! is least
_SMALLEST_ANGLE = 1e-300  # more than an end loses by underflow

_Function = Callable[[np.ndarray], np.ndarray]


class IntervalArray(NamedTuple):
    """Row 0 holds the low ends and row 1 the high ends, each as `mantissa * 2 ** exponent`.

    What has no value is the whole line. NumPy's warnings about infinities should be off.
    """

    mantissa: np.ndarray
    exponent: np.ndarray

    def floats(self, unit: np.ndarray | float = 0.0) -> np.ndarray:
        """The ends, as multiples of `2 ** unit`."""
        return np.ldexp(self.mantissa, np.clip(self.exponent - unit, -2000, 2000).astype(np.int32))

    def fractions(self) -> tuple[Fraction, Fraction]:
        """The ends of a single finite interval."""

        def end(mantissa: float, exponent: float, side: int) -> Fraction:
            if exponent < _SMALLEST_FRACTION:
                mantissa, exponent = side * (mantissa * side > 0), _SMALLEST_FRACTION
            return Fraction(mantissa) * Fraction(2) ** int(exponent)

        low, high = map(end, self.mantissa[:, 0].tolist(), self.exponent[:, 0].tolist(), (-1, 1))
        return low, high

    def log_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """The logarithms of the least and the greatest absolute value."""
        logs = np.log(np.abs(self.mantissa)) + self.exponent * LOG_2
        return np.where(self.mantissa[0] * self.mantissa[1] > 0, logs.min(axis=0), -np.inf), logs.max(axis=0)

    def plus(self, other: IntervalArray) -> IntervalArray:
        unit = np.maximum(self.exponent, other.exponent)
        return rounded_out(self.floats(unit) + other.floats(unit), unit)

    def negated(self) -> IntervalArray:
        return IntervalArray(-self.mantissa[::-1], self.exponent[::-1])

    def times(self, other: IntervalArray) -> IntervalArray:
        """A number is its positive part less that of its negative."""
        if other.mantissa.min() >= 0:
            return self._scaled(other)
        below = self._scaled(other.negated()._positive_part()).negated()
        return below if other.mantissa.max() <= 0 else below.plus(self._scaled(other._positive_part()))

    def _positive_part(self) -> IntervalArray:
        is_positive = self.mantissa > 0
        return IntervalArray(
            np.where(is_positive, self.mantissa, 0), np.where(is_positive, self.exponent, -_LARGEST_EXPONENT)
        )

    def at_most_one(self) -> IntervalArray:
        is_over = self.floats() > 1
        return IntervalArray(np.where(is_over, 0.5, self.mantissa), np.where(is_over, 1, self.exponent))

    def _scaled(self, factor: IntervalArray) -> IntervalArray:
        grows = self.mantissa * _OUTWARDS > 0
        mantissa = self.mantissa * np.where(grows, factor.mantissa[1], factor.mantissa[0])
        exponent = self.exponent + np.where(grows, factor.exponent[1], factor.exponent[0])
        return rounded_out(np.where(np.isnan(mantissa), 0, mantissa), exponent)  # an end at 0 times infinity

    def power(self, count: Fraction | int) -> IntervalArray:
        if count.denominator > 1:
            return self.log().times(constant(count)).exp()
        if count < 0:
            return self.power(-count)._inverse()
        if count % 2:
            return self if count == 1 else self.times(self.power(count - 1))
        size = self._positive_part().plus(self.negated()._positive_part())
        return size.times(size).power(count // 2)

    def _inverse(self) -> IntervalArray:
        low, high = self.mantissa
        mantissa = np.where(self.mantissa == 0, -_OUTWARDS * np.inf, 1 / self.mantissa)[::-1]
        return rounded_out(np.where((low < 0) & (high > 0), np.nan, mantissa), -self.exponent[::-1])

    def exp(self) -> IntervalArray:
        powers = np.clip(self.floats() / LOG_2, -2 * _LARGEST_EXPONENT, 2 * _LARGEST_EXPONENT)
        powers += _OUTWARDS * _ROUNDING * np.abs(powers)
        return rounded_out(np.exp2(powers - np.floor(powers)), np.floor(powers))

    def log(self) -> IntervalArray:
        """Of the part that has a logarithm. That of 0 is taken to be as far down as exponents go."""
        logs = np.log(np.maximum(self.mantissa, 0)) + self.exponent * LOG_2
        logs[1] = np.maximum(logs[1], -_LARGEST_EXPONENT)
        logs += _OUTWARDS * _ROUNDING * (np.abs(logs) + 1)
        return rounded_out(np.where(self.mantissa[1] < 0, np.nan, logs))

    def sin(self) -> IntervalArray:
        return self._near_zero(self._wave(np.sin, np.cos))

    def cos(self) -> IntervalArray:
        return self._wave(np.cos, lambda angles: -np.sin(angles))

    def _wave(self, height: _Function, slope: _Function) -> IntervalArray:
        """Over less than half a turn, it has a trough or a crest only if its slope changes sign."""
        ends = self.floats() + _OUTWARDS * _SMALLEST_ANGLE
        heights, slopes = np.sort(height(ends), axis=0), slope(ends)
        is_steady = (ends[1] - ends[0] < 3) & ((_OUTWARDS * slopes[0] < 0) | (_OUTWARDS * slopes[1] > 0))
        return rounded_out(np.where(is_steady, heights, _OUTWARDS))

    def atan(self) -> IntervalArray:
        return self._near_zero(rounded_out(np.arctan(self.floats() + _OUTWARDS * _SMALLEST_ANGLE)))

    def _near_zero(self, elsewhere: IntervalArray) -> IntervalArray:
        """The value of a function that, next to 0, is its argument to within rounding."""
        is_tiny = (self.exponent < -40).all(axis=0)
        return IntervalArray(*(np.where(is_tiny, *pair) for pair in zip(rounded_out(*self), elsewhere)))

    def log_factorial(self) -> IntervalArray:
        """Of the part that is not negative."""
        from scipy.special import gammaln

        low, high = np.maximum(self.floats(), 0)
        least = gammaln(1 + np.clip(_LEAST_FACTORIAL, np.minimum(low, 1e300), np.minimum(high, 1e300)))
        logs = np.array([least, np.maximum(gammaln(1 + low), gammaln(1 + high))])
        return rounded_out(logs + _OUTWARDS * 8 * _ROUNDING * (np.abs(logs) + 1))


def rounded_out(mantissa: np.ndarray, exponent: np.ndarray | float = 0.0) -> IntervalArray:
    """The interval with these ends, once each has been moved outwards by what rounding may have done."""
    mantissa = np.where(np.isnan(mantissa), _OUTWARDS * np.inf, mantissa)
    is_outer = mantissa * _OUTWARDS > 0
    mantissa, shift = np.frexp(mantissa * np.where(is_outer, 1 + _ROUNDING, 1 - _ROUNDING))
    exponent = exponent + shift.astype(float)
    if np.abs(exponent).max() > _LARGEST_EXPONENT:
        mantissa = np.where(is_outer & (exponent > _LARGEST_EXPONENT), _OUTWARDS * np.inf, mantissa)
        mantissa = np.where(~is_outer & (exponent < -_LARGEST_EXPONENT), 0, mantissa)
        exponent = np.clip(exponent, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    exponent[mantissa == 0], exponent[np.isinf(mantissa)] = -_LARGEST_EXPONENT, _LARGEST_EXPONENT
    return IntervalArray(mantissa, exponent)


def between(low: np.ndarray | float, high: np.ndarray | float) -> IntervalArray:
    return rounded_out(np.array([low, high], float).reshape(2, -1))


def constant(number: Fraction | int) -> IntervalArray:
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    return rounded_out(np.full((2, 1), float(number / Fraction(2) ** exponent)), exponent)
