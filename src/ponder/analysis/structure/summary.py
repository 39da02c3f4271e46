"""A model's size, and how much its structure saves."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from decimal import MAX_EMAX, Context, Decimal
from typing import NamedTuple

from ponder.analysis.structure.factorisation import Factorisation, factorise
from ponder.core.expressions import State, show_name, state_label
from ponder.core.model import (
    CPD,
    Branch,
    Choice,
    Dealt,
    Defined,
    Density,
    Draw,
    Joint,
    NoisyMax,
    Spec,
    Table,
    Variable,
)

_CPDS = {
    Table: "table",
    NoisyMax: "noisy",
    Joint: "joint table",
    Dealt: "deal",
    Defined: "definition",
    Choice: "choice",
    Branch: "cases",
}
_LONGEST_COUNT = 10**15


class VariableSummary(NamedTuple):
    name: str
    law: str  # the kind of its distribution, under the name that the JSON gives it
    states: tuple[State, ...]
    parents: tuple[str, ...]
    kind: str


@dataclass(frozen=True)
class Summary:
    """`joint_parameters` is what one table over the drawn variables would take; None if it is infinite."""

    name: str
    variables: list[VariableSummary]
    arcs: int
    parameters: int
    joint_parameters: int | None
    observations: int
    potentials: int
    utilities: int
    factorisations: list[Factorisation]
    rocks: list[dict[str, str]]
    unseen: tuple[str, ...] = ()

    def __str__(self) -> str:
        counts = {"variable": len(self.variables), "arc": self.arcs, "potential": self.potentials}
        counts |= {"observation": self.observations, "utility term": self.utilities}
        sizes = ", ".join(_counted(count, noun) for noun, count in counts.items() if count)
        parameters = _counted(self.parameters, "free parameter")
        if self.joint_parameters is not None:
            parameters += f", against {_figure(self.joint_parameters)} for the full joint"
        lines = [f"{self.name or 'model'}: {sizes}", parameters]
        lines += [f"rock: {rock['description']}" for rock in self.rocks]
        lines += [f"no data showed {_names(self.unseen)}"] if self.unseen else []
        return "\n".join([*lines, *(line for found in self.factorisations for line in _describe(found))])

    __repr__ = __str__

    def as_json(self) -> dict[str, object]:
        """Return the summary as plain data, as `ponder info --json` prints it."""
        joint = self.joint_parameters
        return {
            **vars(self),
            "joint_parameters": joint if joint is None or joint < _LONGEST_COUNT else _figure(joint),
            "variables": [
                row._asdict() | {"states": list(map(state_label, row.states))} for row in self.variables
            ],
            "factorisations": [
                found._asdict() | {"independences": [apart._asdict() for apart in found.independences]}
                for found in self.factorisations
            ],
        }


def summarise(spec: Spec) -> Summary:
    rows = [
        VariableSummary(v.name, _cpd_name(v), v.states, spec.visible_sources(v.parents), v.kind)
        for v in spec.visible
    ]
    joints = list(dict.fromkeys(v.cpd for v in spec.variables if isinstance(v.cpd, Joint)))
    sizes = {variable.name: len(variable.states) for variable in spec.variables}
    parameters = sum(_parameters(variable.cpd) for variable in spec.variables)
    parameters += sum(math.prod(sizes[name] for name in cpd.names) - 1 for cpd in joints)
    parameters += sum(potential.weights.size - 1 for potential in spec.potentials)
    counted = (v for v in spec.variables if not v.hidden or isinstance(v.cpd, Dealt))  # a card with parts
    drawn = Counter(len(v.states) for v in counted if not isinstance(v.cpd, (Defined, Choice)))
    worlds = math.prod(size**count for size, count in drawn.items())
    return Summary(
        spec.name,
        rows,
        sum(len(row.parents) for row in rows),
        parameters,
        worlds - 1 if worlds else None,
        len(spec.observations),
        len(spec.potentials),
        len(spec.utilities),
        [factorise(cpd, sizes) for cpd in joints if len(cpd.names) > 1],
        _rocks(spec) if any(variable.kind == "point" for variable in spec.variables) else [],
        tuple(variable.name for variable in spec.visible if variable.unseen),
    )


def _rocks(spec: Spec) -> list[dict[str, str]]:
    from ponder.inference.geometry.placements import rocks_in
    from ponder.inference.geometry.symmetry import classify, describe

    return [{"description": describe(rock), "category": classify(rock).category} for rock in rocks_in(spec)]


def _cpd_name(variable: Variable) -> str:
    return (
        str(variable.cpd.family) if isinstance(variable.cpd, Draw) else _CPDS.get(type(variable.cpd), "free")
    )


def _parameters(cpd: CPD) -> int:
    match cpd:
        case Table():
            return cpd.weights.size - cpd.weights.size // cpd.weights.shape[-1]
        case NoisyMax():
            rows = [cpd.leak, *(row for effect in cpd.effects for row in effect)]
            return sum(bool(row[:-1].any()) for row in rows) * (len(cpd.leak) - 1)
        case Draw(Density()):
            return 0  # a formula has no set number of them
        case Draw("choice", chances):
            return len(chances) - 1
        case Draw("dirichlet_share", (_, _, length)):
            return 1 if length.operands else 2  # its own weight; and with the first share, that of the last
        case Branch():
            return _parameters(cpd.then) + _parameters(cpd.otherwise)
    return len(cpd.parameters) if isinstance(cpd, Draw) else 0


def _figure(count: int) -> str:
    if count < _LONGEST_COUNT:
        return f"{count:,}"
    return f"{Context(prec=3, Emax=MAX_EMAX).create_decimal(Decimal(count)):e}"


def _counted(count: int, noun: str) -> str:
    return f"{_figure(count)} {noun}{'s' * (count != 1)}"


def _names(names: tuple[str, ...]) -> str:
    return ", ".join(map(show_name, names))


def _describe(found: Factorisation) -> list[str]:
    if len(found.groups) == 1 and not found.independences:
        return [f"\nThe joint table of {_names(found.groups[0])} showed no independence."]
    factors = (f"P({show_name(n)}{' | ' * bool(own)}{_names(own)})" for n, own in found.parents.items())
    lines = [
        f"\nThe joint table factorises, with {_counted(found.parameters, 'free parameter')}:",
        "  " + " ".join(factors),
    ]
    if len(found.groups) > 1:
        groups = " and ".join(f"{{{_names(group)}}}" for group in found.groups)
        saving = f"{_figure(found.entries)} entries become {_figure(found.group_entries)}"
        lines.append(f"  {groups} are independent: {saving}")
    for name, others, given in found.independences:
        condition = f" given {_names(given)}" if given else ""
        lines.append(f"  {show_name(name)} is independent of {_names(others)}{condition}")
    return lines
