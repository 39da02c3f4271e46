"""Families that are integrated over a function of their value, such as its logarithm."""

from __future__ import annotations

import numpy as np

from ponder.core.distributions.family import Family, special
from ponder.core.numbers.duck_arrays import DuckArray, Numbers
from ponder.core.numbers.extended import EPSILON, floats

LARGEST_LOG = 690
PILED_SHAPE = 0.45  # with less, over 1e-7 of a distribution may lie within a float's rounding of an end

_SMALLEST_TAIL = 1e-280
_POWER_LAW_BELOW = -200  # the logarithm of a distance from an end, within which the density is a pure power


class WarpedFamily(Family):
    """Its warped density has tails that fall at least exponentially."""

    def log_tails_from(
        self, x: Numbers, below: Numbers, above: Numbers, *parameters: Numbers
    ) -> tuple[Numbers, Numbers]:
        """The logarithms of two tails, of which one may have underflowed.

        Near 0 the lower tail is a power of x, whose exponent is the first parameter.
        """
        start = floats(self.warp(x))
        logs = np.log(np.minimum(below, above))
        if (is_tiny := start < _POWER_LAW_BELOW).any():
            lower = floats(self.log_warped(start, *parameters)) - floats(np.log(parameters[0]))
            is_tiny = is_tiny & (lower < 0)
            below, above = np.where(is_tiny, np.exp(lower), below), np.where(is_tiny, -np.expm1(lower), above)
            logs = np.where(is_tiny & (below < above), lower, np.log(np.minimum(below, above)))
        is_far = (np.minimum(below, above) < _SMALLEST_TAIL) & np.isfinite(start) & ~is_tiny
        if is_far.any():
            columns = (start, *map(floats, parameters))
            logs = np.array(logs)
            logs[is_far] = self._log_far_tail(
                *(np.broadcast_to(c, is_far.shape)[is_far][:, None] for c in columns)
            )
        rest = np.log1p(-np.exp(logs))
        return np.where(below < above, logs, rest), np.where(below < above, rest, logs)

    def _log_far_tail(self, start: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
        """So far out the density falls almost as an exponential, which Gauss-Laguerre nodes integrate."""
        nodes, weights = np.polynomial.laguerre.laggauss(12)
        step = 1e-6
        slope = (self.log_warped(start + step, *parameters) - self.log_warped(start - step, *parameters)) / 2
        logs = self.log_warped(start - nodes * step / slope, *parameters) + nodes
        return special().logsumexp(logs, axis=1, b=weights) - np.log(np.abs(slope[:, 0]) / step)


class PositiveFamily(WarpedFamily):
    """A family of positive numbers, which is integrated over their logarithm."""

    def warp(self, x: Numbers) -> Numbers:
        return np.log(x)

    def unwarp(self, t: Numbers) -> Numbers:
        return np.exp(t if isinstance(t, DuckArray) else np.clip(t, -LARGEST_LOG, LARGEST_LOG))

    def blur(self, t: np.ndarray) -> np.ndarray:
        return np.minimum(EPSILON * np.exp(np.maximum(-t, t / 8)), 1)
