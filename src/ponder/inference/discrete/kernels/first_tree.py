"""A first tree, with only as much care as its own cost repays."""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.annealing import COLD, COOL, WARM, anneal, can_anneal
from ponder.inference.discrete.kernels.arrays import Floats, Heap, Integers, filled_floats
from ponder.inference.discrete.kernels.greedy_order import MIN_FILL, MIN_WEIGHT, find_order
from ponder.inference.discrete.kernels.simplification import narrow
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.inference.discrete.kernels.trees import Tree, build_tree
from ponder.runtime.jit import kernel

# What planning takes, in the units of a tree's cost.
MOVE_EFFORT = 400.0
_ORDER_EFFORT_PER_LEAF = 5000.0
_NARROWING_EFFORT_PER_CELL = 10.0
_ANNEALING_SHARE = 0.1
_FEWEST_SWEEPS, _MANY_SWEEPS, _MOST_MOVES = 3, 100, 100_000


class Aim(NamedTuple):
    """What becomes of each variable, and how many times its cost a tree takes to run.

    A tree that is built `singly` eliminates one variable at a time. A `narrowable` problem may change.
    """

    fates: Integers
    passes: float
    singly: bool
    narrowable: bool


@kernel
def draft(
    heap: Heap, problem: Subproblem, aim: Aim, model_cells: Floats, query_cells: Floats
) -> tuple[Tree, bool]:
    """A tree, and False if narrowing has shown that the total weight is zero."""
    leaves, even = len(problem.factors), filled_floats(heap, len(problem.sizes), 1.0)
    tree = build_tree(heap, problem, find_order(heap, problem, aim.fates, MIN_WEIGHT, even), aim.singly)
    stake, ordering = aim.passes * tree.cost, _ORDER_EFFORT_PER_LEAF * leaves
    narrowing = 0.0
    for cells in tree.tables.cells[:leaves]:
        narrowing += _NARROWING_EFFORT_PER_CELL * cells
    if stake < 2 * ordering + narrowing:
        return tree, True
    if aim.narrowable:
        if not narrow(
            heap, problem, model_cells, query_cells, stake / leaves / (20 * _NARROWING_EFFORT_PER_CELL)
        ):
            return tree, False
        tree = build_tree(heap, problem, find_order(heap, problem, aim.fates, MIN_WEIGHT, even), aim.singly)
    if aim.passes * tree.cost > 8 * ordering:
        rival = build_tree(heap, problem, find_order(heap, problem, aim.fates, MIN_FILL, even), aim.singly)
        tree = rival if rival.cost < tree.cost else tree
    if can_anneal(tree) and not aim.singly:
        sweeps = int(min(_MOST_MOVES, _ANNEALING_SHARE * aim.passes * tree.cost / MOVE_EFFORT) / leaves)
        if sweeps >= _FEWEST_SWEEPS:
            hottest, coldest = (WARM, COOL) if sweeps > _MANY_SWEEPS else (COOL, COLD)
            rival = anneal(heap, problem, tree, sweeps, hottest, coldest, leaves)
            tree = rival if rival.cost < tree.cost else tree
    return tree, True
