"""A relabelling, and what it does to expressions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from ponder.core.derivations import Witness
from ponder.core.derivations.narration import named, phrase
from ponder.core.documents.mathematics import Phrase
from ponder.core.expressions import (
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    State,
    Value,
    Var,
    World,
    evaluate,
    rewrite,
    show_name,
    show_value,
    state_label,
)
from ponder.core.model import Spec
from ponder.errors import listing

Old = TypeVar("Old", bound=Value)
_MOST_MOVES_SHOWN = 6


class Leaf(NamedTuple):
    """A variable, or one of its states."""

    name: str
    state: State | None = None


class Relabelling(NamedTuple):
    """`states[name]` says which state of the new variable each state becomes. What is not listed stays."""

    variables: dict[str, str]
    states: dict[str, dict[State, State]]

    def __call__(self, name: str, state: State | None = None) -> Leaf:
        return Leaf(self.variables.get(name, name), None if state is None else self.state(name, state))

    def state(self, name: str, state: Old) -> Old | State:
        moved: Mapping[Any, State] = self.states.get(name, {})
        return moved.get(state, state)

    def world(self, values: World) -> dict[str, Value]:
        return {self(name).name: self.state(name, value) for name, value in values.items()}

    def then(self, other: Relabelling) -> Relabelling:
        pairs = []
        for name in dict.fromkeys((*self.variables, *self.states, *other.variables, *other.states)):
            own, later = self.states.get(name, {}), other.states.get(self(name).name, {})
            for state in (None, *own, *(state for state in later if state not in own.values())):
                pairs.append((Leaf(name, state), other(*self(name, state))))
        return relabelling(pairs)

    def carry(self, expression: Expr, spec: Spec) -> Expr:
        """The expression that says of a relabelled world what this one says of the world itself."""

        def image(part: Expr) -> Expr | None:
            if not isinstance(part, (Is, Var, Level)):
                return None
            name = self(part.name).name
            if isinstance(part, Is):
                return Is(name, tuple(self.state(part.name, state) for state in part.states))
            if part.name in self.states:
                states = spec[part.name].states
                values = tuple(Const(evaluate(part, {part.name: state})) for state in states)
                return Lookup(Var(name), tuple(self.state(part.name, state) for state in states), values)
            return Var(name) if isinstance(part, Var) else Level(name, part.states, part.levels)

        return rewrite(expression, image)

    def witness(self) -> Witness:
        states = {
            name: {state_label(old): state_label(new) for old, new in moved.items()}
            for name, moved in self.states.items()
        }
        return {"variables": self.variables, "states": states}

    def phrase(self) -> Phrase:
        """As in "a ↔ b; 1 ↔ 6 in die"."""
        alike: dict[str, list[str]] = {}
        for name, states in self.states.items():
            alike.setdefault(_moves(states, show_value), []).append(name)
        states_moved = (f"{moves} in {named(names)}" for moves, names in alike.items())
        return phrase(_moves(self.variables, show_name), *states_moved, between="; ", most=300)


def _moves(pairs: Mapping[Old, Old], write: Callable[[Old], str]) -> str:
    """An exchange is named once."""
    moves: dict[frozenset[Old], str] = {}
    for old, new in pairs.items():
        arrow = "↔" if pairs.get(new) == old else "→"
        moves.setdefault(frozenset((old, new)), f"{write(old)} {arrow} {write(new)}")
    return listing(sorted(moves.values()), _MOST_MOVES_SHOWN)


def relabelling(pairs: Sequence[tuple[Leaf, Leaf]] = ()) -> Relabelling:
    found = Relabelling({}, {})
    for old, new in pairs:
        if old.state is None and old.name != new.name:
            found.variables[old.name] = new.name
        elif old.state is not None and new.state is not None and old.state != new.state:
            found.states.setdefault(old.name, {})[old.state] = new.state
    return found


def orbit(
    generators: Sequence[Relabelling], image: Callable[[Relabelling], Hashable], most: int
) -> dict[Hashable, Relabelling]:
    """The distinct images of something under products of the generators, each with a product that gives it.

    The thing itself comes first. The search stops once there are more than `most`.
    """
    queue = [relabelling()]
    found = {image(queue[0]): queue[0]}
    for reached in queue:
        for product in map(reached.then, generators):
            if found.setdefault(image(product), product) is product:
                queue.append(product)
        if len(found) > most:
            break
    return found
