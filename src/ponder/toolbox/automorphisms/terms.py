"""The part of a model that bears on a question, as coloured trees whose leaves are variables and states.

A small law or finding is spelt out cell by cell, so that any symmetry of its numbers shows. A large one keeps
its written form. The values of known variables are put in, so a symmetry needs to keep only their effect.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

from ponder.core.expressions import Call, Const, Expr, Is, Level, Likelihood, Lookup, Var, evaluate
from ponder.core.model import Branch, Defined, Draw, Joint, NoisyMax, Potential, Spec, Table
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.relevance import Locality, Part, scope_of
from ponder.inference.world_weights import is_drawn, weigher
from ponder.limits import MANY_STATES, MAX_SPELT_CELLS, MAX_SYMMETRY_CELLS
from ponder.toolbox.automorphisms.maps import Leaf

_UNORDERED = frozenset({"and", "or", "+", "*", "count", "min", "max", "=", "!="})
_MIRRORED = {">": "<", ">=": "<="}


class Term(NamedTuple):
    """The order of `parts` means nothing."""

    colour: Hashable
    parts: tuple[Term | Leaf, ...] = ()


def in_order(colour: Hashable, parts: Iterable[Term]) -> Term:
    return Term(colour, tuple(Term(place, (part,)) for place, part in enumerate(parts)))


def read_as_values(terms: Iterable[Term | Leaf]) -> set[str]:
    """The variables whose states must keep their names, since a written form computes with them."""
    names, stack = set(), [term for term in terms if isinstance(term, Term)]
    while stack:
        colour, parts = stack.pop()
        if isinstance(colour, tuple) and colour[:1] == ("value",):
            names |= {part.name for part in parts if isinstance(part, Leaf)}
        stack += (part for part in parts if isinstance(part, Term))
    return names


def canonical(term: Term | Leaf) -> Hashable:
    if isinstance(term, Leaf):
        return term
    return term.colour, frozenset(Counter(map(canonical, term.parts)).items())


class Forest:
    """A term for each law, potential, likelihood and finding."""

    def __init__(self, spec: Spec, locality: Locality) -> None:
        self.spec, self.free, self.known = spec, locality.free, locality.known
        self._room = MAX_SYMMETRY_CELLS
        self.terms = [self._part(part) for part in locality.parts]

    def states(self, name: str) -> Sequence[Any]:
        """Those that have leaves of their own."""
        states = self.spec[name].states
        return states if len(states) <= MANY_STATES else ()

    def _part(self, part: Part) -> Term:
        names = [name for name in dict.fromkeys(scope_of(part)) if name not in self.known]
        cells = math.prod(len(self.states(name)) for name in names)
        is_small = 0 < cells <= MAX_SPELT_CELLS and not is_drawn(part)
        self._room -= cells if is_small else len(names)
        if self._room < 0:
            raise NotApplicable(f"none is sought in tables of more than {MAX_SYMMETRY_CELLS:,} cells")
        try:
            return self._spelt_out(part, names) if is_small else self._as_written(part)
        except QuestionError:
            return self._as_written(part)

    def _spelt_out(self, part: Part, names: list[str]) -> Term:
        weigh, cells = weigher(self.spec, part), []
        world = {name: self.known.get(name) for name in scope_of(part)}
        for states in product(*map(self.states, names)):
            world.update(zip(names, states))
            if weight := weigh(world):
                cells.append(Term(("weight", weight), tuple(map(Leaf, names, states))))
        return Term("cells", tuple(cells))

    def _as_written(self, part: Part) -> Term:
        if isinstance(part, Expr):
            return Term("finding", (self.expression(part),))
        values = [self.expression(Var(name)) for name in scope_of(part)]
        axes = [self.spec[name].states for name in scope_of(part)]
        match law := part if isinstance(part, (Likelihood, Potential)) else part.law:
            case Defined():
                return in_order("definition", (values[-1], self.expression(law.expression)))
            case Draw() | Branch():
                return in_order("draw", (values[-1], self._law(law)))
            case NoisyMax():
                causes = zip(law.effects, axes, values)
                effects = (Term((tuple(effect.flat), axis), (value,)) for effect, axis, value in causes)
                return Term(("noisy", tuple(law.leak), axes[-1]), (values[-1], *effects))
            case Likelihood():
                return in_order((law.weights, *axes), values)
            case Table() | Potential() | Joint():
                rows = law.rows.tobytes() if isinstance(law, Joint) else None
                return in_order((type(law).__name__, tuple(law.weights.flat), rows, *axes), values)
        return Term("free", tuple(values))

    def _law(self, law: Draw | Branch) -> Term:
        if isinstance(law, Draw):
            return in_order(law.family, map(self.expression, law.parameters))
        return in_order("if", (self.expression(law.condition), self._law(law.then), self._law(law.otherwise)))

    def expression(self, expression: Expr) -> Term:
        match expression:
            case Const(value):
                return Term(("constant", value))
            case Is(name) | Var(name) | Level(name) if name in self.known:
                return Term(("constant", evaluate(expression, self.known)))
            case Is(name, states) if self.states(name):
                return Term("among", tuple(Leaf(name, state) for state in states))
            case Is(name, states):
                return Term(("among", frozenset(states)), (Leaf(name),))
            case Var(name) | Level(name):
                levels = zip(expression.states, expression.levels) if isinstance(expression, Level) else ()
                return Term(("value", *levels), (Leaf(name),))
            case Call(op, args) if op in _MIRRORED:
                return in_order(_MIRRORED[op], map(self.expression, args[::-1]))
            case Call(op, args) if op in _UNORDERED:
                return Term(op, tuple(map(self.expression, args)))
            case Call(colour) | Lookup(keys=colour):
                return in_order(colour, map(self.expression, expression.operands))
        raise TypeError(f"not an expression: {expression!r}")
