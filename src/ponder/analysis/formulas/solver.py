"""A question's answer as rational functions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from ponder.analysis.formulas.forms import Function
from ponder.analysis.formulas.quadrature import with_finite_draws
from ponder.core.expressions import Call, Const, Expr, Question, Var, evaluate
from ponder.core.model import Dealt, Spec
from ponder.core.numbers.number_types import FUNCTIONS, Scalar
from ponder.errors import QuestionError, TooLarge
from ponder.inference.solutions import Outcome
from ponder.inference.solver import Solver
from ponder.language.symbolic.models import SymbolicModel
from ponder.language.symbols import NotRational, with_functions

Functions: TypeAlias = Function | Mapping[Outcome, Function]  # for a distribution, one for each outcome


class FormulaTask:
    """Making one refuses whatever has no formula, before any work is done.

    A basic question has a finite `spec`, which `is_own` unless some of its tables only stand in for
    distributions. Any other question is a `formula` in the answers to its `parts`.
    """

    def __init__(self, model: SymbolicModel, question: Question) -> None:
        self.question, self.spec = question, model.relevant_to(question)
        self.formula, parts = _as_calculation(question, model.spec)
        self.parts, self.is_own = [FormulaTask(model, part) for part in parts], self.spec.has_finite_draws
        if self.formula is None and not self.is_own:
            self.spec = with_finite_draws(self.spec, question)

    def solve(self) -> Scalar:
        """The premise must be possible at the written values, and so it is at almost all others."""
        try:
            if self.formula is None:
                return solved(self.spec, self.question)
            value = evaluate(
                self.formula, {str(place): part.solve() for place, part in enumerate(self.parts)}
            )
        except TooLarge as error:
            if error.suggests_sampling:
                error.hint = "give more findings, or ask without in_terms_of; diagnose gives slopes in floats"
            raise
        except QuestionError as error:
            raise NotRational(error.message) from None
        if not isinstance(value, Function):
            raise NotRational("the answer is not rational")
        return value


def solved(spec: Spec, question: Question) -> Scalar:
    """A function, or for a distribution a table of them."""
    has_deck = any(isinstance(variable.cpd, Dealt) for variable in spec.variables)
    solution = Solver(spec).solve(question, FUNCTIONS, backend=None if has_deck else "discrete")
    return solution.fraction if solution.table is None else solution.table


def _as_calculation(question: Question, spec: Spec) -> tuple[Expr | None, list[Question]]:
    kind, targets, premise = question
    if kind == "calculation":
        formula = with_functions(spec.by_name, spec.constants, question.calculation.formula)
        return formula, [part.under(premise) for part in question.calculation.parts]
    if kind not in ("variance", "covariance"):
        return None, []
    mixed = Call("*", targets) if targets[1:] else Call("^", (*targets, Const(2)))
    formula = Call("-", (Var("0"), Call("*", (Var("1"), Var(str(len(targets)))))))
    return formula, [Question("expectation", (target,), premise) for target in (mixed, *targets)]
