"""A mean that diverges only far beyond where quadrature or samples reach, such as that of exp(x² / 10^5).

The integrand is bounded from below at places ever farther out, in extended numbers. Where even that bound is
vast, the mean is infinite, or else too large for a float.
"""

from __future__ import annotations

from contextlib import suppress
from functools import reduce
from typing import NoReturn

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Expr, conjoin
from ponder.core.expressions.columns import Columns
from ponder.core.expressions.rewriting import call, weighted_terms
from ponder.core.model import Branch, Defined, Draw
from ponder.core.numbers.duck_arrays import Numbers, where
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import Extended, floats
from ponder.inference.continuous.arithmetic import EXTENDED, enclose, enclose_log_size, is_delicate
from ponder.inference.continuous.densities import without_densities, without_lines
from ponder.inference.continuous.problems import Declined, Effort, Problem
from ponder.inference.continuous.quadrature.bounds import log_density_bounds
from ponder.inference.continuous.worlds import unbounded

_VAST = 1e7  # the logarithm of an integrand
_DISTANCES = 10.0 ** np.array([1, 1.5, 2, 2.5, 3, 4, 6, 9, 12, 30, 100])  # of the warped variables
_FARTHEST_LOG, _LARGEST_COUNT = 1e12, 1e15
_PLACES, _MOST_PARTS = 40 * len(_DISTANCES), 200


def by_far_tails(problem: Problem, effort: Effort) -> NoReturn:
    """It solves nothing, but goes before the methods that stop short of infinity."""
    check_far_tails(problem, {})
    raise Declined


def check_far_tails(problem: Problem, examples: Columns) -> None:
    """`examples` have values of the variables that the problem reads but does not draw."""
    if not problem.moments or len(problem.cpds) + len(problem.readings) > _MOST_PARTS:
        return
    problem = without_lines(without_densities(problem))
    if is_delicate(*problem.expressions()) or any(draw.family == "lognormal" for draw in problem.draws()):
        given = {
            name: np.resize(column, _PLACES)
            for name, column in examples.items()
            if type(column) is np.ndarray
        }
        with suppress(Declined, KeyError), np.errstate(all="ignore"):
            if np.any(_least_logs(problem, given) > _VAST):
                raise unbounded()


def _least_logs(problem: Problem, columns: dict[str, Numbers]) -> np.ndarray:
    """At some places, few of the variables are far out, and at others all, on one side or on both."""
    rng = np.random.default_rng(0)
    distances = np.resize(_DISTANCES, _PLACES)
    far_share = rng.choice([1 / max(len(problem.cpds), 2), 0.5, 1], _PLACES)
    upper_share = rng.choice([0, 0.5, 0.5, 1, 1], _PLACES)
    logs: Numbers = 0
    for name, cpd in problem.cpds:
        if isinstance(cpd, Defined):
            columns[name] = enclose(cpd.expression, columns, EXTENDED)
            continue
        is_far, is_upper, shares = rng.random((3, _PLACES))
        sizes = np.where(is_far < far_share, distances, rng.choice([1, 1, 10], _PLACES)) * (0.1 + shares)
        columns[name], density = _placed(
            cpd, np.where(is_upper < upper_share, sizes, -sizes), shares, columns
        )
        logs = logs + Enclosure.of(density).low
    for reading in problem.readings:
        logs = logs + log_density_bounds(reading, columns, EXTENDED).low
    logs = logs + _least_log_size(call("+", *problem.moments), columns)
    holds = Enclosure.of(enclose(conjoin(problem.conditions), columns, EXTENDED)).low > 0
    # Nothing overflows here, so an infinity marks a place with no value, which other methods report.
    return np.where(holds & np.isfinite(logs), floats(logs), -np.inf)


def _least_log_size(moment: Expr, columns: Columns) -> Numbers:
    """A term that dwarfs the others stands for the sum, since its logarithm keeps digits that it does not."""
    parts = [moment, *(term for weight, term in weighted_terms(moment) if weight)]
    whole, *terms = (Enclosure.of(enclose_log_size(part, columns, EXTENDED)) for part in parts)
    greatest = reduce(np.fmax, (term.low for term in terms), whole.low)
    rivals = sum(1 * (term.high > greatest / 2) for term in terms)
    return where(rivals == 1, greatest, whole.low)


def _placed(
    cpd: Draw | Branch, places: np.ndarray, shares: np.ndarray, columns: Columns
) -> tuple[Numbers, Numbers]:
    """The values at some warped places, and the log densities there. A bounded range is cut at the
    `shares`."""
    if isinstance(cpd, Branch):
        sides = (_placed(side, places, shares, columns) for side in (cpd.then, cpd.otherwise))
        holds = enclose(cpd.condition, columns, EXTENDED)
        value, density = (where(holds, *map(Enclosure.of, pair)) for pair in zip(*sides))
        return value, density
    family = FAMILIES[cpd.family]
    if family.kind == "point" or not family.is_enclosable:
        raise Declined
    parameters = [enclose(parameter, columns, EXTENDED) for parameter in cpd.parameters]
    low, high = family.support(*parameters)
    shift: Numbers = 0
    if family.location is not None:
        shift, parameters[family.location] = parameters[family.location], Extended.of(0)
    if family.kind == "finite":
        places = np.floor(shares * (high + 1))
        return family.unwarp(places), family.log_density(places, *parameters)
    if family.defines("warp"):
        place = _around(np.clip(places, -_FARTHEST_LOG, _FARTHEST_LOG))
        return shift + family.unwarp(place), family.log_warped(place, *parameters)
    if family.is_count:
        value = Enclosure.of(Extended.of(np.floor(np.minimum(np.abs(places), _LARGEST_COUNT))))
    elif type(high) is float and high == np.inf:
        value = _around(places)
    else:
        value = low + (high - low) * _around(shares)
        return value, family.log_density(value, *parameters) + np.log(high - low)
    return shift + value, family.log_density(value, *parameters)


def _around(numbers: np.ndarray) -> Enclosure:
    """Enclosures, so that all that follows from them is rounded outwards."""
    return Enclosure(Extended.of(numbers), Extended.of(numbers))
