"""The normal and the log-normal distribution."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.family import FINITE, POSITIVE, Family, Parameter, special
from ponder.core.distributions.warps import PositiveFamily
from ponder.core.expressions import Rational
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import floats

_LOG_ROOT_TAU = math.log(math.tau) / 2
_FARTHEST_SCORE = 1e140  # its square is still a float, so that what is far is not taken for impossible


def _score(x: Numbers, mean: Numbers, sd: Numbers) -> Numbers:
    score = (x - mean) / sd
    return score if isinstance(score, Enclosure) else np.clip(score, -_FARTHEST_SCORE, _FARTHEST_SCORE)


class Normal(Family):
    name = "normal"
    parameters = (
        Parameter("mean", FINITE, ("mu",)),
        Parameter("sd", POSITIVE, ("sigma",), {"variance": lambda variance: variance.of("sqrt", variance)}),
    )
    location, is_log_concave = 0, True

    def draw(self, rng: np.random.Generator, count: int, mean: Numbers, sd: Numbers) -> Numbers:
        return mean + sd * rng.standard_normal(count)

    def log_density(self, x: Numbers, mean: Numbers, sd: Numbers) -> Numbers:
        return -0.5 * _score(x, mean, sd) ** 2 - (np.log(sd) + _LOG_ROOT_TAU)

    def support(self, mean: Numbers, sd: Numbers) -> tuple[Numbers, Numbers]:
        return -math.inf, math.inf

    def mean(self, mean: Numbers, sd: Numbers) -> Numbers:
        return mean

    def variance(self, mean: Numbers, sd: Numbers) -> Numbers:
        return sd**2

    def log_tails(self, x: Numbers, mean: Numbers, sd: Numbers) -> tuple[Numbers, Numbers]:
        score = floats(_score(x, mean, sd))
        return special().log_ndtr(score), special().log_ndtr(-score)

    def stein_kernel(self, x: Numbers, mean: Numbers, sd: Numbers) -> Numbers:
        return sd**2

    def exact_below(self, x: Rational, mean: Rational, sd: Rational) -> Fraction | None:
        return Fraction(1, 2) if x == mean else None

    def landmarks(self, mean: Numbers, sd: Numbers) -> list[Numbers]:
        return [mean + steps * sd for steps in (-9, -7, -3, 0, 3, 7, 9)]


class LogNormal(PositiveFamily):
    name = "lognormal"
    parameters = (Parameter("mu", FINITE), Parameter("sigma", POSITIVE))
    is_log_concave = True

    def draw(self, rng: np.random.Generator, count: int, mu: Numbers, sigma: Numbers) -> Numbers:
        return np.exp(Normal().draw(rng, count, mu, sigma))

    def log_density(self, x: Numbers, mu: Numbers, sigma: Numbers) -> Numbers:
        return np.where(x > 0, self.log_warped(np.log(x), mu, sigma) - np.log(x), -np.inf)

    def log_warped(self, t: Numbers, mu: Numbers, sigma: Numbers) -> Numbers:
        return Normal().log_density(t, mu, sigma)

    def mean(self, mu: Numbers, sigma: Numbers) -> Numbers:
        return math.e ** (mu + sigma**2 / 2)

    def variance(self, mu: Numbers, sigma: Numbers) -> Numbers:
        return (math.e ** (sigma**2) - 1) * self.mean(mu, sigma) ** 2

    def log_tails(self, x: Numbers, mu: Numbers, sigma: Numbers) -> tuple[Numbers, Numbers]:
        return Normal().log_tails(np.log(x), mu, sigma)

    def landmarks(self, mu: Numbers, sigma: Numbers) -> list[Numbers]:
        return Normal().landmarks(mu, sigma)
