"""Send each question to the cheapest solver that can take it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from ponder.core.expressions import Expr, Premise, Question
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.inference.solutions import FactorQuery, Solution, Weight

if TYPE_CHECKING:
    from ponder.inference.continuous.backend import ContinuousBackend


class HybridSolver:
    """A question about nothing but beetles goes straight to the geometry; any other is made finite."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._pond_plan: Any = None
        if any(variable.kind == "point" for variable in spec.variables):
            from ponder.inference.geometry.direct import plan

            self._pond_plan = lru_cache(maxsize=256)(partial(plan, spec))

    @cached_property
    def _general(self) -> ContinuousBackend:
        from ponder.inference.continuous.backend import ContinuousBackend

        return ContinuousBackend(self.spec)

    def solve(
        self, question: Question, numbers: NumberType = FLOATS, samples: int | None = None, seed: Any = None
    ) -> Solution:
        plan = self._pond_plan and self._pond_plan(question)
        odds = plan and plan.chances(numbers)
        if odds and odds[0]:
            solution = Solution.of(odds[0] / (odds[0] + odds[1]))
            return (
                solution
                if numbers.is_exact or solution.fraction is None
                else solution._replace(fraction=None)
            )
        return self._general.solve(question, numbers, samples, seed)

    def marginals(self, premise: Premise, numbers: NumberType = FLOATS) -> dict[str, dict[Any, Any]]:
        return self._general.marginals(premise, numbers)

    def weight(self, premise: Premise, numbers: NumberType = FLOATS) -> Weight:
        return self._general.weight(premise, numbers)

    def lower(
        self,
        premise: Premise,
        targets: Sequence[Expr] = (),
        numbers: NumberType = FLOATS,
        free_choices: bool = False,
    ) -> FactorQuery:
        return self._general.lower(premise, targets, numbers, free_choices)

    def refuse(self, premise: Premise) -> NoReturn:
        self._general.refuse(premise)
