"""A whole cheap question in one call, where going back to Python between the stages would cost the most."""

from __future__ import annotations

import math

import numpy as np

from ponder.inference.discrete.kernels.arrays import Floats, Integers, filled
from ponder.inference.discrete.kernels.blocks import TILE_CELLS
from ponder.inference.discrete.kernels.first_tree import TreeGoal, first_tree
from ponder.inference.discrete.kernels.greedy_order import KEPT, SUMMED
from ponder.inference.discrete.kernels.interpreter import TINY, float_arena, run
from ponder.inference.discrete.kernels.leaves import load
from ponder.inference.discrete.kernels.schedule import MARGINALS, REVERSE_PASSES, ROOT, schedule
from ponder.inference.discrete.kernels.subproblem import Subproblem, full_size, gather
from ponder.inference.discrete.kernels.trees import Tree
from ponder.runtime.jit import inline_kernel, kernel, lean_kernel, unowned

DECLINED = math.inf
_HEAP_CELLS = 2**17
RESERVED_CELLS = _HEAP_CELLS + TILE_CELLS
# Beyond this cost, and this much more for each leaf, a longer search and more cores pay.
_CHEAP, _CHEAP_PER_LEAF = 1e8, 1e4
_LOG_2 = math.log(2)


@kernel
def answer_quickly(
    model: Integers,
    model_cells: Floats,
    bounds: Floats,
    query: Integers,
    query_cells: Floats,
    jointly: bool,
    workspace: Floats,
    found: Floats,
) -> float:
    """Write the wanted variables' joint table, or else their distributions side by side, over the zeros in
    `found`. Return the logarithm of the total weight.

    That is DECLINED if the question is expensive or needs a wider range than floats have, or if its tables do
    not fit in the workspace beyond its first RESERVED_CELLS.
    """
    workspace = unowned(workspace)
    heap = workspace[:_HEAP_CELLS].view(np.int64)
    tile, room = workspace[_HEAP_CELLS:], workspace[RESERVED_CELLS:]
    heap[0] = 1
    model_cells, query_cells = unowned(model_cells), unowned(query_cells)
    problem = gather(heap, model, query)
    roles = filled(heap, len(problem.sizes), SUMMED)
    for variable in problem.wanted:
        roles[variable] = KEPT if jointly else SUMMED
    goal = TreeGoal(roles, 1.0 if jointly else REVERSE_PASSES, False, True)
    tree, is_possible = first_tree(heap, problem, goal, model_cells, query_cells)
    if not is_possible:
        return -math.inf
    if goal.passes * tree.cost > _CHEAP + _CHEAP_PER_LEAF * tree.leaves:
        return DECLINED
    outputs, places, needed, _ = schedule(heap, problem, tree, ROOT if jointly else MARGINALS, 0.0)
    if needed > len(room):
        return DECLINED
    arena = float_arena(heap, problem, room, bounds, len(places))
    load(heap, problem, tree, model_cells, query_cells, room)
    if not run(heap, tree, places, arena, tile, tree.leaves, len(places), 0, 1):
        return DECLINED
    total = _sum(room, places[tree.root], int(tree.tables.cells[tree.root]))
    if total == 0:
        return -math.inf
    if jointly:
        if not _read_joint(model, query, problem, tree, room[places[tree.root] :], total, roles, found):
            return DECLINED
    elif len(outputs):
        _read_marginals(model, query, problem, room[places[outputs[0]] :], found)
    fraction, exponent = math.frexp(total)
    return math.log(2 * fraction) + (exponent - 1 + arena.shifts[tree.root]) * _LOG_2


@lean_kernel
def _sum(values: Floats, place: int, count: int) -> float:
    total = 0.0
    for cell in range(place, place + count):
        total += values[cell]
    return total


@inline_kernel
def _read_joint(
    model: Integers,
    query: Integers,
    problem: Subproblem,
    tree: Tree,
    weights: Floats,
    total: float,
    positions: Integers,
    found: Floats,
) -> bool:
    """False if a probability is too small for a float. `positions` is room for a number for each variable."""
    for variable in problem.wanted:
        positions[variable] = 0
    for weight in weights[: int(tree.tables.cells[tree.root])]:
        if weight > 0 and weight / total < TINY:
            return False
        cell = 0
        for variable in problem.wanted:
            state = problem.states[problem.first_states[variable] + positions[variable]]
            cell = cell * full_size(model, query, problem.variables[variable]) + state
        found[cell] = weight / total
        for rank in range(len(tree.order) - 1, tree.eliminated - 1, -1):
            variable = tree.order[rank]
            positions[variable] += 1
            if positions[variable] < problem.sizes[variable]:
                break
            positions[variable] = 0
    return True


@inline_kernel
def _read_marginals(
    model: Integers, query: Integers, problem: Subproblem, weights: Floats, found: Floats
) -> None:
    place = start = 0
    for variable in problem.wanted:
        size, first = problem.sizes[variable], problem.first_states[variable]
        total = _sum(weights, place, size)
        for position in range(size):
            found[start + problem.states[first + position]] = weights[place + position] / total
        place, start = place + size, start + full_size(model, query, problem.variables[variable])
