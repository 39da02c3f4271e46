"""The beta distribution, which is integrated over its log odds."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.family import POSITIVE, Parameter, special
from ponder.core.distributions.gamma import Gamma, tail_reaches
from ponder.core.distributions.masses import HIGHEST_DEGREE, binomial_sum
from ponder.core.distributions.warps import LARGEST_LOG, PILED_SHAPE, WarpedFamily
from ponder.core.expressions import Rational
from ponder.core.expressions.polynomials import Formula
from ponder.core.numbers.duck_arrays import DuckArray, Numbers
from ponder.core.numbers.extended import EPSILON, Extended, floats

_BELOW_ONE = 1 - 2**-53


class Beta(WarpedFamily):
    name = "beta"
    parameters = (Parameter("alpha", POSITIVE), Parameter("beta", POSITIVE))
    is_log_concave = True

    def draw(self, rng: np.random.Generator, count: int, alpha: Numbers, beta: Numbers) -> Numbers:
        if isinstance(alpha, Extended):
            return 1 / (1 + Gamma().draw(rng, count, beta, 1) / Gamma().draw(rng, count, alpha, 1))
        return np.clip(rng.beta(alpha, beta, count), np.finfo(float).tiny, _BELOW_ONE)

    def is_piled(self, alpha: Numbers, beta: Numbers) -> bool:
        return bool(np.any(alpha < PILED_SHAPE) or np.any(beta < PILED_SHAPE))

    def log_density(self, x: Numbers, alpha: Numbers, beta: Numbers) -> Numbers:
        inside = special().xlogy(alpha - 1, x) + special().xlog1py(beta - 1, -x)
        return np.where((x >= 0) & (x <= 1), inside - special().betaln(alpha, beta), -np.inf)

    def support(self, alpha: Numbers, beta: Numbers) -> tuple[Numbers, Numbers]:
        return 0, 1

    def warp(self, x: Numbers) -> Numbers:
        return np.log(x) - np.log1p(-x)

    def unwarp(self, t: Numbers) -> Numbers:
        if isinstance(t, DuckArray):
            return 1 / (1 + np.exp(-t))
        return np.minimum(special().expit(np.maximum(t, -LARGEST_LOG)), _BELOW_ONE)

    def blur(self, t: np.ndarray) -> np.ndarray:
        return np.minimum(EPSILON * np.exp(np.abs(t)), 1)

    def log_warped(self, t: Numbers, alpha: Numbers, beta: Numbers) -> Numbers:
        return -alpha * np.logaddexp(0, -t) - beta * np.logaddexp(0, t) - special().betaln(alpha, beta)

    def mean(self, alpha: Numbers, beta: Numbers) -> Numbers:
        return alpha / (alpha + beta)

    def variance(self, alpha: Numbers, beta: Numbers) -> Numbers:
        return alpha * beta / ((alpha + beta) ** 2 * (alpha + beta + 1))

    def log_tails(self, x: Numbers, alpha: Numbers, beta: Numbers) -> tuple[Numbers, Numbers]:
        """Floats are too coarse near 1, so the tails of an upper x are those of the mirrored distribution."""
        is_upper = np.asarray(x > 0.5)
        near = np.where(is_upper, 1 - x, x)
        shapes = floats(np.where(is_upper, beta, alpha)), floats(np.where(is_upper, alpha, beta))
        tails = (tail(*shapes, floats(near)) for tail in (special().betainc, special().betaincc))
        inside, outside = self.log_tails_from(near, *tails, *shapes)
        return np.where(is_upper, outside, inside), np.where(is_upper, inside, outside)

    def stein_kernel(self, x: Numbers, alpha: Numbers, beta: Numbers) -> Numbers:
        return x * (1 - x) / (alpha + beta)

    def landmarks(self, alpha: Numbers, beta: Numbers) -> list[Numbers]:
        peak = np.log(alpha / beta)
        widen = np.sqrt(1 / alpha + 1 / beta)
        left = [peak - reach for reach in tail_reaches(alpha, widen)]
        return [*left, peak, *(peak + reach for reach in reversed(tail_reaches(beta, widen)))]

    def exact_density(self, x: Rational, alpha: Rational, beta: Rational) -> Fraction | None:
        if alpha % 1 or beta % 1:
            return None
        trials = int(alpha + beta) - 2
        return (trials + 1) * binomial_sum(trials, x, int(alpha) - 1, int(alpha))

    def exact_below(self, x: Rational, alpha: Rational, beta: Rational) -> Fraction | None:
        return None if alpha % 1 or beta % 1 else 1 - binomial_sum(int(alpha + beta) - 1, x, 0, int(alpha))

    def polynomial(self, x: Formula, alpha: Formula, beta: Formula) -> Formula | None:
        a, b = alpha.constant, beta.constant
        if type(a) is not int or type(b) is not int or min(a, b) < 1 or a + b > HIGHEST_DEGREE:
            return None
        return a * math.comb(a + b - 1, a) * x ** (a - 1) * (1 - x) ** (b - 1)
