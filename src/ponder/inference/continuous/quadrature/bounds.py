"""Upper bounds on an integrand over whole boxes, and on the part of it that nodes could miss.

Everything here is an array `[row, box]` of logarithms. Its rows are the bound on the weight, and that bound
times each of the `Enclosure`'s three errors.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from ponder.core.distributions import FAMILIES, Family
from ponder.core.distributions.masses import log_masses
from ponder.core.expressions import TRUE, Expr, conjoin, negate
from ponder.core.expressions.columns import Columns
from ponder.core.expressions.rewriting import call
from ponder.core.model import Branch, Draw
from ponder.core.numbers import enclosures
from ponder.core.numbers.duck_arrays import Numbers, where
from ponder.core.numbers.enclosures import VISIBLE_LOG, Enclosure
from ponder.core.numbers.extended import floats
from ponder.inference.continuous.arithmetic import Arithmetic, enclose, enclose_log_size, is_delicate
from ponder.inference.continuous.problems import CPD, Declined, Reading, draws_of
from ponder.inference.continuous.quadrature.levels import IntegrationLevel
from ponder.inference.continuous.quadrature.sums import log_totals
from ponder.inference.continuous.worlds import taken

WEIGHT = 0
DRIFT, HIDDEN, ROUNDING = (1 + row for row in (enclosures.DRIFT, enclosures.HIDDEN, enclosures.ROUNDING))

_NEGLIGIBLE = -35  # the logarithm of a share
_DEEPEST, _MOST_OPEN, _PARTS = 24, 40, 4
_REACHES = (1, 4, 16)  # how far an inner variable is followed past its landmarks, in multiples of their span
_BOX_COST = 8  # in values of an integrand
_MOST_ERRORS = np.array([[np.inf], [1], [1]])


class IntegrandBounds(NamedTuple):
    """A moment as large as `size` counts as much as the weight that it belongs to.

    If `is_series`, the outer variable's terms are added one by one, so only the bound on the weight is read.
    """

    arithmetic: Arithmetic
    spend: Callable[[int], None]
    size: float
    is_series: bool

    def of_pieces(
        self,
        level: IntegrationLevel,
        family: Family,
        parameters: Sequence[Numbers],
        lows: np.ndarray,
        highs: np.ndarray,
        columns: Columns,
    ) -> np.ndarray:
        """The integrand with its density, between two values of the warped variable."""
        if family.is_count and family.defines("log_tails"):
            # Interval arithmetic is far too loose on a long run of terms, whose mean is known anyway.
            edges, each = (
                np.stack([lows, highs + 1], axis=1),
                [p[:, None] if p.ndim else p for p in parameters],
            )
            density = Enclosure.of(log_masses(family, edges, *each)[:, 0] - np.log(highs + 1 - lows))
        else:
            density = family.log_warped(Enclosure(lows, highs), *parameters)
        return self._of_boxes(level, family, density, Enclosure.moving(lows, highs), columns)

    def _of_boxes(
        self, level: IntegrationLevel, family: Family, density: Enclosure, place: Enclosure, columns: Columns
    ) -> np.ndarray:
        count = len(place.low)
        self.spend(_BOX_COST * count * (1 + len(level.own.readings)))
        if not family.is_count:
            place = family.unwarp(
                Enclosure(self.arithmetic.of(place.low), self.arithmetic.of(place.high), place.errors)
            )
        return _visible(
            _times(_factor(density, count), self._integrand(level, {**columns, level.name: place}, count))
        )

    def _enclose(self, expression: Expr, columns: Columns) -> Numbers:
        return enclose(expression, columns, self.arithmetic)

    def _integrand(self, level: IntegrationLevel, columns: Columns, count: int) -> np.ndarray:
        own = level.own
        total = _product([log_density_bounds(r, columns, self.arithmetic) for r in own.readings], count)
        total = self._where(conjoin(own.conditions), columns, total)
        if own.moments:
            size = enclose_log_size(call("+", *own.moments), columns, self.arithmetic)
            relative = _visible(_factor(size, count)) - math.log(self.size)
            total = _times(total, np.logaddexp(_unit(count), relative))
        return reduce(_times, (self._integral(inner, columns, count) for inner in level.inner), total)

    def _where(self, condition: Expr, columns: Columns, bounds: np.ndarray) -> np.ndarray:
        if condition == TRUE:
            return bounds
        return np.where(Enclosure.of(self._enclose(condition, columns)).high > 0, bounds, -np.inf)

    def _integral(self, level: IntegrationLevel, columns: Columns, count: int) -> np.ndarray:
        parts = []
        for condition, draw in _draws(level.cpd):
            family = FAMILIES[draw.family]
            parameters = [self._enclose(parameter, columns) for parameter in draw.parameters]
            work = (
                self._listed
                if family.kind == "finite"
                else self._whole
                if self.is_series and _is_tame(level)
                else self._stepped
                if level.is_stepwise
                else self._smooth
            )
            parts.append(self._where(condition, columns, work(level, family, parameters, columns, count)))
        return reduce(np.logaddexp, parts)

    def _listed(
        self, level: IntegrationLevel, family: Family, parameters: list[Numbers], columns: Columns, count: int
    ) -> np.ndarray:
        terms = []
        for state in np.arange(family.support(*parameters)[1] + 1):
            inner = self._integrand(level, {**columns, level.name: family.unwarp(state)}, count)
            terms.append(_visible(_times(_factor(family.log_density(state, *parameters), count), inner)))
        return reduce(np.logaddexp, terms)

    def _whole(
        self, level: IntegrationLevel, family: Family, parameters: list[Numbers], columns: Columns, count: int
    ) -> np.ndarray:
        """The density integrates to 1, so the integral is at most the greatest value of the rest."""
        edges = _edges(family, parameters, count)
        place = Enclosure(edges[0], edges[-1] - family.is_count)
        total = self._of_boxes(level, family, Enclosure.of(0.0), place, columns)
        total[ROUNDING] = -np.inf
        return total

    def _stepped(
        self, level: IntegrationLevel, family: Family, parameters: list[Numbers], columns: Columns, count: int
    ) -> np.ndarray:
        """The weight is at most 1, and it changes only as fast as the density at some cut does."""
        marks = _landmarks(family, parameters, count)
        span, total = marks[-1] - marks[0] + family.is_count, _unit(count)
        for place in self._cuts(level, family, parameters, columns):
            moved = _times(_factor(family.log_warped(place, *parameters), count), _width(place, span))
            moved = _visible(moved)
            moved[1:] -= np.maximum(moved[WEIGHT], 0)
            total[1:] = np.logaddexp(total[1:], np.fmin(moved[1:], math.log(VISIBLE_LOG)))
        return total

    def _smooth(
        self, level: IntegrationLevel, family: Family, parameters: list[Numbers], columns: Columns, count: int
    ) -> np.ndarray:
        """Boxes of the inner variable are split for as long as that may show that nothing is hidden."""
        edges = _edges(family, parameters, count)
        rows, span = np.repeat(np.arange(count), len(edges) - 1), edges[-1] - edges[0]
        lows, highs = edges[:-1].T.ravel(), edges[1:].T.ravel()
        rows, lows, highs = (column[highs > lows] for column in (rows, lows, highs))
        total = np.full((4, count), -np.inf)
        for depth in range(_DEEPEST + 1):
            place = Enclosure(lows, highs)
            density = family.log_warped(place, *(p[rows] if p.ndim else p for p in parameters))
            found = self._of_boxes(level, family, density, place, taken(columns, rows))
            found += np.log(highs - lows)
            whole = np.logaddexp(total[WEIGHT], log_totals(found[[WEIGHT]], rows, count)[0])
            is_open = (found[HIDDEN] >= whole[rows] + _NEGLIGIBLE) & (found[HIDDEN] > -np.inf)
            is_open &= (np.bincount(rows[is_open], minlength=count)[rows] <= _MOST_OPEN) & (depth < _DEEPEST)
            total = np.logaddexp(total, log_totals(found[:, ~is_open], rows[~is_open], count))
            if not is_open.any():
                break
            edges = np.linspace(lows[is_open], highs[is_open], _PARTS + 1, axis=1)
            rows, lows, highs = np.repeat(rows[is_open], _PARTS), edges[:, :-1].ravel(), edges[:, 1:].ravel()
        for place in self._cuts(level, family, parameters, columns):
            # A cut that sweeps quickly over a feature of the inner variable makes one in the outer.
            sweep = np.fmin(place.high - place.low, span)
            swept = self._of_boxes(level, family, family.log_warped(place, *parameters), place, columns)
            swept = _times(swept, _width(place, sweep))
            total[HIDDEN] = np.logaddexp(total[HIDDEN], np.fmin(swept[HIDDEN], total[WEIGHT]))
        total[ROUNDING] = -np.inf  # only a point shows rounding truly, and the inner level looks at its own
        return total

    def _cuts(
        self, level: IntegrationLevel, family: Family, parameters: list[Numbers], columns: Columns
    ) -> Iterator[Enclosure]:
        """Where the inner variable's range is cut or ends, warped, if that moves at all."""
        low, high = family.support(*parameters)
        for cut in (*(np.clip(self._enclose(cut, columns), low, high) for cut in level.cuts), low, high):
            if isinstance(cut, Enclosure) and cut.ndim:
                place = np.floor(cut) if family.is_count else family.warp(cut)
                yield Enclosure(*map(floats, (place.low, place.high, place.errors)))


def log_density_bounds(reading: Reading, columns: Columns, arithmetic: Arithmetic) -> Enclosure:
    logs = None
    for condition, draw in _draws(reading.cpd):
        family = FAMILIES[draw.family]
        if not family.is_enclosable:
            raise Declined
        seen, *parameters = (enclose(part, columns, arithmetic) for part in (reading.value, *draw.parameters))
        found = Enclosure.of(family.log_density(seen, *parameters))
        if family.is_count:
            found = Enclosure(np.fmin(found.low, 0), np.fmin(found.high, 0), found.errors)
        logs = found if logs is None else where(enclose(condition, columns, arithmetic), found, logs)
    return Enclosure.of(logs)


def _is_tame(level: IntegrationLevel) -> bool:
    """Whether the integrand, without its densities, is nowhere vastly above its usual size."""
    own = level.own
    draws = [draw for reading in own.readings for draw in draws_of(reading.cpd)]
    is_bounded = all(FAMILIES[draw.family].kind in ("count", "finite") for draw in draws)
    return is_bounded and not is_delicate(*own.moments) and all(map(_is_tame, level.inner))


def _draws(cpd: CPD, condition: Expr = TRUE) -> Iterator[tuple[Expr, Draw]]:
    """Each draw of a distribution, with the condition under which it applies."""
    if isinstance(cpd, Branch):
        yield from _draws(cpd.then, conjoin([condition, cpd.condition]))
        yield from _draws(cpd.otherwise, conjoin([condition, negate(cpd.condition)]))
    elif isinstance(cpd, Draw):
        yield condition, cpd


def _landmarks(family: Family, parameters: list[Numbers], count: int) -> np.ndarray:
    """`[mark, box]`: the first half as low, and the others as high, as the parameters allow."""
    corners = product(
        *((floats(p.low), floats(p.high))[: 1 + (p.low is not p.high)] for p in map(Enclosure.of, parameters))
    )
    marks = np.array([np.broadcast_arrays(*family.landmarks(*c), np.empty(count))[:-1] for c in corners])
    half = marks.shape[1] // 2
    marks = np.vstack([np.fmin.reduce(marks)[:half], np.fmax.reduce(marks)[half:]])
    return np.sort(np.nan_to_num(marks, posinf=1e150, neginf=-1e150), axis=0)


def _edges(family: Family, parameters: list[Numbers], count: int) -> np.ndarray:
    marks = _landmarks(family, parameters, count)
    reaches = np.array(_REACHES)[:, None] * (marks[-1] - marks[0])
    low, high = map(Enclosure.of, family.support(*parameters))
    ends = family.warp(floats(low.low)), family.warp(floats(high.high) + family.is_count)
    return np.clip(np.vstack([marks[0] - reaches[::-1], marks, marks[-1] + reaches]), *ends)


def _unit(count: int) -> np.ndarray:
    return np.repeat([[0], [-np.inf], [-np.inf], [-np.inf]], count, axis=1)


def _factor(logs: Numbers, count: int) -> np.ndarray:
    logs, bounds = Enclosure.of(logs), np.empty((4, count))
    bounds[WEIGHT] = np.fmin(floats(logs.high), np.inf)
    bounds[1:] = np.fmax(bounds[WEIGHT] + np.log(np.fmin(floats(logs.errors), _MOST_ERRORS)), -np.inf)
    return bounds


def _product(factors: list[Enclosure], count: int) -> np.ndarray:
    """Of factors that are given by their logarithms. A factor of 0 wins over an infinite bound."""
    if not factors:
        return _unit(count)
    high = np.fmax(sum(np.fmin(floats(factor.high), np.inf) for factor in factors), -np.inf)
    return _factor(Enclosure(high, high, sum(floats(factor.errors) for factor in factors)), count)


def _width(place: Enclosure, width: np.ndarray) -> np.ndarray:
    """A stretch beside a cut, of which the cut's own hidden moves are a part."""
    bounds = np.log(np.vstack([width, np.minimum(place.errors, width)]))
    bounds[DRIFT] = -np.inf
    return bounds


def _times(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A weight of 0 wins over an infinite bound."""
    mine, theirs = np.fmax(one + other[WEIGHT], -np.inf), np.fmax(other + one[WEIGHT], -np.inf)
    mine[1:] = np.logaddexp(mine[1:], theirs[1:])
    return mine


def _visible(bounds: np.ndarray) -> np.ndarray:
    """A weight that changes too fast for the nodes is hidden altogether."""
    most = bounds[WEIGHT] + math.log(VISIBLE_LOG)
    bounds[HIDDEN] = np.where(bounds[DRIFT] >= most, np.inf, bounds[HIDDEN])
    bounds[DRIFT] = np.minimum(bounds[DRIFT], most - 1)
    bounds[HIDDEN:] = np.minimum(bounds[HIDDEN:], bounds[WEIGHT])
    return bounds
