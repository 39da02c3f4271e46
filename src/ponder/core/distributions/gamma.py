"""The gamma distribution, and the exponential one that is its simplest case."""

from __future__ import annotations

import math

import numpy as np

from ponder.core.distributions.family import POSITIVE, Family, Parameter, special
from ponder.core.distributions.warps import PILED_SHAPE, PositiveFamily
from ponder.core.expressions import Expr, Number, Rational
from ponder.core.expressions.rewriting import ONE
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import log_of_factor
from ponder.core.numbers.extended import Extended, floats
from ponder.core.numbers.weights import Weight, power_of_e


class Exponential(Family):
    name = "exponential"
    parameters = (Parameter("rate", POSITIVE, ("lambda",), {"mean": lambda mean: 1 / mean}),)
    is_log_concave = True

    def draw(self, rng: np.random.Generator, count: int, rate: Numbers) -> Numbers:
        return rng.standard_exponential(count) / rate

    def log_density(self, x: Numbers, rate: Numbers) -> Numbers:
        return np.where(x >= 0, log_of_factor(rate) - rate * x, -np.inf)

    def mean(self, rate: Numbers) -> Numbers:
        return 1 / rate

    def variance(self, rate: Numbers) -> Numbers:
        return 1 / rate**2

    def log_tails(self, x: Numbers, rate: Numbers) -> tuple[Numbers, Numbers]:
        return np.log(-np.expm1(-rate * x)), -rate * x

    def stein_kernel(self, x: Numbers, rate: Numbers) -> Numbers:
        return x / rate

    def landmarks(self, rate: Numbers) -> list[Numbers]:
        return [steps / rate for steps in (0, 4, 12, 30, 40)]

    def exact_density(self, x: Rational, rate: Rational) -> Weight:
        return power_of_e(-rate * x, rate)

    def exact_mass(self, left: Rational, right: Rational, rate: Rational) -> Weight | None:
        return power_of_e(-rate * left) if right == math.inf else None

    def generalised(self, rate: Expr) -> tuple[str, tuple[Expr, ...]]:
        return "gamma", (ONE, rate)


class Gamma(PositiveFamily):
    name, conjugate_prior = "gamma", "gamma"
    parameters = (
        Parameter("shape", POSITIVE),
        Parameter("rate", POSITIVE, conversions={"scale": lambda scale: 1 / scale}),
    )
    is_log_concave = adds_up = True

    def draw(self, rng: np.random.Generator, count: int, shape: Numbers, rate: Numbers) -> Numbers:
        if isinstance(shape, Extended):
            # A gamma variable is a larger one times a power of a uniform one, which cannot underflow.
            return rng.standard_gamma(floats(shape) + 1, count) * rng.random(count) ** (1 / shape) / rate
        return np.maximum(rng.standard_gamma(shape, count) / rate, np.finfo(float).tiny)

    def is_piled(self, shape: Numbers, rate: Numbers) -> bool:
        return bool(np.any(shape < PILED_SHAPE))

    def log_density(self, x: Numbers, shape: Numbers, rate: Numbers) -> Numbers:
        inside = special().xlogy(shape - 1, rate * x) - rate * x + np.log(rate) - special().gammaln(shape)
        return np.where(x >= 0, inside, -np.inf)

    def log_warped(self, t: Numbers, shape: Numbers, rate: Numbers) -> Numbers:
        scaled = t + np.log(rate)
        return shape * scaled - np.exp(scaled) - special().gammaln(shape)

    def mean(self, shape: Numbers, rate: Numbers) -> Numbers:
        return shape / rate

    def variance(self, shape: Numbers, rate: Numbers) -> Numbers:
        return shape / rate**2

    def log_tails(self, x: Numbers, shape: Numbers, rate: Numbers) -> tuple[Numbers, Numbers]:
        scaled = rate * x
        tails = (tail(floats(shape), floats(scaled)) for tail in (special().gammainc, special().gammaincc))
        return self.log_tails_from(scaled, *tails, shape, 1.0)

    def stein_kernel(self, x: Numbers, shape: Numbers, rate: Numbers) -> Numbers:
        return x / rate

    def landmarks(self, shape: Numbers, rate: Numbers) -> list[Numbers]:
        left = [np.log(shape / rate) - reach for reach in tail_reaches(shape)]
        return left + [np.log((shape + z * np.sqrt(shape) + z * z / 2) / rate) for z in (0, 3, 7, 9)]

    def posterior_gain(self, x: Number, shape: Number) -> tuple[Number, Number] | None:
        return (shape, x) if shape > 0 and (x > 0 or (x, shape) == (0, 1)) else None


def tail_reaches(shape: Numbers, width: Numbers = None) -> list[Numbers]:
    """Distances from the peak, farthest first, along a tail that ends as exp(-shape * distance)."""
    width = 1 / np.sqrt(shape) if width is None else width
    return [z * width + z * z / (2 * shape) for z in (9, 7, 3)]
