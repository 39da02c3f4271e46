"""The part of a model that bears on a question, as coloured trees whose leaves are variables and states.

A small distribution or finding is written out cell by cell, so that any symmetry of its numbers shows. A
large one keeps its written form. The values of known variables are put in, so a symmetry needs to keep only
their effect.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from ponder.core.expressions import Call, Const, Expr, Is, Level, Likelihood, Lookup, State, Var, evaluate
from ponder.core.model import Branch, Dealt, Defined, Draw, Joint, NoisyMax, Potential, Spec, Table
from ponder.core.model.parts import Part, scope_of
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.relevance import Locality
from ponder.inference.world_weights import is_drawn, weigher
from ponder.limits import MANY_STATES, MAX_LISTED_CELLS, MAX_SYMMETRY_CELLS
from ponder.toolbox.automorphisms.maps import Leaf

_UNORDERED = frozenset({"and", "or", "+", "*", "count", "min", "max", "=", "!="})
_MIRRORED = {">": "<", ">=": "<="}


class ColouredTree(NamedTuple):
    """The order of `parts` means nothing."""

    colour: Hashable
    parts: tuple[ColouredTree | Leaf, ...] = ()


def in_order(colour: Hashable, parts: Iterable[ColouredTree]) -> ColouredTree:
    return ColouredTree(colour, tuple(ColouredTree(place, (part,)) for place, part in enumerate(parts)))


def read_as_values(terms: Iterable[ColouredTree | Leaf]) -> set[str]:
    """The variables whose states must keep their names, since a written form computes with them."""
    names, stack = set(), [term for term in terms if isinstance(term, ColouredTree)]
    while stack:
        colour, parts = stack.pop()
        if isinstance(colour, tuple) and colour[:1] == ("value",):
            names |= {part.name for part in parts if isinstance(part, Leaf)}
        stack += (part for part in parts if isinstance(part, ColouredTree))
    return names


def canonical(term: ColouredTree | Leaf) -> Hashable:
    if isinstance(term, Leaf):
        return term
    return term.colour, frozenset(Counter(map(canonical, term.parts)).items())


class Forest:
    """A term for each distribution, potential, likelihood and finding."""

    def __init__(self, spec: Spec, locality: Locality) -> None:
        self.spec, self.free, self.known = spec, locality.free, locality.known
        self._room = MAX_SYMMETRY_CELLS
        self.terms = [self._part(part) for part in locality.parts]

    def states(self, name: str) -> Sequence[State]:
        """Those that have leaves of their own."""
        states = self.spec[name].states
        return states if len(states) <= MANY_STATES else ()

    def _part(self, part: Part) -> ColouredTree:
        names = [name for name in dict.fromkeys(scope_of(part)) if name not in self.known]
        cells = math.prod(len(self.states(name)) for name in names)
        is_small = 0 < cells <= MAX_LISTED_CELLS and not is_drawn(part)
        self._room -= cells if is_small else len(names)
        if self._room < 0:
            raise NotApplicable(
                f"symmetries are not sought in tables of more than {MAX_SYMMETRY_CELLS:,} cells"
            )
        try:
            return self._cell_by_cell(part, names) if is_small else self._as_written(part)
        except QuestionError:
            return self._as_written(part)

    def _cell_by_cell(self, part: Part, names: list[str]) -> ColouredTree:
        weigh, cells = weigher(self.spec, part), []
        world = {name: self.known[name] for name in scope_of(part) if name in self.known}
        for states in product(*map(self.states, names)):
            world.update(zip(names, states))
            if weight := weigh(world):
                cells.append(ColouredTree(("weight", weight), tuple(map(Leaf, names, states))))
        return ColouredTree("cells", tuple(cells))

    def _as_written(self, part: Part) -> ColouredTree:
        if isinstance(part, Expr):
            return ColouredTree("finding", (self.expression(part),))
        values = [self.expression(Var(name)) for name in scope_of(part)]
        axes = [self.spec[name].states for name in scope_of(part)]
        match cpd := part if isinstance(part, (Likelihood, Potential)) else part.cpd:
            case Defined():
                return in_order("definition", (values[-1], self.expression(cpd.expression)))
            case Draw() | Branch():
                return in_order("draw", (values[-1], self._cpd(cpd)))
            case NoisyMax():
                causes = zip(cpd.effects, axes, values)
                effects = (
                    ColouredTree((tuple(effect.flat), axis), (value,)) for effect, axis, value in causes
                )
                return ColouredTree(("noisy", tuple(cpd.leak), axes[-1]), (values[-1], *effects))
            case Dealt():
                return in_order(("dealt", cpd.place, tuple(cpd.deck.copies.flat), *axes), values)
            case Likelihood():
                return in_order((cpd.weights, *axes), values)
            case Table() | Potential() | Joint():
                rows = cpd.rows.tobytes() if isinstance(cpd, Joint) else None
                return in_order((type(cpd).__name__, tuple(cpd.weights.flat), rows, *axes), values)
        return ColouredTree("free", tuple(values))

    def _cpd(self, cpd: Draw | Branch) -> ColouredTree:
        if isinstance(cpd, Draw):
            return in_order(cpd.family, map(self.expression, cpd.parameters))
        return in_order("if", (self.expression(cpd.condition), self._cpd(cpd.then), self._cpd(cpd.otherwise)))

    def expression(self, expression: Expr) -> ColouredTree:
        match expression:
            case Const(value):
                return ColouredTree(("constant", value))
            case Is(name) | Var(name) | Level(name) if name in self.known:
                return ColouredTree(("constant", evaluate(expression, self.known)))
            case Is(name, states) if self.states(name):
                return ColouredTree("among", tuple(Leaf(name, state) for state in states))
            case Is(name, states):
                return ColouredTree(("among", frozenset(states)), (Leaf(name),))
            case Var(name) | Level(name):
                levels = zip(expression.states, expression.levels) if isinstance(expression, Level) else ()
                return ColouredTree(("value", *levels), (Leaf(name),))
            case Call(op, args) if op in _MIRRORED:
                return in_order(_MIRRORED[op], map(self.expression, args[::-1]))
            case Call(op, args) if op in _UNORDERED:
                return ColouredTree(op, tuple(map(self.expression, args)))
            case Call(colour) | Lookup(keys=colour):
                return in_order(colour, map(self.expression, expression.operands))
        raise TypeError(f"not an expression: {expression!r}")
