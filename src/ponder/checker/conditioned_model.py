"""A model under a premise, as a product of parts: distributions, potentials, likelihoods and findings."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from ponder.checker.objections import Rejected, Unchecked
from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Is,
    Likelihood,
    Premise,
    Question,
    Rational,
    Value,
    Var,
    World,
    conjuncts,
    evaluate,
    names_in,
)
from ponder.core.model import (
    Branch,
    Choice,
    Dealt,
    Defined,
    Draw,
    Joint,
    NoisyMax,
    Potential,
    Spec,
    Table,
    Variable,
    exactly,
    jointly_drawn,
)
from ponder.core.model.parts import Part, scope_of
from ponder.core.numbers.number_types import FRACTIONS


class Component(NamedTuple):
    """Unknown variables, parents first, with every part that mentions one of them."""

    free: list[str]
    parts: list[Part]


def drawn_cpd(part: Part) -> Draw | Branch | None:
    return part.cpd if isinstance(part, Variable) and isinstance(part.cpd, (Draw, Branch)) else None


def is_formula(part: Part) -> bool:
    """Whether it is a distribution that no table holds."""
    return isinstance(part, Variable) and isinstance(part.cpd, (Draw, Branch, Defined))


def draw_in(cpd: Draw | Branch, value_of: Callable[[Expr], object]) -> Draw:
    """The branch that applies, given a way to evaluate conditions."""
    while isinstance(cpd, Branch):
        cpd = cpd.then if value_of(cpd.condition) else cpd.otherwise
    return cpd


def asserted(finding: Expr) -> Iterator[Expr]:
    """The conjuncts of a finding. `not (x != 1)` observes x, just as `x = 1` does."""
    for part in conjuncts(finding):
        match part:
            case Call("not", (Call("!=", sides),)):
                yield Call("=", sides)
            case _:
                yield part


def fixed_by(findings: Iterable[Expr], spec: Spec) -> dict[str, Value]:
    """The variables whose values the findings fix."""
    known: dict[str, Value] = {}
    left = {}
    for finding in findings:
        match finding:
            case Is(name, (value,)) | Call("=", (Var(name), Const(value))):
                known[name] = value
            case Call("not", (Is(name, excluded),)) if len(spec[name].states) <= len(excluded) + 1:
                left[name] = [state for state in spec[name].states if state not in excluded]
    return {name: states[0] for name, states in left.items() if len(states) == 1} | known


class ConditionedModel:
    """The parts that the `asked` variables and the evidence depend on. The other distributions sum to 1.

    `known` has the values that the premise fixes, and `set_outside` the variables that it sets from outside.
    """

    def __init__(self, spec: Spec, premise: Premise, asked: Iterable[str] = ()) -> None:
        self.spec, self.premise, self.asked = spec, premise, tuple(asked)
        self.findings = [part for found in spec.findings(premise) for part in asserted(found)]
        self.known = fixed_by(self.findings, spec) | premise.intervened
        choices = {name for name in self.known if spec[name].is_choice}
        self.set_outside = choices.union(premise.intervened)

    @cached_property
    def whole(self) -> Component:
        """All the parts, once the barren variables are left out."""
        spec, premise = self.spec, self.premise
        weighed = (name for potential in spec.potentials for name in potential.names)
        named = (*self.asked, *premise.names(), *names_in(*self.findings), *weighed)
        needed = spec.ancestors(named, self.set_outside)
        variables = [variable for variable in spec.parents_first if variable.name in needed]
        cpds: dict[Joint | str, Part] = {}
        for variable in variables:
            name, cpd = variable.name, variable.cpd
            if isinstance(cpd, Choice) and name not in self.set_outside:
                raise Rejected(f"it depends on the choice of {name}, which is not made")
            if name in self.set_outside and isinstance(cpd, (Joint, Dealt)):
                raise Rejected(f"do cannot set {name}, which is part of a joint table or a deal")
            if name in self.set_outside and jointly_drawn(cpd):
                raise Unchecked(f"the checker cannot set {name}, which is part of a joint density")
            if name not in self.set_outside:
                if name in self.known and isinstance(cpd, Defined) and variable.kind in ("real", "point"):
                    raise Unchecked(f"{name} is defined, so an exact reading of it has no density")
                cpds.setdefault(cpd if isinstance(cpd, Joint) else name, variable)
        parts: list[Part] = [*cpds.values(), *spec.potentials, *premise.likelihoods, *self.findings]
        return Component([variable.name for variable in variables if variable.name not in self.known], parts)

    def linked(self, known: Iterable[str]) -> tuple[set[str], set[int]]:
        """The variables and parts that a path joins to what is asked, without passing a known variable."""
        scopes, mentions, stops = list(map(scope_of, self.whole.parts)), defaultdict(list), set(known)
        for place, names in enumerate(scopes):
            for name in names:
                mentions[name].append(place)
        reached, places = set(self.asked) - stops, set()
        stack = list(reached)
        while stack:
            for place in mentions[stack.pop()]:
                if place not in places:
                    places.add(place)
                    stack += set(scopes[place]) - reached - stops
                    reached |= set(scopes[place]) - stops
        return reached, places

    @cached_property
    def near(self) -> Component:
        """What is linked to the asked variables. The other parts cancel out, if the premise is possible."""
        reached, places = self.linked(self.known)
        free = [name for name in self.whole.free if name in reached]
        return Component(free, [self.whole.parts[place] for place in sorted(places)])


def weight(spec: Spec, part: Part, world: World) -> Rational:
    """A part's exact weight in a world. `integrals` works out that of a `Draw`."""
    if isinstance(part, Expr):
        return int(bool(evaluate(part, world)))
    if isinstance(part, Likelihood):
        return exactly(part.weights[part.states.index(world[part.name])])
    if isinstance(part, Variable) and isinstance(part.cpd, Defined):
        return int(evaluate(part.cpd.expression, world) == world[part.name])
    cell = tuple(spec[name].states.index(world[name]) for name in scope_of(part))
    match cpd := part.cpd if isinstance(part, Variable) else part:
        case Potential():
            return exactly(cpd.weights[cell])
        case Table():
            return cpd.fractions[cell]
        case Joint():
            return cpd.fractions[(cpd.rows == cell).all(axis=1)].sum()
        case Dealt(deck, place):
            copies = deck.copies[cell[: len(deck.parents)]]
            out = cell[len(deck.parents) : -1].count(cell[-1])
            return Fraction(max(int(copies[cell[-1]]) - out, 0), int(copies.sum()) - place)
        case NoisyMax():
            effects, leak = cpd.rows(FRACTIONS)
            drawn = [leak, *(effect[cause] for effect, cause in zip(effects, cell))]
            at_most, below = (math.prod(sum(row[cell[-1] + i :]) for row in drawn) for i in (0, 1))
            return at_most - below
    return 1


def possible_worlds(
    model: ConditionedModel,
    component: Component,
    options: Callable[[Variable, World], Iterable[Value]],
    weigh: Callable[[Part, World], Rational],
) -> Iterator[tuple[World, Rational]]:
    """Each world of positive weight, depth first, with its weight. The same dict serves for all of them.

    `options` gives the values to try for a variable that is not defined. It must give a `Draw` only values
    that it can take, since `weigh` is asked only about the other parts.
    """
    place, due = {name: index for index, name in enumerate(component.free)}, defaultdict(list)
    for part in component.parts:
        if not (isinstance(part, Variable) and part.name in place and is_formula(part)):
            due[max((place.get(name, -1) for name in scope_of(part)), default=-1)].append(part)
    world = dict(model.known)

    def weighed(level: int, so_far: Rational) -> Iterator[Rational]:
        """The weight once the parts that end at this level are in, unless it is 0."""
        for part in due[level]:
            if not (so_far := so_far * weigh(part, world)):
                return
        yield so_far

    def extended(level: int, so_far: Rational) -> Iterator[Rational]:
        variable = model.spec[component.free[level]]
        definition = model.spec.definitions.get(variable.name)
        for value in [evaluate(definition, world)] if definition else options(variable, world):
            world[variable.name] = value
            yield from weighed(level, so_far)

    stack = [weighed(-1, 1)]  # a stack of our own, since there may be thousands of variables
    while stack:
        if (found := next(stack[-1], None)) is None:
            stack.pop()
        elif len(stack) > len(component.free):
            yield world, found
        else:
            stack.append(extended(len(stack) - 1, found))


def outcome(question: Question, world: World) -> Hashable:
    """What the question asks about, in one world."""
    values = tuple(evaluate(target, world) for target in question.targets)
    return bool(values[0]) if question.kind == "probability" else values if values[1:] else values[0]
