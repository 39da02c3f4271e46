"""A question's answer as rational functions."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from ponder.analysis.formulas.comparisons import with_finite_comparisons
from ponder.analysis.formulas.forms import Function
from ponder.analysis.formulas.pools import with_binomials
from ponder.analysis.formulas.quadrature import with_finite_draws
from ponder.core.expressions import Call, Const, Expr, Question, Var, evaluate, names_in, rewrite
from ponder.core.expressions.rewriting import expand_definitions, is_truth
from ponder.core.model import Dealt, Spec
from ponder.core.numbers.number_types import FUNCTIONS, Scalar
from ponder.errors import QuestionError, TooLarge
from ponder.inference.solutions import Outcome
from ponder.inference.solver import Solver
from ponder.language.symbolic.models import SymbolicModel
from ponder.language.symbols import NotRational, holds_function, with_functions

_MOST_EXPANDED, _DEEPEST = 1_000, 20  # definitions in one quantity
_MOST_CASES = 3

Functions: TypeAlias = Function | Mapping[Outcome, Function]  # for a distribution, one for each outcome


class FormulaTask:
    """Making one refuses whatever has no formula, before any work is done.

    `spec` is the part of the model that it depends on. A question that is made of others is a `formula` in
    the answers to its `parts`.
    """

    def __init__(self, model: SymbolicModel, question: Question) -> None:
        self.question, self.spec = question, model.relevant_to(question)
        self.formula, parts = _as_calculation(question, model.spec)
        self.parts = [FormulaTask(model, part) for part in parts]
        is_ready = self.formula or self.spec.process
        self._finite = (self.spec, question) if is_ready else _as_finite(self.spec, question)

    def solve(self) -> Scalar:
        """The premise must be possible at the written values, and so it is at almost all others."""
        try:
            if self.formula is None:
                return solved(*self._finite, is_own=self._finite[0] is self.spec)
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


def solved(spec: Spec, question: Question, is_own: bool = True) -> Scalar:
    """A function, or for a distribution a table of them.

    Counting takes neither the negative weights of a table that is not the model's own, nor a symbolic value.
    """
    symbolic = {name: body for name, body in spec.definitions.items() if is_own and spec[name].kind == "real"}
    symbolic = {} if spec.process else symbolic
    with suppress(QuestionError):  # a part may have no value outside the case that guards it
        if symbolic and (found := _mean_by_cases(spec, question, symbolic)) is not None:
            return found
    solution = Solver(spec).solve(
        question, FUNCTIONS, backend=None if is_own and not symbolic else "discrete"
    )
    if solution.table is not None:
        return solution.table
    return Fraction(solution.value or 0) if solution.fraction is None else solution.fraction


def _mean_by_cases(spec: Spec, question: Question, symbolic: Mapping[str, Expr]) -> Scalar | None:
    """From the joint distribution of the quantity's parts that hold no symbol, which can be counted.

    It is None unless those are a few propositions, or come from a deck.
    """
    cases: dict[Expr, Expr] = {}

    def case(part: Expr) -> Expr | None:
        is_plain = (
            (names := names_in(part)) and symbolic.keys().isdisjoint(names) and not holds_function(part)
        )
        return cases.setdefault(part, Var(f"#{len(cases)}")) if is_plain else None

    quantity = rewrite(
        expand_definitions(question.targets[0], symbolic, most=_MOST_EXPANDED, deepest=_DEEPEST), case
    )
    is_suited = all(map(is_truth, cases)) or any(isinstance(v.cpd, Dealt) for v in spec.variables)
    if question.kind != "expectation" or not is_suited or not 0 < len(cases) <= _MOST_CASES:
        return None
    others = tuple(variable for variable in spec.variables if variable.name not in symbolic)
    if not symbolic.keys().isdisjoint({*names_in(quantity), *question.premise.names()}):
        return None
    table = solved(replace(spec, variables=others), Question("distribution", tuple(cases), question.premise))
    rows = ((row if len(cases) > 1 else (row,), chance) for row, chance in table.items() if chance)
    return sum(p * evaluate(quantity, {f"#{at}": value for at, value in enumerate(row)}) for row, p in rows)


def _as_finite(spec: Spec, question: Question) -> tuple[Spec, Question]:
    pooled, asked = with_binomials(spec, question)
    if pooled is not spec and not any(isinstance(variable.cpd, Dealt) for variable in spec.variables):
        with suppress(NotRational):
            return with_finite_draws(pooled, asked), asked
    with suppress(NotRational):
        return spec if spec.has_finite_draws else with_finite_draws(spec, question), question
    compared, asked = with_finite_comparisons(spec, question)
    try:
        return with_finite_draws(compared, asked), asked
    except NotRational:
        return with_finite_draws(spec, question), question  # its refusal is in the model's own terms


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
