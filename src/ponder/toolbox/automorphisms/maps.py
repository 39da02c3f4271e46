"""A relabelling, and what it does to expressions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from ponder.core.expressions import Const, Expr, Is, Level, Lookup, Var, evaluate, rewrite, state_label
from ponder.core.model import Spec


class Leaf(NamedTuple):
    """A variable, or one of its states."""

    name: str
    state: Any = None


class Relabelling(NamedTuple):
    """`states[name]` says which state of the new variable each state becomes. What is not listed stays."""

    variables: dict[str, str]
    states: dict[str, dict[Any, Any]]

    def __call__(self, name: str, state: Any = None) -> Leaf:
        return Leaf(self.variables.get(name, name), self.states.get(name, {}).get(state, state))

    def world(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {image.name: image.state for image in map(self.__call__, values, values.values())}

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
                return Is(name, tuple(self(part.name, state).state for state in part.states))
            if part.name in self.states:
                states = spec[part.name].states
                values = tuple(Const(evaluate(part, {part.name: state})) for state in states)
                return Lookup(Var(name), tuple(self(part.name, state).state for state in states), values)
            return Var(name) if isinstance(part, Var) else Level(name, part.states, part.levels)

        return rewrite(expression, image)

    def witness(self) -> dict[str, Any]:
        states = {
            name: {state_label(old): state_label(new) for old, new in moved.items()}
            for name, moved in self.states.items()
        }
        return {"variables": self.variables, "states": states}


def relabelling(pairs: Sequence[tuple[Leaf, Leaf]] = ()) -> Relabelling:
    found = Relabelling({}, {})
    for old, new in pairs:
        if old.state is None and old.name != new.name:
            found.variables[old.name] = new.name
        elif old.state != new.state:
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
