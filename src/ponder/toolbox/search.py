"""The search for the argument that costs a reader least: iterative deepening, with branch and bound."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from importlib import import_module
from typing import NamedTuple

from ponder.core.derivations import Step
from ponder.core.derivations.formulas import conclude, subtract, use
from ponder.core.expressions import Const, Question, names_in, negate
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.relevance import ancestry
from ponder.limits import MAX_ARGUED_UNKNOWNS, MAX_ARGUED_VARIABLES, MAX_ARGUMENT_DEPTH, MAX_SEARCH_WORK
from ponder.toolbox.methods.rules import Complement
from ponder.toolbox.moves import Context, Finish, Move
from ponder.toolbox.registry import METHODS, GoalKind

_LEAST_EFFORT = 0.5
_GOOD_ENOUGH = 2.6  # a part of an argument that is this short is not argued further
_WORTH_SUBTRACTING, _WORTH_BORROWING, _MOST_LENDERS = 0.9, 2.5, 3


def moves_of(name: str, goal: Question, context: Context) -> list[Move | Finish]:
    """What a method offers for a goal. If it offers nothing, `NotApplicable` gives the first reason."""
    method, moves, reasons = METHODS[name], [], []
    on_ponds = [method.on_ponds] if method.on_ponds and context.is_about_points(goal) else []
    for module in (*on_ponds, *method.modules):
        try:
            moves += list(import_module(module, __package__).propose(goal, context))
        except NotApplicable as reason:
            reasons.append(reason)
        if moves and module in on_ponds:
            break
    if not moves:
        raise reasons[0] if reasons else NotApplicable("none of its rules fits the question")
    return moves


def load_methods() -> None:
    """Import now what would otherwise be imported while a method is being timed."""
    for module in ("scipy.special", *(module for method in METHODS.values() for module in method.modules)):
        import_module(module, __package__)


class Argument(NamedTuple):
    effort: float
    goal: Question
    move: Move | Finish
    parts: tuple[Argument, ...] = ()


class ArgumentSearch:
    """Every step costs something, so an argument that comes back to its own goal is never the best."""

    def __init__(self, context: Context) -> None:
        self.context, self.work = context, 0
        self._direct = [name for name, method in reversed(METHODS.items()) if method.is_direct]
        self._moves: dict[tuple[Question, str], list[Move | Finish]] = {}
        self._plans: dict[Question, Argument] = {}
        self._tried: dict[Question, tuple[int, float]] = {}

    def best(self, goal: Question) -> Argument:
        for depth in range(2, MAX_ARGUMENT_DEPTH + 1):
            self._best(goal, depth, math.inf, 0)
        return self._plans[goal]

    def best_of(self, goal: Question, moves: Sequence[Move | Finish]) -> Argument:
        plans = [
            self._follow(goal, move, depth, math.inf) for depth in range(MAX_ARGUMENT_DEPTH) for move in moves
        ]
        return min(filter(None, plans), key=lambda plan: plan.effort)

    def _best(self, goal: Question, depth: int, bound: float, enough: float = _GOOD_ENOUGH) -> Argument:
        """Nothing is sought that would cost `bound` or more."""
        if goal not in self._plans:
            moves = (
                m for method in self._direct for m in self._offers(method, goal) if isinstance(m, Finish)
            )
            self._plans[goal] = min(
                (Argument(move.effort, goal, move) for move in moves if isinstance(move, Finish)),
                key=lambda p: p.effort,
            )
        deepest, widest = self._tried.get(goal, (0, math.inf))
        if self._plans[goal].effort > enough and depth and (depth > deepest or bound > widest):
            self._tried[goal] = depth, bound
            for method, least in self._methods(goal):
                if least < min(bound, self._plans[goal].effort):
                    for move in self._offers(method, goal):
                        plan = self._follow(goal, move, depth - 1, min(bound, self._plans[goal].effort))
                        self._plans[goal] = plan or self._plans[goal]
        return self._plans[goal]

    def _methods(self, goal: Question) -> list[tuple[str, float]]:
        kind = self._kind(goal)
        efforts = [(name, method.efforts[kind]) for name, method in METHODS.items() if kind in method.efforts]
        return sorted(efforts, key=lambda pair: round(pair[1]))

    def _kind(self, goal: Question) -> GoalKind:
        spec, asked, free = self.context.spec, names_in(*goal.targets), self.context.locate(goal).free
        if self.context.is_about_points(goal):
            return "spatial" if any(spec[name].kind == "point" for name in asked) else "mixed"
        if (
            len(free) <= MAX_ARGUED_UNKNOWNS
            and len(ancestry(spec, goal.premise, asked)) <= MAX_ARGUED_VARIABLES
        ):
            return "small"
        return (
            "unlinked" if sum(bool(spec[name].parents) for name in free) <= MAX_ARGUED_UNKNOWNS else "large"
        )

    def _offers(self, method: str, goal: Question) -> list[Move | Finish]:
        if (goal, method) not in self._moves:
            if method not in self._direct and self.work > MAX_SEARCH_WORK:
                return []
            try:
                moves = moves_of(method, goal, self.context)
            except (NotApplicable, TooLarge):
                moves = []
            parts = sum(len(move.goals) if isinstance(move, Move) else move.cost for move in moves)
            self.work += (parts + (method not in self._direct)) * self._size(goal)
            self._moves[goal, method] = moves
        return self._moves[goal, method]

    def _size(self, goal: Question) -> int:
        """A continuous goal is more expensive to look at than its few distributions suggest."""
        context = self.context
        scale = 1 if context.spec.is_finite or context.is_about_points(goal) else 10
        locality = context.locate(goal)
        return scale * (1 + max(len(locality.parts), 2 * len(locality.free)))

    def _follow(self, goal: Question, move: Move | Finish, depth: int, bound: float) -> Argument | None:
        """The best plan that starts with a move, unless it would cost `bound` or more."""
        uses = move.goals if isinstance(move, Move) else ()
        goals = list(dict.fromkeys(uses))
        effort, plans = move.effort + _LEAST_EFFORT * len(goals), {}
        for part in goals:
            if effort >= bound:
                return None
            plans[part] = self._best(part, depth, bound - effort + _LEAST_EFFORT)
            effort += plans[part].effort - _LEAST_EFFORT
        return Argument(effort, goal, move, tuple(plans[part] for part in uses)) if effort < bound else None


class Builder:
    """Turns an argument into steps. Each goal is worked out once, and a symmetric one borrows its answer."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._steps: dict[Question, Step] = {}

    def build(self, plan: Argument) -> Step:
        move = plan.move
        if isinstance(move, Finish):
            return move.work()
        return conclude(move.rule, plan.goal, move.formula, [self._part(part) for part in plan.parts])

    def _part(self, plan: Argument) -> Step:
        if plan.goal not in self._steps:
            earlier = list(self._steps.values())
            step = self._complement(plan) or self.build(plan)
            if plan.effort >= _WORTH_BORROWING and not self.context.is_about_points(plan.goal):
                step = self._borrowed(plan.goal, step, earlier)
            self._steps[plan.goal] = step
        return self._steps[plan.goal]

    def _complement(self, plan: Argument) -> Step | None:
        """Where the opposite has been worked out exactly, and at some length."""
        if plan.goal.kind != "probability" or plan.effort < _WORTH_SUBTRACTING:
            return None
        opposite = self._steps.get(plan.goal._replace(targets=(negate(plan.goal.targets[0]),)))
        if not opposite or not isinstance(opposite.value, Fraction):
            return None
        return conclude(Complement(), plan.goal, subtract(Const(1), use(0)), [opposite])

    def _borrowed(self, goal: Question, step: Step, earlier: Sequence[Step]) -> Step:
        from ponder.toolbox.methods.symmetry import reuse

        for lender in [other for other in earlier if other.value == step.value][:_MOST_LENDERS]:
            with suppress(NotApplicable):
                if borrowed := reuse(goal, lender, self.context):
                    return borrowed
        return step
