"""One list of states for all the members of a family that runs through time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ponder.core.expressions import Const, State
from ponder.core.model import CPD, Defined, Draw, Joint, Table, Variable
from ponder.core.model.process import stand_in
from ponder.errors import PonderError
from ponder.language.models.distributions import as_weights

_KINDS = ("finite", "count", "real", "point")


def merged(known: Variable, member: Variable) -> Variable:
    """A stand-in with the values of both. It is `known` itself if the member has no new ones."""
    if known.kind != "finite" or member.kind != "finite":
        kind = max(known.kind, member.kind, key=_KINDS.index)
        return known if kind == known.kind else replace(known, states=(), kind=kind, levels=None)
    if (type(known.states[0]) is bool) != (type(member.states[0]) is bool):
        hint = "use true and false at every step, or at none"
        raise PonderError("this is a proposition at one step and not at another", hint=hint)
    if known.levels and member.levels and known.levels != member.levels:
        raise PonderError(
            "this has other levels than its family has at other steps", hint="give all the same"
        )
    states = tuple(dict.fromkeys(known.states + member.states))
    if len(states) == len(known.states) and (known.levels or not member.levels):
        return known
    if len(states) == len(member.states):
        return stand_in(known.name, member)
    numbers = [state for state in states if not isinstance(state, str)]
    return replace(known, states=tuple(sorted(numbers)) if len(numbers) == len(states) else states)


def with_states(variables: list[Variable], name: str, states: tuple[State, ...]) -> list[Variable]:
    """The variables of one statement's turn, of which the named one has these states. The new ones never
    occur."""
    variable = next(each for each in variables if each.name == name)
    if not states or not variable.states or variable.states == states:
        return variables
    cpd = _padded(variable, states)
    others = (replace(v, cpd=cpd) if type(cpd) is Joint else v for v in variables)
    return [replace(v, states=states, cpd=cpd) if v.name == name else v for v in others]


def _padded(variable: Variable, states: tuple[State, ...]) -> CPD:
    if not set(variable.states) <= set(states):  # only a symbol can give it others than the survey found
        raise PonderError("the values of this family depend on it")
    places = list(map({state: place for place, state in enumerate(states)}.__getitem__, variable.states))
    match None if variable.levels else variable.cpd:
        case Defined():
            return variable.cpd
        case Table(parents, weights, source):
            padded = np.full((*weights.shape[:-1], len(states)), as_weights([0])[0], object)
            padded[..., places] = weights
            return Table(parents, padded, source)
        case Draw("choice", chances):
            given = dict(zip(variable.states, chances))
            return Draw("choice", tuple(given.get(state, Const(0)) for state in states))
        case Joint(names, rows, weights):
            rows, column = rows.copy(), names.index(variable.name)
            rows[:, column] = np.array(places)[rows[:, column]]
            return Joint(names, rows, weights)
    raise PonderError(
        "this does not list the states that its family has at other steps",
        hint="list the same states, in the same order, at every step",
    )
