"""What is asked of every row, and the answers for rows that are already states and numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import (
    Expr,
    Is,
    Kind,
    Premise,
    Question,
    State,
    Value,
    Var,
    least_exact,
    names_in,
    state_label,
)
from ponder.core.model import Spec
from ponder.errors import ImpossibleEvidence, QuestionError
from ponder.formats.datasets.cells import BLANK
from ponder.inference.solutions import Solution, Weight
from ponder.inference.solver import Solver


class Target(NamedTuple):
    """A column for the probability of each of `outcomes`; with none, one column for the expectation.

    The expectation `is_integral` if the quantity's values cannot be listed. It then takes a query for each
    row.
    """

    expression: Expr
    outcomes: tuple[State, ...]
    headings: tuple[str, ...]
    is_integral: bool = False

    def read(self, posteriors: np.ndarray, values: Sequence[Value]) -> np.ndarray:
        """The columns, from `posteriors[row, state]` of a variable whose states stand for `values`."""
        if tuple(values) == self.outcomes:
            return posteriors
        weights = [
            [value == each for each in self.outcomes] if self.outcomes else [value] for value in values
        ]
        return np.einsum("rs,sc->rc", posteriors, np.array(weights, dtype=float))


def target_of(question: Question, spec: Spec) -> Target:
    if str(question.premise):
        raise QuestionError(
            f"the target {question} has a premise of its own",
            hint="pass what holds in every case as --given (given= in Python)",
        )
    expression = question.targets[0]
    if question.kind == "probability":
        return Target(expression, (True,), (str(question),))
    if question.kind == "expectation":
        is_integral = not all(spec[name].states for name in names_in(expression))
        return Target(expression, (), (str(question),), is_integral)
    if len(question.targets) > 1 or not isinstance(expression, Var) or not spec[expression.name].states:
        raise QuestionError(
            f"cannot score {question}",
            hint="a target is one variable with a list of states, a proposition, or E(...)",
        )
    variable = spec[expression.name]
    headings = tuple(f"P({variable.name}={state_label(state)})" for state in variable.states)
    return Target(expression, variable.states, headings)


class RowGroup(NamedTuple):
    """Rows that share what cannot be a column of states: choices made and continuous values."""

    rows: np.ndarray | slice
    premise: Premise


class EncodedRows(NamedTuple):
    states: np.ndarray
    groups: list[RowGroup]


class Scores(NamedTuple):
    """`values[row, heading]` is NaN in an impossible row, whose log-probability is minus infinity.

    `kinds` has each row's kind of answer, where the model has continuous variables.
    """

    values: np.ndarray
    log_probabilities: np.ndarray
    kinds: np.ndarray | None


class Scorer:
    """`names` are the variables whose states the rows hold. A cluster's workers each get a copy."""

    def __init__(self, solver: Solver, premise: Premise, targets: Sequence[Target], names: list[str]) -> None:
        self.solver, self.premise, self.targets, self.names = solver.trusting, premise, targets, names
        self._causal = None if solver.trusting is solver else solver
        self._totals: dict[Premise, Weight] = {}

    def score(self, rows: EncodedRows) -> Scores:
        count = len(rows.states)
        values = np.empty((count, sum(len(target.headings) for target in self.targets)), order="F")
        logs = np.empty(count)
        kinds = None if self.solver.spec.has_finite_draws else np.full(count, "exact", dtype=object)
        for group in rows.groups:
            values[group.rows], logs[group.rows], kind = self._group(rows.states[group.rows], group.premise)
            if kinds is not None:
                kinds[group.rows] = kind
        values[logs == -math.inf] = math.nan
        return Scores(values, logs, kinds)

    def _total(self, chosen: Premise) -> Weight:
        """The weight of what holds in every row, by which each row's weight is divided."""
        if chosen not in self._totals:
            premise = self.premise.plus(chosen)
            self._totals[chosen] = self.solver.weight(premise)
            if self._totals[chosen].log == -math.inf and not chosen.interventions:
                self.solver.refuse(premise)
        return self._totals[chosen]

    def _group(
        self, states: np.ndarray, shared: Premise
    ) -> tuple[np.ndarray | float, np.ndarray | float, Kind]:
        total = self._total(shared._replace(findings=()))
        if total.log == -math.inf:
            return math.nan, -math.inf, "exact"
        shown = (states != BLANK).any(axis=0)
        if not shown.all():
            states = states[:, shown]
        columns = [Var(name) for name in compress(self.names, shown)]
        asked = [target.expression for target in self.targets if not target.is_integral]
        premise = self.premise.plus(shared)
        try:
            compiled = self.solver.compile(premise, [*asked, *columns])
        except ImpossibleEvidence:
            return math.nan, -math.inf, "exact"
        if self._causal and premise.interventions:
            self._identify(self._causal, premise, columns, states)
        numbers = compiled.targets
        batch = compiled.posteriors(numbers[len(asked) :], states, numbers[: len(asked)])
        listed = zip(batch.posteriors, compiled.values)
        parts, kinds = [np.empty((len(states), 0))], [compiled.kind, total.kind]
        for target in self.targets:
            if target.is_integral:
                means = self._means(target.expression, premise, columns, states, batch.log_totals > -math.inf)
                parts.append(np.array([mean.value if mean else math.nan for mean in means]).reshape(-1, 1))
                kinds += [mean.kind for mean in means if mean]
            else:
                parts.append(target.read(*next(listed)))
        return np.hstack(parts), batch.log_totals - total.log, least_exact(kinds)

    def _identify(self, solver: Solver, premise: Premise, columns: list[Var], states: np.ndarray) -> None:
        for row, target in product(np.unique(states, axis=0).tolist(), self.targets):
            with suppress(ImpossibleEvidence):
                solver.identify(names_in(target.expression), premise.assuming(*self._findings(columns, row)))

    def _findings(self, columns: list[Var], row: Sequence[int]) -> list[Is]:
        shown = ((self.solver.spec[column.name], state) for column, state in zip(columns, row))
        return [Is(variable.name, (variable.states[state],)) for variable, state in shown if state != BLANK]

    def _means(
        self, quantity: Expr, premise: Premise, columns: list[Var], states: np.ndarray, possible: np.ndarray
    ) -> list[Solution | None]:
        @cache
        def mean(*row: int) -> Solution:
            findings = self._findings(columns, row)
            return self.solver.solve(Question("expectation", (quantity,), premise.assuming(*findings)))

        return [mean(*row) if can_be else None for row, can_be in zip(states.tolist(), possible)]
