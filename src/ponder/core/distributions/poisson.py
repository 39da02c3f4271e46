"""The Poisson distribution."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.family import Domain, Family, Parameter, is_whole, special
from ponder.core.distributions.gamma import Gamma
from ponder.core.distributions.masses import require_drawable, require_few_bits
from ponder.core.expressions import Number, Rational
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import floats
from ponder.core.numbers.weights import Weight, power_of_e

_STIRLING_FROM = 40
_LARGEST_EXACT_COUNT = 1_000


def log_poisson(k: Numbers, rate: Numbers) -> Numbers:
    """For large k, Loader's saddle-point form, in which no large terms cancel."""
    small = special().xlogy(k, rate) - rate - special().gammaln(k + 1)
    if isinstance(small, Enclosure) or np.all(k < _STIRLING_FROM):
        return small
    stirling = (1 / 12 - (1 / 360 - 1 / (1260 * k * k)) / (k * k)) / k
    large = (k - rate) - special().xlog1py(k, (k - rate) / rate) - np.log(math.tau * k) / 2 - stirling
    return np.where((k < _STIRLING_FROM) | (k < rate * 1e-9), small, large)


class Poisson(Family):
    name, kind, conjugate_prior = "poisson", "count", "gamma"
    parameters = (Parameter("rate", Domain("0 or more", lambda rate: rate >= 0), ("mean", "lambda")),)
    is_log_concave = adds_up = True

    def draw(self, rng: np.random.Generator, count: int, rate: Numbers) -> Numbers:
        require_drawable(rate)
        return rng.poisson(floats(rate), count)

    def log_density(self, k: Numbers, rate: Numbers) -> Numbers:
        return np.where(is_whole(k, 0), log_poisson(k, rate), -np.inf)

    def mean(self, rate: Numbers) -> Numbers:
        return rate

    variance = mean

    def log_tails(self, k: Numbers, rate: Numbers) -> tuple[Numbers, Numbers]:
        return Gamma().log_tails(rate, k, 1.0)[::-1]

    def stein_kernel(self, k: Numbers, rate: Numbers) -> Numbers:
        return k

    def exact_density(self, x: Rational, rate: Rational) -> Weight | None:
        return self.exact_mass(x, x + 1, rate)

    def exact_mass(self, left: Rational, right: Rational, rate: Rational) -> Weight | None:
        if right > _LARGEST_EXACT_COUNT:
            return None
        require_few_bits(rate, int(right))
        return power_of_e(
            -rate, sum(Fraction(rate**k, math.factorial(k)) for k in range(int(left), int(right)))
        )

    def posterior_gain(self, k: Number) -> tuple[Number, Number] | None:
        return (k, 1) if k >= 0 else None
