"""The negative binomial distribution, of the trials up to and including a given number of successes."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.binomial import Binomial
from ponder.core.distributions.family import POSITIVE_PROBABILITY, Domain, Family, Parameter, is_whole
from ponder.core.distributions.geometric import LONGEST_WAIT
from ponder.core.distributions.masses import require_drawable
from ponder.core.expressions import Number, Rational
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import floats


class NegativeBinomial(Family):
    """A sum of geometric counts. Some libraries count only the failures, which are fewer by `r`."""

    name, kind, conjugate_prior = "negative_binomial", "count", "beta"
    spellings = ("neg_binomial", "neg_binom", "neg_bin", "pascal")
    parameters = (
        Parameter("successes", Domain("a whole number, 1 or more", lambda r: is_whole(r, 1)), ("r",)),
        Parameter("p", POSITIVE_PROBABILITY),
    )
    is_log_concave = adds_up = True

    def draw(self, rng: np.random.Generator, count: int, r: Numbers, p: Numbers) -> Numbers:
        require_drawable(LONGEST_WAIT * r / p)
        return rng.negative_binomial(floats(r), floats(p), count) + floats(r).astype(np.int64)

    def log_density(self, k: Numbers, r: Numbers, p: Numbers) -> Numbers:
        return np.where(is_whole(k, r), Binomial().log_density(r, k, p) + np.log(r / k), -np.inf)

    def support(self, r: Numbers, p: Numbers) -> tuple[Numbers, Numbers]:
        return r, math.inf

    def mean(self, r: Numbers, p: Numbers) -> Numbers:
        return r / p

    def variance(self, r: Numbers, p: Numbers) -> Numbers:
        return r * (1 - p) / p**2

    def log_tails(self, k: Numbers, r: Numbers, p: Numbers) -> tuple[Numbers, Numbers]:
        return Binomial().log_tails(r, k - 1, p)[::-1]

    def stein_kernel(self, k: Numbers, r: Numbers, p: Numbers) -> Numbers:
        return (k - r) / p

    def exact_density(self, x: Rational, r: Rational, p: Rational) -> Fraction:
        return Binomial().exact_density(r, x, p) * r / x

    def exact_below(self, x: Rational, r: Rational, p: Rational) -> Fraction:
        return 1 - Binomial().exact_below(r, x - 1, p)

    def posterior_gain(self, k: Number, r: Number) -> tuple[Number, Number] | None:
        return (r, k - r) if 0 < r <= k else None
