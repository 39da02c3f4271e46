"""Two-layer networks: independent causes, and findings that are noisy-ORs of them.

A negative finding is a product with one factor for each cause, so only the positive ones tie causes together.
A few variables outside that pattern are taken case by case: those on which causes depend, and those that a
finding of the premise mentions together.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import product
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Expr, Premise, State, World, evaluate, names_in
from ponder.core.model import Defined, NoisyMax, Spec, Table, Variable
from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.logic.positive_findings import Cause, Odds, Passes, cells, products, schedule
from ponder.inference.logic.weights import NEAR_UNDERFLOW, require_plain_room, require_room, rows_of
from ponder.inference.relevance import ancestry
from ponder.limits import MAX_POSITIVE_FINDINGS

_MOST_CASES = 256
_LEAST = Decimal(NEAR_UNDERFLOW)

Rows = dict[tuple[State, ...], tuple[Scalar, ...]]  # a distribution for each of the parents' states


class Finding(NamedTuple):
    leak: Odds
    effects: dict[str, list[Odds]]  # for each state of each cause


class Found(NamedTuple):
    """The weight of a premise, and perhaps its weight with each state of each variable that it depends on."""

    total: Scalar
    joint: dict[str, list[Scalar]]


class TwoLayers:
    """A model's numbers in one type, each read when it is first needed."""

    def __init__(self, spec: Spec, numbers: NumberType) -> None:
        self.spec, self.numbers = spec, numbers
        self._findings: dict[str, Finding] = {}
        self._tables: dict[str, Rows] = {}

    def _distributions(self, weights: np.ndarray) -> list[tuple[Scalar, ...]]:
        return [tuple(weight / sum(row) for weight in row) for row in rows_of(weights, self.numbers)]

    def finding(self, name: str, cpd: NoisyMax) -> Finding:
        if name not in self._findings:
            leak, *rows = [
                (hit, miss) for hit, miss in self._distributions(np.vstack([cpd.leak, *cpd.effects]))
            ]
            left = iter(rows)
            effects = {parent: [next(left) for _ in own] for parent, own in zip(cpd.parents, cpd.effects)}
            self._findings[name] = Finding(leak, effects)
        return self._findings[name]

    def table(self, name: str, cpd: Table) -> Rows:
        if name not in self._tables:
            given = product(*(self.spec[parent].states for parent in cpd.parents))
            self._tables[name] = dict(zip(given, self._distributions(cpd.weights)))
        return self._tables[name]


class Diagnosis:
    """A premise on such a network, with the causes that are `asked` about. `on_plan` is told how many
    multiplications will be needed, and may raise to call them off."""

    def __init__(
        self, model: TwoLayers, premise: Premise, asked: Sequence[str], on_plan: Callable[[float], None]
    ) -> None:
        self._model, self._on_plan, self._done = model, on_plan, premise.intervened
        spec, self._likelihoods = model.spec, premise.likelihoods
        relevant = ancestry(spec, premise, asked)
        self._variables = [variable for variable in spec.parents_first if variable.name in relevant]
        self._tests: dict[str, list[Expr]] = defaultdict(list)  # by the one variable that they mention, or ""
        split = set(self._done)
        for test in spec.findings(premise):
            names = names_in(test)
            self._tests[names[0] if len(names) == 1 else ""].append(test)
            split.update(names if len(names) > 1 else ())
        for variable in self._variables:
            if variable.name in self._done:
                continue
            if type(variable.cpd) is NoisyMax and len(variable.states) == 2:
                split.add(variable.name)
            elif isinstance(variable.cpd, (Table, Defined)) and variable.states:
                split.update(variable.parents)
            else:
                raise NotApplicable("the model is not two layers of causes and noisy-OR findings")
        self._weights = {variable.name: self._evidence(variable) for variable in self._variables}
        self._options = {
            v.name: [state for state, weight in zip(v.states, self._weights[v.name]) if weight]
            for v in self._variables
            if v.name in split
        }
        self._cases = math.prod(map(len, self._options.values()))
        if self._cases > _MOST_CASES:
            raise NotApplicable("the premise has too many cases")

    def _evidence(self, variable: Variable) -> list[Scalar]:
        """The weight that the premise gives each state."""
        name, tests = variable.name, self._tests[variable.name]
        weights: list[Scalar] = [
            int(self._done.get(name, state) == state and _all_hold(tests, {name: state}))
            for state in variable.states
        ]
        for likelihood in self._likelihoods:
            if likelihood.name == name:
                (row,) = rows_of(np.array(likelihood.weights, dtype=object), self._model.numbers)
                weights = [weight * factor for weight, factor in zip(weights, row)]
        return weights

    def weigh(self, each_state: bool = False) -> Found:
        total, joint = 0, {variable.name: [0] * len(variable.states) for variable in self._variables}
        for case in self._each_case():
            found = self._in_case(case, each_state)
            total += found.total
            for name, weights in found.joint.items():
                joint[name] = [so_far + weight for so_far, weight in zip(joint[name], weights)]
        return Found(total, joint)

    def _each_case(self) -> Iterator[dict[str, State]]:
        cases = (dict(zip(self._options, states)) for states in product(*self._options.values()))
        return (case for case in cases if _all_hold(self._tests[""], case))

    def _in_case(self, case: dict[str, State], each_state: bool) -> Found:
        model, scale = self._model, rows_of(np.ones(1), self._model.numbers)[0][0]
        weights, positives = dict[str, list[Scalar]](), list[Finding]()
        for variable in self._variables:
            name, cpd = variable.name, variable.cpd
            own = [
                w * (case.get(name, state) == state) for state, w in zip(variable.states, self._weights[name])
            ]
            if name in self._done:
                pass
            elif isinstance(cpd, Table):
                row = model.table(name, cpd)[tuple(case[parent] for parent in cpd.parents)]
                own = [weight * chance for weight, chance in zip(own, row)]
            elif isinstance(cpd, Defined):
                value = _value(cpd.expression, case)
                own = [weight * (state == value) for weight, state in zip(own, variable.states)]
            elif isinstance(cpd, NoisyMax) and case[name] == variable.states[0]:
                positives.append(model.finding(name, cpd))
            elif isinstance(cpd, NoisyMax):
                (_, quiet), effects = model.finding(name, cpd)
                scale *= quiet
                for cause, odds in effects.items():
                    weights[cause] = [weight * miss for weight, (_, miss) in zip(weights[cause], odds)]
            weights[name] = own
        causes = {}
        for name, own in weights.items():
            if not (whole := sum(own) * scale):
                return Found(whole, {})
            causes[name], scale = Cause([weight * scale / whole for weight in own], {}), whole
        for place, (leak, effects) in enumerate(positives):
            scale *= 1 if effects else leak[0]
            for name, odds in effects.items():
                causes[name].effects[place] = odds
        chance, given = self._explained(list(causes.values()), [leak for leak, _ in positives], each_state)
        joint = {
            name: [
                scale * p * q
                for p, q in zip(cause.chances, given.get(place) or [chance] * len(cause.chances))
            ]
            for place, (name, cause) in enumerate(causes.items() if each_state else ())
        }
        return Found(scale * chance, joint)

    def _explained(
        self, causes: list[Cause], leaks: list[Odds], each_state: bool
    ) -> tuple[Scalar, dict[int, list[Scalar]]]:
        """The probability of the positive findings, and perhaps the same given each state of each cause."""
        numbers, steps = self._model.numbers, schedule(causes, MAX_POSITIVE_FINDINGS)
        if steps is None:
            raise NotApplicable("too many positive findings share causes")
        work = products(causes, steps) * (4 if each_state else 1)
        self._on_plan(work)

        def run(dtype: type, convert: Callable[[Scalar], Scalar]) -> tuple[Scalar, dict[int, list[Scalar]]]:
            passes = Passes(causes, leaks, steps, dtype)
            if not (each_state and steps):
                return convert(passes.probability()), {}
            given = {cause: list(map(convert, row)) for cause, row in passes.given_each_state().items()}
            first = steps[0].cause
            return sum(p * q for p, q in zip(causes[first].chances, given[first])), given

        odds = [*leaks, *(each for cause in causes for own in cause.effects.values() for each in own)]
        rows = [*odds, *(cause.chances for cause in causes)]
        if not numbers.is_exact:
            require_room(8 * cells(steps))
            underflows = [p for row in rows for p in row if 0 < p < _LEAST]
            with np.errstate(under="call", call=lambda *_: underflows.append(0)):
                chance, given = run(float, Decimal)
            if not underflows or min([chance, *map(min, given.values())]) > NEAR_UNDERFLOW:
                return chance, given
        require_plain_room(work * self._cases, rows, numbers)
        return run(object, numbers.convert if numbers.is_exact else Decimal)


def _value(expression: Expr, case: World) -> object:
    try:
        return evaluate(expression, case)
    except QuestionError:  # whether that matters is for elimination to say
        raise NotApplicable("an expression has no value in some cases") from None


def _all_hold(tests: Sequence[Expr], case: World) -> bool:
    return all(_value(test, case) for test in tests)
