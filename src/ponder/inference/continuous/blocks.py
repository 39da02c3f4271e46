"""Blocks: inner variables that distributions or atoms tie together, with all that is asked of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ponder.core.expressions import TRUTHS, Call, Expr, Is, State, Var, conjuncts, names_in
from ponder.core.expressions.rewriting import call, is_truth, summands, with_operands
from ponder.core.model import Defined, Variable
from ponder.inference.continuous.atoms import Atoms
from ponder.inference.continuous.problems import CPD, Groups, Problem, Reading, pruned
from ponder.inference.continuous.submodel import Submodel

ValuesOf = Callable[[Expr], Sequence[Any] | None]  # the values become states, floats included

_FEW_CASES = 16


@dataclass
class Block:
    """`outputs` maps each atom to the finite variable that replaces it, and `users` are the outer variables
    that share an expression with one. A *case* is a combination of the states of the `parents`."""

    name: str
    cpds: list[tuple[str, CPD]] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    conditions: list[Expr] = field(default_factory=list)
    outputs: dict[Expr, str] = field(default_factory=dict)
    moments: list[Expr] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    problem: Problem = field(default_factory=Problem)
    parents: dict[str, Sequence[State]] = field(default_factory=dict)  # with no states if they are unknown

    @property
    def mean_name(self) -> str:
        return f"{self.name}#mean"

    @property
    def cases(self) -> float:
        return math.prod(len(states) or math.inf for states in self.parents.values())


class Blocks:
    """The submodel's `outer` variables, `findings` and `targets`, with the blocks' outputs in place of atoms.

    `values_of` lists the values of an expression in outer variables, where it can.
    """

    def __init__(self, submodel: Submodel, values_of: ValuesOf) -> None:
        self.submodel, self._values_of = submodel, values_of
        self.outer = dict(submodel.outer)
        self._atoms = atoms = Atoms(submodel)
        self._groups, self._lifted = Groups(), dict[Expr, Expr]()
        self._blocks: dict[Hashable, Block] = {}
        definitions = {
            name: atoms.opened(variable.cpd.expression)
            for name, variable in submodel.outer.items()
            if isinstance(variable.cpd, Defined) and not submodel.inner.keys().isdisjoint(variable.parents)
        }
        findings = [part for finding in submodel.findings for part in conjuncts(atoms.opened(finding))]
        if submodel.is_expectation:
            terms = summands(atoms.opened(submodel.targets[0]))
            moments = [term for term in terms if atoms.is_exposed(term)]
            targets = [term for term in terms if not atoms.is_exposed(term)]
        else:
            moments, targets = [], list(map(atoms.listed, submodel.targets))
        self._gather([*definitions.values(), *findings, *targets], moments)

        for name, expression in definitions.items():
            self.outer[name] = replace(self.outer[name], cpd=Defined(self._finite(expression, name)))
        self.findings: list[Expr] = []
        for finding in findings:
            if block := self._holder(finding):
                block.conditions.append(finding)
            else:
                self.findings.append(self._finite(finding))
        self.targets = list(map(self._finite, targets))
        self.blocks = list(self._blocks.values())
        if submodel.is_expectation:
            self.targets = [call("+", *self.targets, *(Var(b.mean_name) for b in self.blocks if b.moments))]
        for block in self.blocks:
            self._finish(block)

    def _gather(self, expressions: list[Expr], moments: list[Expr]) -> None:
        inner, readings = self.submodel.inner, tuple(self.submodel.readings)
        atoms = [atom for expression in expressions for atom in self._atoms.within(expression)]
        cpds = pruned(Problem(tuple(inner.items()), readings, tuple(atoms), (), tuple(moments))).cpds
        ties = [(name, *cpd.parents) for name, cpd in cpds]
        ties += [*(reading.names() for reading in readings), *map(names_in, (*atoms, *moments))]
        for names in ties:
            self._groups.join(name for name in names if name in inner)
        for name, cpd in cpds:
            self._block((name, *cpd.parents)).cpds.append((name, cpd))
        for reading in readings:
            self._block(reading.names()).readings.append(reading)
        for moment in moments:
            self._block(names_in(moment)).moments.append(moment)
        for atom in atoms:
            self._block(names_in(atom))

    def _block(self, names: Sequence[str]) -> Block:
        """The block of the inner names, or if there are none, that of all readings with just these names."""
        inner = [name for name in names if name in self.submodel.inner]
        key = self._groups.of(inner[0]) if inner else frozenset(names)
        if key not in self._blocks:
            self._blocks[key] = Block(self._fresh(f"#block{len(self._blocks)}"))
        self._blocks[key].names.update(names)
        return self._blocks[key]

    def _fresh(self, name: str) -> str:
        while name in self.submodel.spec.by_name:
            name = f"#{name}"
        return name

    def _holder(self, expression: Expr) -> Block | None:
        """The block that can work out the whole of an atom or a proposition."""
        names = names_in(expression)
        first = next((name for name in names if name in self.submodel.inner), None)
        if first is None or not (is_truth(expression) or self._atoms.is_atom(expression)):
            return None
        block = self._blocks[self._groups.of(first)]
        return block if block.names.issuperset(names) else None

    def _finite(self, whole: Expr, *owner: str) -> Expr:
        used: dict[str, Block] = {}

        def finite(expression: Expr) -> Expr:
            if block := self._holder(expression):
                used[block.name] = block
                name = block.outputs.setdefault(expression, f"{block.name}#{len(block.outputs)}")
                return Is(name, (True,)) if is_truth(expression) else Var(name)
            if not self._atoms.reads_inner(expression):
                return expression
            return with_operands(expression, list(map(finite, expression.operands)))

        result = finite(whole)
        beside = [name for name in names_in(whole) if name in self.outer] if len(used) == 1 else []
        for block in used.values():
            block.users.update(owner, beside)
        return result

    def _finish(self, block: Block) -> None:
        asked = tuple(block.conditions), tuple(block.outputs), tuple(block.moments)
        block.problem = Problem(tuple(block.cpds), tuple(block.readings), *asked)
        if self._cases([name for name in block.names if name in self.outer]) > _FEW_CASES:
            block.problem = block.problem.mapped(self._narrowed)
        for name in names_in(*block.problem.expressions()):
            if name in self.outer:
                block.parents[name] = self.submodel.observed.allowed.get(name) or self.outer[name].states

    def _cases(self, names: Sequence[str]) -> float:
        return math.prod(float(len(self.outer[name].states)) or math.inf for name in names)

    def _narrowed(self, expression: Expr) -> Expr:
        """A part that reads many outer variables, such as their sum, is replaced by a new variable."""
        if not self._atoms.reads_inner(expression):
            if self._cases(names_in(expression)) <= _FEW_CASES:
                return expression
            if lifted := self._lifted.get(expression) or self._lift(expression):
                return lifted
        operands = list(expression.operands)
        if type(expression) is Call and expression.op in ("+", "and", "or"):
            plain = [operand for operand in operands if not self._atoms.reads_inner(operand)]
            if 1 < len(plain) < len(operands):
                operands = [*filter(self._atoms.reads_inner, operands), Call(expression.op, tuple(plain))]
                return Call(expression.op, tuple(map(self._narrowed, operands)))
        return with_operands(expression, list(map(self._narrowed, operands)))

    def _lift(self, expression: Expr) -> Expr | None:
        if type(expression) is Var and self.outer[expression.name].states:
            return None
        values = TRUTHS if is_truth(expression) else self._values_of(expression)
        if values is None:
            return None
        name = self._fresh(f"#parent{len(self._lifted)}")
        self.outer[name] = Variable(name, tuple(values), Defined(expression), hidden=True)
        return self._lifted.setdefault(expression, Is(name, (True,)) if values is TRUTHS else Var(name))
