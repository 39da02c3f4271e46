"""From a plan to steps: each goal is worked out once, and a symmetric one borrows its answer."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ponder.core.derivations import Step
from ponder.core.derivations.formulas import conclude
from ponder.core.expressions import Question
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context
from ponder.toolbox.registry import is_about_points
from ponder.toolbox.search import Argument

_WORTH_BORROWING = 2.5
_MOST_LENDERS = 3


class Builder:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._steps: dict[Question, Step] = {}

    def build(self, plan: Argument) -> Step:
        move = plan.move
        if move.work:
            return move.work()
        assert move.formula is not None
        uses = [self._part(part) for part in plan.parts]
        return conclude(move.rule, plan.goal, move.formula, uses, witness=move.witness, shown=move.shown)

    def _part(self, plan: Argument) -> Step:
        if plan.goal not in self._steps:
            earlier = list(self._steps.values())
            step = self.build(plan)
            if plan.effort >= _WORTH_BORROWING and not is_about_points(plan.goal, self.context):
                step = self._borrowed(plan.goal, step, earlier)
            self._steps[plan.goal] = step
        return self._steps[plan.goal]

    def _borrowed(self, goal: Question, step: Step, earlier: Sequence[Step]) -> Step:
        from ponder.toolbox.methods.symmetry import reuse

        for lender in [other for other in earlier if other.value == step.value][:_MOST_LENDERS]:
            with suppress(NotApplicable):
                if borrowed := reuse(goal, lender, self.context):
                    return borrowed
        return step
