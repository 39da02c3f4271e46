"""A first elimination tree, planned with only as much effort as its own cost repays."""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.annealing import COLD, COOL, WARM, anneal, can_anneal
from ponder.inference.discrete.kernels.arrays import Floats, Heap, Integers, filled_floats
from ponder.inference.discrete.kernels.greedy_order import MIN_FILL, MIN_WEIGHT, find_order
from ponder.inference.discrete.kernels.simplification import simplify
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.inference.discrete.kernels.trees import Tree, build_tree
from ponder.runtime.jit import kernel

# What planning takes, in the units of a tree's cost.
MOVE_EFFORT = 400.0
_ORDER_EFFORT_PER_LEAF = 5000.0
_SIMPLIFYING_EFFORT_PER_CELL = 10.0
_ANNEALING_SHARE = 0.1
_FEWEST_SWEEPS, _MANY_SWEEPS, _MOST_MOVES = 3, 100, 100_000


class TreeGoal(NamedTuple):
    """`roles` says whether each variable is summed, maximised or kept. A run takes `passes` times the cost.

    A tree that is built `singly` eliminates one variable at a time. With `may_simplify`, the problem may
    change.
    """

    roles: Integers
    passes: float
    singly: bool
    may_simplify: bool


@kernel
def first_tree(
    heap: Heap, problem: Subproblem, goal: TreeGoal, model_cells: Floats, query_cells: Floats
) -> tuple[Tree, bool]:
    """A tree, and False if simplification has shown that the total weight is zero."""
    leaves, even = len(problem.factors), filled_floats(heap, len(problem.sizes), 1.0)
    tree = build_tree(heap, problem, find_order(heap, problem, goal.roles, MIN_WEIGHT, even), goal.singly)
    stake, ordering = goal.passes * tree.cost, _ORDER_EFFORT_PER_LEAF * leaves
    simplification = 0.0
    for cells in tree.tables.cells[:leaves]:
        simplification += _SIMPLIFYING_EFFORT_PER_CELL * cells
    if stake < 2 * ordering + simplification:
        return tree, True
    if goal.may_simplify:
        if not simplify(
            heap, problem, model_cells, query_cells, stake / leaves / (20 * _SIMPLIFYING_EFFORT_PER_CELL)
        ):
            return tree, False
        tree = build_tree(heap, problem, find_order(heap, problem, goal.roles, MIN_WEIGHT, even), goal.singly)
    if goal.passes * tree.cost > 8 * ordering:
        other = build_tree(heap, problem, find_order(heap, problem, goal.roles, MIN_FILL, even), goal.singly)
        tree = other if other.cost < tree.cost else tree
    if can_anneal(tree) and not goal.singly:
        sweeps = int(min(_MOST_MOVES, _ANNEALING_SHARE * goal.passes * tree.cost / MOVE_EFFORT) / leaves)
        if sweeps >= _FEWEST_SWEEPS:
            hottest, coldest = (WARM, COOL) if sweeps > _MANY_SWEEPS else (COOL, COLD)
            other = anneal(heap, problem, tree, sweeps, hottest, coldest, leaves)
            tree = other if other.cost < tree.cost else tree
    return tree, True
