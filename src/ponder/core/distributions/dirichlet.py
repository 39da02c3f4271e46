"""One share of a Dirichlet distribution: a beta distribution on the length that the earlier shares left."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from ponder.core.distributions.beta import Beta
from ponder.core.distributions.family import POSITIVE, Family, Parameter
from ponder.core.expressions import Rational
from ponder.core.numbers.duck_arrays import Numbers

_BETA = Beta()
_TINY = np.finfo(float).tiny


class DirichletShare(Family):
    """`closed_forms.dirichlet` turns it into a beta distribution before anything is integrated."""

    name = "dirichlet_share"
    parameters = (Parameter("weight", POSITIVE), Parameter("rest", POSITIVE), Parameter("length"))

    def support(self, weight: Numbers, rest: Numbers, length: Numbers) -> tuple[Numbers, Numbers]:
        return 0, length

    def draw(
        self, rng: np.random.Generator, count: int, weight: Numbers, rest: Numbers, length: Numbers
    ) -> Numbers:
        return np.maximum(length, 0) * _BETA.draw(rng, count, weight, rest)

    def is_piled(self, weight: Numbers, rest: Numbers, length: Numbers) -> bool:
        return _BETA.is_piled(weight, rest)

    def log_density(self, x: Numbers, weight: Numbers, rest: Numbers, length: Numbers) -> Numbers:
        length = np.maximum(length, _TINY)
        return _BETA.log_density(x / length, weight, rest) - np.log(length)

    def exact_density(
        self, x: Rational, weight: Rational, rest: Rational, length: Rational
    ) -> Fraction | None:
        found = _BETA.exact_density(Fraction(x, length), weight, rest) if length else None
        return found and found / length

    def mean(self, weight: Numbers, rest: Numbers, length: Numbers) -> Numbers:
        return length * _BETA.mean(weight, rest)

    def variance(self, weight: Numbers, rest: Numbers, length: Numbers) -> Numbers:
        return length * length * _BETA.variance(weight, rest)
