"""A model under a premise, as a circuit.

Whatever is random becomes independent events. A row of a table takes one event for each state but the last,
and each cell of a likelihood or a potential takes one that has to occur if the cell applies.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate, product
from typing import Any, TypeAlias

import numpy as np

from ponder.core.expressions import Call, Const, Expr, Is, Level, Lookup, Premise, Var, evaluate
from ponder.core.model import Defined, Free, NoisyMax, Spec, Table, Variable
from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.logic.circuit import ALWAYS, NEVER, Circuit
from ponder.inference.logic.weights import rows_of
from ponder.inference.relevance import ancestry
from ponder.inference.solutions import Outcome
from ponder.limits import MAX_CIRCUIT_INPUTS

Cases: TypeAlias = dict[Outcome, int]  # for each value that something may take, the literal that says it does

_ASSOCIATIVE = frozenset({"+", "*", "min", "max"})


class Translation:
    """The premise weighs `scale` times the probability of the literal `evidence`.

    Expressions may mention the `names`, and whatever they and the premise depend on.
    """

    def __init__(self, spec: Spec, premise: Premise, names: Iterable[str], numbers: NumberType) -> None:
        self.circuit, self._spec, self._numbers = Circuit(), spec, numbers
        self._variables: dict[str, Cases] = {}
        self._found: dict[Expr, Cases] = {}
        self._room = MAX_CIRCUIT_INPUTS
        relevant, known, done = ancestry(spec, premise, names), spec.known_values(premise), premise.intervened
        required = []
        self.scale: Scalar = 1
        for variable in spec.parents_first:
            if (name := variable.name) in relevant or type(variable.cpd) is Free:
                self._variables[name] = {done[name]: ALWAYS} if name in done else self._variable(variable)
                if name in known:  # whatever reads it is simpler for knowing
                    required.append(self._variables[name].get(known[name], NEVER))
                    self._variables[name] = {known[name]: ALWAYS}
        required += map(self.truth, spec.findings(premise))
        for name, _, weights in premise.likelihoods:
            required += self._constraints((name,), np.array(weights, dtype=object))
        for potential in spec.potentials:
            required += self._constraints(potential.names, potential.weights)
        self.evidence = self.circuit.all_of(required)

    def truth(self, proposition: Expr) -> int:
        return self._among(self.cases(proposition), bool)

    def cases(self, expression: Expr) -> Cases:
        if (found := self._found.get(expression)) is None:
            found = self._found[expression] = self._cases(expression)
        return found

    def jointly(self, function: Callable[..., Outcome], operands: Sequence[Cases]) -> Cases:
        """The cases of a function, from every combination of its operands' values."""
        self._spend(math.prod(map(len, operands)) * len(operands))
        ways = defaultdict(list)
        for row in product(*(cases.items() for cases in operands)):
            if (literal := self.circuit.all_of(literal for _, literal in row)) != NEVER:
                ways[function(*(value for value, _ in row))].append(literal)
        return self._merged(ways)

    def _cases(self, expression: Expr) -> Cases:
        circuit = self.circuit
        match expression:
            case Is(name, states):
                return _truths(self._among(self._variables[name], states.__contains__))
            case Call("and", args):
                return _truths(circuit.all_of(map(self.truth, args)))
            case Call("or", args):
                return _truths(circuit.any_of(map(self.truth, args)))
            case Call(">=" | ">" | "<" | "<=" as op, (Call("count", args), Const(int(bound)))):
                reached = circuit.at_least(bound + (op in (">", "<=")), list(map(self.truth, args)))
                return _truths(reached ^ (op in ("<", "<=")))
            case Call("count", args):
                terms = [self.jointly(lambda truth: int(bool(truth)), [self.cases(arg)]) for arg in args]
                return self._folded("+", [{0: ALWAYS}, *terms])
            case Call(op, args) if op in _ASSOCIATIVE and len(args) > 2:
                return self._folded(op, map(self.cases, args))
            case Call(op, args):
                return self.jointly(partial(_applied, partial(Call, op)), list(map(self.cases, args)))
            case Lookup(_, keys):
                look_up = partial(_applied, lambda operands: Lookup(operands[0], keys, operands[1:]))
                return self.jointly(look_up, list(map(self.cases, expression.operands)))
            case Level(name):
                return self.jointly(
                    lambda state: evaluate(expression, {name: state}), [self._variables[name]]
                )
            case Var(name):
                return self._variables[name]
        return {evaluate(expression, {}): ALWAYS}

    def _folded(self, op: str, operands: Iterable[Cases]) -> Cases:
        step = partial(_applied, partial(Call, op))
        return reduce(lambda so_far, operand: self.jointly(step, [so_far, operand]), operands)

    def _among(self, cases: Cases, holds: Callable[[Outcome], bool]) -> int:
        literals = [literal for value, literal in cases.items() if holds(value)]
        if len(literals) == 1:
            return literals[0]
        return ALWAYS if len(literals) == len(cases) else self.circuit.any_of(literals)

    def _merged(self, ways: dict[Outcome, list[int]]) -> Cases:
        """Of two values or one, the last is simply what is left."""
        if not 0 < len(ways) <= 2:
            return {value: self.circuit.any_of(literals) for value, literals in ways.items()}
        first, *other = sorted(ways, key=lambda value: len(ways[value]))
        literal = self.circuit.any_of(ways[first])
        return {first: literal, other[0]: literal ^ 1} if other else {first: ALWAYS}

    def _variable(self, variable: Variable) -> Cases:
        cpd, states = variable.cpd, variable.states
        if isinstance(cpd, Defined):
            return self.cases(cpd.expression)
        if isinstance(cpd, Table):
            return self._drawn(states, cpd.weights, cpd.parents)
        if isinstance(cpd, Free):
            self.scale *= len(states)
            return self._drawn(states, np.ones(len(states)), ())
        if isinstance(cpd, NoisyMax):
            causes = [(cpd.leak, ()), *zip(cpd.effects, zip(cpd.parents))]
            effects = [self._drawn(range(len(states)), *cause) for cause in causes]
            return self.jointly(states.__getitem__, [self._folded("min", effects)])
        raise NotApplicable("a variable is neither defined nor drawn from a table")

    def _drawn(self, states: Sequence[Outcome], weights: np.ndarray, parents: Sequence[str]) -> Cases:
        self._spend(weights.size)
        rows = rows_of(weights, self._numbers)
        if not parents:
            return dict(self._chosen(states, rows[0]))
        row_at = dict(zip(product(*(self._spec[name].states for name in parents)), rows))
        ways = defaultdict(list)
        given = self.jointly(lambda *at: row_at.get(at, rows[0]), [self._variables[name] for name in parents])
        for row, applies in given.items():
            for state, literal in self._chosen(states, row):
                ways[state].append(self.circuit.all_of([applies, literal]))
        return self._merged(ways)

    def _constraints(self, names: Sequence[str], weights: np.ndarray) -> Iterator[int]:
        ((most,),) = rows_of(np.array([top := weights.max()], weights.dtype), self._numbers)
        self.scale *= most
        lesser = np.argwhere(weights != top if most else weights == top)
        self._spend(lesser.size)
        (row,) = rows_of(weights[tuple(lesser.T)], self._numbers) if len(lesser) else [()]
        for cell, weight in zip(lesser.tolist(), row):
            applies = [self._variables[n].get(self._spec[n].states[i], NEVER) for n, i in zip(names, cell)]
            yield self.circuit.all_of([*applies, self.circuit.event(weight, most - weight) ^ 1]) ^ 1

    def _chosen(self, states: Sequence[Outcome], row: Sequence[Scalar]) -> Iterator[tuple[Outcome, int]]:
        """Each state in turn is taken, or passed over for the later ones."""
        later, is_open = [*accumulate(row[:0:-1], initial=0)][::-1], ALWAYS
        for state, weight, against in zip(states, row, later):
            if weight:
                taken = self.circuit.event(weight, against)
                yield state, self.circuit.all_of([is_open, taken])
                is_open = self.circuit.all_of([is_open, taken ^ 1])

    def _spend(self, work: int) -> None:
        self._room -= work
        if self._room < 0:
            raise NotApplicable("the question has too many combinations of values to become gates")


def _truths(literal: int) -> Cases:
    return {True: literal, False: literal ^ 1} if literal > NEVER else {literal == ALWAYS: ALWAYS}


def _applied(operation: Callable[[tuple[Any, ...]], Expr], *values: Outcome) -> Outcome:
    try:
        return evaluate(operation(tuple(map(Const, values))), {})
    except QuestionError:  # whether that matters is for elimination to say
        raise NotApplicable("an expression has no value in some cases") from None
