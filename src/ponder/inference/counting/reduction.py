"""A question, split into what is asked of the pools and a smaller model in which their outcome is one
variable."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ponder.core.expressions import Call, Expr, Is, Value, Var, conjuncts, names_in
from ponder.core.expressions.rewriting import is_truth, summands, with_operands
from ponder.core.model import Dealt, Defined, Free, Joint, Spec, Variable
from ponder.core.model.likeness import likeness
from ponder.inference.backend import SolverTask
from ponder.inference.counting.circuit import FOLDS, Declined
from ponder.limits import MAX_POOL_CASES

_FEW_CASES = 64
_FEW_OPERANDS = 8
_FEW_PORTS = 8  # members of one pool that other distributions may read
_CONNECTIVES = frozenset({"not", "and", "or", "implies"})


class Reduction:
    """`members` are summed out by counting, for each case of the variables `cases`.

    The pools must meet the `conditions`. Each of their `outputs` has a variable that stands for it in the
    `outer` variables, `findings` and `targets`. A mean has terms that read members, which add up to
    `quantity`.
    """

    def __init__(self, spec: Spec, task: SolverTask) -> None:
        self.spec, premise = spec, task.premise
        findings = [part for whole in (*premise.findings, *spec.observations) for part in conjuncts(whole)]
        weighed = [
            *(item.name for item in premise.likelihoods),
            *(n for p in spec.potentials for n in p.names),
        ]
        self.known = spec.known_values(premise)
        self._intervened = set(premise.intervened)
        if any(isinstance(spec[name].cpd, (Dealt, Joint, Free)) for name in self._intervened):
            raise Declined
        relevant = self._relevant([*names_in(*task.targets, *findings), *weighed])
        self._variables = [variable for variable in spec.parents_first if variable.name in relevant]
        ports = self._ports(weighed)
        self.members = self._members(ports)
        self.definitions: dict[str, Expr] = {}
        self._reads: dict[str, frozenset[str]] = {}  # the outer variables that a definition of members reads
        for variable in self._variables:
            name, written = variable.name, spec.definitions.get(variable.name)
            if written is not None and name not in self._intervened and self.has_members(written):
                self.definitions[name], self._reads[name] = written, self._outer_names(written)
        self.cases = dict.fromkeys(parent for v in self.members.values() for parent in pool_parents(v))
        self.outputs: dict[Expr, str] = {}
        self.outer = {
            v.name: v
            for v in self._variables
            if v.name not in self.members and v.name not in self.definitions
        }
        self.outer |= {name: spec[name] for name in self._intervened - relevant}
        for name in ports & (self.members.keys() | self.definitions.keys()):
            self._keep(name)
        self.conditions = [finding for finding in findings if self._is_countable(finding, is_finding=True)]
        inside = set(self.conditions)
        self.findings = [self._rewritten(finding) for finding in findings if finding not in inside]
        self.quantity: list[Expr] = []
        self.targets = list(task.targets)
        if task.kind == "expectation":
            terms = self._terms(task.targets[0])
            self.quantity = [
                term for term in terms if self.has_members(term) and self._adopt(term, _FEW_CASES)
            ]
            inside = set(self.quantity)
            self.targets = [term for term in terms if term not in inside]
        self.targets = list(map(self._rewritten, self.targets))
        self._require_order()

    def _relevant(self, names: Iterable[str]) -> set[str]:
        """The ancestors, where a dealt card has only its deck's: those that are not mentioned make no
        difference."""
        found = set(names)
        pending = list(found)
        while pending:
            variable = self.spec[pending.pop()]
            cpd = variable.cpd
            if variable.name not in self._intervened:
                fresh = set(cpd.names if isinstance(cpd, Joint) else pool_parents(variable)) - found
                found |= fresh
                pending += fresh
        return found

    def _ports(self, weighed: Iterable[str]) -> set[str]:
        """The variables that some distribution, factor or likelihood reads."""
        drawn = (v for v in self._variables if type(v.cpd) is not Defined and v.name not in self._intervened)
        return {*weighed, *(parent for variable in drawn for parent in pool_parents(variable))}

    def _members(self, ports: set[str]) -> dict[str, Variable]:
        """The variables of decks, and of groups of like ones whose parents depend on no other member."""
        keys = {v.name: likeness(v) for v in self._variables if v.name not in self._intervened}
        sizes, opened = Counter(keys.values()), Counter(keys.get(name) for name in ports)
        members, downstream = dict[str, Variable](), set[str]()
        for variable in self._variables:
            key, is_downstream = keys.get(variable.name), not downstream.isdisjoint(pool_parents(variable))
            is_pooled = key is not None and sizes[key] > 1 and opened[key] <= _FEW_PORTS
            if type(variable.cpd) is Dealt or (is_pooled and not is_downstream):
                members[variable.name] = variable
            if variable.name in members or (is_downstream and variable.name not in self._intervened):
                downstream.add(variable.name)
        self._downstream = downstream
        return members

    def settled_definitions(self) -> list[tuple[str, Expr]]:
        """Those that read nothing but members and cases. Any other stays in the outer model."""
        return [item for item in self.definitions.items() if self._reads[item[0]] <= self.cases.keys()]

    def has_members(self, expression: Expr) -> bool:
        return any(name in self.members or name in self.definitions for name in names_in(expression))

    def _outer_names(self, expression: Expr) -> frozenset[str]:
        names = [name for name in names_in(expression) if name not in self.members]
        return frozenset().union(*(self._reads.get(name, (name,)) for name in names))

    def _adopt(self, expression: Expr, most: int) -> bool:
        """Make cases of all the outer variables that it reads, if they are few enough and come before the
        pools."""
        cases = self.cases | dict.fromkeys(sorted(self._outer_names(expression)))
        if len(cases) > len(self.cases):
            if not 0 < math.prod(len(self.states_of(name)) for name in cases) <= most:
                return False
            if not self._downstream.isdisjoint(cases.keys() - self.cases.keys()):
                return False
            self.cases = cases
        return True

    def states_of(self, name: str) -> Sequence[Value]:
        states = self.spec[name].states
        return (self.known[name],) if name in self.known and self.known[name] in states else states

    def _is_countable(self, expression: Expr, is_finding: bool = False) -> bool:
        """A comparison is best made inside the sweep, where it lets counts stop early."""
        if not self.has_members(expression):
            return False
        is_connective = type(expression) is Call and expression.op in _CONNECTIVES
        return self._adopt(expression, 0 if is_connective and not is_finding else _FEW_CASES)

    def _terms(self, quantity: Expr) -> list[Expr]:
        """All in one, unless it reads outer variables."""
        return summands(quantity) if self._outer_names(quantity) else [quantity]

    def _keep(self, name: str) -> None:
        """Keep a member, or a definition of members, in the outer model."""
        if name not in self.outer:
            self.outer[name] = variable = self.spec[name]
            value = (
                self._output(Var(name)) if name in self.members else self._rewritten(self.definitions[name])
            )
            self.outer[name] = replace(variable, cpd=Defined(value))

    def _output(self, expression: Expr) -> Expr:
        name = self.outputs.setdefault(expression, f"#pools{len(self.spec.variables)}#{len(self.outputs)}")
        return Is(name, (True,)) if is_truth(expression) else Var(name)

    def _rewritten(self, expression: Expr) -> Expr:
        if not self.has_members(expression):
            return expression
        if self._is_countable(expression):
            return self._output(expression)
        if not expression.operands:
            self._keep(*names_in(expression))
            return expression
        operands = list(expression.operands)
        if type(expression) is Call and (expression.op in FOLDS or expression.op == "count"):
            mixed = [
                o for o in operands if self.has_members(o) and not self._outer_names(o) <= self.cases.keys()
            ]
            if len(mixed) > _FEW_OPERANDS and self._adopt(expression, MAX_POOL_CASES):
                return self._output(expression)
            pure = [o for o in operands if self.has_members(o) and self._outer_names(o) <= self.cases.keys()]
            if len(pure) > 1:
                others = Counter(operands) - Counter(pure)
                operands = [Call(expression.op, tuple(pure)), *others.elements()]
                expression = Call("+", expression.args) if expression.op == "count" else expression
        return with_operands(expression, list(map(self._rewritten, operands)))

    def _require_order(self) -> None:
        """The cases must be few, and must not themselves depend on the pools."""
        count = math.prod(len(self.states_of(name)) for name in self.cases)
        if not self.members or not 0 < count <= MAX_POOL_CASES or not self._downstream.isdisjoint(self.cases):
            raise Declined


def pool_parents(variable: Variable) -> tuple[str, ...]:
    return variable.cpd.deck.parents if type(variable.cpd) is Dealt else variable.parents
