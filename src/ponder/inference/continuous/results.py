"""How far an answer that is not exact may be out."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ponder.inference.continuous.monte_carlo import BATCHES
from ponder.inference.continuous.reduction import Accuracy

Interval = tuple[float, float]

_STUDENT = 2.132  # the 97.5% point of Student's t with BATCHES - 1 degrees of freedom
_ROUNDING = 1e-15


def standard_error(variants: Sequence[float]) -> float:
    """The jackknife's, from the answers that each leave out one batch of samples."""
    return float(np.sqrt((BATCHES - 1) * np.var(variants[1 : 1 + BATCHES])))


def _reach(variants: Sequence[float]) -> float:
    return _STUDENT * standard_error(variants) if len(variants) > 1 else 0.0


def _shifts(variants: Sequence[float]) -> Interval:
    """How far down and up the worlds that sampling may have missed could move the answer."""
    moves = [0.0, *(variant - variants[0] for variant in variants[1 + BATCHES :])]
    return min(moves), max(moves)


def around_probability(variants: Sequence[float], accuracy: Accuracy) -> Interval:
    """Errors multiply the odds, which keeps the interval within 0 and 1 and skews it as a rare event's is."""
    chance = variants[0]
    low = high = chance
    if 0 < chance < 1:
        factor = math.exp(min(2 * accuracy.error + _reach(variants) / (chance * (1 - chance)), 100))
        low, high = (odds / (odds + 1 - chance) for odds in (chance / factor, chance * factor))
    down, up = _shifts(variants)
    return max(low + down, 0.0) * (1 - _ROUNDING), min((high + up) * (1 + _ROUNDING) + math.ulp(0), 1.0)


def around_mean(variants: Sequence[float], accuracy: Accuracy) -> Interval:
    mean, (down, up) = variants[0], _shifts(variants)
    reach = _reach(variants) + 4 * accuracy.error * max(accuracy.magnitude, abs(mean)) + math.ulp(0)
    return mean + down - reach, mean + up + reach


def around_weight(logs: Sequence[float], accuracy: Accuracy) -> Interval:
    """In logarithms, as the variants are."""
    if logs[0] == -math.inf:
        return logs[0], max(logs)
    reach = _reach(np.exp(np.array(logs[: 1 + BATCHES]) - logs[0]).tolist()) + accuracy.error
    return logs[0] - reach, logs[0] + reach + _shifts(logs)[1]
