"""A relabelling of variables and states, and whether it carries one product of parts onto another."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import product
from typing import Any

from ponder.checker.audit import Audit
from ponder.checker.conditioned_model import ConditionedModel, Part, drawn_cpd, scope
from ponder.core.expressions import Call, Const, Expr, Is, Level, Likelihood, Lookup, Var, evaluate, rewrite
from ponder.core.model import Branch, Defined, Draw, Joint, NoisyMax, Potential, Table
from ponder.errors import QuestionError
from ponder.limits import MAX_COMPARED_CELLS

_UNORDERED = frozenset({"and", "or", "+", "*", "count", "min", "max", "=", "!="})
_MIRRORED = {">": "<", ">=": "<="}
STILL: dict[str, Any] = {"variables": {}, "states": {}}


def _bag(items: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(items).items())


class Permutation:
    """It moves the unknowns of a scene. What its witness does not list keeps its name."""

    def __init__(self, witness: dict[str, Any], scene: ConditionedModel, audit: Audit) -> None:
        audit.require(witness.keys() == STILL.keys(), "a relabelling lists variables and states")
        self.scene, self.audit, self.spec = scene, audit, audit.spec
        self.names: dict[str, str] = witness["variables"]
        self.states: dict[str, dict[Any, Any]] = {}
        moved = self.names.keys() | witness["states"].keys()
        audit.require(moved <= set(scene.near.free), "the relabelling moves a variable that does not matter")
        for name in moved:
            old, new = self.spec[name], self.spec[self.name(name)]
            labels = witness["states"].get(name, {}).items()
            pairs = {old.states[old.index_by_label[a]]: new.states[new.index_by_label[b]] for a, b in labels}
            self.states |= {name: pairs} if pairs else {}
            audit.spend(len(old.states))
            is_onto = Counter(self.state(name, state) for state in old.states) == Counter(new.states)
            audit.require(is_onto and old.kind == new.kind, f"the states of {name} do not match its image's")

    def name(self, name: str) -> str:
        return self.names.get(name, name)

    def state(self, name: str, state: Any) -> Any:
        return self.states.get(name, {}).get(state, state)

    def world(self, values: dict[str, Any]) -> dict[str, Any]:
        return {self.name(name): self.state(name, value) for name, value in values.items()}

    def carry(self, expression: Expr) -> Expr:
        """What it says of a world, the result says of that world's image. Known values are put in."""

        def image(part: Expr) -> Expr | None:
            if not isinstance(part, (Is, Var, Level)):
                return None
            old, new = part.name, self.name(part.name)
            if old in self.scene.known:
                return Const(evaluate(part, self.scene.known))
            if isinstance(part, Is):
                return Is(new, tuple(self.state(old, state) for state in part.states))
            if isinstance(part, Var) and old not in self.states:
                return Var(new)
            states = self.spec[old].states
            values = tuple(Const(evaluate(part, {old: state})) for state in states)
            return Lookup(Var(new), tuple(self.state(old, state) for state in states), values)

        return rewrite(expression, image)

    def require_onto(self, other: ConditionedModel) -> None:
        """The distributions and the evidence near what is asked become those of the other scene."""
        still, own = Permutation(STILL, other, self.audit), self.scene.near
        is_onto = sorted(map(self.name, own.free)) == sorted(other.near.free)
        self.audit.require(is_onto, "the relabelling does not match the variables that matter")
        is_kept = _bag(map(self._form, own.parts)) == _bag(map(still._form, other.near.parts))
        self.audit.require(is_kept, "the relabelling changes the distributions or the evidence")

    def _form(self, part: Part) -> Hashable:
        """The part's image, in a form that is equal only to that of a part with the same weights."""
        known = self.scene.known
        names = [name for name in dict.fromkeys(scope(part)) if name not in known]
        cells = math.prod(len(self.spec[name].states) for name in names)
        if 0 < cells <= MAX_COMPARED_CELLS and not drawn_cpd(part):
            self.audit.spend(10 * cells)
            fixed = {name: known[name] for name in scope(part) if name in known}
            worlds = [dict(zip(names, states)) for states in product(*(self.spec[n].states for n in names))]
            with suppress(QuestionError):
                return frozenset(
                    (_bag(self.world(w).items()), self.scene.weight(part, fixed | w)) for w in worlds
                )
        if isinstance(part, Expr):
            return "finding", self.written(part)
        axes = [(self.spec[name].states, self.written(Var(name))) for name in scope(part)]
        match cpd := part if isinstance(part, (Likelihood, Potential)) else part.cpd:
            case Defined():
                return "definition", axes[-1][1], self.written(cpd.expression)
            case Draw() | Branch():
                return "draw", axes[-1][1], self._cpd(cpd)
            case NoisyMax():
                return axes[-1], tuple(cpd.leak), _bag(zip(axes, (tuple(e.flat) for e in cpd.effects)))
            case Likelihood():
                return "likelihood", cpd.weights, *axes
            case Table() | Potential() | Joint():
                self.audit.spend(cpd.weights.size)
                return (
                    type(cpd).__name__,
                    tuple(cpd.weights.flat),
                    isinstance(cpd, Joint) and cpd.rows.tobytes(),
                    *axes,
                )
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
            case Call(op, args) if op in _MIRRORED:
                return _MIRRORED[op], *map(self._normal, args[::-1])
            case Call(op, args):
                return (
                    (op, _bag(map(self._normal, args)))
                    if op in _UNORDERED
                    else (op, *map(self._normal, args))
                )
            case Lookup(subject, keys, options):
                return "lookup", self._normal(subject), frozenset(zip(keys, map(self._normal, options)))
        return expression
