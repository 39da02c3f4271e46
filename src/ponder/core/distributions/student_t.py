"""Student's t distribution.

Its tails fall as a power of x, so it is integrated over asinh(x), in which they fall exponentially.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ponder.core.distributions.beta import Beta
from ponder.core.distributions.family import FINITE, POSITIVE, Family, Parameter, special
from ponder.core.distributions.gamma import Gamma
from ponder.core.distributions.warps import LARGEST_LOG, PILED_SHAPE
from ponder.core.expressions import Rational
from ponder.core.numbers.duck_arrays import DuckArray, Numbers, where
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import EPSILON, Extended, floats

_LOG_2 = math.log(2)
_SERIES_BELOW = 1e-4  # where the two exponentials of sinh cancel
_FAR = 300  # past this value of asinh(x), the density is a pure power of x
_LARGEST_SCORE = 1e100  # a larger one is squared in extended numbers
_NORMAL_DF = 1e30  # with more degrees of freedom, no digit of a tail changes


class StudentT(Family):
    name, spellings = "student_t", ("t", "student", "students_t")
    parameters = (
        Parameter("df", POSITIVE, ("nu", "dof")),
        Parameter("location", FINITE, ("loc", "mu"), default=0),
        Parameter("scale", POSITIVE, ("sigma",), default=1),
    )
    location = 1

    def support(self, df: Numbers, location: Numbers, scale: Numbers) -> tuple[float, float]:
        return -math.inf, math.inf

    def log_density(self, x: Numbers, df: Numbers, location: Numbers, scale: Numbers) -> Numbers:
        score = (x - location) / scale
        if isinstance(score, DuckArray) or isinstance(df, DuckArray):
            spread = np.log1p(score**2 / df)
        else:  # the square of a far score would overflow
            spread = np.logaddexp(0, 2 * np.log(abs(score)) - np.log(df))
        return _log_peak(df, scale) - (df + 1) / 2 * spread

    def log_tails(
        self, x: Numbers, df: Numbers, location: Numbers, scale: Numbers
    ) -> tuple[Numbers, Numbers]:
        """The square of the score over itself plus df has a beta distribution, and so does the rest of 1."""
        score, df = (x - location) / scale, np.minimum(floats(df), _NORMAL_DF)
        if np.any((abs(score) > _LARGEST_SCORE) & np.isfinite(score)):
            score = Extended.of(score)
        square = score**2
        is_central = np.asarray(square < df)
        shapes = np.where(is_central, 0.5, df / 2), np.where(is_central, df / 2, 0.5)
        below, above = Beta().log_tails(np.where(is_central, square, df) / (square + df), *shapes)
        outer = where(is_central, above, below) - _LOG_2
        inner = np.log1p(-np.exp(outer))
        return np.where(score < 0, outer, inner), np.where(score < 0, inner, outer)

    def draw(
        self, rng: np.random.Generator, count: int, df: Numbers, location: Numbers, scale: Numbers
    ) -> Numbers:
        precision = Gamma().draw(rng, count, df / 2, df / 2)
        return location + scale * rng.standard_normal(count) / np.sqrt(precision)

    def is_piled(self, df: Numbers, location: Numbers, scale: Numbers) -> bool:
        """Here the ends are the infinities, and a square that overflows is already too near to them."""
        return bool(np.any(df < PILED_SHAPE / 4))

    def mean(self, df: Numbers, location: Numbers, scale: Numbers) -> Numbers:
        return location

    def variance(self, df: Numbers, location: Numbers, scale: Numbers) -> Numbers:
        return scale**2 * df / (df - 2)

    def tail_index(self, df: Numbers, location: Numbers, scale: Numbers) -> Numbers:
        return df

    def stein_kernel(self, x: Numbers, df: Numbers, location: Numbers, scale: Numbers) -> Numbers:
        return (df * scale**2 + (x - location) ** 2) / (df - 1)

    def exact_below(self, x: Rational, df: Rational, location: Rational, scale: Rational) -> Fraction | None:
        return Fraction(1, 2) if x == location else None

    def warp(self, x: Numbers) -> Numbers:
        if isinstance(x, Enclosure):
            return Enclosure(
                self.warp(x.low), self.warp(x.high), floats(x.errors / np.maximum(x.smallest, 1))
            )
        near = np.arcsinh(floats(x))
        return np.where(np.isinf(near), np.sign(near) * (floats(np.log(abs(x))) + _LOG_2), near)

    def unwarp(self, t: Numbers) -> Numbers:
        if isinstance(t, DuckArray):
            return np.where(abs(t) < _SERIES_BELOW, t + t**3 / 6, (np.exp(t) - np.exp(-t)) / 2)
        return np.sinh(np.clip(t, -LARGEST_LOG, LARGEST_LOG))

    def log_warped(self, t: Numbers, df: Numbers, location: Numbers, scale: Numbers) -> Numbers:
        size = abs(t)
        near = self.log_density(self.unwarp(t), df, location, scale) + size + np.logaddexp(0, -2 * size)
        far = _log_peak(df, scale) + (df + 1) * np.log(2 * scale * np.sqrt(df)) - df * size
        return np.where(size < _FAR, near, far) - _LOG_2

    def blur(self, t: np.ndarray) -> np.ndarray:
        return np.minimum(EPSILON * np.exp(np.abs(t) / 8), 1)

    def landmarks(self, df: Numbers, location: Numbers, scale: Numbers) -> list[Numbers]:
        """The scores whose tails are about those of these normal scores."""
        df, scores = floats(df), [0]
        for normal in (1.5, 3, 5, 7, 9):
            power = normal**2 / df
            score = np.sqrt(-df * np.expm1(-power)) * np.exp(np.minimum(power / 2, 50 * normal))
            scores = [-score, *scores, score]
        return [self.warp(location + scale * score) for score in scores]

    def centre(self, df: Numbers, location: Numbers, scale: Numbers) -> Numbers:
        return location


def _log_peak(df: Numbers, scale: Numbers) -> Numbers:
    return -special().betaln(df / 2, 0.5) - np.log(df) / 2 - np.log(scale)
