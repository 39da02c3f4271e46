"""A whole cheap question in one call, where going back to Python between the stages would cost the most."""

from __future__ import annotations

import math

from ponder.engine.kernels.arrays import NONE, Floats, Integers, filled, filled_floats, floats
from ponder.engine.kernels.gathering import Problem, full_size, gather
from ponder.engine.kernels.loading import load
from ponder.engine.kernels.ordering import KEPT, MIN_FILL, SUMMED, find_order
from ponder.engine.kernels.running import TINY, float_arena, run
from ponder.engine.kernels.scheduling import MARGINALS, ROOT, schedule
from ponder.engine.kernels.trees import build_tree
from ponder.support.compiling import kernel, lean_kernel

DECLINED = math.inf
# Beyond this cost, and this much more for each leaf, it pays to look for a better plan.
_CHEAP, _CHEAP_PER_LEAF = 1e6, 1e4
_MOST_COST = 1e9  # nothing can interrupt this call
_LOG_2 = math.log(2)


@kernel
def answer_quickly(
    model: Integers, query: Integers, model_cells: Floats, query_cells: Floats, most_cells: int
) -> tuple[Floats, float]:
    """The distributions of the wanted variables, side by side, and the logarithm of the total weight.

    That is DECLINED if the question is dear, or needs over `most_cells` cells or a wider range than floats have.
    """
    problem = gather(model, query)
    variables, wanted = len(problem.sizes), problem.wanted
    fates, purpose, states = filled(variables, SUMMED), MARGINALS, 0
    if len(wanted) == 1:
        fates[wanted[0]], purpose = KEPT, ROOT
    for variable in wanted:
        states += full_size(model, query, problem.variables[variable])
    found = filled_floats(states, 0.0)
    order = find_order(problem, fates, MIN_FILL, filled_floats(variables, 1.0))
    if order.width == NONE:
        return found, DECLINED
    tree = build_tree(problem, order, False)
    passes = 3 if len(wanted) > 1 else 1
    if passes * tree.cost > min(_MOST_COST, _CHEAP + _CHEAP_PER_LEAF * tree.leaves):
        return found, DECLINED
    outputs, places, cells, _ = schedule(problem, tree, purpose, 0.0)
    if cells > most_cells:
        return found, DECLINED
    arena = float_arena(floats(cells), len(places))
    load(problem, tree, model_cells, query_cells, arena.values)
    if not run(tree, places, arena, tree.leaves, len(places), 0, 1):
        return found, DECLINED
    total = _sum(arena.values, places[tree.root], int(tree.tables.cells[tree.root]))
    if total == 0:
        return found, -math.inf
    first = places[outputs[0] if len(outputs) else tree.root]
    if not _normalise(model, query, problem, arena.values, first, found):
        return found, DECLINED
    fraction, exponent = math.frexp(total)
    return found, math.log(2 * fraction) + (exponent - 1 + arena.shifts[tree.root]) * _LOG_2


@lean_kernel
def _sum(values: Floats, place: int, count: int) -> float:
    total = 0.0
    for cell in range(place, place + count):
        total += values[cell]
    return total


@lean_kernel
def _normalise(
    model: Integers, query: Integers, problem: Problem, values: Floats, place: int, found: Floats
) -> bool:
    """Turn the weights from `place` on into distributions. False if a probability is too small for a float."""
    start = 0
    for variable in problem.wanted:
        size, first = problem.sizes[variable], problem.first_states[variable]
        total = _sum(values, place, size)
        for position in range(size):
            probability = values[place + position] / total
            if probability < TINY and values[place + position] > 0:
                return False
            found[start + problem.states[first + position]] = probability
        place, start = place + size, start + full_size(model, query, problem.variables[variable])
    return True
