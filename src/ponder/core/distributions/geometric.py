"""The geometric distribution, of the trials up to and including the first success."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.family import POSITIVE_PROBABILITY, Family, Parameter, is_whole, special
from ponder.core.distributions.masses import require_drawable, require_few_bits
from ponder.core.expressions import Expr, Rational
from ponder.core.expressions.rewriting import ONE
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import log_of_factor
from ponder.core.numbers.extended import floats

LONGEST_WAIT = 40  # in means


class Geometric(Family):
    name, kind = "geometric", "count"
    parameters = (Parameter("p", POSITIVE_PROBABILITY),)
    is_log_concave = True

    def draw(self, rng: np.random.Generator, count: int, p: Numbers) -> Numbers:
        require_drawable(LONGEST_WAIT / p)
        return rng.geometric(floats(p), count)

    def log_density(self, k: Numbers, p: Numbers) -> Numbers:
        return np.where(is_whole(k, 1), special().xlog1py(k - 1, -p) + log_of_factor(p), -np.inf)

    def support(self, p: Numbers) -> tuple[Numbers, Numbers]:
        return 1, math.inf

    def mean(self, p: Numbers) -> Numbers:
        return 1 / p

    def variance(self, p: Numbers) -> Numbers:
        return (1 - p) / p**2

    def log_tails(self, k: Numbers, p: Numbers) -> tuple[Numbers, Numbers]:
        above = (k - 1) * np.log1p(-p)
        return np.log(-np.expm1(above)), above

    def stein_kernel(self, k: Numbers, p: Numbers) -> Numbers:
        return (k - 1) / p

    def exact_density(self, x: Rational, p: Rational) -> Fraction:
        return (1 - self.exact_below(x, p)) * p

    def exact_below(self, x: Rational, p: Rational) -> Fraction:
        require_few_bits(p, int(x))
        return 1 - Fraction(1 - p) ** (int(x) - 1)

    def generalised(self, p: Expr) -> tuple[str, tuple[Expr, ...]]:
        return "negative_binomial", (ONE, p)
