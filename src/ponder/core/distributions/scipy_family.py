"""A family that is taken from `scipy.stats`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ponder.core.distributions.family import Family
from ponder.core.expressions.polynomials import Formula
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import floats


class SciPyFamily(Family):
    """A subclass gives its `name`, its `parameters`, `frozen`, and for a count its `kind`.

    Thresholds, readings, means and variances are then exact wherever the parameters are known. Nothing
    bounds SciPy's densities between the points at which they are worked out, so all else is sampled.
    """

    is_enclosable = False

    def frozen(self, stats: ModuleType, /, *parameters: Numbers) -> Any:
        """SciPy's distribution with these parameters, such as `stats.pareto(shape, scale=scale)`."""
        raise NotImplementedError

    def _frozen(self, parameters: Sequence[Numbers]) -> Any:
        import scipy.stats

        return self.frozen(scipy.stats, *map(floats, parameters))

    def _ask(self, method: str, parameters: Sequence[Numbers]) -> Numbers:
        """What SciPy says of the distribution, or None unless the parameters are known."""
        known = [p.constant if isinstance(p, Formula) else p for p in parameters]
        if any(p is None or isinstance(p, Enclosure) for p in known):
            return None
        return getattr(self._frozen(known), method)()

    def support(self, *parameters: Numbers) -> tuple[Numbers, Numbers]:
        ends = self._ask("support", parameters) or (-math.inf, math.inf)
        low, high = (end if np.ndim(end) else _plain(end) for end in ends)
        return low, high

    def log_density(self, x: Numbers, /, *parameters: Numbers) -> Numbers:
        frozen = self._frozen(parameters)
        return (frozen.logpmf if self.is_count else frozen.logpdf)(floats(x))

    def log_tails(self, x: Numbers, /, *parameters: Numbers) -> tuple[Numbers, Numbers]:
        frozen, last = self._frozen(parameters), floats(x) - self.is_count
        return frozen.logcdf(last), frozen.logsf(last)

    def draw(self, rng: np.random.Generator, count: int, /, *parameters: Numbers) -> Numbers:
        return self._frozen(parameters).rvs(count, rng)

    def mean(self, *parameters: Numbers) -> float | None:
        return None if (mean := self._ask("mean", parameters)) is None else float(mean)

    def variance(self, *parameters: Numbers) -> float | None:
        return None if (variance := self._ask("var", parameters)) is None else float(variance)

    def tail_index(self, *parameters: Numbers) -> float:
        moments = enumerate((self.mean(*parameters), self.variance(*parameters)), 1)
        return next((order for order, moment in moments if not math.isfinite(moment or 0)), math.inf)


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() else float(number)
