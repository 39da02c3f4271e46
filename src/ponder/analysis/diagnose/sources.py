"""Every number that a model's author wrote, as an entry of some plain table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ponder.core.expressions.rewriting import equation
from ponder.core.model import Defined, Joint, NoisyMax, Spec, Table, Variable
from ponder.formats.datasets.cells import show_states

Cell = Sequence[int]


class TableSource(NamedTuple):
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
    if variable.hidden and isinstance(variable.cpd, Defined):
        return str(equation(variable.cpd.expression, value))
    return show_states({variable.name: value})


def _joint_entry(spec: Spec, joint: Joint, cell: Cell) -> str:
    states = {name: spec[name].states[state] for name, state in zip(joint.names, joint.rows[cell[0]])}
    return f"P({show_states(states)})"


def _opened_noisy_max(spec: Spec, variable: Variable, cpd: NoisyMax) -> dict[Variable, TableSource | None]:
    """Each cause's effect, and the leak, becomes a variable; the strongest of them is then certain."""
    opened: dict[Variable, TableSource | None] = {}
    for parents, table in [*(((p,), effect) for p, effect in zip(cpd.parents, cpd.effects)), ((), cpd.leak)]:
        name, family = f"\0{variable.name}\0{parents}", [*(spec[parent] for parent in parents), variable]
        source = TableSource(variable.name, partial(_entry, family, " alone" if parents else "no cause"))
        opened[Variable(name, variable.states, Table(parents, table), hidden=True)] = source
    same = np.eye(len(variable.states))
    strongest = NoisyMax(tuple(effect.name for effect in opened), (same,) * len(opened), same[-1])
    return opened | {replace(variable, cpd=strongest): None}


def _opened_joint(spec: Spec, variable: Variable, cpd: Joint) -> dict[Variable, TableSource | None]:
    """The row of the table becomes a variable, which settles each member."""
    name, place = f"\0{cpd.names[0]}", cpd.names.index(variable.name)
    opened: dict[Variable, TableSource | None] = {}
    if place == 0:
        row = Variable(name, tuple(range(len(cpd.rows))), Table((), cpd.weights), hidden=True)
        opened[row] = TableSource(", ".join(cpd.names), partial(_joint_entry, spec, cpd))
    member = Table((name,), np.eye(len(variable.states))[cpd.rows[:, place]])
    return opened | {replace(variable, cpd=member): None}


def as_tables(spec: Spec, forced: Collection[str]) -> tuple[Spec, dict[str, TableSource]]:
    """The same model with plain tables for its noisy-MAX and joint distributions, and those tables."""
    opened: dict[Variable, TableSource | None] = {}
    for variable in spec.variables:
        cpd = variable.cpd
        if isinstance(cpd, NoisyMax):
            opened |= _opened_noisy_max(spec, variable, cpd)
        elif isinstance(cpd, Joint):
            opened |= _opened_joint(spec, variable, cpd)
        elif isinstance(cpd, Table) and variable.name not in forced:
            family = [*(spec[parent] for parent in cpd.parents), variable]
            opened[variable] = TableSource(variable.name, partial(_entry, family, ""))
        else:
            opened[variable] = None
    sources = {variable.name: source for variable, source in opened.items() if source}
    is_same = len(opened) == len(spec.variables)
    return spec if is_same else replace(spec, variables=tuple(opened)), sources
