"""Inference by enumeration: P(A | E) = Σ weight(worlds where A and E) / Σ weight(worlds where E)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from ponder.core.derivations import Step, rounded, write_number
from ponder.core.expressions import Question, Real, Var, evaluate, names_in, show_value
from ponder.core.model import Defined, Spec, Variable, exactly
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.relevance import Locality, scope_of
from ponder.inference.world_weights import Weigh, is_drawn
from ponder.limits import FEW_WORLDS, MAX_WORLDS
from ponder.toolbox.moves import Context, Move, mean_of, outcome_in

_FEW_ROWS = 6


class World(NamedTuple):
    """`outcome` is the value of what is asked; `factors` multiply to `weight`."""

    states: tuple[Any, ...]
    weight: Fraction
    factors: tuple[Fraction, ...]
    outcome: Any


def propose(goal: Question, context: Context) -> Iterator[Move]:
    spec, locality = context.spec, context.locate(goal)
    if goal.kind == "density" or any(map(is_drawn, locality.parts)):
        raise NotApplicable(
            "a variable that matters has infinitely many values, so no table lists the worlds"
        )
    columns = [name for name in locality.free if not isinstance(spec[name].cpd, Defined)]
    count = math.prod(len(spec[name].states) for name in columns)
    if count > (MAX_WORLDS if context.forced else FEW_WORLDS):
        size = f"{count:,}" if count < 10**12 else f"about 10^{math.log10(count):.0f}"
        raise NotApplicable(f"there are {size} worlds to list, and the limit is {MAX_WORLDS:,}")
    worlds = _worlds(context, goal, locality, columns)
    total = sum(world.weight for world in worlds)
    # Weights that are probabilities already need no denominator, nor any world where the conclusion fails.
    whole = goal.kind != "probability" or total != 1
    listed = worlds if whole else [world for world in worlds if world.outcome]
    is_lookup = len(locality.free) == len(locality.parts) == 1 and total == 1 and goal.kind != "expectation"
    shown = {"worlds": listed, "total": total, "lookup": is_lookup}

    def add_up() -> Step:
        rows = [[*map(show_value, world.states), write_number(world.weight)] for world in listed]
        value = _value(spec, goal, worlds, total)
        if context.is_rounded(goal):
            value = {o: rounded(p) for o, p in value.items()} if isinstance(value, dict) else rounded(value)
        return Step(
            "enumerate.worlds", goal, value, witness={"variables": columns, "worlds": rows}, shown=shown
        )

    is_answer = goal.kind == "distribution" and total == 1 and set(columns) <= set(names_in(*goal.targets))
    reading = sum(0.2 + 0.1 * max(len(columns), len(world.factors)) for world in listed)
    effort = 1 + (not is_answer) * reading + 7 * (total != 1)
    is_plain = not columns or (is_lookup and (len(listed) <= _FEW_ROWS or goal.kind == "distribution"))
    yield Move("enumerate.worlds", 0.5 if is_plain else effort, shown=shown, work=add_up)


def _value(spec: Spec, goal: Question, worlds: list[World], total: Any) -> Any:
    if goal.kind != "distribution":
        return mean_of([(world.weight / total, world.outcome) for world in worlds])
    (first, *others) = goal.targets
    states = spec[first.name].states if isinstance(first, Var) and not others else ()
    table = dict.fromkeys(states, Fraction(0))
    for world in worlds:
        table[world.outcome] = table.get(world.outcome, 0) + world.weight / total
    return table


def _worlds(context: Context, goal: Question, locality: Locality, columns: list[str]) -> list[World]:
    """The possible worlds, grown a variable at a time; each part is weighed as soon as it can be."""
    spec, place = context.spec, {name: index for index, name in enumerate(locality.free)}
    due: list[list[Weigh]] = [[] for _ in locality.free]
    for part in locality.parts:
        if not (isinstance(part, Variable) and isinstance(part.cpd, Defined) and part.name in place):
            due[max(place.get(name, -1) for name in scope_of(part))].append(context.weigher(part))
    partial: list[tuple[dict[str, Any], tuple[Any, ...]]] = [
        ({n: locality.known[n] for n in locality.border}, ())
    ]
    try:
        for name, weighers in zip(locality.free, due):
            partial = [grown for start in partial for grown in _grow(spec[name], weighers, *start)]
        return [
            World(tuple(world[n] for n in columns), math.prod(factors, start=Fraction(1)), factors, outcome)
            for world, factors in partial
            for outcome in [outcome_in(goal, world)]
        ]
    except QuestionError as error:
        raise NotApplicable(f"in one of the worlds, {error.message}") from None


def _grow(
    variable: Variable, weighers: list[Weigh], world: dict[str, Any], factors: tuple[Any, ...]
) -> Iterator[tuple[dict[str, Any], tuple[Any, ...]]]:
    cpd = variable.cpd
    for state in [evaluate(cpd.expression, world)] if isinstance(cpd, Defined) else variable.states:
        grown, weights = {**world, variable.name: state}, []
        for weigh in weighers:
            weights.append(exactly(weight) if type(weight := weigh(grown)) is Real else weight)
            if not weights[-1]:
                break
        else:
            yield grown, factors + tuple(weight for weight in weights if weight != 1)
