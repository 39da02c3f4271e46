"""The one door to inference on a model of any kind."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

from ponder.core.expressions import Expr, Premise, Question
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.inference.discrete.backend import DiscreteBackend
from ponder.inference.solutions import FactorQuery, Solution, Weight

__all__ = ["FactorQuery", "Solution", "Solver", "Weight"]


class Solver:
    """Safe to share between threads. The standing observations hold in every call."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def __reduce__(self) -> tuple[Any, ...]:
        return Solver, (self.spec,)

    @cached_property
    def backend(self) -> Any:
        if self.spec.has_finite_draws:
            return DiscreteBackend(self.spec)
        from ponder.inference.continuous.dispatch import HybridSolver

        return HybridSolver(self.spec)

    def solve(self, question: Question, numbers: NumberType = FLOATS, **sampling: Any) -> Solution:
        """`samples` and `seed` matter only to a continuous question that can only be estimated."""
        return self.backend.solve(question, numbers, **({} if self.spec.has_finite_draws else sampling))

    def marginals(self, premise: Premise, numbers: NumberType = FLOATS) -> dict[str, dict[Any, Any]]:
        return self.backend.marginals(premise, numbers)

    def weight(self, premise: Premise, numbers: NumberType = FLOATS) -> Weight:
        return self.backend.weight(premise, numbers)

    def lower(
        self,
        premise: Premise,
        targets: Sequence[Expr] = (),
        numbers: NumberType = FLOATS,
        free_choices: bool = False,
    ) -> FactorQuery:
        """The question as a query on a factor graph. With `free_choices`, each option weighs 1."""
        return self.backend.lower(premise, targets, numbers, free_choices)

    def refuse(self, premise: Premise) -> NoReturn:  # type: ignore[misc]
        """Raise `ImpossibleEvidence`, with a minimal conflict, for a premise of weight 0."""
        self.backend.refuse(premise)
