"""Interval arithmetic that also says how much of a function a quadrature rule could miss.

A narrow peak is made of simple parts, and somewhere among them `exp`, a power or a division turns a large
change into a sharp feature. So each operation asks whether its operand changes by more than the nodes of one
piece can follow. If it does, the operation's whole range counts as hidden, and is carried forward like an
error.
"""

from __future__ import annotations

import numpy as np

from ponder.core.numbers.duck_arrays import DuckArray, Numbers, where
from ponder.core.numbers.extended import EPSILON, Extended, floats, rounding

# The rows of `Enclosure.errors`.
DRIFT, HIDDEN, ROUNDING = range(3)

# Within one piece, the nodes can follow a logarithm that changes by this much, or a divisor by this factor.
VISIBLE_LOG, _VISIBLE_RATIO = 100, 10_000
_VISIBLE_ANGLE = 7  # and a wave for about one turn

_IS_DRIFT, _IS_HIDDEN, _IS_ROUNDING = np.eye(3, dtype=bool)[:, :, None]
_ROUNDED = _IS_ROUNDING.astype(float)
_NO_ERRORS = np.zeros((3, 1))
_LOW_DEGREE = 4
_UNDERFLOW = 1e-305
_LARGEST_LOG = 709
_LOWEST_GAMMA = 1.4616321449683623  # where the gamma function is least


class Enclosure(DuckArray):
    """For each of some boxes, bounds on a function within the box. A truth is 0 or 1.

    One variable is the one being integrated. `errors[DRIFT]` bounds the change that it alone can cause,
    `errors[HIDDEN]` the part of that change that may lie between nodes, and `errors[ROUNDING]` the error in
    working out the function at one point.
    """

    priority = 1

    def __init__(self, low: Numbers, high: Numbers, errors: Numbers = _NO_ERRORS) -> None:
        self.low, self.high, self.errors = low, high, errors

    @classmethod
    def of(cls, numbers: Numbers) -> Enclosure:
        if isinstance(numbers, Enclosure):
            return numbers
        point = numbers if isinstance(numbers, Extended) else floats(numbers)
        return cls(point, point)

    @classmethod
    def rounded(cls, numbers: np.ndarray) -> Enclosure:
        return _result(numbers, numbers, _NO_ERRORS)

    @classmethod
    def moving(cls, low: Numbers, high: Numbers) -> Enclosure:
        """The variable that is being integrated."""
        return cls(low, high, np.where(_IS_DRIFT, high - low, 0))

    @property
    def ndim(self) -> int:
        return int(self.low.ndim)

    def __getitem__(self, boxes: np.ndarray) -> Enclosure:
        errors = self.errors if self.errors.shape[1] < self.low.shape[0] else self.errors[:, boxes]
        return Enclosure(self.low[boxes], self.high[boxes], errors)

    @property
    def largest(self) -> Numbers:
        return np.maximum(-self.low, self.high)

    @property
    def smallest(self) -> Numbers:
        return np.maximum(np.maximum(self.low, -self.high), 0)

    def _scaled(self, slope: Numbers) -> Numbers:
        """The errors after an operation with this slope. No error stays none, however steep it is."""
        return self.errors if self.errors is _NO_ERRORS else np.fmax(self.errors * slope, 0)

    def _sharp(self, change: Numbers, limit: float) -> Enclosure:
        """With all of the range hidden, wherever some change passes the limit."""
        is_sharp = change > limit
        if is_sharp.any():
            self.errors = np.where(_IS_HIDDEN & is_sharp, np.fmin(self.high - self.low, np.inf), self.errors)
        return self

    def add(self, other: Enclosure) -> Enclosure:
        return _result(self.low + other.low, self.high + other.high, self.errors + other.errors)

    def negative(self) -> Enclosure:
        return Enclosure(-self.high, -self.low, self.errors)

    def multiply(self, other: Enclosure) -> Enclosure:
        if other.low is other.high:
            self, other = other, self
        one, two = self.low * other.low, self.low * other.high
        low, high, errors = np.fmin(one, two), np.fmax(one, two), other._scaled(self.largest)
        if self.low is not self.high:
            one, two = self.high * other.low, self.high * other.high
            low, high = np.fmin(low, np.fmin(one, two)), np.fmax(high, np.fmax(one, two))
            errors = errors + self._scaled(other.largest)
        return _result(low, high, errors)

    def divide(self, other: Enclosure) -> Enclosure:
        return self * (1 / other.low if other.low is other.high else other._reciprocal())

    def _reciprocal(self) -> Enclosure:
        low = np.where((self.low < 0) & (self.high >= 0), -np.inf, 1 / self.high)
        high = np.where((self.low <= 0) & (self.high > 0), np.inf, 1 / self.low)
        relative = self._scaled(slope := 1 / self.smallest)
        return _result(low, high, np.fmax(relative * slope, 0))._sharp(relative[DRIFT], _VISIBLE_RATIO)

    def exp(self) -> Enclosure:
        low = self.low if isinstance(self.low, Extended) else np.minimum(self.low, _LARGEST_LOG)
        high = np.exp(self.high)
        result = _result(np.exp(low), *_with_underflow(high, self._scaled(high)))
        return result._sharp(self.errors[DRIFT], VISIBLE_LOG)

    def log(self) -> Enclosure:
        low = np.maximum(self.low, 0)
        errors = self._scaled(1 / low)
        return _result(np.log(low), np.log(np.maximum(self.high, 0)), errors)._sharp(
            errors[DRIFT], _VISIBLE_RATIO
        )

    def log_of_factor(self) -> Enclosure:
        """The logarithm of one factor of a weight, in which nothing sharp happens as the factor nears 0.

        Its errors are shares of the factor's upper bound.
        """
        high, errors = _with_underflow(np.maximum(self.high, 0), self.errors)
        shares = np.where(errors > 0, np.fmin(errors / high, 1), 0)
        return Enclosure(np.log(np.maximum(self.low, 0)), np.log(high), shares)

    def log1p(self) -> Enclosure:
        return (self + 1).log()

    def logaddexp(self, other: Enclosure) -> Enclosure:
        low, high = np.logaddexp(self.low, other.low), np.logaddexp(self.high, other.high)
        return _result(low, high, self.errors + other.errors)

    def xlogy(self, other: Enclosure) -> Enclosure:
        is_factor = (self.low >= 0) & (self.errors[DRIFT] == 0)
        logs = other.log_of_factor() if is_factor.all() else other.log()
        return where((self.low == 0) & (self.high == 0), 0, self * logs)

    def xlog1py(self, other: Enclosure) -> Enclosure:
        return self.xlogy(other + 1)

    def power(self, exponent: Enclosure) -> Enclosure:
        if exponent.low is not exponent.high or exponent.ndim:
            size = np.exp(np.log(abs(self)) * exponent)
            return where(self.low < 0, Enclosure(-size.high, size.high, size.errors), size)
        power = float(floats(exponent.low))
        if power < 0:
            return (self**-power)._reciprocal()
        base = self if power % 2 == 1 else abs(self) if power % 1 == 0 else self.maximum(Enclosure.of(0))
        errors = base._scaled(power * (base.largest if power >= 1 else base.low) ** (power - 1))
        if power < 1:
            errors = np.fmin(errors, base.errors**power)
        result = _result(base.low**power, base.high**power, errors)
        if power <= _LOW_DEGREE:
            return result
        return result._sharp(power * np.log1p(base.errors[DRIFT] / base.smallest), VISIBLE_LOG)

    def sqrt(self) -> Enclosure:
        return self**0.5

    def sin(self) -> Enclosure:
        return self._wave(np.sin, crest=1 / 4)

    def cos(self) -> Enclosure:
        return self._wave(np.cos, crest=0)

    def _wave(self, function: np.ufunc, crest: float) -> Enclosure:
        """`crest` is the share of a turn at which the function is 1."""
        first, last = (floats(end) / (2 * np.pi) - crest for end in (self.low, self.high))
        slack = 4 * EPSILON * (1 + np.maximum(-first, last))
        misses = [np.floor(last - at + slack) < first - at - slack for at in (1 / 2, 0)]
        ends = function(self.low), function(self.high)
        low, high = where(misses[0], np.minimum(*ends), -1), where(misses[1], np.maximum(*ends), 1)
        return _result(low, high, self.errors)._sharp(self.errors[DRIFT], _VISIBLE_ANGLE)

    def arctan(self) -> Enclosure:
        errors = self._scaled(1 / (1 + self.smallest**2))
        return _result(np.arctan(self.low), np.arctan(self.high), errors)._sharp(errors[DRIFT], VISIBLE_LOG)

    def gammaln(self) -> Enclosure:
        from scipy.special import gammaln

        low = np.maximum(self.low, 0)
        least = gammaln(np.minimum(np.maximum(low, _LOWEST_GAMMA), self.high))
        slope = 1 / low + abs(np.log(self.high))
        result = _result(least, np.maximum(gammaln(low), gammaln(self.high)), self._scaled(slope))
        return result._sharp(self.errors[DRIFT] / low, _VISIBLE_RATIO)

    def floor(self) -> Enclosure:
        return Enclosure(np.floor(self.low), np.floor(self.high))._sharp(self.errors[DRIFT], 0)

    def remainder(self, other: Enclosure) -> Enclosure:
        rest = self - other * np.floor(self / other)
        return rest.clip(np.minimum(other.low, 0), np.maximum(other.high, 0))

    def absolute(self) -> Enclosure:
        return Enclosure(self.smallest, self.largest, self.errors)

    def maximum(self, other: Enclosure) -> Enclosure:
        mine = np.where(self.high > other.low, self.errors, 0)
        theirs = np.where(other.high > self.low, other.errors, 0)
        low, high = np.maximum(self.low, other.low), np.maximum(self.high, other.high)
        return Enclosure(low, high, np.maximum(mine, theirs))

    def minimum(self, other: Enclosure) -> Enclosure:
        return -(-self).maximum(-other)

    def choose(self, otherwise: Enclosure, condition: Numbers) -> Enclosure:
        """The jump between the two does not count as error, since the range is cut wherever a comparison
        changes."""
        truth = Enclosure.of(condition)

        def picked(mine: Numbers, theirs: Numbers, either: np.ufunc) -> Numbers:
            return where(truth.low > 0, mine, np.where(truth.high > 0, either(mine, theirs), theirs))

        return Enclosure(
            picked(self.low, otherwise.low, np.minimum),
            picked(self.high, otherwise.high, np.maximum),
            picked(self.errors, otherwise.errors, np.maximum),
        )

    def less(self, other: Enclosure) -> Enclosure:
        return _truth(self.high < other.low, ~(self.low >= other.high))

    def less_equal(self, other: Enclosure) -> Enclosure:
        return ~other.less(self)

    def greater(self, other: Enclosure) -> Enclosure:
        return other.less(self)

    def greater_equal(self, other: Enclosure) -> Enclosure:
        return ~self.less(other)

    def not_equal(self, other: Enclosure) -> Enclosure:
        return self.less(other) | other.less(self)

    def equal(self, other: Enclosure) -> Enclosure:
        return ~self.not_equal(other)

    def invert(self) -> Enclosure:
        return Enclosure(1 - self.high, 1 - self.low)

    def bitwise_and(self, other: Enclosure) -> Enclosure:
        return Enclosure(self.low * other.low, self.high * other.high)

    def bitwise_or(self, other: Enclosure) -> Enclosure:
        return ~(~self & ~other)


def _truth(surely: np.ndarray, possibly: np.ndarray) -> Enclosure:
    return Enclosure(floats(surely), floats(possibly))


def _result(low: Numbers, high: Numbers, errors: Numbers) -> Enclosure:
    """The bounds are rounded outwards, an unknown one is infinite, and no error can pass the range."""
    below, above = rounding(low), rounding(high)
    low, high = np.fmax(low - below, -np.inf), np.fmin(high + above, np.inf)
    return Enclosure(low, high, np.fmin(errors + np.minimum(below, above) * _ROUNDED, high - low))


def _with_underflow(high: Numbers, errors: Numbers) -> tuple[Numbers, Numbers]:
    if isinstance(high, Extended):
        return high, errors
    return high + _UNDERFLOW, errors + _UNDERFLOW * _ROUNDED


def log_of_factor(factor: Numbers) -> Numbers:
    """The logarithm of one factor of a density."""
    return factor.log_of_factor() if isinstance(factor, Enclosure) else np.log(factor)
