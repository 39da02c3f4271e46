"""Inference by enumeration: list the possible worlds, and add up their weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations import Amount, Narration, Rule, Step, Witness, rounded, write_number
from ponder.core.derivations.narration import (
    MOST_TERMS,
    asked_heading,
    numeral,
    outcome_cell,
    summed,
    weighted_sum,
)
from ponder.core.derivations.values import Result
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.labels import Outcome, counted
from ponder.core.documents.mathematics import Math, Multiplication, Relation
from ponder.core.expressions import (
    Question,
    Rational,
    Real,
    Value,
    Var,
    World,
    evaluate,
    names_in,
    show_name,
    show_value,
)
from ponder.core.model import Defined, Spec, Variable, exactly
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.relevance import Locality, scope_of
from ponder.inference.world_weights import Weigh, is_drawn
from ponder.limits import FEW_WORLDS, MAX_WORLDS
from ponder.toolbox.moves import Context, Finish, mean_of, number_in, outcome_in

_FEW_ROWS = 6

PartialWorld = tuple[World, tuple[Rational, ...]]  # with the factors of its weight so far


class WeightedWorld(NamedTuple):
    """`outcome` is the value of what is asked; `factors` multiply to `weight`."""

    states: tuple[Value, ...]
    weight: Fraction
    factors: tuple[Rational, ...]
    outcome: Outcome


def propose(goal: Question, context: Context) -> Iterator[Finish]:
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
    total = sum((world.weight for world in worlds), Fraction(0))
    # Weights that are probabilities already need no denominator, nor any world where the conclusion fails.
    whole = goal.kind != "probability" or total != 1
    listed = worlds if whole else [world for world in worlds if world.outcome]
    is_lookup = len(locality.free) == len(locality.parts) == 1 and total == 1 and goal.kind != "expectation"

    def add_up() -> Step:
        value = _value(spec, goal, worlds, total, rounded if context.is_rounded(goal) else Fraction)
        return Step(Enumeration(columns, listed, total, is_lookup), goal, value)

    is_answer = goal.kind == "distribution" and total == 1 and set(columns) <= set(names_in(*goal.targets))
    reading = sum(0.2 + 0.1 * max(len(columns), len(world.factors)) for world in listed)
    effort = 1 + (not is_answer) * reading + 7 * (total != 1)
    is_plain = not columns or (is_lookup and (len(listed) <= _FEW_ROWS or goal.kind == "distribution"))
    yield Finish(add_up, 0.5 if is_plain else effort, cost=len(listed) // 4)


def _value(
    spec: Spec,
    goal: Question,
    worlds: list[WeightedWorld],
    total: Fraction,
    finish: Callable[[Fraction], Amount],
) -> Result:
    if goal.kind != "distribution":
        mean = mean_of([(world.weight / total, world.outcome) for world in worlds])
        return finish(mean) if isinstance(mean, Fraction) else mean
    (first, *others) = goal.targets
    states = spec[first.name].states if isinstance(first, Var) and not others else ()
    table: dict[Outcome, Fraction] = dict.fromkeys(states, Fraction(0))
    for world in worlds:
        table[world.outcome] = table.get(world.outcome, 0) + world.weight / total
    return {outcome: finish(chance) for outcome, chance in table.items()}


def _worlds(context: Context, goal: Question, locality: Locality, columns: list[str]) -> list[WeightedWorld]:
    """The possible worlds, grown a variable at a time; each part is weighed as soon as it can be."""
    spec, place = context.spec, {name: index for index, name in enumerate(locality.free)}
    due: list[list[Weigh]] = [[] for _ in locality.free]
    for part in locality.parts:
        if not (isinstance(part, Variable) and isinstance(part.cpd, Defined) and part.name in place):
            due[max(place.get(name, -1) for name in scope_of(part))].append(context.weigher(part))
    partial: list[PartialWorld] = [({n: locality.known[n] for n in locality.border}, ())]
    try:
        for name, weighers in zip(locality.free, due):
            partial = [grown for start in partial for grown in _grow(spec[name], weighers, *start)]
        return [
            WeightedWorld(tuple(world[n] for n in columns), Fraction(math.prod(factors)), factors, outcome)
            for world, factors in partial
            for outcome in [outcome_in(goal, world)]
        ]
    except QuestionError as error:
        raise NotApplicable(f"in one of the worlds, {error.message}") from None


def _grow(
    variable: Variable, weighers: list[Weigh], world: World, factors: tuple[Rational, ...]
) -> Iterator[PartialWorld]:
    cpd = variable.cpd
    for state in [evaluate(cpd.expression, world)] if isinstance(cpd, Defined) else variable.states:
        grown, weights = {**world, variable.name: state}, []
        for weigh in weighers:
            weights.append(exactly(weight) if isinstance(weight := weigh(grown), Real) else weight)
            if not weights[-1]:
                break
        else:
            yield grown, factors + tuple(weight for weight in weights if weight != 1)


@dataclass
class Enumeration(Rule):
    """P(A | E) = Σ weight(worlds where A and E) / Σ weight(worlds where E)"""

    name = "enumerate.worlds"
    variables: list[str]
    worlds: list[WeightedWorld]
    total: Fraction
    is_lookup: bool  # the weights are one row of one of the model's tables

    def witness(self) -> Witness:
        rows = [[*map(show_value, world.states), write_number(world.weight)] for world in self.worlds]
        return {"variables": self.variables, "worlds": rows}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        question, worlds, weights = step.question, self.worlds, [world.weight for world in self.worlds]
        if not self.variables:
            return Narration("Settled by the premise")
        if self.is_lookup and (len(worlds) <= MOST_TERMS // 2 or question.kind == "distribution"):
            return Narration("From the model", working=[summed(weights)] * (question.kind == "probability"))
        if not worlds:
            return Narration("It holds in no possible world")
        headings: list[Inline] = [
            *map(show_name, self.variables),
            "probability" if self.total == 1 else "weight",
        ]
        rows: list[list[Inline]] = [[*map(show_value, w.states), _weight_cell(w)] for w in worlds]
        if question.kind == "probability" and self.total == 1:
            text = f"Add up the {counted(len(worlds), 'world')} in which it holds."
            text = "It holds in one world." if len(worlds) == 1 else text
            return Narration("Enumerate", text, Grid(headings, rows), working=[summed(weights)])
        if (asked := asked_heading(question)).text not in headings:
            headings.append(asked)
            rows = [[*row, outcome_cell(question, world.outcome)] for row, world in zip(rows, worlds)]
        text, grid = f"List the {counted(len(worlds), 'possible world')}, and ", Grid(headings, rows)
        if question.kind == "distribution":
            return Narration("Enumerate", text + "give each outcome the share of those that have it.", grid)
        if question.kind == "probability":
            text, top = (
                text + "take the share in which it holds.",
                summed([w.weight for w in worlds if w.outcome]),
            )
        else:
            text, terms = (
                text + "weigh the value in each.",
                [(number_in(w.outcome), w.weight) for w in worlds],
            )
            top = weighted_sum(terms) if len(terms) <= MOST_TERMS else numeral(sum(x * w for x, w in terms))
        return Narration("Enumerate", text, grid, working=[top if self.total == 1 else top / summed(weights)])


def _weight_cell(world: WeightedWorld) -> Math:
    if 1 < len(world.factors) <= _FEW_ROWS:
        return Relation(Multiplication(list(map(numeral, world.factors))), "=", numeral(world.weight))
    return numeral(world.weight)
