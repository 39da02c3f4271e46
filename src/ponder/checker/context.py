"""What all parts of the checker share while they work on one derivation."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.checker.conditioned_model import ConditionedModel
from ponder.checker.objections import OverBudget
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import Expr, Premise, names_in
from ponder.core.model import Spec
from ponder.limits import CHECK_BUDGET

_VERDICTS = ("proved", "checked numerically", "estimate")


class CheckContext:
    """The model, the step being checked, the budget that is left, and the best verdict still possible.

    Unless it `is_thorough`, the checker works only as precisely as a step seems to need. It notes in
    `could_be_closer` that it did, since a second pass may then settle what the first left open.
    """

    def __init__(self, spec: Spec, steps: Sequence[SavedStep], is_thorough: bool) -> None:
        self.spec, self.step, self.verdict, self.budget = spec, steps[-1], _VERDICTS[0], float(CHECK_BUDGET)
        self.is_thorough, self.could_be_closer = is_thorough, False
        # The longest elimination order in the derivation is a hint. Every order gives the same answer.
        orders = [step.witness["order"] for step in steps if isinstance(step.witness.get("order"), list)]
        self.order = [name for name in max(orders, key=len, default=[]) if isinstance(name, str)]
        self._models: dict[tuple[Premise, tuple[str, ...]], ConditionedModel] = {}

    def spend(self, cost: float) -> None:
        """A cost that cannot be met is refused whole, so that cheaper steps can still be checked."""
        if cost > self.budget:
            raise OverBudget("it would take more than the checker's budget")
        self.budget -= cost

    def weaken(self, verdict: str) -> None:
        self.verdict = max(self.verdict, verdict, key=_VERDICTS.index)

    def conditioned(self, premise: Premise, targets: Sequence[Expr] = ()) -> ConditionedModel:
        key = premise, names_in(*targets)
        if key not in self._models:
            self.spend(50 + len(self.spec.variables) / 5 + 10 * len(premise.findings))
            self._models[key] = ConditionedModel(self.spec, *key)
        return self._models[key]
