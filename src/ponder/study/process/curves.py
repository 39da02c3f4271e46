"""How far from 50 the paper's two samplers land, and how many samples would match people."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from ponder.limits import MAX_MATCHED_SAMPLES
from ponder.study.design.ponds import FIFTY_CATEGORIES, PAIRS, Pond
from ponder.study.process.samplers import CompleteSampling, PartialSampling
from ponder.study.process.tasks import PondTask

SAMPLERS = {"complete": CompleteSampling, "partial": PartialSampling}
ALL = "all"


class Curves:
    """How far from 50 the "complete" and "partial" samplers are expected to land on some `ponds`.

    A distance is a mean over the eight questions and the ponds of a category, or of "all" three.
    """

    def __init__(self, ponds: Sequence[Pond]) -> None:
        self._ponds = [pond for pond in ponds if pond.category in FIFTY_CATEGORIES]
        self._tasks = {pond: [PondTask(pond, pair) for pair in PAIRS] for pond in self._ponds}
        self._distances: dict[tuple[str, int, Pond], float] = {}
        self.categories = [name for name in FIFTY_CATEGORIES if self._members(name)]

    def _members(self, category: str) -> list[Pond]:
        return [pond for pond in self._ponds if category in (ALL, pond.category)]

    def by_pond(self, sampler: str, m: int, category: str) -> list[float]:
        """Return the distance of a `sampler` with `m` samples on each pond of a `category`."""
        process = SAMPLERS[sampler](m)
        for pond in self._members(category):
            if (sampler, m, pond) not in self._distances:
                self._distances[sampler, m, pond] = float(
                    np.mean([*map(process.distance, self._tasks[pond])])
                )
        return [self._distances[sampler, m, pond] for pond in self._members(category)]

    def distance(self, sampler: str, m: int, category: str) -> float:
        """Return the mean distance of a `sampler` with `m` samples over the ponds of a `category`."""
        return float(np.mean(self.by_pond(sampler, m, category)))

    def table(self, most: int) -> dict[str, dict[str, list[float]]]:
        """Return Figure 5: for each sampler and category, the distances at m = 1 to `most`."""
        counts = range(1, most + 1)
        return {
            sampler: {name: [self.distance(sampler, m, name) for m in counts] for name in self.categories}
            for sampler in SAMPLERS
        }

    def matching(self, sampler: str, category: str, observed: float) -> int | None:
        """Return the least m at which a `sampler` is nearest the `observed` distance in a `category`, if
        any."""
        return matching_samples(lambda m: self.distance(sampler, m, category), observed)


def sampling_error(m: int, norm: np.ndarray) -> np.ndarray:
    """How far from each `norm` complete sampling is expected to land: de Moivre's mean deviation."""
    from scipy.stats import binom

    p = norm / 100
    above = np.floor(m * p) + 1
    return 200 * above * (1 - p) * binom.pmf(above, m, p) / m


def matching_samples(distance: Callable[[int], float], observed: float) -> int | None:
    """The least m whose expected `distance` is nearest the `observed` one, unless it passes the limit."""

    def excess(m: int) -> float:
        return distance(m) - observed

    m = 1 + bisect_left(range(1, MAX_MATCHED_SAMPLES + 1), True, key=lambda m: excess(m) <= 1e-6)
    if m > MAX_MATCHED_SAMPLES:
        return None
    # Complete sampling lands as far from 50 with an even m as with the odd one after it.
    while m > 1 and abs(excess(m - 1)) <= abs(excess(m)) + 1e-3:
        m -= 1
    return m
