"""What a set of samples comes to, and its 95% interval."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.derivations.values import Amount, Interval

TAIL = 0.025
NEXT_TO_NOTHING = 0.001  # so few samples that their interval holds every possible value


class Tally(NamedTuple):
    """`effective` is the number of independent, equally weighted samples that these are worth. `total` and
    `variance` are those of so many samples. `bounds` holds every value that a sample could have had."""

    samples: int
    effective: float
    total: float
    variance: float
    bounds: Interval | None = (0, 1)

    @property
    def mean(self) -> float:
        return self.total / self.effective

    def worth(self, effective: float) -> Tally:
        return self._replace(effective=effective, total=self.mean * effective)

    def witness(self) -> dict[str, object]:
        return {**self._asdict(), "bounds": self.bounds and list(self.bounds)}

    def interval(self, tail: float = TAIL) -> Interval:
        """Clopper and Pearson's interval for yes-or-no samples; Student's for unbounded ones."""
        from scipy.special import stdtrit

        if self.bounds is None:
            freedom = max(self.effective - 1, 0.5)
            reach = -float(stdtrit(freedom, tail)) * math.sqrt(self.variance / freedom)
            return self.mean - reach, self.mean + reach
        low, high = self.bounds
        width = high - low
        if width == 0:
            return low, high
        share, variance = min(max((self.mean - low) / width, 0), 1), self.variance / width**2
        below = 1 - _upper_end(1 - share, variance, self.effective, tail)
        above = _upper_end(share, variance, self.effective, tail)
        return min(low + width * below, self.mean), max(low + width * above, self.mean)


def _upper_end(mean: float, variance: float, count: float, tail: float) -> float:
    """For values in [0, 1]: add one sample at 1, for what may not have been seen, and take the upper
    quantile of the beta distribution that has the moments of the samples' randomly reweighted mean."""
    from scipy.special import betainccinv

    centre = (count * mean + 1) / (count + 1)
    scatter = count * (variance + (1 - mean) ** 2 / (count + 1)) / (count + 1)
    if centre >= 1 or scatter <= 0:
        return 1.0
    strength = max(centre * (1 - centre) * (count + 2) / scatter - 1, count + 1)
    unseen = mean - (1 - mean) * math.expm1(math.log(tail) / count)
    return max(float(betainccinv(centre * strength, (1 - centre) * strength, tail)), unseen)


def tally(
    values: np.ndarray,
    weights: np.ndarray | None = None,
    bounds: Interval | None = (0, 1),
    families: np.ndarray | None = None,
) -> Tally:
    """Sum up samples. Those of one family (a number for each sample) may depend on one another."""
    values = np.asarray(values, dtype=np.float64)
    count = len(values)
    if weights is None:
        return Tally(count, count, float(values.sum()), float(values.var()), bounds)
    shares = weights / weights.sum()
    mean = float(np.clip(shares @ values, values.min(), values.max()))
    variance = float(shares @ (values - mean) ** 2)
    errors = shares * (values - mean)
    if families is not None:
        errors, shares = np.bincount(families, errors), np.bincount(families, shares)
    independent = 1 / float(shares @ shares)
    effective = _effective_size(variance, float(errors @ errors), independent, count, families is not None)
    return Tally(count, effective, mean * effective, variance, bounds)


def _effective_size(
    variance: float, squared_error: float, independent: float, count: int, related: bool
) -> float:
    """An error that is judged from few independent parts is widened to match."""
    from scipy.special import ndtri, stdtrit

    if independent < 2 or squared_error <= 0 or variance <= 0:
        return min(max(independent, 1), count)
    inflation = float(stdtrit(independent - 1, TAIL) / ndtri(TAIL)) ** 2 * independent / (independent - 1)
    return min(max(variance / (squared_error * inflation), 1), count if related else independent, count)


def spread(
    function: Callable[..., Amount], values: Sequence[Amount], intervals: Sequence[Interval | None]
) -> Interval:
    """The interval of a function of uncertain values: the effects of moving each to its ends, added up."""
    centre = float(function(*values))
    low = high = centre
    for place, interval in enumerate(intervals):
        moved = [centre]
        for end in interval or ():
            # An end at 0 may be a denominator, so stop just short of it.
            near = Fraction(end) or Fraction(values[place]) / 10**9
            moved.append(float(function(*values[:place], near, *values[place + 1 :])))
        low, high = low + min(moved) - centre, high + max(moved) - centre
    return low, high
