"""A decision problem, compiled to numbered variables and tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from ponder.analysis.decide.agenda import Agenda
from ponder.analysis.decide.induction import FORBIDDEN, Induction, InductionResult, UtilityTerm
from ponder.analysis.decide.utilities import average, formula_terms, is_finite, supposing
from ponder.core.expressions import (
    TRUE,
    Const,
    Kind,
    Number,
    Real,
    Var,
    least_exact,
    names_in,
    settled,
    show_exactly,
)
from ponder.core.model import UtilityTable, exactly
from ponder.core.model.rational_approximations import rounded_to
from ponder.core.numbers.decimals import as_weight, holds_reals
from ponder.core.numbers.number_types import FRACTIONS, NumberType
from ponder.errors import ModelError, NotApplicable, QuestionError
from ponder.inference.solver import Solver

_PRECISIONS = (100, 2_000)  # in bits
_SPARE_BITS = 23  # a difference that is not so much larger than rounding may be mere rounding
_FLOAT_BITS = 53
_MANY_DIGITS = 10**4  # the expected utility is wanted to more digits than it takes to choose


class DecisionProblem:
    """An exact problem refuses irrational utilities, unless it may round them to so many `bits`."""

    def __init__(self, solver: Solver, agenda: Agenda, numbers: NumberType, bits: int | None = None) -> None:
        self.solver, self.agenda, self.numbers, self.bits = solver, agenda, numbers, bits
        self._is_irrational = False
        spec = solver.spec
        self.formulas = formula_terms(spec, agenda.premise)
        self.tables = [(u.parents, u.values) for u in spec.utilities if isinstance(u, UtilityTable)]
        kinds = self._average_continuous_terms()
        self.constant = self.formulas.pop(TRUE, 0)

        known = agenda.known_at(len(agenda.turns))
        named = dict.fromkeys([*known, *(name for parents, _ in self.tables for name in parents)])
        defined = [Var(name) for name in named if name in spec.definitions]
        targets = [*self.formulas, *agenda.constraints, *defined]
        valued = (name for utility in spec.utilities for name in utility.parents)
        solver.identify([*known, *valued], agenda.premise)
        self.compiled = compiled = solver.compile(agenda.premise, targets, numbers, free_choices=True)
        self.kind = least_exact([compiled.kind, *kinds])
        if (spec.findings(agenda.premise) or agenda.premise.likelihoods) and compiled.log_weight() == -np.inf:
            solver.refuse(supposing(spec, agenda.premise, agenda.first_options()))

        number = compiled.number
        self.name_of = {number[name]: name for name in known}
        learnt = [[number[name] for name in (*turn.learnt, turn.choice.name)] for turn in agenda.turns]
        last_cause = {number[name]: agenda.last_cause[name] for name in known}
        self.induction = Induction(compiled, learnt, last_cause)

    def _average_continuous_terms(self) -> set[Kind]:
        kinds = set()
        for term in [term for term in self.formulas if not is_finite(term, self.solver.spec)]:
            averaged = average(term, self.solver, self.agenda, self.numbers)
            if any(value is None for value in averaged.values.flat):
                raise NotApplicable(
                    f"the expectation of {term} cannot be worked out as a fraction", hint="leave out exact"
                )
            self.tables.append((averaged.parents, averaged.values * self.formulas.pop(term)))
            kinds |= averaged.kinds
        return kinds

    def _numbers(self, values: object) -> np.ndarray:
        table = np.asarray(values, dtype=object if self.numbers.is_exact else None)
        self._is_irrational |= holds_reals(table)
        if self.numbers.is_exact:
            cells = [self._fraction(settled(cell)) for cell in table.flat]
            return np.array(cells, dtype=object).reshape(table.shape)
        try:
            return table.astype(float, copy=False)
        except OverflowError:
            raise ModelError("a utility is too large for a floating-point number", hint="use exact") from None

    def _fraction(self, utility: Number) -> Number:
        if type(utility) is not Real:
            return utility if utility == FORBIDDEN else exactly(utility)
        if self.bits is None:
            message = f"the utility {show_exactly(utility)} is not rational"
            raise QuestionError(message, hint="leave out exact")
        return utility.fraction(self.bits)

    def _term(self, scope: Sequence[int], values: object, names: Sequence[str]) -> UtilityTerm:
        return UtilityTerm(tuple(scope), self._numbers(values), self.agenda.last_cause_of(names))

    def _terms(self) -> Iterator[UtilityTerm]:
        compiled = self.compiled
        for parents, table in self.tables:
            yield self._term([compiled.number[name] for name in parents], table, parents)
        targets = zip(compiled.targets, compiled.values)  # the formulas, and then the constraints
        for (term, weight), (target, values) in zip(self.formulas.items(), targets):
            cells = [weight * as_weight(Const(value).number) for value in values]
            yield self._term([target], cells, names_in(term))
        for constraint, (target, truths) in zip(self.agenda.constraints, targets):
            cells = [Fraction(0) if holds else FORBIDDEN for holds in truths]
            yield self._term([target], cells, names_in(constraint))
        if self.constant:
            yield self._term([], self.constant, [])

    def solve(self) -> InductionResult:
        terms = list(self._terms())
        solved = self.induction.solve(terms)
        if solved.expected_utility == FORBIDDEN:
            raise ModelError("every policy may lead to something that is not allowed")
        spec, premise = self.solver.spec, self.agenda.premise
        is_rounded = any(
            part.rounded for parts in (spec.variables, spec.potentials, premise.likelihoods) for part in parts
        )
        if self.numbers.is_exact or not spec.has_finite_draws or not (self._is_irrational or is_rounded):
            return solved
        return self._refined(solved, terms)

    def _refined(self, rough: InductionResult, terms: list[UtilityTerm]) -> InductionResult:
        """Where irrational utilities come too close for floats, it is solved again with more digits."""
        solved, known = rough, _FLOAT_BITS
        for bits in _PRECISIONS:
            if not _is_close(solved, terms, Fraction(1, 2 ** (known - _SPARE_BITS))):
                break
            if not self.compiled.is_affordable(bits):
                break
            spec, premise = rounded_to(bits, self.solver.spec, self.agenda.premise)
            problem = DecisionProblem(Solver(spec), self.agenda._replace(premise=premise), FRACTIONS, bits)
            solved, known = problem.induction.solve(terms := list(problem._terms())), bits
        rules = [
            own._replace(utilities=rule.utilities.astype(float), best=rule.best, most=rule.most.astype(float))
            for own, rule in zip(rough.rules, solved.rules)
        ]
        return InductionResult(rules, float(solved.expected_utility))


def _is_close(solved: InductionResult, terms: list[UtilityTerm], share: Fraction) -> bool:
    """Whether a best option beats the next, or the expected utility 0, by no more than this share of the
    stakes."""
    tables = [np.where(term.table == FORBIDDEN, 0, term.table) for term in terms]
    cancels = any((table < 0).any() for table in tables) and any((table > 0).any() for table in tables)
    stakes = sum(np.abs(table).max() for table in tables) if cancels else 0
    if abs(solved.expected_utility) < share * stakes * _MANY_DIGITS:
        return True
    for rule in solved.rules:
        ranked = np.sort(rule.utilities[rule.chances > 0], axis=-1)
        pairs = (row[-2:] for row in ranked.tolist() if len(row) > 1 and row[-2] != FORBIDDEN)
        if any(best - second <= share * (stakes or abs(best)) for second, best in pairs):
            return True
    return False
