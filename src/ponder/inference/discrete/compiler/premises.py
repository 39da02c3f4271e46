"""A premise, and what is asked under it, as a query on a model's graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ponder.core.expressions import TRUTHS, Call, Expr, Is, Premise, Var
from ponder.core.model import Defined, Variable
from ponder.errors import QuestionError
from ponder.inference.discrete.compiler.circuit import Circuit
from ponder.inference.discrete.compiler.expressions import Translator
from ponder.inference.discrete.compiler.folds import Fold
from ponder.inference.discrete.compiler.network import CompiledModel
from ponder.inference.discrete.compiler.terms import Entry, Term, constant
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.solutions import outcomes_in_order


class CompiledPremise:
    """A premise and the model's observations, as additions to the model's graph.

    Compile any targets with `term`, `target` or `summands`, and then call `finish` for the query.
    """

    def __init__(self, network: CompiledModel, premise: Premise, observations: Sequence[Expr]) -> None:
        self.network = network
        self.graph = network.graph
        self.circuit = circuit = Circuit(network.graph)
        self.translator = Translator(network.spec, network.number, circuit)
        self.defined: dict[str, int] = {}
        self._variables = network.spec.by_name
        for name, state in premise.interventions:
            circuit.observed[network.number[name]] = self._variables[name].state_index(state)
            circuit.cut.append(network.number[name])
        self._wide: list[Fold] = []
        for proposition, truth in self._observe([*observations, *premise.findings]):
            value = self.translator.value(proposition if truth else Call("not", (proposition,)))
            if isinstance(value, Fold):
                self._wide.append(value)
            else:
                circuit.require(value)
        for name, _, weights in premise.likelihoods:
            table = network.numbers.table(np.array(weights, dtype=object))
            circuit.factors.append(Factor((self.numbered(name),), table))

    def _observe(self, findings: Iterable[Expr]) -> list[tuple[Expr, bool]]:
        """Observe each variable that the findings settle outright, and return what is left of them."""
        number, observed = self.network.number, self.circuit.observed
        stack = [(finding, True) for finding in findings]
        left, opened = [], set()
        while stack:
            proposition, truth = entry = stack.pop()
            if type(proposition) is Call and proposition.op in ("not", "and" if truth else "or"):
                stack += [(part, truth != (proposition.op == "not")) for part in proposition.args]
                continue
            if type(proposition) is not Is:
                left.append(entry)
                continue
            variable = self._variables[proposition.name]
            if (state := _only_state(variable, proposition.states, truth)) is None:
                left.append(entry)
            elif variable.name in number:
                if observed.setdefault(number[variable.name], state) != state:
                    self.circuit.require(constant(False))
            elif not isinstance(variable.cpd, Defined) or type(variable.states[state]) is not bool:
                left.append(entry)
            elif (variable.name, state) not in opened:
                opened.add((variable.name, state))
                stack.append((variable.cpd.expression, variable.states[state] is True))
        return left

    def numbered(self, name: str) -> int:
        """The variable's number, with the variable's own states."""
        if name in self.network.number:
            return self.network.number[name]
        if name not in self.defined:
            states = self._variables[name].states
            term = self.circuit.defined(self.translator.term(Var(name)), states[0])
            self.defined[name] = self.circuit.gate(term, states).scope[0]
        return self.defined[name]

    def term(self, expression: Expr) -> Term:
        return self.circuit.defined(self.translator.term(expression))

    def target(self, expression: Expr) -> tuple[int, Sequence[Entry]]:
        """A variable that equals the expression, and the value that each of its states stands for."""
        if isinstance(expression, Var) and self._variables[expression.name].states:
            return self.numbered(expression.name), self._variables[expression.name].states
        term = self.term(expression)
        gate = self.circuit.gate(term, outcomes_in_order(term.values))
        return gate.scope[0], gate.values

    def summands(self, expression: Expr) -> list[Term]:
        value, folds = self.translator.value(expression), self.translator.folds
        terms = folds.leaves(value) if isinstance(value, Fold) and value.is_open("+") else [folds.term(value)]
        return list(map(self.circuit.defined, terms))

    def finish(self, check: bool = True) -> Query:
        """The query. With `check`, it is refused if an expression is undefined in some possible world."""
        for fold in self._wide:
            self.circuit.require(self.translator.folds.term(fold))
        query = self.circuit.query()
        for guard, message in (*self.network.guards, *self.circuit.guards) if check else ():
            lacking = query._replace(observed={**query.observed, guard: TRUTHS.index(True)})
            if self.graph.joint(lacking, ()).log_total > -np.inf:
                raise QuestionError(
                    f"{message} in a world that is possible",
                    hint="add a finding or a condition that rules that world out",
                )
        return query


def _only_state(variable: Variable, listed: Sequence[Entry], is_among: bool) -> int | None:
    """The index of the state, if just one is among those listed, or just one is not."""
    states = variable.states
    if is_among:
        return states.index(listed[0]) if len(listed) == 1 and listed[0] in states else None
    others = set(states).difference(listed)
    return states.index(others.pop()) if len(others) == 1 else None
