"""The uniform distribution on an interval, and on a region of the plane."""

from __future__ import annotations

import math
import operator
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.distributions.family import Constraint, Family, Parameter
from ponder.core.expressions import Expr, Point, Rational
from ponder.core.expressions.polynomials import Formula
from ponder.core.expressions.rewriting import ONE, ZERO
from ponder.core.numbers.duck_arrays import Numbers

if TYPE_CHECKING:
    from ponder.core.regions import Region


class Uniform(Family):
    name = "uniform"
    parameters = (Parameter("low"), Parameter("high"))
    constraints = (Constraint(("low", "high"), operator.lt, "low must be less than high"),)
    is_log_concave = prefers_fractions = True

    def quantile(self, share: Numbers, low: Numbers, high: Numbers) -> Numbers:
        return low + (high - low) * share

    def log_density(self, x: Numbers, low: Numbers, high: Numbers) -> Numbers:
        return np.where((low <= x) & (x <= high), -np.log(high - low), -np.inf)

    def support(self, low: Numbers, high: Numbers) -> tuple[Numbers, Numbers]:
        return low, high

    def mean(self, low: Numbers, high: Numbers) -> Numbers:
        return (low + high) / 2

    def variance(self, low: Numbers, high: Numbers) -> Numbers:
        return (high - low) ** 2 / 12

    def log_tails(self, x: Numbers, low: Numbers, high: Numbers) -> tuple[Numbers, Numbers]:
        return np.log((x - low) / (high - low)), np.log((high - x) / (high - low))

    def stein_kernel(self, x: Numbers, low: Numbers, high: Numbers) -> Numbers:
        return (x - low) * (high - x) / 2

    def landmarks(self, low: Numbers, high: Numbers) -> list[Numbers]:
        return [low, (low + high) / 2, high]

    def exact_density(self, x: Rational, low: Rational, high: Rational) -> Fraction:
        return Fraction(1, high - low)

    def exact_below(self, x: Rational, low: Rational, high: Rational) -> Fraction:
        return Fraction(x - low, high - low)

    def polynomial(self, x: Formula, low: Formula, high: Formula) -> Formula | None:
        width = (high - low).constant
        return Formula(1) / width if width is not None and width > 0 else None

    def generalised(self, low: Expr, high: Expr) -> tuple[str, tuple[Expr, ...]]:
        return ("beta", (ONE, ONE)) if (low, high) == (ZERO, ONE) else (self.name, (low, high))


class UniformPoint(Family):
    """`uniform(REGION)`, whose only parameter is the region."""

    name, kind, is_log_concave = "point", "point", True

    def draw(self, rng: np.random.Generator, count: int, region: Region) -> Numbers:
        return region.sample(count, rng)

    def log_density(self, points: np.ndarray, region: Region) -> np.ndarray:
        return np.where(region.contains_many(points), -math.log(region.area), -np.inf)

    def exact_density(self, point: Point, region: Region) -> Fraction:
        return Fraction(region.contains(point)) / region.area

    def corners(self, region: Numbers) -> list[Numbers]:
        return []
