"""Looks for a cheap tree, for a time in proportion to what the best one so far would take to run.

Effort is estimated in the units of a tree's cost and never read off a clock, so that a question always gets
the same plan.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from ponder.engine.elimination.switch import PER_LEAF, PER_MOVE, quickest
from ponder.engine.kernels.annealing import anneal
from ponder.engine.kernels.arrays import NONE, Floats, Integers
from ponder.engine.kernels.gathering import Problem
from ponder.engine.kernels.ordering import MIN_FILL, Heuristic, Order, find_order
from ponder.engine.kernels.trees import Tree, build_tree
from ponder.support.threads import thread_map

_CALL_EFFORT, _LEAF_EFFORT, _MOVE_EFFORT = 2e5, 500.0, 500.0
_GREEDY_SHARE, _ANNEALING_SHARE = 0.15, 0.5  # of the time to run the tree
_MOST_ATTEMPTS = 24
_MOVES_PER_CALL = 2_000_000  # so that Ctrl-C is heard
_HOT, _WARM, _COLD = 1.0, 0.25, 0.03
_RIVALS_FROM = 1e5  # moves, from which two runs of annealing compete

_SWEEP = Heuristic(0.0, 0.0, 1.0, False)
_HEURISTICS = (Heuristic(1.0, 0.1, 0.0, False), Heuristic(0.0, 1.0, 0.5, False), MIN_FILL)


class Search:
    """The best `tree` so far, if any order has not been hopeless. A run takes `passes` times its cost.

    A tree that is built `singly` eliminates one variable at a time.
    """

    def __init__(self, problem: Problem, fates: Integers, passes: float, singly: bool = False) -> None:
        self.problem, self.fates, self.passes, self.singly = problem, fates, passes, singly
        self.tree: Tree | None = None
        self.order: Order
        self.effort = 0.0
        self._attempts, self._seeds = self._orderings(), count(1)
        self._sweeps = 4
        self._try(MIN_FILL, np.ones(len(fates)))

    @property
    def cost(self) -> float:
        return math.inf if self.tree is None else self.passes * self.tree.cost

    @property
    def can_anneal(self) -> bool:
        return self.tree is not None and not self.singly and self.tree.summed in (0, self.tree.eliminated)

    def improve(self, patience: float) -> None:
        """Go on while it is likely to pay, until the effort so far reaches `patience`."""
        while self.effort < min(patience / 4, _GREEDY_SHARE * self.cost):
            attempt = next(self._attempts, None)
            if attempt is None:
                break
            self._try(*attempt)
        while self.tree is not None and self.can_anneal:
            moves = self._sweeps * (self.tree.root + 1 - self.tree.leaves)
            effort = _CALL_EFFORT + moves * _MOVE_EFFORT
            if self.effort + effort > min(patience, _ANNEALING_SHARE * self.cost):
                break
            self.effort += effort
            self._anneal(self.tree, self._sweeps, 2 if moves > _RIVALS_FROM else 1)
            self._sweeps *= 2

    def settle(self, variable: int) -> None:
        """Go on with the problem in which a variable has one state, and mend the tree to suit it."""
        assert self.tree is not None
        sizes = self.problem.sizes.copy()
        sizes[variable] = 1
        self.problem = self.problem._replace(sizes=sizes)
        if self.can_anneal:
            self.tree = self._cooled(self.tree, 0, _COLD, 0)
            self._keep(self._cooled(self.tree, max(4, self._sweeps // 16), 2 * _COLD, next(self._seeds)))
        else:
            variables, summed, eliminated, width = self.order
            rank = int(np.flatnonzero(variables == variable)[0])
            self.order = Order(np.delete(variables, rank), summed - (rank < summed), eliminated - 1, width)
            self.tree = self._built(self.order)

    def _orderings(self) -> Iterator[tuple[Heuristic, Floats]]:
        """Models are mostly written in an order that sweeps across them, so that is tried too."""
        variables = self.problem.variables
        for heuristic in _HEURISTICS[:2]:
            yield heuristic, np.ones(len(variables))
        yield _SWEEP, variables + 1.0
        for attempt in range(_MOST_ATTEMPTS):
            noise = np.sin((variables + 1.0) * (attempt + 1)) * 1e4 % 1
            yield _HEURISTICS[attempt % len(_HEURISTICS)], 1 + noise / 4

    def _try(self, heuristic: Heuristic, handicaps: Floats) -> None:
        leaves = len(self.problem.factors)
        order = quickest(find_order, 2 * PER_LEAF * leaves)(self.problem, self.fates, heuristic, handicaps)
        self.effort += _CALL_EFFORT + _LEAF_EFFORT * leaves * (order.width if order.width != NONE else 100)
        if (order.width != NONE and self._keep(self._built(order))) or self.tree is None:
            self.order = order

    def _built(self, order: Order) -> Tree:
        return quickest(build_tree, PER_LEAF * len(self.problem.factors))(self.problem, order, self.singly)

    def _keep(self, tree: Tree) -> bool:
        is_better = self.tree is None or tree.cost < self.tree.cost
        if is_better:
            self.tree = tree
        return is_better

    def _anneal(self, start: Tree, sweeps: int, rivals: int) -> None:
        runs = [(_WARM, next(self._seeds)), (_HOT, next(self._seeds))][:rivals]
        trees = [start] * rivals
        for stage in self._stages(start, sweeps):
            trees = thread_map(
                lambda job: self._stage(*job), [(t, *stage, *run) for t, run in zip(trees, runs)]
            )
        for tree in trees:
            self._keep(tree)

    def _cooled(self, tree: Tree, sweeps: int, hottest: float, seed: int) -> Tree:
        for stage in self._stages(tree, sweeps):
            tree = self._stage(tree, *stage, hottest, seed)
        return tree

    def _stages(self, tree: Tree, sweeps: int) -> list[tuple[int, int, int]]:
        stages = 1 + sweeps * (tree.root - tree.leaves) // _MOVES_PER_CALL
        return [(-(-sweeps // stages), stage, stages) for stage in range(stages)]

    def _stage(self, tree: Tree, sweeps: int, stage: int, stages: int, hottest: float, seed: int) -> Tree:
        first, last = (1 / (1 / hottest + (1 / _COLD - 1 / hottest) * s / stages) for s in (stage, stage + 1))
        kernel = quickest(anneal, (PER_LEAF + PER_MOVE * sweeps) * tree.leaves)
        return kernel(self.problem, tree, sweeps, first, last, seed * 1_000_003 + stage * 7919)
