"""The triangular distribution, whose density rises in a line to its mode and falls in another."""

from __future__ import annotations

import operator
from fractions import Fraction

import numpy as np

from ponder.core.distributions.family import Constraint, Family, Parameter
from ponder.core.expressions import Rational
from ponder.core.expressions.polynomials import Formula
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import log_of_factor


class Triangular(Family):
    name, spellings = "triangular", ("triangle",)
    parameters = (
        Parameter("low", aliases=("min", "left", "lower")),
        Parameter("mode", aliases=("peak",)),
        Parameter("high", aliases=("max", "right", "upper")),
    )
    constraints = (
        Constraint(("low", "mode"), operator.le, "low, mode and high must be in rising order"),
        Constraint(("mode", "high"), operator.le, "low, mode and high must be in rising order"),
        Constraint(("low", "high"), operator.lt, "low must be less than high"),
    )
    is_log_concave = prefers_fractions = True

    def support(self, low: Numbers, mode: Numbers, high: Numbers) -> tuple[Numbers, Numbers]:
        return low, high

    def log_density(self, x: Numbers, low: Numbers, mode: Numbers, high: Numbers) -> Numbers:
        # A side with no width divides by zero, but only where it is not chosen or x is outside the support.
        share = np.where(
            x < mode, (x - low) / (mode - low), np.where(x > mode, (high - x) / (high - mode), 1)
        )
        inside = log_of_factor(np.clip(share, 0, 1)) + np.log(2 / (high - low))
        return np.where((low <= x) & (x <= high), inside, -np.inf)

    def log_tails(self, x: Numbers, low: Numbers, mode: Numbers, high: Numbers) -> tuple[Numbers, Numbers]:
        is_left = x < mode
        near, side = np.where(is_left, x - low, high - x), np.where(is_left, mode - low, high - mode)
        corner = np.log(near / side) + np.log(near / (high - low))
        # The rest is added up from its parts, since 1 less the corner could cancel.
        rest = np.where(is_left, high - mode, mode - low) + abs(x - mode) * (1 + near / side)
        rest = np.log(rest / (high - low))
        return np.where(is_left, corner, rest), np.where(is_left, rest, corner)

    def quantile(self, share: Numbers, low: Numbers, mode: Numbers, high: Numbers) -> Numbers:
        width = high - low
        left = low + width * np.sqrt(share * (mode - low) / width)
        right = high - width * np.sqrt((1 - share) * (high - mode) / width)
        return np.where(share * width < mode - low, left, right)

    def mean(self, low: Numbers, mode: Numbers, high: Numbers) -> Numbers:
        return (low + mode + high) / 3

    def variance(self, low: Numbers, mode: Numbers, high: Numbers) -> Numbers:
        return ((high - low) ** 2 + (mode - low) ** 2 + (high - mode) ** 2) / 36

    def stein_kernel(self, x: Numbers, low: Numbers, mode: Numbers, high: Numbers) -> Numbers:
        end, other = (low, high) if x < mode else (high, low)
        return (x - end) * (mode + other - 2 * x) / 6

    def exact_density(self, x: Rational, low: Rational, mode: Rational, high: Rational) -> Fraction:
        end = low if x < mode else high
        return Fraction(2, high - low) * (1 if x == mode else Fraction(x - end, mode - end))

    def exact_below(self, x: Rational, low: Rational, mode: Rational, high: Rational) -> Fraction:
        triangle = self.exact_density(x, low, mode, high) / 2
        return triangle * (x - low) if x < mode else 1 - triangle * (high - x)

    def polynomial(self, x: Formula, low: Formula, mode: Formula, high: Formula) -> Formula | None:
        rise, fall = (mode - low).constant, (high - mode).constant
        if rise is None or fall is None or min(rise, fall) < 0 or not rise + fall:
            return None
        left, right = (x - low) / rise if rise else 1, (high - x) / fall if fall else 1
        return Formula.of("if", Formula.of("<", x, mode), left, right) * 2 / (rise + fall)

    def landmarks(self, low: Numbers, mode: Numbers, high: Numbers) -> list[Numbers]:
        return [low, mode, high]

    def corners(self, low: Numbers, mode: Numbers, high: Numbers) -> list[Numbers]:
        return [low, mode, high]
