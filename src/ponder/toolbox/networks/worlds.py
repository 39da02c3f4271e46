"""The possible worlds of a few variables, each with the model's numbers that make up its weight."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.core.expressions import Rational, Real, Value, World, evaluate
from ponder.core.model import Defined, Variable, exactly
from ponder.core.model.parts import Part, scope_of
from ponder.inference.world_weights import Weigh
from ponder.toolbox.moves import Context, defined_in


class WeightedWorld(NamedTuple):
    """Factors of 1 are left out."""

    values: World
    factors: tuple[Rational, ...]

    @property
    def weight(self) -> Fraction:
        return Fraction(math.prod(self.factors))


class WorldTree:
    """Grows worlds by the named variables, parents first, and weighs each part as soon as it can.

    A variable in `fixed` takes only that value.
    """

    def __init__(
        self, context: Context, names: Sequence[str], parts: Iterable[Part], fixed: Mapping[str, Value] = {}
    ) -> None:
        self.variables, self.fixed = [context.spec[name] for name in names], fixed
        level = {name: index for index, name in enumerate(names, 1)}
        self.due: list[list[Weigh]] = [[] for _ in range(len(names) + 1)]
        for part in parts:
            is_defined = isinstance(part, Variable) and isinstance(part.cpd, Defined) and part.name in level
            if not is_defined:
                last = max((level.get(name, 0) for name in scope_of(part)), default=0)
                self.due[last].append(context.weigher(part))

    @property
    def drawn(self) -> list[Variable]:
        """The variables at which the tree branches."""
        return [v for v in self.variables if not isinstance(v.cpd, Defined) and v.name not in self.fixed]

    @property
    def size(self) -> int:
        """How many worlds there are at most."""
        return math.prod(len(variable.states) for variable in self.drawn)

    def grow(self, start: World) -> list[WeightedWorld]:
        """The worlds of positive weight that agree with `start`."""
        with defined_in("worlds"):
            worlds = list(_weighed(start, (), self.due[0]))
            for variable, weighers in zip(self.variables, self.due[1:]):
                worlds = [
                    grown
                    for values, factors in worlds
                    for state in self._options(variable, values)
                    for grown in _weighed({**values, variable.name: state}, factors, weighers)
                ]
        return worlds

    def _options(self, variable: Variable, world: World) -> Sequence[Value]:
        name = variable.name
        if isinstance(variable.cpd, Defined):
            value = evaluate(variable.cpd.expression, world)
            return [value] if self.fixed.get(name, value) == value else []
        return [self.fixed[name]] if name in self.fixed else variable.states


def _weighed(world: World, factors: tuple[Rational, ...], weighers: list[Weigh]) -> Iterator[WeightedWorld]:
    for weigh in weighers:
        weight = exactly(found) if isinstance(found := weigh(world), Real) else found
        if not weight:
            return
        factors += (weight,) * (weight != 1)
    yield WeightedWorld(world, factors)
