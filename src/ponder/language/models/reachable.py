"""Which combinations of states can occur at all, so that a distribution need not make sense for the others.

Drawing from an urn, `chance(red_left / balls_left)` is no probability where `red_left` is -1, which never is.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ponder.core.expressions import Undecidable, evaluate
from ponder.core.model import Defined, Table, Variable
from ponder.errors import PonderError
from ponder.language.scope import Scope

_MOST_COMBINATIONS = 20_000


def reachable(scope: Scope, names: Sequence[str]) -> set[tuple[Any, ...]] | None:
    """A set that holds every combination of positive probability, or None where that is too much to find."""
    order = _ancestors(scope, names)
    last_use = {parent: step for step, variable in enumerate(order) for parent in variable.parents}
    last_use.update(dict.fromkeys(names, len(order)))
    carried: list[str] = []
    combinations: set[tuple[Any, ...]] = {()}
    for step, variable in enumerate(order):
        kept = [name for name in (*carried, variable.name) if last_use[name] > step]
        scope.spend(len(combinations) * 4)
        extended = set()
        for combination in combinations:
            world = dict(zip(carried, combination))
            for state in _states_allowed(scope, variable, world):
                world[variable.name] = state
                extended.add(tuple(world[name] for name in kept))
            if len(extended) > _MOST_COMBINATIONS:
                return None
        carried, combinations = kept, extended
    places = [carried.index(name) for name in names]
    return {tuple(combination[place] for place in places) for combination in combinations}


def _ancestors(scope: Scope, names: Sequence[str]) -> list[Variable]:
    """Each after its parents, and as late as it can be, so that few are carried at a time."""
    order: list[Variable] = []
    seen: set[str] = set()
    stack = [(name, False) for name in reversed(names)]
    while stack:
        name, parents_done = stack.pop()
        if parents_done:
            order.append(scope.variables[name])
        elif name not in seen:
            seen.add(name)
            stack += [(name, True), *((parent, False) for parent in reversed(scope.variables[name].parents))]
    return order


def _states_allowed(scope: Scope, variable: Variable, world: Mapping[str, Any]) -> Iterable[Any]:
    """None stands for any value of a variable that lists no states."""
    cpd = variable.cpd
    is_known = all(world[parent] is not None for parent in cpd.parents)
    if isinstance(cpd, Defined) and is_known:
        try:
            return (evaluate(cpd.expression, world),)
        except Undecidable:
            return variable.states or (None,)
        except PonderError:
            return ()
    if isinstance(cpd, Table) and is_known:
        row = cpd.weights[
            tuple(scope.variables[parent].states.index(world[parent]) for parent in cpd.parents)
        ]
        return [state for state, weight in zip(variable.states, row) if weight]
    return variable.states or (None,)
