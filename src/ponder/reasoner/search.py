"""The search for the argument that costs a reader least: depth first, deepening, bounded by the best so far."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ponder.errors import NotApplicable, TooLarge
from ponder.logic import Question, names_in
from ponder.methods.locality import ancestry
from ponder.methods.moves import Context, Move
from ponder.reasoner.limits import MAX_ARGUED_UNKNOWNS, MAX_ARGUED_VARIABLES, MAX_DEPTH, MAX_SEARCH_WORK
from ponder.reasoner.toolbox import is_about_points, moves_of

_LEAST_EFFORT = 0.5
# Each method in the order of trial, with the least that an argument which starts with it can cost.
_DIRECT = {"eliminate": 0, "enumerate": 0.5}
_ARGUED = {"symmetry": 1, "ignore": 1, "bayes": 1.6, "rules": 0.5, "ratio": 1.5, "cases": 1.4}


class Plan(NamedTuple):
    effort: float
    goal: Question
    move: Move
    parts: tuple[Plan, ...] = ()


class Search:
    """Every step costs something, so an argument that comes back to its own goal is never the best."""

    def __init__(self, context: Context) -> None:
        self.context, self.work = context, 0
        self._moves: dict[tuple[Question, str], list[Move]] = {}
        self._plans: dict[Question, tuple[int, Plan]] = {}

    def best(self, goal: Question) -> Plan:
        return [self._best(goal, depth) for depth in range(MAX_DEPTH + 1)][-1]

    def best_of(self, goal: Question, moves: Sequence[Move]) -> Plan:
        plans = [self._follow(goal, move, depth, math.inf) for depth in range(MAX_DEPTH) for move in moves]
        return min(filter(None, plans), key=lambda plan: plan.effort)

    def _best(self, goal: Question, depth: int) -> Plan:
        searched, best = self._plans.get(goal, (-1, None))
        if best is None or searched < depth:
            for method, least in self._methods(goal, depth):
                for move in self._offers(method, goal) if best is None or least < best.effort else ():
                    best = self._follow(goal, move, depth - 1, best.effort if best else math.inf) or best
            assert best is not None, "elimination is always on offer"
            self._plans[goal] = depth, best
        return best

    def _methods(self, goal: Question, depth: int) -> Iterator[tuple[str, float]]:
        yield from _DIRECT.items()
        if depth and self._is_arguable(goal):
            yield from _ARGUED.items()
        elif depth and self._has_few_linked_unknowns(goal):
            yield "symmetry", _ARGUED["symmetry"]

    def _is_arguable(self, goal: Question) -> bool:
        context, asked = self.context, names_in(*goal.targets)
        return (
            len(context.locate(goal).free) <= MAX_ARGUED_UNKNOWNS
            and len(ancestry(context.spec, goal.premise, asked)) <= MAX_ARGUED_VARIABLES
        )

    def _has_few_linked_unknowns(self, goal: Question) -> bool:
        """Many unknowns that owe nothing to one another, such as coins, may still be symmetric."""
        spec = self.context.spec
        return sum(bool(spec[name].parents) for name in self.context.locate(goal).free) <= MAX_ARGUED_UNKNOWNS

    def _offers(self, method: str, goal: Question) -> list[Move]:
        if (goal, method) not in self._moves:
            if method not in _DIRECT and self.work > MAX_SEARCH_WORK:
                return []
            try:
                moves = moves_of(method, goal, self.context)
            except (NotApplicable, TooLarge):
                moves = []
            goals = sum(len(move.goals) for move in moves)
            self.work += (1 + goals) * self._size(goal)
            self._moves[goal, method] = moves
        return self._moves[goal, method]

    def _size(self, goal: Question) -> int:
        """A continuous goal is dearer to look at than its few laws suggest."""
        context = self.context
        scale = 1 if context.spec.is_finite or is_about_points(goal, context) else 10
        return scale * (1 + len(context.locate(goal).parts))

    def _follow(self, goal: Question, move: Move, depth: int, bound: float) -> Plan | None:
        """The best plan that starts with a move, unless it would cost `bound` or more."""
        goals = list(dict.fromkeys(move.goals))
        effort, plans = move.effort + _LEAST_EFFORT * len(goals), {}
        for part in goals:
            if effort >= bound or (depth < 0 and bound < math.inf):
                return None
            plans[part] = self._best(part, max(depth, 0))
            effort += plans[part].effort - _LEAST_EFFORT
        return Plan(effort, goal, move, tuple(plans[part] for part in move.goals)) if effort < bound else None
