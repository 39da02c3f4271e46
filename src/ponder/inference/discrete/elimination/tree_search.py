"""Looks for a cheap tree, for a time in proportion to what the best one so far would take to run.

Effort is estimated in the units of a tree's cost and never read off a clock, so that a question always gets
the same plan.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import count
from operator import call

import numpy as np

from ponder.inference.discrete.elimination.compiled_kernels import (
    PER_CELL,
    PER_LEAF,
    PER_MOVE,
    quickest,
    ready,
)
from ponder.inference.discrete.elimination.flat_arrays import PackedRequest
from ponder.inference.discrete.kernels.annealing import COLD, COOL, HOT, WARM, anneal, can_anneal
from ponder.inference.discrete.kernels.arrays import NO_HEAP, Floats
from ponder.inference.discrete.kernels.first_tree import MOVE_EFFORT, TreeGoal, first_tree
from ponder.inference.discrete.kernels.greedy_order import MIN_FILL, MIN_WEIGHT, Heuristic, Order, find_order
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.inference.discrete.kernels.trees import Tree, build_tree
from ponder.runtime.threads import thread_map

_CALL_EFFORT, _LEAF_EFFORT = 2e5, 1000.0
_GREEDY_SHARE, _ANNEALING_SHARE = 0.1, 0.4  # of the time to run the tree
_NOISY_ATTEMPTS = 9
_FIRST_MOVES, _MOVES_PER_CALL = 30_000, 2_000_000  # the second so that Ctrl-C is heard
_FEW_LEAVES = 64
_WIDE = 50  # axes, with which a move takes twice as long

_SWEEP = Heuristic(0.0, 0.0, 1.0, False)
_HEURISTICS = (Heuristic(1.0, 0.1, 0.0, False), Heuristic(0.0, 1.0, 0.5, False), MIN_FILL)


class TreeSearch:
    """Holds the best `tree` so far, which means nothing unless the problem `is_possible`."""

    def __init__(self, request: PackedRequest, problem: Subproblem, goal: TreeGoal) -> None:
        self.request, self.problem, self.goal = request, problem, goal
        leaves = len(problem.factors)
        kernel = quickest(first_tree, 4 * PER_LEAF * leaves)
        if not ready and leaves > _FEW_LEAVES:  # even a first tree takes long on a wide problem
            cost = self._greedy(MIN_WEIGHT, np.ones(len(goal.roles))).cost
            kernel = quickest(first_tree, PER_CELL / 100 * cost)
        self.tree, self.is_possible = kernel(
            NO_HEAP, problem, goal, *(part.cells.patterns for part in request)
        )
        self._effort, self._sweeps = 0.0, max(4, _FIRST_MOVES // leaves)
        self._attempts, self._seeds = self._orderings(), count(1, 1_000_003)

    @property
    def cost(self) -> float:
        return self.goal.passes * self.tree.cost

    @property
    def _can_anneal(self) -> bool:
        return can_anneal(self.tree) and not self.goal.singly

    def improve(self, patience: float, stake: float = 1.0) -> None:
        """Go on while it is likely to pay, until the effort so far reaches `patience`. The run is expected to
        take `stake` times the cost."""
        leaves = len(self.problem.factors)
        effort = _CALL_EFFORT + _LEAF_EFFORT * leaves * (self.tree.width if self.tree.leaves else 100)
        while self._effort + effort < min(patience / 4, _GREEDY_SHARE * self.cost):
            attempt = next(self._attempts, None)
            if attempt is None:
                break
            self._effort += effort
            self._keep(self._greedy(*attempt))
        while self._can_anneal:
            effort = _CALL_EFFORT + self._sweeps * leaves * MOVE_EFFORT * (1 + self.tree.width / _WIDE)
            if self._effort + effort > min(patience, _ANNEALING_SHARE * stake * self.cost):
                break
            self._effort += effort
            for tree in self._annealed(self._sweeps, [WARM, HOT], COOL):
                self._keep(tree)
            self._sweeps *= 2

    def condition_on(self, variable: int) -> None:
        """Go on with the problem in which a variable has one state, and adapt the tree to that."""
        sizes, tree = self.problem.sizes.copy(), self.tree
        sizes[variable] = 1
        self.problem = self.problem._replace(sizes=sizes)
        if self._can_anneal:
            (self.tree,) = self._annealed(0, [COLD], COLD)
            for tree in self._annealed(max(4, self._sweeps // 16), [COOL, WARM], COLD):
                self._keep(tree)
        else:
            rank = tree.order.tolist().index(variable)
            summed = tree.summed - (rank < tree.summed)
            self.tree = self._built(
                Order(np.delete(tree.order, rank), summed, tree.eliminated - 1, tree.width)
            )

    def _keep(self, tree: Tree) -> None:
        if tree.cost < self.tree.cost:
            self.tree = tree

    def _orderings(self) -> Iterator[tuple[Heuristic, Floats]]:
        """Models are mostly written in an order that sweeps across them, so that is tried too."""
        numbers = self.problem.variables + 1.0
        yield _SWEEP, numbers
        for heuristic in _HEURISTICS[:2]:
            yield heuristic, np.ones(len(numbers))
        for attempt in range(_NOISY_ATTEMPTS):
            noise = np.sin(numbers * (attempt + 1)) * 1e4 % 1
            yield _HEURISTICS[attempt % len(_HEURISTICS)], 1 + noise / 4

    def _greedy(self, heuristic: Heuristic, handicaps: Floats) -> Tree:
        kernel = quickest(find_order, 2 * PER_LEAF * len(self.problem.factors))
        return self._built(kernel(NO_HEAP, self.problem, self.goal.roles, heuristic, handicaps))

    def _built(self, order: Order) -> Tree:
        kernel = quickest(build_tree, PER_LEAF * len(self.problem.factors))
        return kernel(NO_HEAP, self.problem, order, self.goal.singly)

    def _annealed(self, sweeps: int, temperatures: list[float], coldest: float) -> list[Tree]:
        """The tree cooled from each temperature, side by side."""
        kernel = quickest(anneal, (PER_LEAF + PER_MOVE * sweeps) * self.tree.leaves * len(temperatures))
        stages, trees = 1 + sweeps * self.tree.leaves // _MOVES_PER_CALL, [self.tree] * len(temperatures)
        ladders = [
            (1 / np.linspace(1 / hottest, 1 / coldest, stages + 1)).tolist() for hottest in temperatures
        ]
        cool = partial(kernel, NO_HEAP, self.problem)
        for stage in range(stages):
            calls = [
                partial(cool, tree, -(-sweeps // stages), ladder[stage], ladder[stage + 1], next(self._seeds))
                for tree, ladder in zip(trees, ladders)
            ]
            trees = thread_map(call, calls)
        return trees
