"""Visiting the worlds of a region one at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ponder.checker.conditioned_model import Component, ConditionedModel, Part, World, drawn_cpd, scope
from ponder.core.expressions import Question, evaluate
from ponder.core.model import Defined, Variable

Options = Callable[[Variable, World], Iterable[tuple[Any, Any]]]
Weigh = Callable[[Part, World], Any]


def grow(
    scene: ConditionedModel, region: Component, options: Options, weigh: Weigh
) -> Iterator[tuple[World, list[Any]]]:
    """Each possible world, with its weights. The same dict serves for all of them.

    `options` gives a variable's values, each with a weight that stands in for its distribution if that is a
    `Draw`. `weigh` gives any other part's weight, or None if the part rules the world out.
    """
    place, due = {name: index for index, name in enumerate(region.free)}, defaultdict(list)
    for part in region.parts:
        is_own = isinstance(part, Variable) and part.name in place
        if not (is_own and (drawn_cpd(part) or isinstance(getattr(part, "cpd", None), Defined))):
            due[max((place.get(name, -1) for name in scope(part)), default=-1)].append(part)
    world = dict(scene.known)
    weights: list[list[Any]] = []

    def fits(level: int) -> Iterator[list[Any]]:
        variable = scene.spec[region.free[level]] if level >= 0 else None
        choices: Iterable[tuple[Any, Any]] = [(None, None)]
        if variable and isinstance(variable.cpd, Defined):
            choices = [(evaluate(variable.cpd.expression, world), None)]
        elif variable:
            choices = options(variable, world)
        for value, own in choices:
            world.update({variable.name: value} if variable else {})
            found = [] if own is None else [own]
            for part in due[level]:
                found.append(weigh(part, world))
                if found[-1] is None:
                    break
            else:
                yield found

    stack = [fits(-1)]
    while stack:
        del weights[len(stack) - 1 :]
        found = next(stack[-1], None)
        if found is None:
            stack.pop()
        elif len(stack) > len(region.free):
            yield world, [weight for some in (*weights, found) for weight in some]
        else:
            weights.append(found)
            stack.append(fits(len(stack) - 1))


def outcome(question: Question, world: World) -> Any:
    values = tuple(evaluate(target, world) for target in question.targets)
    return bool(values[0]) if question.kind == "probability" else values if values[1:] else values[0]
