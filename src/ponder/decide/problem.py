"""A decision problem, lowered to numbered variables and tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ponder.decide.agenda import Agenda
from ponder.decide.induction import FORBIDDEN, Induction, Solved, Term
from ponder.decide.utilities import average, formula_terms, is_finite, supposing
from ponder.engine.solver import Solver
from ponder.errors import ModelError, NotApplicable
from ponder.logic import KINDS, TRUE, Expr, Var, names_in
from ponder.model import Defined, UtilityTable, exactly


class Problem:
    def __init__(self, solver: Solver, agenda: Agenda, exact: bool) -> None:
        self.solver, self.agenda, self.exact = solver, agenda, exact
        spec = solver.spec
        self.formulas = formula_terms(spec, agenda.premise)
        self.tables = [(u.parents, u.values) for u in spec.utilities if isinstance(u, UtilityTable)]
        kinds = self._average_continuous_terms()
        self.constant = self.formulas.pop(TRUE, 0)

        known = agenda.known_at(len(agenda.turns))
        named = dict.fromkeys([*known, *(name for parents, _ in self.tables for name in parents)])
        defined = [Var(name) for name in named if isinstance(spec[name].law, Defined)]
        targets = [*self.formulas, *agenda.rules, *defined]
        self.lowered = lowered = solver.lower(agenda.premise, targets, exact, free_choices=True)
        self.kind = max([lowered.kind, *kinds], key=KINDS.index)
        if (
            agenda.premise.findings or agenda.premise.likelihoods or spec.observations
        ) and self._impossible():
            solver.refuse(supposing(spec, agenda.premise, agenda.somehow()))

        number = lowered.number
        self.name_of = {number[name]: name for name in known}
        learnt = [
            [*(number[name] for name in turn.learnt), number[turn.choice.name]] for turn in agenda.turns
        ]
        last_cause = {number[name]: agenda.last_cause[name] for name in known}
        self.induction = Induction(lowered.graph, lowered.query, learnt, last_cause)

    def _average_continuous_terms(self) -> set[str]:
        kinds = set()
        for term in [term for term in self.formulas if not is_finite(term, self.solver.spec)]:
            averaged = average(term, self.solver, self.agenda, self.exact)
            if any(value is None for value in averaged.values.flat):
                raise NotApplicable(f"the expectation of {term} is no fraction", hint="leave out exact")
            self.tables.append((averaged.parents, averaged.values * self.formulas.pop(term)))
            kinds |= averaged.kinds
        return kinds

    def _impossible(self) -> bool:
        return self.lowered.graph.joint(self.lowered.query, ()).log_total == -np.inf

    def _numbers(self, values: Any) -> np.ndarray:
        table = np.asarray(values, dtype=object if self.exact else None)
        if self.exact:
            cells = [cell if cell == FORBIDDEN else exactly(cell) for cell in table.flat]
            return np.array(cells, dtype=object).reshape(table.shape)
        try:
            return table.astype(float, copy=False)
        except OverflowError:
            raise ModelError("a utility is too large for a floating-point number", hint="use exact") from None

    def _term(self, scope: Sequence[int], values: Any, names: Sequence[str]) -> Term:
        return Term(tuple(scope), self._numbers(values), self.agenda.last_cause_of(names))

    def _terms(self) -> Iterator[Term]:
        lowered = self.lowered
        for parents, table in self.tables:
            yield self._term([lowered.number[name] for name in parents], table, parents)
        expressions: list[Expr] = [*self.formulas, *self.agenda.rules]
        for place, (expression, target, values) in enumerate(
            zip(expressions, lowered.targets, lowered.values)
        ):
            if place < len(self.formulas):
                cells: list[Any] = [self.formulas[expression] * exactly(value) for value in values]
            else:
                cells = [Fraction(0) if holds else FORBIDDEN for holds in values]
            yield self._term([target], cells, names_in(expression))
        if self.constant:
            yield self._term([], self.constant, [])

    def solve(self) -> Solved:
        solved = self.induction.solve(list(self._terms()))
        if solved.expected_utility == FORBIDDEN:
            raise ModelError("every policy may lead to something that is not allowed")
        return solved
