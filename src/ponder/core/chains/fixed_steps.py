"""What a question says about fixed steps, such as `money[10] = 6`.

Each part of it is worked out at the first step at which it can be. The state carries only the result, and
only until that is used. What is settled before any step comes from the ordinary backends.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from graphlib import TopologicalSorter

from ponder.core.expressions import (
    FALSE,
    NOW,
    TRUE,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Number,
    Value,
    Var,
    World,
    names_in,
)
from ponder.core.expressions.rewriting import is_truth, with_operands
from ponder.core.expressions.steps import current, lag_of
from ponder.core.model import Dealt, Defined, Joint, Process, Spec, Variable

_FOLDS = frozenset({"and", "or", "+", "*", "min", "max", "count"})


class FixedSteps:
    """A run begins with the step `first`, at which no family has a member.

    A name has a value from the step of its `birth` to that of its `death`. The `static` ones have theirs from
    the beginning. `variables` give the others theirs, and `factors` weigh the moves of a step.
    """

    def __init__(self, spec: Spec, process: Process, intervened: World) -> None:
        self.spec, self.process, self.intervened = spec, process, intervened
        self.first = min(process.first, 0) - 1
        self.births: dict[str, int] = {}
        self.deaths: dict[str, float] = {}
        self.static: dict[str, Expr] = {}
        self.variables: dict[int, dict[str, Variable]] = defaultdict(dict)
        self.factors: dict[int, list[Expr]] = defaultdict(list)
        self.labels: dict[str, Expr] = {}
        self._names: dict[Expr, str] = {}
        self._pending: list[str] = []
        self.members: dict[str, dict[int, str]] = defaultdict(dict)  # those before the regular steps
        for variable in spec.parents_first:
            relative, step = process.locate(variable.name) or ("", self.first)
            if relative and step < process.start:
                self.members[relative][step] = variable.name
                step = self.first if isinstance(variable.cpd, (Joint, Dealt)) else step
            self.births[variable.name] = max([step, *map(self.births.__getitem__, variable.parents)])

    def birth(self, part: Expr) -> int:
        return max(map(self._birth, names_in(part)), default=self.first)

    def beginning(self, relative: str) -> int:
        """The first step at which a relative name stands for a member."""
        first = min(self.members.get(current(relative), ()), default=self.process.start)
        return first + (lag_of(relative) or 0)

    def blank(self, relative: str) -> Value:
        """A value of the right type, for a member that does not exist or is not needed."""
        return next(iter(self.spec[relative].states), 0)

    def known(self, name: str) -> Expr:
        """That the state has the name's value."""
        if name not in self.births and not self.process.locate(name):
            return FALSE
        return TRUE if self._birth(name) == self.first else since(self._birth(name) + 1)

    def kept(self, part: Expr, death: float = math.inf) -> Expr:
        """A name for the expression's value, which the state carries until a step."""
        if not names_in(part):
            return part
        name = part.name if type(part) is Var else self._names.setdefault(part, f"#kept {len(self._names)}")
        if name not in self.deaths:
            self.births[name], self.labels[name] = self.birth(part), part
            self._pending.append(name)
        self.deaths[name] = max(death, self.deaths.get(name, death))
        return Is(name, (True,)) if is_truth(part) else Var(name)

    def weigh(self, factor: Expr) -> None:
        self.factors[step := self.birth(factor)].append(self._at(factor, step))

    def complete(self) -> None:
        """Define every name that is kept, and all that those need."""
        while self._pending:
            part, step = self.labels[name := self._pending.pop()], self.births[name]
            if step == self.first:
                self.static[name] = part
                continue
            variable = self.spec[name] if type(part) is Var else Variable(name, (), Defined(part))
            if (member := self.process.locate(name)) and step >= self.process.start:
                variable = replace(variable, cpd=Defined(Var(member[0])))
            elif name in self.intervened:
                variable = replace(variable, cpd=Defined(Const(self.intervened[name])))
            elif isinstance(variable.cpd, Defined):
                variable = replace(variable, cpd=Defined(self._at(variable.cpd.expression, step)))
            else:
                for parent in variable.parents:
                    self.kept(Var(parent), step)
            self.variables[step][name] = variable

    def in_order(self, step: int) -> list[Variable]:
        own = self.variables.get(step, {})
        order = TopologicalSorter({name: variable.parents for name, variable in own.items()}).static_order()
        return [own[name] for name in order if name in own]

    def _birth(self, name: str) -> int:
        member = None if name in self.births else self.process.locate(name)
        return member[1] if member else self.births.get(name, self.first)

    def _at(self, part: Expr, step: int) -> Expr:
        """The expression as it is worked out at a step. Of a long sum, all the earlier terms are one
        value."""
        if self.birth(part) < step:
            return self.kept(part, step)
        if isinstance(part, (Is, Var, Level)):
            self.kept(Var(part.name), step)
            return part
        earlier = [operand for operand in part.operands if self.birth(operand) < step]
        if type(part) is Call and part.op in _FOLDS and len(earlier) > 1:
            operands = [Call(part.op, tuple(earlier)), *(o for o in part.args if self.birth(o) == step)]
            return Call("+" if part.op == "count" else part.op, tuple(self._at(o, step) for o in operands))
        return with_operands(part, [self._at(operand, step) for operand in part.operands])


def since(step: Number) -> Expr:
    """The proposition that the current step is this one or a later one. Nothing else reads the step's
    number."""
    return Call(">=", (NOW, Const(math.ceil(step)))) if step < math.inf else FALSE
