"""Every number that a model's author wrote, as an entry of some plain table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Call, Const, negate
from ponder.core.model import Defined, Joint, NoisyMax, Spec, Table, Variable
from ponder.formats.datasets.cells import show_states

Cell = Sequence[int]


class Source(NamedTuple):
    """The model's variable that a table belongs to, and how to name an entry of it."""

    variable: str
    describe: Callable[[Cell], str]


def _entry(variables: Sequence[Variable], suffix: str, cell: Cell) -> str:
    *parents, child = (_condition(v, state) for v, state in zip(variables, cell))
    given = ", ".join(parents) + suffix
    return f"P({child} | {given})" if given else f"P({child})"


def _condition(variable: Variable, state: int) -> str:
    """A hidden parent is named by the expression that it stands for."""
    value = variable.states[state]
    if variable.hidden and isinstance(variable.law, Defined):
        expression = variable.law.expression
        if isinstance(value, bool):
            return str(expression if value else negate(expression))
        return str(Call("=", (expression, Const(value))))
    return show_states({variable.name: value})


def _joint_entry(spec: Spec, joint: Joint, cell: Cell) -> str:
    states = {name: spec[name].states[state] for name, state in zip(joint.names, joint.rows[cell[0]])}
    return f"P({show_states(states)})"


def _opened_noisy_max(spec: Spec, variable: Variable, law: NoisyMax) -> dict[Variable, Source | None]:
    """Each cause's effect, and the leak, becomes a variable; the strongest of them is then certain."""
    opened: dict[Variable, Source | None] = {}
    for parents, table in [*(((p,), effect) for p, effect in zip(law.parents, law.effects)), ((), law.leak)]:
        effect = Variable(
            f"\0{variable.name}\0{parents}", variable.states, Table(parents, table), hidden=True
        )
        family = [*(spec[parent] for parent in parents), variable]
        opened[effect] = Source(variable.name, partial(_entry, family, " alone" if parents else "no cause"))
    same = np.eye(len(variable.states))
    strongest = NoisyMax(tuple(effect.name for effect in opened), (same,) * len(opened), same[-1])
    return opened | {replace(variable, law=strongest): None}


def _opened_joint(spec: Spec, variable: Variable, law: Joint) -> dict[Variable, Source | None]:
    """The row of the table becomes a variable, which settles each member."""
    name, place = f"\0{law.names[0]}", law.names.index(variable.name)
    opened: dict[Variable, Source | None] = {}
    if place == 0:
        row = Variable(name, tuple(range(len(law.rows))), Table((), law.weights), hidden=True)
        opened[row] = Source(", ".join(law.names), partial(_joint_entry, spec, law))
    member = Table((name,), np.eye(len(variable.states))[law.rows[:, place]])
    return opened | {replace(variable, law=member): None}


def as_tables(spec: Spec, forced: Collection[str]) -> tuple[Spec, dict[str, Source]]:
    """The same model with its noisy-MAX and joint laws opened up, and the tables that hold parameters."""
    opened: dict[Variable, Source | None] = {}
    for variable in spec.variables:
        law = variable.law
        if isinstance(law, NoisyMax):
            opened |= _opened_noisy_max(spec, variable, law)
        elif isinstance(law, Joint):
            opened |= _opened_joint(spec, variable, law)
        elif isinstance(law, Table) and variable.name not in forced:
            family = [*(spec[parent] for parent in law.parents), variable]
            opened[variable] = Source(variable.name, partial(_entry, family, ""))
        else:
            opened[variable] = None
    sources = {variable.name: source for variable, source in opened.items() if source}
    is_same = len(opened) == len(spec.variables)
    return spec if is_same else replace(spec, variables=tuple(opened), source=""), sources
