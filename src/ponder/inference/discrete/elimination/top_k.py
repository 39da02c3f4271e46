"""The heaviest assignments in order, all from one run (Lawler's method, as Nilsson applied it to trees).

What is left after an assignment is split by the first step, from the root down, that chooses otherwise. The
best of each part keeps the choices above that step, takes its next option, and makes the best choices below.
The tables say what that loses, so each further assignment costs one trace.
"""

from __future__ import annotations

import heapq
import math
from itertools import count, islice

import numpy as np

from ponder.inference.discrete.elimination.compiled_kernels import PER_LEAF, quickest
from ponder.inference.discrete.elimination.execution import Runner
from ponder.inference.discrete.factors import Assignment
from ponder.inference.discrete.kernels.arrays import NO_HEAP, NONE, Floats, Integers
from ponder.inference.discrete.kernels.traceback import trace_best

_NO_LOSSES = np.zeros(0)


def read_heaviest(most: int, runner: Runner) -> list[Assignment]:
    """At least one assignment, which means nothing if the total is zero. Only the first has a `weight`."""
    problem, tree, (log_total, total) = runner.problem, runner.tree, runner.total()
    variables, firsts = problem.variables[problem.wanted].tolist(), problem.first_states[problem.wanted]
    found: list[Assignment] = []
    # For each assignment so far, its best part that is still to come; then what leads to its other parts.
    heap: list[tuple[float, int, Integers, Integers, Floats]] = []
    positions, turning, lost, ties = np.zeros(len(tree.order), np.int64), NONE, 0.0, count()
    while True:
        wanted = most - len(found) - 1 if log_total > -math.inf else 0
        losses = np.full(len(runner.places), math.inf) if wanted else _NO_LOSSES
        seconds = PER_LEAF * tree.leaves * (1 if found else most)
        kernel = trace_best if runner.numbers.is_exact else quickest(trace_best, seconds)
        kernel(NO_HEAP, tree, runner.places, runner.arena, positions, turning, losses)
        chosen = np.zeros(len(problem.sizes), np.int64)
        chosen[tree.order] = positions
        states = problem.states[firsts + chosen[problem.wanted]].tolist()
        found.append(Assignment(dict(zip(variables, states)), log_total - lost, None if found else total))
        if not wanted:
            return found
        steps = np.flatnonzero(losses < math.inf)
        if len(steps):
            steps = steps[losses[steps].argsort(kind="stable")[:wanted]]
            heapq.heappush(
                heap, (lost + losses[steps[0]], next(ties), positions, steps, lost + losses[steps])
            )
        if not heap:
            return found
        _, _, source, steps, totals = heapq.heappop(heap)
        if len(steps) > 1:
            heapq.heappush(heap, (totals[1], next(ties), source, steps[1:], totals[1:]))
        positions, turning, lost = source.copy(), int(steps[0]), float(totals[0])


def merge_heaviest(most: int, one: list[Assignment], other: list[Assignment]) -> list[Assignment]:
    merged = heapq.merge(
        one, other, key=lambda best: -(best.log_weight if best.weight is None else best.weight)
    )
    return list(islice(merged, most))
