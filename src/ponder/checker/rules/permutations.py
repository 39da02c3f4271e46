"""A relabelling of variables and states, and whether it carries one product of parts onto another."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import product
from typing import TypeVar

from ponder.checker.audit import Audit
from ponder.checker.conditioned_model import ConditionedModel, drawn_cpd, weight
from ponder.checker.objections import require
from ponder.checker.saved_steps import JSON
from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Is,
    Level,
    Likelihood,
    Lookup,
    State,
    Value,
    Var,
    World,
    evaluate,
    rewrite,
)
from ponder.core.model import Branch, Dealt, Defined, Draw, Joint, NoisyMax, Potential, Table
from ponder.core.model.parts import Part, scope_of
from ponder.errors import QuestionError
from ponder.limits import MAX_COMPARED_CELLS

_Value = TypeVar("_Value", bound=Value)
_UNORDERED = frozenset({"and", "or", "+", "*", "count", "min", "max", "=", "!="})
IDENTITY: JSON = {"variables": {}, "states": {}}


def _multiset(items: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(items).items())


class Permutation:
    """It moves the unknown variables near what is asked. What its witness does not list keeps its name."""

    def __init__(self, witness: JSON, model: ConditionedModel, audit: Audit) -> None:
        require(witness.keys() == IDENTITY.keys(), "a relabelling lists variables and states")
        self.model, self.audit, self.spec = model, audit, audit.spec
        self.names: dict[str, str] = witness["variables"]
        self.states: dict[str, dict[Value, State]] = {}
        moved = self.names.keys() | witness["states"].keys()
        require(moved <= set(model.near.free), "the relabelling moves a variable that does not matter")
        for name in moved:
            old, new = self.spec[name], self.spec[self.name(name)]
            labels = witness["states"].get(name, {}).items()
            pairs = {old.states[old.index_by_label[a]]: new.states[new.index_by_label[b]] for a, b in labels}
            self.states |= {name: pairs} if pairs else {}
            audit.spend(len(old.states))
            is_onto = Counter(self.state(name, state) for state in old.states) == Counter(new.states)
            require(is_onto and old.kind == new.kind, f"the states of {name} do not match its image's")

    def name(self, name: str) -> str:
        return self.names.get(name, name)

    def state(self, name: str, state: _Value) -> _Value | State:
        return self.states.get(name, {}).get(state, state)

    def world(self, values: World) -> dict[str, Value]:
        return {self.name(name): self.state(name, value) for name, value in values.items()}

    def carry(self, expression: Expr) -> Expr:
        """What it says of a world, the result says of that world's image. Known values are put in."""

        def image(part: Expr) -> Expr | None:
            if not isinstance(part, (Is, Var, Level)):
                return None
            old, new = part.name, self.name(part.name)
            if old in self.model.known:
                return Const(evaluate(part, self.model.known))
            if isinstance(part, Is):
                return Is(new, tuple(self.state(old, state) for state in part.states))
            if isinstance(part, Var) and old not in self.states:
                return Var(new)
            states = self.spec[old].states
            values = tuple(Const(evaluate(part, {old: state})) for state in states)
            return Lookup(Var(new), tuple(self.state(old, state) for state in states), values)

        return rewrite(expression, image)

    def require_onto(self, other: ConditionedModel) -> None:
        """The distributions and the evidence near what is asked become those of the other model."""
        identity, own = Permutation(IDENTITY, other, self.audit), self.model.near
        is_onto = sorted(map(self.name, own.free)) == sorted(other.near.free)
        require(is_onto, "the relabelling does not match the variables that matter")
        is_kept = _multiset(map(self._form, own.parts)) == _multiset(map(identity._form, other.near.parts))
        require(is_kept, "the relabelling changes the distributions or the evidence")

    def _form(self, part: Part) -> Hashable:
        """The part's image, in a form that is equal only to that of a part with the same weights."""
        known = self.model.known
        names = [name for name in dict.fromkeys(scope_of(part)) if name not in known]
        cells = math.prod(len(self.spec[name].states) for name in names)
        if 0 < cells <= MAX_COMPARED_CELLS and not drawn_cpd(part):
            self.audit.spend(10 * cells)
            fixed = {name: known[name] for name in scope_of(part) if name in known}
            worlds = [dict(zip(names, states)) for states in product(*(self.spec[n].states for n in names))]
            with suppress(QuestionError):
                return frozenset(
                    (_multiset(self.world(w).items()), weight(self.spec, part, fixed | w)) for w in worlds
                )
        if isinstance(part, Expr):
            return "finding", self.written(part)
        axes = [(self.spec[name].states, self.written(Var(name))) for name in scope_of(part)]
        match cpd := part if isinstance(part, (Likelihood, Potential)) else part.cpd:
            case Defined():
                return "definition", axes[-1][1], self.written(cpd.expression)
            case Draw() | Branch():
                return "draw", axes[-1][1], self._cpd(cpd)
            case NoisyMax():
                return axes[-1], tuple(cpd.leak), _multiset(zip(axes, (tuple(e.flat) for e in cpd.effects)))
            case Dealt():
                return "dealt", cpd.place, tuple(cpd.deck.copies.flat), *axes
            case Likelihood():
                return "likelihood", cpd.weights, *axes
            case Table() | Potential() | Joint():
                self.audit.spend(cpd.weights.size)
                rows = isinstance(cpd, Joint) and cpd.rows.tobytes()
                return type(cpd).__name__, tuple(cpd.weights.flat), rows, *axes
        return "free", *axes

    def _cpd(self, cpd: Draw | Branch) -> Hashable:
        if isinstance(cpd, Draw):
            return cpd.family, *map(self.written, cpd.parameters)
        return self.written(cpd.condition), self._cpd(cpd.then), self._cpd(cpd.otherwise)

    def written(self, expression: Expr) -> Hashable:
        """The expression's image, but for the order of operands where that does not matter."""
        return self._normal(self.carry(expression))

    def _normal(self, expression: Expr) -> Hashable:
        self.audit.spend(3)
        match expression:
            case Is(name, states):
                return "is", name, frozenset(states)
            case Call(">" | ">=" as op, args):
                return op.replace(">", "<"), *map(self._normal, args[::-1])
            case Call(op, args) if op in _UNORDERED:
                return op, _multiset(map(self._normal, args))
            case Call(op, args):
                return op, *map(self._normal, args)
            case Lookup(subject, keys, options):
                return "lookup", self._normal(subject), frozenset(zip(keys, map(self._normal, options)))
        return expression
