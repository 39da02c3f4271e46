"""Distribution functions that have an inverse in closed form."""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import NormalDist

from ponder.core.documents import mathematics as m
from ponder.core.documents.mathematics import Math
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.reals import exp, log, power
from ponder.errors import NotApplicable
from ponder.toolbox.families.laws import Law
from ponder.toolbox.families.wording import E, Lines, number
from ponder.toolbox.wording import product

_MOST_CANCELLED = 1_000


def _score(level: Numbers) -> Numbers:
    """From the smaller tail, which keeps its digits."""
    size = NormalDist().inv_cdf(float(min(level, 1 - level)))
    return size if level < 1 - level else -size if size else 0


def inverse(law: Law, level: Numbers) -> tuple[Numbers, Callable[[], Lines]]:
    """The value at which the distribution function reaches a level, and the lines that work it out."""
    if not math.ulp(1) < level < 1 - math.ulp(1):
        raise NotApplicable("the level is too near 0 or 1")

    def hazard() -> Math:
        return -m.Application("log", [1 - number(level)])

    match law.family, law.parameters:
        case "uniform", (low, high):
            return low + level * (high - low), lambda: [
                number(low) + number(level) * (number(high) - number(low))
            ]
        case "exponential", (rate,):
            return -log(1 - level) / rate, lambda: [hazard() / number(rate)]
        case "weibull", (shape, scale):
            value = scale * power(-log(1 - level), 1 / shape)
            return value, lambda: [number(scale) * hazard() ** (1 / number(shape))]
        case "normal" | "lognormal", (mean, sd):
            value = mean + sd * (score := _score(level))
            if abs(mean) > _MOST_CANCELLED * (abs(value) if law.family == "normal" else 1):
                raise NotApplicable("the mean and the z-score cancel, so rounding would spoil the quantile")

            def lines() -> Lines:
                undone = m.Multiplication([m.Symbol("Φ") ** -1, m.Application("", [number(level)])], "")
                scores = undone, number(score)
                sums = [number(mean) + product(number(sd), each) for each in scores]
                return sums if law.family == "normal" else [E**each for each in sums]

            return value if law.family == "normal" else exp(value), lines
    raise NotApplicable(f"the {law.family} distribution function has no inverse in closed form")
