"""Length on a range without end. It is no distribution, but a density with a formula is integrated over
it."""

from __future__ import annotations

import math

import numpy as np

from ponder.core.distributions.family import Family
from ponder.core.distributions.student_t import StudentT
from ponder.core.distributions.warps import PositiveFamily
from ponder.core.expressions.polynomials import Formula
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import Enclosure

# The search for hidden peaks ends where x is 1e40, or 1e-40. The integral itself goes on for as long as it
# grows.
_FARTHEST = 92.0
_STRETCH, _LOGARITHM = StudentT(), PositiveFamily()


class Line(Family):
    """It is integrated over the inverse hyperbolic sine, as Student's t is."""

    name = "line"

    def support(self, *end: Numbers) -> tuple[Numbers, Numbers]:
        return -math.inf, math.inf

    def log_density(self, x: Numbers, /, *end: Numbers) -> Numbers:
        low, high = self.support(*end)
        return np.where((low <= x) & (x <= high), 0, -np.inf)

    def formula(self, x: Formula, /, *end: Numbers) -> Formula:
        return Formula(1)

    def warp(self, x: Numbers) -> Numbers:
        return _STRETCH.warp(x)

    def unwarp(self, t: Numbers) -> Numbers:
        return _STRETCH.unwarp(_near(t))

    def blur(self, t: np.ndarray) -> np.ndarray | None:
        return _STRETCH.blur(t)

    def log_slope(self, t: Numbers) -> Numbers:
        return np.logaddexp(t, -t) - math.log(2)

    def log_warped(self, t: Numbers, /, *end: Numbers) -> Numbers:
        logs = self.log_slope(_near(t))
        if isinstance(t, Enclosure):
            return Enclosure(logs.low, np.where(t.smallest > _FARTHEST, -np.inf, logs.high), logs.errors)
        return logs

    def landmarks(self, *end: Numbers) -> list[Numbers]:
        return [-4.5, -3, -1.5, 0, 1.5, 3, 4.5]


def _near(t: Numbers) -> Numbers:
    return t.clip(-_FARTHEST, _FARTHEST) if isinstance(t, Enclosure) else t


class Above(Line):
    name = "line_above"

    def support(self, *end: Numbers) -> tuple[Numbers, Numbers]:
        return end[0], math.inf


class Below(Line):
    name = "line_below"

    def support(self, *end: Numbers) -> tuple[Numbers, Numbers]:
        return -math.inf, end[0]


class Positive(Line):
    """The numbers above 0, which are integrated over their logarithm."""

    name = "line_positive"

    def support(self, *end: Numbers) -> tuple[Numbers, Numbers]:
        return 0, math.inf

    def warp(self, x: Numbers) -> Numbers:
        return _LOGARITHM.warp(x)

    def unwarp(self, t: Numbers) -> Numbers:
        return _LOGARITHM.unwarp(_near(t))

    def blur(self, t: np.ndarray) -> np.ndarray | None:
        return _LOGARITHM.blur(t)

    def log_slope(self, t: Numbers) -> Numbers:
        return t

    def landmarks(self, *end: Numbers) -> list[Numbers]:
        return [-26, -12, -4, -1, 1, 3, 4.5]
