"""Changes to a model's tables, links and variables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ponder.analysis.edit.tables import check_size, is_auxiliary, require_states, spread, table_of
from ponder.core.expressions import NOTHING, Call, Question, Var, disjoin, names_in, show_name
from ponder.core.model import CPD, Choice, Dealt, Free, Joint, NoisyMax, Spec, Table, Variable, jointly_drawn
from ponder.core.model.dirichlet import dirichlet_of
from ponder.errors import ModelError, PonderError, listing
from ponder.formats import Foreign
from ponder.formats.plain_tables import plain_table
from ponder.formats.rows import sums_to_one
from ponder.formats.tables import read_table
from ponder.inference.solver import Solver


def with_cpd(spec: Spec, name: str, cpd: CPD, notices: Iterable[str] = ()) -> Spec:
    """The rest of a joint table becomes conditional tables, and auxiliary variables that are now idle go."""
    before, cpds = spec[name].cpd, {}
    if isinstance(before, Dealt) or jointly_drawn(before) or dirichlet_of(spec, name):
        raise ModelError(f"{show_name(name)} is drawn together with others", hint="change the model's text")
    if isinstance(before, Joint):
        cpds = {member: plain_table(spec, member) for member in before.names}
    edited = spec.with_cpds({**cpds, name: cpd}, notices=tuple(notices))
    used = {*mentions(edited), *(variable.name for variable in edited.visible)}
    idle = {one for one in spec.ancestors([name]) - edited.ancestors(used) if spec[one].hidden}
    return _without(edited, idle) if idle else edited


def mentions(spec: Spec) -> dict[str, str]:
    """The variables that something other than a variable reads, each with what that is."""
    return {
        **dict.fromkeys(names_in(*spec.observations), "an observation"),
        **{name: "a factor" for potential in spec.potentials for name in potential.names},
        **{name: f"the utility {show_name(u.name)}" for u in spec.utilities for name in u.parents},
    }


def _without(spec: Spec, names: set[str]) -> Spec:
    def kept(variable: Variable) -> Variable:
        if names.isdisjoint(names_in(gaps := variable.gaps)):
            return variable
        each = gaps.args if type(gaps) is Call and gaps.op == "or" else (gaps,)
        return replace(variable, gaps=disjoin(gap for gap in each if names.isdisjoint(names_in(gap))))

    return spec.edited(
        variables=tuple(kept(variable) for variable in spec.variables if variable.name not in names),
        saved_findings={name: state for name, state in spec.saved_findings.items() if name not in names},
        unfilled=tuple(name for name in spec.unfilled if name not in names),
    )


def with_table(spec: Spec, name: str, table: Foreign, parents: Iterable[str] | None) -> Spec:
    variable = require_states(spec.variable(name))
    try:
        before = table_of(spec, variable.name)
    except PonderError:
        if parents is None or isinstance(variable.cpd, (Choice, Free)):
            raise
        before = None
    if before and parents is None:
        parents = before.parents
    read, notices = read_table(spec, variable.name, table, variable.states, parents)
    cpd = read.cpd
    assert isinstance(cpd, Table)
    if before and set(before.parents) == set(cpd.parents):
        axes = (*before.parents, variable.name)
        cpd = Table(before.parents, spread(cpd.weights, (*cpd.parents, variable.name), axes))
        # A frame holds floats, so a row that was not changed keeps its exact numbers.
        known = before.fractions if cpd.weights.dtype == object else before.probabilities
        same = (cpd.weights == known).all(axis=-1, keepdims=True)
        if same.all() and variable.name not in spec.unfilled:
            return spec
        if same.any() and before.weights.dtype == object:
            cpd = Table(before.parents, np.where(same, before.fractions, cpd.fractions))
        elif cpd.weights.dtype != object and sums_to_one(before.weights):
            cpd = Table(before.parents, np.where(same, before.weights.astype(float), cpd.weights))
    return with_cpd(spec, variable.name, cpd, [*notices, *lost_gates(spec, [variable.name])])


def lost_gates(spec: Spec, names: Iterable[str]) -> tuple[str, ...]:
    """A notice for each noisy-MAX among variables that are about to become plain tables."""
    gates = (show_name(name) for name in names if isinstance(spec[name].cpd, NoisyMax))
    return tuple(f"{gate} is now a full table, and no longer a noisy-MAX" for gate in gates)


def _still_unfilled(spec: Spec, edited: Spec) -> Spec:
    return edited.edited(unfilled=spec.unfilled) if spec.unfilled else edited


def with_link(spec: Spec, parent: str, child: str) -> Spec:
    cause = require_states(spec.variable(parent))
    parent, child = cause.name, spec.variable(child).name
    if child in spec.ancestors([parent]) and not isinstance(spec[child].cpd, Joint):
        cycle = " → ".join(map(show_name, (*_path(spec, child, parent), child)))
        raise ModelError(
            f"a link from {show_name(parent)} to {show_name(child)} would make a cycle",
            hint=f"it would be {cycle}",
        )
    cpd = _linkable(spec, child)
    if parent in cpd.parents:
        raise ModelError(f"{show_name(parent)} is already a parent of {show_name(child)}")
    parents = (*cpd.parents, parent)
    if isinstance(cpd, NoisyMax):
        idle = np.zeros((len(cause.states), len(cpd.leak)))
        idle[:, -1] = 1
        cpd = NoisyMax(parents, (*cpd.effects, idle), cpd.leak)
    elif isinstance(cpd, Table):
        cpd = Table(parents, np.broadcast_to(cpd.weights[..., None, :], check_size(spec, (*parents, child))))
    else:
        cpd = Choice(parents)
    return _still_unfilled(spec, with_cpd(spec, child, cpd))


def _path(spec: Spec, start: str, end: str) -> tuple[str, ...]:
    """The visible variables on a shortest path of links. Those that are drawn together need no link."""
    paths: dict[str, tuple[str, ...]] = {start: (start,)}
    for name in (reached := [start]):
        for child in spec.children[name]:
            if child not in paths:
                paths[child] = paths[name] if spec[child].hidden else (*paths[name], child)
                reached.append(child)
    return paths.get(end, (start, end))


def _linkable(spec: Spec, name: str) -> Choice | NoisyMax | Table:
    """The variable's distribution in a form that can gain or lose a parent."""
    cpd = spec[name].cpd
    if isinstance(cpd, (Choice, NoisyMax)) and not any(spec[parent].hidden for parent in cpd.parents):
        return cpd
    return table_of(spec, name)


def _shares(spec: Spec, names: tuple[str, ...]) -> np.ndarray:
    """The distribution of the last variable given the others, before any observation and with choices made at
    random. Where the others are impossible, it is that variable's own distribution."""
    needed = spec.ancestors(names)
    variables = (
        replace(v, cpd=Table((), np.ones(len(v.states)))) if v.is_choice else v
        for v in spec.variables
        if v.name in needed
    )
    question = Question("distribution", tuple(map(Var, names)), NOTHING)
    joint = np.zeros(check_size(spec, names))
    places = [{state: at for at, state in enumerate(spec[name].states)} for name in names]
    for outcome, chance in (Solver(Spec(tuple(variables))).solve(question, seed=0).table or {}).items():
        states = outcome if isinstance(outcome, tuple) else (outcome,)
        joint[tuple(own[state] for own, state in zip(places, states))] = chance
    joint = np.where(joint.any(axis=-1, keepdims=True), joint, joint.reshape(-1, joint.shape[-1]).sum(axis=0))
    return joint / joint.sum(axis=-1, keepdims=True)


def _averaged(spec: Spec, table: Table, parent: str, child: str) -> Table:
    others = tuple(name for name in table.parents if name != parent)
    at = table.parents.index(parent)
    first = table.weights.take([0], at)
    if (table.weights == first).all():
        return Table(others, first.squeeze(at))
    rows = spread(table.probabilities, (*table.parents, child), (*others, parent, child))
    mean = (rows * _shares(spec, (*others, parent))[..., None]).sum(axis=-2)
    return Table(others, np.array([float(f"{p:.15g}") for p in mean.flat]).reshape(mean.shape))


def without_link(spec: Spec, parent: str, child: str) -> Spec:
    parent, child = spec.variable(parent).name, spec.variable(child).name
    cpd = _linkable(spec, child)
    if parent not in cpd.parents:
        hint = f"its parents are {listing(map(show_name, cpd.parents)) or 'none'}"
        raise ModelError(f"{show_name(parent)} is not a parent of {show_name(child)}", hint=hint)
    others, at = tuple(name for name in cpd.parents if name != parent), cpd.parents.index(parent)
    if isinstance(cpd, NoisyMax):
        leak = cpd.leak
        if cpd.effects[at][:, :-1].any():
            alone = Table((parent,), NoisyMax((parent,), (cpd.effects[at],), leak).expanded())
            leak = _averaged(spec, alone, parent, child).weights
        cpd = NoisyMax(others, cpd.effects[:at] + cpd.effects[at + 1 :], leak) if others else Table((), leak)
    else:
        cpd = _averaged(spec, cpd, parent, child) if isinstance(cpd, Table) else Choice(others)
    return _still_unfilled(spec, with_cpd(spec, child, cpd))


def with_variables(spec: Spec, variables: Iterable[Variable], notices: Iterable[str] = ()) -> Spec:
    added = tuple(variables)
    for variable in added:
        if variable.name in spec.by_name or variable.name in spec.constants:
            raise ModelError(f"the model already has {show_name(variable.name)}")
    names = {**spec.original.names, **{variable.name: "" for variable in added}}
    original = spec.original._replace(names=names)
    return spec.edited(variables=spec.variables + added, original=original, notices=tuple(notices))


def with_variable(
    spec: Spec, name: str, table: Foreign, states: Iterable[object] | None, parents: Iterable[str] | None
) -> Spec:
    if states is None and isinstance(table, (list, tuple)) and all(isinstance(x, str) for x in table):
        table, states = None, table
    if table is None and states is None:
        raise ModelError(
            f"{show_name(name)} needs a table or states", hint="or give a statement with ~ or :="
        )
    variable, notices = read_table(spec, name, table, states or (), parents)
    return with_variables(spec, [variable], notices)


def without_variable(spec: Spec, name: str) -> Spec:
    name = spec.variable(name).name
    if reader := mentions(spec).get(name):
        raise ModelError(f"{show_name(name)} cannot be removed, since {reader} mentions it")
    if len(spec.visible) == 1:
        raise ModelError(f"{show_name(name)} is the model's only variable")
    while children := spec.children[name]:
        child = children[0]
        while is_auxiliary(spec, child) and spec.children[child]:
            child = spec.children[child][0]
        spec = without_link(spec, name, child)
    joint = spec[name].cpd
    if isinstance(joint, Joint) and len(joint.names) > 1:
        margin = _margin(joint, name)
        spec = spec.with_cpds({**dict.fromkeys(margin.names, margin), name: Free()})
    return _without(with_cpd(spec, name, Free()), {name})


def _margin(joint: Joint, name: str) -> Joint:
    rows, places = np.unique(np.delete(joint.rows, joint.names.index(name), 1), axis=0, return_inverse=True)
    weights = np.zeros(len(rows), object)
    np.add.at(weights, places.ravel(), joint.fractions)
    return Joint(tuple(other for other in joint.names if other != name), rows, weights)
