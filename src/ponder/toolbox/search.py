"""The search for the argument that costs a reader least: ever deeper, bounded by the best so far."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ponder.core.expressions import Question, names_in
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.relevance import ancestry
from ponder.limits import MAX_ARGUED_UNKNOWNS, MAX_ARGUED_VARIABLES, MAX_ARGUMENT_DEPTH, MAX_SEARCH_WORK
from ponder.toolbox.moves import Context, Move
from ponder.toolbox.registry import is_about_points, moves_of

_LEAST_EFFORT = 0.5
_GOOD_ENOUGH = 4  # a part of an argument that is this short is not argued further
_DIRECT = ("eliminate", "enumerate")
# Each method in the order of trial, with about the least that an argument which starts with it costs.
_ARGUED = {"symmetry": 1.1, "bayes": 1.6, "rules": 2, "ratio": 3, "cases": 2.8}
_ON_PONDS = {"rules": 0.5, "symmetry": 1, "ignore": 1.5, "ratio": 1.5, "cases": 2}


class Argument(NamedTuple):
    effort: float
    goal: Question
    move: Move
    parts: tuple[Argument, ...] = ()


class ArgumentSearch:
    """Every step costs something, so an argument that comes back to its own goal is never the best."""

    def __init__(self, context: Context) -> None:
        self.context, self.work = context, 0
        self._moves: dict[tuple[Question, str], list[Move]] = {}
        self._plans: dict[Question, Argument] = {}
        self._tried: dict[Question, tuple[int, float]] = {}

    def best(self, goal: Question) -> Argument:
        for depth in range(2, MAX_ARGUMENT_DEPTH + 1):
            self._best(goal, depth, math.inf, 0)
        return self._plans[goal]

    def best_of(self, goal: Question, moves: Sequence[Move]) -> Argument:
        plans = [
            self._follow(goal, move, depth, math.inf) for depth in range(MAX_ARGUMENT_DEPTH) for move in moves
        ]
        return min(filter(None, plans), key=lambda plan: plan.effort)

    def _best(self, goal: Question, depth: int, bound: float, enough: float = _GOOD_ENOUGH) -> Argument:
        """Nothing is sought that would cost `bound` or more."""
        if goal not in self._plans:
            moves = (move for method in _DIRECT for move in self._offers(method, goal))
            self._plans[goal] = min(
                (Argument(move.effort, goal, move) for move in moves), key=lambda p: p.effort
            )
        deepest, widest = self._tried.get(goal, (0, math.inf))
        if self._plans[goal].effort > enough and depth and (depth > deepest or bound > widest):
            self._tried[goal] = depth, bound
            for method, least in self._methods(goal).items():
                for move in (
                    self._offers(method, goal) if least < min(bound, self._plans[goal].effort) else ()
                ):
                    plan = self._follow(goal, move, depth - 1, min(bound, self._plans[goal].effort))
                    self._plans[goal] = plan or self._plans[goal]
        return self._plans[goal]

    def _methods(self, goal: Question) -> dict[str, float]:
        if is_about_points(goal, self.context):
            is_spatial = any(self.context.spec[name].kind == "point" for name in names_in(*goal.targets))
            return _ON_PONDS if is_spatial else {"bayes": _ARGUED["bayes"]} | _ON_PONDS
        if self._is_arguable(goal):
            return _ARGUED
        return {"symmetry": _ARGUED["symmetry"]} if self._has_few_linked_unknowns(goal) else {}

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
            parts = sum(len(move.goals) + len(move.shown.get("worlds", ())) // 4 for move in moves)
            self.work += (parts + (method not in _DIRECT)) * self._size(goal)
            self._moves[goal, method] = moves
        return self._moves[goal, method]

    def _size(self, goal: Question) -> int:
        """A continuous goal is dearer to look at than its few distributions suggest."""
        context = self.context
        scale = 1 if context.spec.is_finite or is_about_points(goal, context) else 10
        locality = context.locate(goal)
        return scale * (1 + max(len(locality.parts), 2 * len(locality.free)))

    def _follow(self, goal: Question, move: Move, depth: int, bound: float) -> Argument | None:
        """The best plan that starts with a move, unless it would cost `bound` or more."""
        goals = list(dict.fromkeys(move.goals))
        effort, plans = move.effort + _LEAST_EFFORT * len(goals), {}
        for part in goals:
            if effort >= bound:
                return None
            plans[part] = self._best(part, depth, bound - effort + _LEAST_EFFORT)
            effort += plans[part].effort - _LEAST_EFFORT
        return (
            Argument(effort, goal, move, tuple(plans[part] for part in move.goals))
            if effort < bound
            else None
        )
