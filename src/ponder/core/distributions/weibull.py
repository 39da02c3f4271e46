"""The Weibull distribution, in which P(X > x) = exp(-(x / scale) ^ shape)."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.family import POSITIVE, Parameter, special
from ponder.core.distributions.masses import require_few_bits
from ponder.core.distributions.warps import LARGEST_LOG, PILED_SHAPE, PositiveFamily
from ponder.core.expressions import Number, Rational
from ponder.core.expressions.polynomials import Formula
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import Extended, floats
from ponder.core.numbers.weights import Weight, power_of_e

_LARGEST_HAZARD = 1e280  # so that what is far is not taken for impossible
_LARGEST_FACTORIAL = 170


class Weibull(PositiveFamily):
    name = "weibull"
    parameters = (Parameter("shape", POSITIVE, ("k",)), Parameter("scale", POSITIVE, ("lambda", "eta")))
    is_log_concave = True

    def log_density(self, x: Numbers, shape: Numbers, scale: Numbers) -> Numbers:
        ratio = x / scale
        inside = special().xlogy(shape - 1, ratio) - _capped(ratio**shape) + np.log(shape / scale)
        return np.where(x >= 0, inside, -np.inf)

    def log_tails(self, x: Numbers, shape: Numbers, scale: Numbers) -> tuple[Numbers, Numbers]:
        power = floats(shape * np.log(x / scale))
        hazard = _capped(np.exp(power))
        return np.where(power < -LARGEST_LOG, power, np.log(-np.expm1(-hazard))), -hazard

    def draw(self, rng: np.random.Generator, count: int, shape: Numbers, scale: Numbers) -> Numbers:
        values = scale * rng.standard_exponential(count) ** (1 / shape)
        return values if isinstance(values, Extended) else np.maximum(values, np.finfo(float).tiny)

    def is_piled(self, shape: Numbers, scale: Numbers) -> bool:
        return bool(np.any(shape < PILED_SHAPE))

    def mean(self, shape: Numbers, scale: Numbers) -> Numbers:
        return _moment(1, shape, scale)

    def mean_square(self, shape: Numbers, scale: Numbers) -> Numbers:
        return _moment(2, shape, scale)

    def exact_density(self, x: Rational, shape: Rational, scale: Rational) -> Weight | None:
        hazard = _exact_hazard(x, shape, scale)
        if hazard is None:
            return None
        return power_of_e(-hazard, shape * hazard / x if x else Fraction(shape == 1, scale))

    def exact_mass(self, left: Rational, right: Number, shape: Rational, scale: Rational) -> Weight | None:
        hazard = _exact_hazard(left, shape, scale) if right == math.inf else None
        return None if hazard is None else power_of_e(-hazard)

    def log_warped(self, t: Numbers, shape: Numbers, scale: Numbers) -> Numbers:
        power = shape * (t - np.log(scale))
        return power - np.exp(power) + np.log(shape)

    def landmarks(self, shape: Numbers, scale: Numbers) -> list[Numbers]:
        return [np.log(scale) + power / shape for power in (-45, -28, -7, 0, 2, 3.4, 3.9)]

    def centre(self, shape: Numbers, scale: Numbers) -> Numbers:
        return scale


def _capped(hazard: Numbers) -> Numbers:
    return hazard if isinstance(hazard, Enclosure) else np.minimum(hazard, _LARGEST_HAZARD)


def _exact_hazard(x: Rational, shape: Rational, scale: Rational) -> Fraction | None:
    """The cumulative hazard, which is a fraction if the shape is whole."""
    if shape % 1:
        return None
    ratio = Fraction(x, scale)
    require_few_bits(Fraction(1, max(ratio.numerator, ratio.denominator)), int(shape))
    return ratio ** int(shape)


def _moment(order: int, shape: Numbers, scale: Numbers) -> Numbers:
    """scale ^ order times Γ(1 + order / shape). The language has no Γ, so the shape must be known."""
    known = Formula(shape).constant
    if known is None or known <= 0:
        return None
    ratio = Fraction(order) / known
    is_whole = ratio % 1 == 0 and ratio <= _LARGEST_FACTORIAL
    return scale**order * (math.factorial(int(ratio)) if is_whole else math.gamma(1 + ratio))
