"""How far an answer that is not exact may be out."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ponder.continuous.methods.simulation import BATCHES
from ponder.continuous.reduction import Accuracy

Interval = tuple[float, float]

_STUDENT = 2.094  # the 97.5% point of Student's t with BATCHES - 1 degrees of freedom
_ROUNDING = 1e-15


def standard_error(variants: Sequence[float]) -> float:
    """The jackknife's, from the answers that each leave out one batch of samples."""
    return float(np.sqrt((BATCHES - 1) * np.var(variants[1:-1])))


def _reach(variants: Sequence[float]) -> float:
    return _STUDENT * standard_error(variants) if len(variants) > 1 else 0.0


def around_probability(variants: Sequence[float], accuracy: Accuracy) -> Interval:
    """Errors multiply the odds, which keeps the interval within 0 and 1 and skews it as a rare event's is."""
    chance = variants[0]
    low = high = chance
    if 0 < chance < 1:
        factor = math.exp(min(2 * accuracy.error + _reach(variants) / (chance * (1 - chance)), 100))
        low, high = (odds / (odds + 1 - chance) for odds in (chance / factor, chance * factor))
    return min(low, variants[-1]) * (1 - _ROUNDING), min(max(high, variants[-1]) * (1 + _ROUNDING), 1.0)


def around_mean(variants: Sequence[float], accuracy: Accuracy) -> Interval:
    mean = variants[0]
    reach = _reach(variants) + 4 * accuracy.error * max(accuracy.magnitude, abs(mean))
    return min(mean - reach, variants[-1]), max(mean + reach, variants[-1])


def around_weight(logs: Sequence[float], accuracy: Accuracy) -> Interval:
    """In logarithms, as the variants are."""
    if logs[0] == -math.inf:
        return logs[0], logs[-1]
    reach = _reach(np.exp(np.array(logs) - logs[0]).tolist()) + accuracy.error
    return logs[0] - reach, max(logs[0] + reach, logs[-1])
