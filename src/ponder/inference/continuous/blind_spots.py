"""What a set of samples may have missed: a narrow peak, a heavy tail, or digits that floats do not have."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import RELATIONS, Call, Rational
from ponder.core.expressions.columns import Columns
from ponder.core.expressions.rewriting import is_truth, parts_of
from ponder.core.model import Defined
from ponder.core.model.parts import expressions_of
from ponder.core.numbers.enclosures import ROUNDING, Enclosure
from ponder.core.numbers.extended import floats
from ponder.errors import QuestionError
from ponder.inference.continuous.arithmetic import PLAIN, Arithmetic, enclose, is_delicate
from ponder.inference.continuous.problems import Declined, Problem, draws_of
from ponder.inference.continuous.quadrature.bounds import log_density_bounds
from ponder.inference.continuous.worlds import leaves, unbounded, weighed

Ranges = Mapping[str, tuple[Rational, Rational]]  # of the variables that the problem reads but does not draw

JUST_MISSED = -math.log(0.025)  # the most hits that may be expected where there were none

_TOLERATED = 1e-4  # the share of an estimate that rounding may be
_MOST_EXAMINED = 200  # readings or expressions
# A generalised Pareto tail of shape k has no variance from k = 0.5 on, and no mean from k = 1 on.
_HEAVIEST, _HEAVIEST_AT_THE_END = 0.7, 0.45
_SHORTEST_TAIL = 20


def need_extended(problem: Problem, columns: Columns, count: int) -> bool:
    """Whether floats are too imprecise for an estimate, to judge by some worlds that were drawn in floats."""
    cpds = (cpd for _, cpd in problem.cpds if not isinstance(cpd, Defined))
    for cpd in dict.fromkeys(
        cpd for cpd in cpds if any(FAMILIES[d.family].defines("is_piled") for d in draws_of(cpd))
    ):
        if any(
            FAMILIES[name].is_piled(*given) for _, name, given in leaves(cpd, columns, np.ones(count, bool))
        ):
            return True
    points = {
        name: Enclosure.rounded(c) if c.dtype == float and c.ndim == 1 else c for name, c in columns.items()
    }
    with suppress(Declined, QuestionError), np.errstate(all="ignore"):
        delicate = (r for r in problem.readings if is_delicate(*expressions_of(r.cpd)))
        logs = Enclosure.of(
            sum(log_density_bounds(r, points, PLAIN) for r in islice(delicate, _MOST_EXAMINED))
        )
        if np.any(np.exp(logs.high - logs.high.max()) * logs.errors[ROUNDING] > _TOLERATED):
            return True
        numbers = [part for part in problem._replace(readings=()).expressions() if not is_truth(part)]
        numbers += (
            Call("-", part.args)
            for part in parts_of(*problem.expressions())
            if type(part) is Call and part.op in RELATIONS and len(part.args) == 2
        )
        for number in islice(filter(is_delicate, dict.fromkeys(numbers)), _MOST_EXAMINED):
            found = Enclosure.of(enclose(number, points, PLAIN))
            if np.mean(found.errors[ROUNDING] > _TOLERATED * found.largest) > 0.01:
                return True
    return False


def _supports(problem: Problem, ranges: Ranges) -> Columns:
    """An enclosure of each variable that is a number."""
    found = {name: Enclosure(floats(low), floats(high)) for name, (low, high) in ranges.items()}
    for name, cpd in problem.cpds:
        with suppress(Declined, KeyError):
            if isinstance(cpd, Defined):
                found[name] = Enclosure.of(enclose(cpd.expression, found, PLAIN))
            elif all(draw.family != "point" for draw in draws_of(cpd)):
                ends = [
                    Enclosure.of(end)
                    for draw in draws_of(cpd)
                    for end in FAMILIES[draw.family].support(
                        *(enclose(p, found, PLAIN) for p in draw.parameters)
                    )
                ]
                found[name] = Enclosure(np.min([e.low for e in ends]), np.max([e.high for e in ends]))
    return found


def unseen_log_weight(problem: Problem, arithmetic: Arithmetic, columns: Columns, ranges: Ranges) -> float:
    """By how much some reading could fit better than it does in any of these worlds."""
    unseen, count = 0.0, max((column.shape[0] for column in columns.values() if column.ndim), default=1)
    supports = _supports(problem, ranges) if problem.readings else {}
    supports = {name: Enclosure(*map(arithmetic.of, (s.low, s.high))) for name, s in supports.items()}
    # The readings that are not linear are the ones whose peaks can be narrow and many.
    readings = sorted(dict.fromkeys(problem.readings), key=lambda r: not is_delicate(*expressions_of(r.cpd)))
    for reading in readings[:_MOST_EXAMINED]:
        with suppress(Declined, KeyError, QuestionError), np.errstate(all="ignore"):
            best = float(floats(log_density_bounds(reading, supports, arithmetic).high).max())
            if best < math.inf:
                _, seen, _ = weighed(Problem(readings=(reading,)), columns, count, arithmetic)
                unseen = max(unseen, best - seen.max())
    return unseen


class Extremes:
    """The least and the greatest of a quantity's samples, with their weights."""

    def __init__(self, samples: int) -> None:
        self._length = min(samples // 5, 3 * math.isqrt(samples)) + 1
        self._top = -math.inf
        self._values = self._shares = np.empty(0)  # a share is a value times its weight, over exp(top)

    def add(self, values: np.ndarray, logs: np.ndarray) -> None:
        if not np.isfinite(values).all():
            raise unbounded()
        top = float(logs.max(initial=self._top))
        if len(logs):
            self._shares = self._ends(self._shares * math.exp(self._top - top), values * np.exp(logs - top))
            self._top, self._values = top, self._ends(self._values, values)

    def _ends(self, kept: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        length = self._length
        if len(kept) == 2 * length:
            fresh = fresh[(fresh < kept[length - 1]) | (fresh > kept[length])]
        both = np.sort(np.append(kept, fresh))
        return np.append(both[:length], both[-length:]) if len(both) > 2 * length else both

    def reach(
        self, problem: Problem, arithmetic: Arithmetic, columns: Columns, ranges: Ranges
    ) -> tuple[float, float]:
        """The least and the greatest moment that a world as heavy as the heaviest may have had.

        A bounded term may have reached its bound. Otherwise the tail is extrapolated, or refused if it is so
        heavy that the mean may not exist.
        """
        supports, unbounded_sides, gaps = _supports(problem, ranges), set(), [0.0, 0.0]
        for term in problem.moments:
            bounds = Enclosure(floats(-np.inf), floats(np.inf))
            with suppress(Declined, KeyError):
                bounds = Enclosure.of(enclose(term, supports, PLAIN))
            seen = floats(arithmetic.numbers(term, columns))
            for side, gap in enumerate((seen.min() - np.min(bounds.low), np.max(bounds.high) - seen.max())):
                if gap < math.inf:
                    gaps[side] = max(gaps[side], JUST_MISSED * float(gap))
                else:
                    unbounded_sides.add(side)
        reach = []
        for side, sign in enumerate((-1, 1)):
            values, shares = (np.sort(sign * ends)[-self._length :] for ends in (self._values, self._shares))
            beyond = _beyond(values, shares) if side in unbounded_sides else 0.0
            reach.append(sign * (float(values[-1]) + max(gaps[side], beyond)))
        return reach[0], reach[1]


def _beyond(values: np.ndarray, shares: np.ndarray) -> float:
    """How far past the largest samples a missed one may lie. Uneven weights alone make no tail heavy."""
    shape = min(map(pareto_shape, (values, shares)))
    if shape > _HEAVIEST and pareto_shape(shares[-len(shares) // 6 :]) > _HEAVIEST_AT_THE_END:
        raise unbounded()
    shape = min(max(shape, 0), _HEAVIEST)
    return JUST_MISSED * float(shares[-1] - shares[0]) * shape / (1 - shape)


def pareto_shape(tail: np.ndarray) -> float:
    """Zhang and Stephens' estimate of a generalised Pareto tail's shape, from the sorted largest samples.

    >>> quantiles = 1 / np.linspace(1, 0, 500, endpoint=False)
    >>> round(pareto_shape(quantiles**0.5), 1), round(pareto_shape(np.log(quantiles)), 1) + 0
    (0.5, 0.0)
    """
    excesses = (tail - tail[0])[tail > tail[0]]
    if len(excesses) < _SHORTEST_TAIL:
        return 0.0
    excesses = excesses / excesses[-1]
    steps = np.arange(0.5, 20 + math.isqrt(len(excesses)))
    rates = (np.sqrt(len(steps) / steps) - 1) / (3 * excesses[len(excesses) // 4]) - 1
    shapes = np.log1p(rates[:, None] * excesses).mean(axis=1)
    fits = len(excesses) * (np.log(rates / shapes) - shapes)
    weights = np.exp(fits - fits.max())
    return float(np.log1p(rates @ weights / weights.sum() * excesses).mean())
