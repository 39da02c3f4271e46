"""The binomial distribution."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.beta import Beta
from ponder.core.distributions.family import PROBABILITY, WHOLE, Family, Parameter, is_whole
from ponder.core.distributions.masses import binomial_sum, require_drawable
from ponder.core.distributions.poisson import log_poisson
from ponder.core.expressions import Number, Rational, State
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import floats


class Binomial(Family):
    name, kind, conjugate_prior = "binomial", "count", "beta"
    parameters = (Parameter("n", WHOLE, is_bound=True), Parameter("p", PROBABILITY))
    is_log_concave = adds_up = True

    def draw(self, rng: np.random.Generator, count: int, n: Numbers, p: Numbers) -> Numbers:
        require_drawable(n)
        return rng.binomial(floats(n).astype(np.int64), floats(p), count)

    def log_density(self, k: Numbers, n: Numbers, p: Numbers) -> Numbers:
        inside = log_poisson(k, n * p) + log_poisson(n - k, n * (1 - p)) - log_poisson(n, n)
        return np.where(is_whole(k, 0) & (k <= n), inside, -np.inf)

    def support(self, n: Numbers, p: Numbers) -> tuple[Numbers, Numbers]:
        return 0, n

    def mean(self, n: Numbers, p: Numbers) -> Numbers:
        return n * p

    def variance(self, n: Numbers, p: Numbers) -> Numbers:
        return n * p * (1 - p)

    def log_tails(self, k: Numbers, n: Numbers, p: Numbers) -> tuple[Numbers, Numbers]:
        return Beta().log_tails(p, k, n - k + 1)[::-1]

    def stein_kernel(self, k: Numbers, n: Numbers, p: Numbers) -> Numbers:
        return k * (1 - p)

    def exact_density(self, x: Rational, n: Rational, p: Rational) -> Fraction:
        return binomial_sum(int(n), p, int(x), int(x) + 1)

    def exact_below(self, x: Rational, n: Rational, p: Rational) -> Fraction:
        return binomial_sum(int(n), p, 0, int(x))

    def row(self, n: Numbers, p: Numbers) -> dict[State, Numbers]:
        """Unlike `exact_density`, it allows an irrational p."""
        trials, miss = int(n), 1 - p
        return {k: math.comb(trials, k) * p**k * miss ** (trials - k) for k in range(trials + 1)}

    def posterior_gain(self, k: Number, n: Number) -> tuple[Number, Number] | None:
        return (k, n - k) if 0 <= k <= n else None
