"""The method of last resort: likelihood weighting. See `results` for the variants of an estimate."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from ponder.core.model import Defined
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.weights import Log
from ponder.errors import TooLarge
from ponder.inference.continuous.arithmetic import EXTENDED, PLAIN, Arithmetic
from ponder.inference.continuous.blind_spots import JUST_MISSED, Extremes, need_extended, unseen_log_weight
from ponder.inference.continuous.densities import without_lines
from ponder.inference.continuous.draws import draw
from ponder.inference.continuous.problems import Effort, Problem
from ponder.inference.continuous.results import (
    BATCHES,
    TRIALS,
    VARIANTS,
    Accuracy,
    Cell,
    JointValue,
    Solved,
    imagined,
)
from ponder.inference.continuous.worlds import moments_of, outcomes_of, unbounded, weighed
from ponder.limits import MAX_BLOCK_CELLS

_USUAL_SAMPLES, _FEWEST, _USUAL_VALUES = 200_000, 10_000, 20_000_000
_VALUES_AT_ONCE = 4_000_000
_PILOT = 200

# The trials in which an outcome is raised. For any two patterns, some trial raises either without the other.
_PATTERNS = [
    np.isin(range(TRIALS), (0, *others)) == is_raised
    for others in combinations(range(1, TRIALS), TRIALS // 2 - 1)
    for is_raised in (True, False)
]


def by_sampling(problem: Problem, effort: Effort) -> Solved:
    problem = without_lines(problem)
    pilot = _columns(problem, _PILOT, effort.rng, PLAIN)
    arithmetic = EXTENDED if need_extended(problem, pilot, _PILOT) else PLAIN
    affordable = _USUAL_VALUES // (len(problem.cpds) + len(problem.readings)) // arithmetic.cost
    usual = min(_USUAL_SAMPLES * effort.persistence, affordable * math.isqrt(effort.persistence))
    size = -(-(effort.samples or max(usual, _FEWEST)) // BATCHES)
    chunk = max(_VALUES_AT_ONCE // len(problem.cpds) // arithmetic.cost, 100)
    sums: dict[JointValue, np.ndarray] = {}  # [weight or weighted moment, batch], over exp(top)
    top, best, extremes = -math.inf, pilot, Extremes(size * BATCHES)
    for batch, start in product(range(BATCHES), range(0, size, chunk)):
        count = min(chunk, size - start)
        with np.errstate(all="ignore"):
            columns = _columns(problem, count, effort.rng, arithmetic)
            _, logs, columns = weighed(problem, columns, count, arithmetic)
            moments, excess = moments_of(problem, columns, len(logs), arithmetic)
            outcomes, places = outcomes_of(problem.outputs, columns, len(logs), arithmetic)
        if np.any(excess):
            raise unbounded()
        if len(logs) and logs.max() > top:
            shrink, top, best = math.exp(top - logs.max()), float(logs.max()), columns
            sums = {key: table * shrink for key, table in sums.items()}
        weights = np.exp(logs - top)
        if problem.moments:
            extremes.add(moments, logs)
        for outcome, *totals in zip(
            outcomes, np.bincount(places, weights), np.bincount(places, weights * moments)
        ):
            sums.setdefault(outcome, np.zeros((2, BATCHES)))[:, batch] += totals
        if len(sums) * VARIANTS > MAX_BLOCK_CELLS:
            raise TooLarge(
                "the question has too many outcomes to estimate each", hint="ask about fewer things"
            )
    unit = (top if sums else 0.0) - math.log(size * BATCHES)
    unseen = math.exp(min(unseen_log_weight(problem, arithmetic, best, {}), 100)) if sums else 1.0
    missed = max(1.0, JUST_MISSED * (unseen - 1))
    reach = extremes.reach(problem, arithmetic, best, {}) if problem.moments and sums else (0.0, 0.0)
    unmet = [outcome for outcome in imagined(problem.outputs, bool(sums)) if outcome not in sums]
    cells = {outcome: _cell(table, unit, missed, reach, effort.turns) for outcome, table in sums.items()}
    for outcome in unmet:
        cells[outcome] = _cell(np.zeros((2, BATCHES)), unit, JUST_MISSED * unseen, reach, effort.turns)
    return Solved(cells, accuracy=Accuracy("estimate"))


def _columns(
    problem: Problem, count: int, rng: np.random.Generator, arithmetic: Arithmetic
) -> dict[str, Numbers]:
    columns: dict[str, Numbers] = {}
    for name, cpd in problem.cpds:
        if isinstance(cpd, Defined):
            columns[name] = arithmetic.defined(cpd.expression, columns)
        else:
            columns[name] = draw(cpd, columns, count, rng, arithmetic)
    return columns


def _cell(
    sums: np.ndarray, unit: float, missed: float, reach: tuple[float, float], turns: Iterator[int]
) -> Cell:
    """A trial adds worlds of the weight `missed`, whose least and greatest moments are `reach`."""
    total = sums.sum(axis=1, keepdims=True)
    without = (sums[:, None, :] * (1 - np.eye(BATCHES))).sum(axis=2) * BATCHES / (BATCHES - 1)
    is_met = total[0, 0] > 0
    is_raised = np.append(_PATTERNS[next(turns) % len(_PATTERNS)] & is_met, not is_met)
    added = missed * is_raised * np.array([np.ones(len(is_raised)), np.take(reach, np.cumsum(is_raised) % 2)])
    weights, moments = np.hstack([total, without, total + added])
    with np.errstate(all="ignore"):
        return Cell(Log(np.log(weights) + unit), np.where(weights > 0, moments / weights, 0))
