"""Send each question to the cheapest solver that can take it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from ponder.core.expressions import Expr, Premise, Question
from ponder.core.model import Spec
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
        self, question: Question, exact: bool = False, samples: int | None = None, seed: Any = None
    ) -> Solution:
        plan = self._pond_plan and self._pond_plan(question)
        odds = plan and plan.chances(exact)
        if odds and odds[0]:
            solution = Solution.of(odds[0] / (odds[0] + odds[1]))
            return solution if exact or solution.fraction is None else solution._replace(fraction=None)
        return self._general.solve(question, exact, samples, seed)

    def marginals(self, premise: Premise, exact: bool = False) -> dict[str, dict[Any, Any]]:
        return self._general.marginals(premise, exact)

    def weight(self, premise: Premise, exact: bool = False) -> Weight:
        return self._general.weight(premise, exact)

    def lower(
        self, premise: Premise, targets: Sequence[Expr] = (), exact: bool = False, free_choices: bool = False
    ) -> FactorQuery:
        return self._general.lower(premise, targets, exact, free_choices)

    def refuse(self, premise: Premise) -> NoReturn:
        self._general.refuse(premise)
