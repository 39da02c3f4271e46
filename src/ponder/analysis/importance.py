"""How much each cause matters to an event, by the measures of reliability engineering.

All of them follow from the causes' marginals given the event, and given its negation. The only subtraction is
in the covariance of a cause with the event. Where that cancels, the work is done again in fractions.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ponder.core.expressions import (
    Expr,
    Intervention,
    Is,
    Kind,
    Premise,
    Question,
    State,
    Var,
    least_exact,
    names_in,
    negate,
)
from ponder.core.model import Choice, Defined, Spec, Table, Variable
from ponder.core.model.rational_approximations import rounded_to
from ponder.core.numbers.decimals import as_float
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, NumberType, Scalar
from ponder.errors import NotApplicable, QuestionError, TooLarge, listing
from ponder.inference.causes import solver_for
from ponder.inference.solutions import Marginal
from ponder.inference.solver import Solver

_CANCELLED = 1e-5  # a difference below this share of its terms has lost too many digits in floats
_ROUGH, _NOISE = 1e-8, 1e-13  # below these it has under seven digits left, and none
_BITS = 256  # kept of an irrational weight
_MOST_EXACT_WORK = 3e8  # operations times variables, since the numbers grow longer with each


class Cause(NamedTuple):
    """How much one `cause` matters. P is the event's probability, P1 that with the cause and P0 that without.

    | field | meaning |
    |---|---|
    | probability, posterior | the cause's own probability, and that given the event |
    | birnbaum | P1 - P0 |
    | fussell_vesely | (P - P0) / P |
    | raw | the risk achievement worth, P1 / P |
    | rrw | the risk reduction worth, P / P0 |
    """

    cause: str
    probability: float
    posterior: float
    birnbaum: float
    fussell_vesely: float
    raw: float
    rrw: float


class Ranking(NamedTuple):
    """The `causes` of the event that a `question` asks about, by falling Fussell-Vesely importance.

    `rough` names those whose Birnbaum and Fussell-Vesely measures are too near 0 for floats to give in full.
    """

    question: Question
    probability: float
    causes: list[Cause]
    rough: list[str]
    kind: Kind


def only_question(spec: Spec) -> str:
    if len(spec.questions) != 1:
        hint = f"the model asks {listing(spec.questions)}" if spec.questions else "the model asks no question"
        raise QuestionError("name the event whose causes are wanted", hint=hint)
    return spec.questions[0]


def rank_causes(spec: Spec, question: Question) -> Ranking:
    question = _as_event(spec, question)
    solver = solver_for(_showing_only_causes(spec, question))
    ranking = (measures := _Measures(solver, question, FLOATS)).ranking()
    if measures.has_cancelled and spec.has_finite_draws:
        with suppress(NotApplicable, TooLarge):
            plan = solver.compile(question.premise, question.targets).plan()
            if plan.operations * len(plan.kept) <= _MOST_EXACT_WORK:
                rational, premise = rounded_to(_BITS, solver.spec, question.premise)
                measures = _Measures(Solver(rational), question._replace(premise=premise), FRACTIONS)
                return measures.ranking()._replace(question=question)
    return ranking


def _as_event(spec: Spec, question: Question) -> Question:
    match question:
        case Question("probability"):
            return question
        case Question("distribution", (Var(name),), premise) if (truth := spec[name].true_state) is not None:
            return Question("probability", (Is(name, (truth,)),), premise)
    raise QuestionError(
        f"{question} is not about one event", hint="name a proposition, or a variable's state"
    )


def _showing_only_causes(spec: Spec, question: Question) -> Spec:
    """The causes are the drawn variables on which the event depends. Any other marginal would be wasted."""
    named = names_in(*question.targets)
    linked = [name for potential in spec.potentials for name in potential.names]
    causes = spec.ancestors((*named, *linked), question.premise.intervened)
    causes.difference_update(spec.known_values(question.premise), named if len(named) == 1 else ())

    def shown(variable: Variable) -> Variable:
        is_cause = variable.name in causes and not isinstance(variable.cpd, (Defined, Choice))
        return variable if is_cause else replace(variable, hidden=True)

    return replace(spec, variables=tuple(map(shown, spec.variables)))


class _Measures:
    def __init__(self, solver: Solver, question: Question, numbers: NumberType) -> None:
        self.solver, self.question, self.numbers = solver, question, numbers
        self.kinds: list[Kind] = []
        self.rough: list[str] = []
        self.has_cancelled = False
        (event,), premise = question.targets, question.premise
        self.holds, self.fails = self.chances(premise)
        if not self.holds and solver.solve(question, numbers).log_value == -math.inf:
            raise QuestionError(f"{question} is 0, so no cause has a share in it")
        self.if_holds = self.marginals(event)
        self.if_fails = self.marginals(negate(event)) if self.fails else self.if_holds

    def chances(self, premise: Premise) -> tuple[Scalar, Scalar]:
        """The probabilities of the event and of its negation, neither of them found from the other."""
        solution = self.solver.solve(Question("distribution", self.question.targets, premise), self.numbers)
        self.kinds.append(solution.kind)
        table = solution.table or {}
        return table.get(True, 0), table.get(False, 0)

    def marginals(self, finding: Expr) -> dict[str, Marginal]:
        tables = self.solver.marginals(self.question.premise.assuming(finding), self.numbers)
        self.kinds += (getattr(table, "kind", "exact") for table in tables.values())
        return tables

    def ranking(self) -> Ranking:
        causes = [cause for name in self.if_holds for cause in self.causes(self.solver.spec[name])]
        causes.sort(key=lambda cause: (-float(f"{cause.fussell_vesely:.9e}"), -float(f"{cause.raw:.9e}")))
        return Ranking(self.question, float(self.holds), causes, self.rough, least_exact(self.kinds))

    def causes(self, variable: Variable) -> Iterator[Cause]:
        """A proposition is one cause, and any other variable is one for each of its states."""
        truth = variable.true_state
        for state in variable.states if truth is None else (truth,):
            name = str(Is(variable.name, (state,))) if truth is None else variable.name
            if measures := self.measures(name, variable, state):
                yield Cause(name, *map(as_float, measures))

    def measures(self, name: str, variable: Variable, state: State) -> tuple[Scalar, ...] | None:
        """None if the evidence settles the cause."""
        guilty, innocent = _split(self.if_holds[variable.name], state)
        harmless, absent = _split(self.if_fails[variable.name], state)
        present = self.holds * guilty + self.fails * harmless
        missing = self.holds * innocent + self.fails * absent
        if not (present and missing):
            return self.by_intervention(name, variable, state, bool(present))
        gap = self.difference(name, guilty * absent, innocent * harmless) if self.fails else 0
        share = self.fails * gap / missing
        reduction = missing / innocent if innocent else math.inf
        return present, guilty, self.holds * share / present, share, guilty / present, reduction

    def by_intervention(
        self, name: str, variable: Variable, state: State, is_certain: bool
    ) -> tuple[Scalar, ...] | None:
        """No marginal says what would follow if a cause that has probability 0 or 1 were otherwise."""
        cpd = variable.cpd
        if not isinstance(cpd, Table) or cpd.weights.shape != (2,) or all(cpd.weights) or not self.holds:
            return None
        change = Intervention(variable.name, variable.states[bool(cpd.weights[0])])
        holds, fails = self.chances(self.question.premise.plus(Premise(interventions=(change,))))
        rise = self.difference(name, holds * self.fails, self.holds * fails)
        if is_certain:
            return 1, 1, 0 - rise, 0 - rise / self.holds, 1, self.holds / holds if holds else math.inf
        return 0, 0, rise, 0, holds / self.holds, 1

    def difference(self, name: str, one: Scalar, other: Scalar) -> Scalar:
        if self.numbers.is_exact or abs(one - other) >= _CANCELLED * one:
            return one - other
        self.has_cancelled = True
        if abs(one - other) < _ROUGH * one:
            self.rough.append(name)
        return one - other if abs(one - other) > _NOISE * one else 0.0


def _split(marginal: Marginal, state: State) -> tuple[Scalar, Scalar]:
    return marginal[state], sum(chance for other, chance in marginal.items() if other != state)
