"""What the checker knows of a number: two fractions that it lies between."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction

from ponder.checker.objections import BoundsTooWide, require

ROUNDING = Fraction(1, 2**48)  # the relative error of an irrational number that is worked as a float


@dataclass(frozen=True)
class Bounds:
    """Arithmetic on bounds gives bounds, so no subtraction or ratio can amplify an error unseen.

    `scale` is the size of the terms that were added up to make the number.

    >>> third = Bounds.around(Fraction(1, 3), Fraction(1, 100))
    >>> (third - third).low, (1 / third).high
    (Fraction(-1, 150), Fraction(100, 33))
    """

    low: Fraction
    high: Fraction
    scale: Fraction

    @staticmethod
    def between(low: Fraction, high: Fraction) -> Bounds:
        return Bounds(low, high, max(-low, high))

    @staticmethod
    def around(number: Fraction | int, error: Fraction | int = 0) -> Bounds:
        """The number, within a relative error."""
        number = Fraction(number)
        return Bounds(number, number, abs(number)).widened(error and error * abs(number))

    def widened(self, margin: Fraction | int) -> Bounds:
        return Bounds(self.low - margin, self.high + margin, self.scale) if margin else self

    @property
    def is_exact(self) -> bool:
        return self.low == self.high

    @property
    def size(self) -> Fraction:
        return max(-self.low, self.high)

    def meets(self, other: Bounds) -> bool:
        return self.low <= other.high and other.low <= self.high

    def lies_in(self, other: Bounds) -> bool:
        return other.low <= self.low and self.high <= other.high

    def is_zero(self) -> bool:
        if self.low <= 0 <= self.high and not self.is_exact:
            raise BoundsTooWide("the checker cannot tell whether one of its values is 0")
        return not self.size

    def __add__(self, other: Operand) -> Bounds:
        other = bounds_of(other)
        return Bounds(self.low + other.low, self.high + other.high, self.scale + other.scale)

    def __neg__(self) -> Bounds:
        return Bounds(-self.high, -self.low, self.scale)

    def __sub__(self, other: Operand) -> Bounds:
        return self + -other

    def __rsub__(self, other: Operand) -> Bounds:
        return -self + other

    def __mul__(self, other: Operand) -> Bounds:
        other = bounds_of(other)
        corners = [mine * its for mine in self._ends() for its in other._ends()]
        return Bounds(min(corners), max(corners), self.scale * other.scale)

    def __truediv__(self, other: Operand) -> Bounds:
        other = bounds_of(other)
        require(not other.is_zero(), "it divides by zero")
        return self * Bounds.between(1 / other.high, 1 / other.low)

    def __rtruediv__(self, other: Operand) -> Bounds:
        return bounds_of(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def _ends(self) -> tuple[Fraction, ...]:
        return (self.low,) if self.is_exact else (self.low, self.high)


Operand = Bounds | Fraction | int
BoundedAnswer = Bounds | dict[Hashable, Bounds]  # a number, or a distribution by outcome
BoundedRows = dict[str, Bounds]  # by the label of each outcome; a single number has the label ""

ZERO = Bounds.around(0)


def bounds_of(number: object) -> Bounds:
    if isinstance(number, Bounds):
        return number
    if not isinstance(number, (int, Fraction)):
        raise TypeError(f"{number!r} is not an exact number")
    return Bounds.around(number)


def rounding_in(parts: Iterable[object]) -> Fraction:
    """The relative error in a world's weight that comes from tables of irrational numbers."""
    return ROUNDING * sum(getattr(part, "rounded", False) for part in parts)


def total(terms: Iterable[Operand]) -> Bounds:
    return sum(map(bounds_of, terms), ZERO)


def product(factors: Iterable[Operand]) -> Bounds:
    return math.prod(map(bounds_of, factors), start=Bounds.around(1))


def greatest(options: Iterable[Bounds]) -> Bounds:
    listed = list(options)
    best = max(listed, key=lambda option: option.high)
    return Bounds(max(option.low for option in listed), best.high, best.scale)
