"""Answers about continuous variables, by rewriting the model and the question as finite ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Literal, NoReturn

import numpy as np

from ponder.core.expressions import (
    KINDS,
    NOTHING,
    Call,
    Const,
    Expr,
    Premise,
    Question,
    Value,
    Var,
    conjuncts,
    names_in,
)
from ponder.core.expressions.polynomials import linear
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.model import Draw, Free, Potential, Spec, Variable
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.core.numbers.weights import Log, fraction_near, is_rational, log_of
from ponder.errors import ImpossibleEvidence, QuestionError, TooLarge
from ponder.inference import conflicts
from ponder.inference.backend import UNPLANNED, Backend, SolverTask
from ponder.inference.continuous import count_tables, refusals
from ponder.inference.continuous.attempts import Attempt, with_interval
from ponder.inference.continuous.preimages import preimages
from ponder.inference.continuous.problems import Declined, Effort, Problem
from ponder.inference.continuous.reduction import Reduction
from ponder.inference.continuous.results import Accuracy, around_probability, around_weight
from ponder.inference.continuous.shared_marginals import shared_marginals
from ponder.inference.continuous.spans import Spans
from ponder.inference.continuous.submodel import ReductionRequest, Survey
from ponder.inference.discrete.backend import DiscreteBackend
from ponder.inference.discrete.compiled_query import CompiledQuery
from ponder.inference.discrete.compiler.premises import CompiledPremise
from ponder.inference.discrete.long_conflicts import needed_items
from ponder.inference.relevance import marginal_variables, open_choices
from ponder.inference.solutions import Approximate, Marginal, Solution, Weight
from ponder.inference.solver import Solver
from ponder.limits import FAINTEST_LOG

# Sampling is tried again with more samples while the premise's weight is this uncertain, then given up.
_PERSISTENCE = (1, 36)
_RETRIED_ERROR, _REFUSED_ERROR = 0.05, 0.3
_MOST_DEFINITIONS = 200


class ContinuousBackend(Backend):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.survey = Survey(spec)
        self._observed = Premise(spec.findings())
        self._observes_finitely = self.survey.finite.issuperset(self._observed.names())

    def cost(self, task: SolverTask) -> float | None:
        return UNPLANNED if task.numbers in (FLOATS, FRACTIONS) else None

    @cached_property
    def _finite(self) -> Solver:
        """The variables that depend on nothing continuous. Their factor graph serves many questions."""
        variables = tuple(v for v in self.spec.variables if v.name in self.survey.finite)
        observations = self.spec.observations if self._observes_finitely else ()
        return Solver(Spec(variables, self.spec.potentials, observations))

    def _is_finite(self, premise: Premise, targets: Sequence[Expr] = ()) -> bool:
        return self._observes_finitely and self.survey.finite.issuperset(
            (*premise.names(), *names_in(*targets))
        )

    def _values_of(self, expression: Expr) -> Sequence[Value] | None:
        if self.survey.finite.issuperset(names_in(expression)):
            with suppress(TooLarge, QuestionError):
                solver = self._finite.without_observations
                return solver.compile(NOTHING, [expression], free_choices=True).values[0]
        return None

    def _attempt(self, request: ReductionRequest, effort: Effort) -> Attempt:
        attempt = Attempt(Reduction(self.survey, request, effort, self._values_of), effort.numbers)
        if attempt.reduction.is_ambiguous and attempt.logs[-1] == -math.inf:
            return self._attempt(request._replace(as_densities=True), effort)
        return attempt

    def _reliable(self, request: ReductionRequest, effort: Effort) -> Attempt:
        """An attempt with enough samples, if it needs any, and with no error in any possible world."""
        request = request._replace(premise=self._observed.plus(request.premise))
        for persistence in _PERSISTENCE[: 1 if effort.samples else None]:
            attempt = self._attempt(request, replace(effort, persistence=persistence))
            if attempt.relative_error <= _RETRIED_ERROR:
                break
            self._check_readings(request.premise)
        if attempt.relative_error > _REFUSED_ERROR:
            raise refusals.too_rare()
        attempt.check_faults()
        return attempt

    def solve(self, task: SolverTask) -> Solution:
        kind, targets, premise = question = task.question
        numbers = task.numbers
        if kind != "density" and self._is_finite(premise, targets):
            return self._finite.solve(question, numbers)
        effort = Effort(numbers, task.samples, task.seed)
        if kind == "density":
            return self._density(targets[0], premise, effort)
        if kind == "distribution":
            return self._distribution(targets, premise, effort)
        solution = with_interval(kind, *self._solutions(question, effort))
        if kind == "probability" and solution.log_value == -math.inf:
            return solution._replace(note=refusals.zero_note(targets[0], self.spec, self.survey.finite))
        if kind == "probability" and (solution.log_value or 0) < FAINTEST_LOG and not numbers.is_exact:
            # As a finding, the conclusion goes into the scale, which is a logarithm and cannot underflow.
            both = self.weight(task._replace(premise=premise.assuming(*conjuncts(targets[0]))))
            return solution._replace(log_value=both.log - self.weight(task).log)
        return solution

    def _solutions(self, question: Question, effort: Effort) -> tuple[list[Solution], Accuracy]:
        kind, targets, premise = question
        request = ReductionRequest(premise, targets, is_expectation=kind == "expectation")
        attempt = self._reliable(request, effort)
        with suppress(ImpossibleEvidence):
            return attempt.solutions(question)
        self._refuse(premise)

    def _distribution(self, targets: Sequence[Expr], premise: Premise, effort: Effort) -> Solution:
        def ask(kind: Literal["probability", "expectation"], target: Expr) -> float:
            question = Question(kind, (target,), premise)
            return self._solutions(question, replace(effort, numbers=FLOATS))[0][0].value or 0.0

        spreads = [count_tables.spread(target, self.spec, self.survey.finite) for target in targets]
        if "real" in spreads:
            raise count_tables.unlistable(targets[spreads.index("real")])
        windows = [count_tables.window(t, ask) if s == "count" else None for t, s in zip(targets, spreads)]
        listed = tuple(
            count_tables.clipped(t, bounds) if bounds else t for t, bounds in zip(targets, windows)
        )
        states = [self.spec[target.name].states if type(target) is Var else () for target in targets]
        solutions, accuracy = self._solutions(Question("distribution", listed, premise), effort)
        solutions = [
            s._replace(table=count_tables.relabelled(s.table or {}, windows, states)) for s in solutions
        ]
        return with_interval("distribution", solutions, accuracy)

    def _density(self, reading: Expr, premise: Premise, effort: Effort) -> Solution:
        with suppress(Declined):
            return self._transformed_density(reading, premise, effort)
        whole = self._reliable(ReductionRequest(premise), effort)
        if whole.logs[0] == -math.inf:
            self._refuse(premise)
        request = ReductionRequest(self._observed.plus(premise), probe=reading)
        part = self._attempt(request, effort)
        part.check_faults()
        if effort.numbers.is_exact:
            if (top := part.fraction) is None or not (bottom := whole.fraction):
                raise QuestionError(f"the density at {reading} is not rational", hint="leave out exact")
            return Solution.of(top / bottom)
        log = part.logs[0] - whole.logs[0]
        kind = max(part.reduction.accuracy.kind, whole.reduction.accuracy.kind, key=KINDS.index)
        above, below = (around_weight(side.logs, side.reduction.accuracy) for side in (part, whole))
        with np.errstate(over="ignore"):
            value, low, high = np.exp([log, above[0] - below[1], above[1] - below[0]]).tolist()
        return Solution(value, log, None, kind, None if kind == "exact" else (low, high))

    def _transformed_density(self, reading: Expr, premise: Premise, effort: Effort) -> Solution:
        """That of a function of one variable, which is not linear in it."""
        subject, value = reading.operands
        subject = expand_definitions(subject, self.spec.definitions, most=_MOST_DEFINITIONS)
        match names_in(subject):
            case [name] if self.spec[name].kind == "real" and isinstance(cpd := self.spec[name].cpd, Draw):
                pass
            case _:
                raise Declined
        if linear(subject) or premise.interventions:
            raise Declined
        below = Question("probability", (Call("<", (subject, value)),), premise)
        self._solutions(below, replace(effort, numbers=FLOATS))  # an error, unless the function has a value
        terms = [
            (self._density(Call("=", (Var(name), Const(place))), premise, effort), slope)
            for place, slope in preimages(Call("=", (subject, value)), Spans(Problem(((name, cpd),))))
        ]
        if effort.numbers.is_exact:
            if not is_rational(*(slope for _, slope in terms)):
                raise QuestionError(f"the density at {reading} is not rational", hint="leave out exact")
            return Solution.of(sum((part.fraction / slope for part, slope in terms), Fraction(0)))
        if any(part.kind != "exact" for part, _ in terms):
            raise Declined
        log = float(np.logaddexp.reduce([part.log_value - log_of(slope) for part, slope in terms]))
        return Solution(math.exp(log), log)

    def weight(self, task: SolverTask) -> Weight:
        premise, numbers = task.premise, task.numbers
        if self._is_finite(premise):
            return self._finite.weight(premise, numbers)
        attempt = self._reliable(ReductionRequest(premise), Effort(numbers))
        return Weight(attempt.logs[0], attempt.fraction, attempt.reduction.accuracy.kind)

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        """All from one rewriting if that is quick; else by one integration, or a question for each."""
        premise, numbers = task.premise, task.numbers
        names = [v.name for v in marginal_variables(self.spec, premise, open_choices(self.spec, premise))]
        with suppress(Declined, TooLarge):
            attempt = self._reliable(ReductionRequest(premise, kept=names, is_hasty=True), Effort(numbers))
            reduction = attempt.reduction
            if attempt.logs[0] == -math.inf:
                self._refuse(premise)
            tables = attempt.solvers[0].marginals(reduction.premise, numbers)
            return {name: _with_accuracy(tables[name], reduction.accuracy_for([name])) for name in names}
        found: dict[str, Marginal] = {}
        crowds = shared_marginals(self.survey, self._observed.plus(premise), names)
        for name in (name for name in names if name not in found):
            alone = self.solve(task._replace(kind="distribution", targets=(Var(name),)))
            if alone.kind == "numerical":
                found |= {other: _with_accuracy(chances, accuracy) for other, chances, accuracy in crowds}
            found[name] = alone.marginal()
        return {name: found[name] for name in names}

    def compile(self, task: SolverTask, free_choices: bool) -> CompiledQuery:
        """Every variable with listed states is numbered, and the graph's total is the premise's weight."""
        targets, premise, numbers = task.targets, task.premise, task.numbers
        for target in targets:
            if count_tables.spread(target, self.spec, self.survey.finite) != "finite":
                raise count_tables.unlistable(target)
        kept = [variable.name for variable in self.spec.variables if variable.states]
        reduction = self._reliable(ReductionRequest(premise, targets, kept=kept), Effort(numbers)).reduction
        scale = reduction.scale
        if isinstance(scale, Log):
            scale = fraction_near(float(np.clip(np.ravel(scale.log)[0], FAINTEST_LOG, -FAINTEST_LOG)))
        spec, unit = reduction.spec(), Variable("#scale", (0,), Free(), hidden=True)
        potentials = (*spec.potentials, Potential((unit.name,), np.array([scale], dtype=object)))
        solver = Solver(Spec((*spec.variables, unit), potentials))
        compiled = solver.compile(reduction.premise, reduction.targets, numbers, free_choices)
        compiled.kind = reduction.accuracy.kind
        return compiled

    def _logs(self, premise: Premise) -> list[float]:
        """The weight of a premise alone. One that cannot be worked out counts as possible."""
        try:
            return self._attempt(ReductionRequest(premise), Effort()).logs
        except QuestionError:
            return [0.0]

    def _check_readings(self, premise: Premise) -> None:
        """Refuse an exact value for anything not drawn: its meaning depends on how it is approached."""
        for finding in premise.findings:
            if refusals.is_continuous_equality(finding, self.spec, self.survey.finite):
                alone = Premise((finding,), (), premise.interventions)
                if not refusals.is_reading(alone, self.survey) and self._logs(alone)[0] == -math.inf:
                    raise refusals.not_a_reading(finding)

    def refuse(self, task: SolverTask) -> NoReturn:
        self._refuse(task.premise)

    def _refuse(self, premise: Premise) -> NoReturn:
        whole = self._observed.plus(premise)
        self._check_readings(whole)
        try:
            conflicts.refuse(
                premise,
                self.spec,
                lambda part: self._logs(part)[-1] > -math.inf,
                partial(needed_items, self._rewritten),
            )
        except ImpossibleEvidence as error:
            raise refusals.about_points(error, list(whole.findings), self.spec) from None

    def _rewritten(
        self, premise: Premise, items: list[conflicts.Item]
    ) -> tuple[CompiledPremise, list[Expr | None]]:
        """The premise on a finite model, and each of the items that is an event as a proposition there."""
        is_reading = partial(refusals.is_continuous_equality, spec=self.spec, finite=self.survey.finite)
        events = [item for item in items if isinstance(item, Expr) and not is_reading(item)]
        try:
            reduction = self._attempt(ReductionRequest(premise, events, is_hasty=True), Effort()).reduction
        except Declined:
            raise TooLarge("these findings have no quick finite form") from None
        finite = dict[conflicts.Item, Expr](zip(events, reduction.targets))
        compiled = DiscreteBackend(reduction.spec()).compile_alone(reduction.premise)
        return compiled, list(map(finite.get, items))


def _with_accuracy(table: Marginal, accuracy: Accuracy) -> Marginal:
    if accuracy.kind == "exact":
        return table
    return Approximate(table, accuracy.kind, {s: around_probability([p], accuracy) for s, p in table.items()})
