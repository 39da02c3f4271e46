"""What is asked of some continuous variables, once every discrete variable around them has a value."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Const, Expr, Var, names_in
from ponder.core.expressions.rewriting import ZERO, call, substitute
from ponder.core.model import Branch, Defined, Draw
from ponder.core.model.parts import expressions_of
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.core.numbers.weights import Weight
from ponder.inference.seeds import Seed, generator

CPD = Draw | Branch | Defined

_FAR = 10_000  # in units of the last parameter, which is the scale of each family with a location


class Declined(Exception):
    """The method does not apply, or would take too long."""


class StepBudget:
    """A method declines once it has used this up."""

    def __init__(self, steps: float) -> None:
        self.steps = steps

    def spend(self, steps: float) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Declined


class Reading(NamedTuple):
    """An observed value, which weighs a world by its density."""

    cpd: Draw | Branch
    value: Expr

    def names(self) -> tuple[str, ...]:
        return self.cpd.parents + names_in(self.value)


class Problem(NamedTuple):
    """An integral over the variables of `cpds`, each of which comes after its parents.

    A world weighs the density of the readings where the conditions hold, and 0 elsewhere. An *outcome* is a
    combination of the outputs' values. The answer has the weight of each outcome, and the mean within it of
    the sum of the `moments`.
    """

    cpds: tuple[tuple[str, CPD], ...] = ()
    readings: tuple[Reading, ...] = ()
    conditions: tuple[Expr, ...] = ()
    outputs: tuple[Expr, ...] = ()
    moments: tuple[Expr, ...] = ()

    def mapped(self, change: Callable[[Expr], Expr]) -> Problem:
        return Problem(
            tuple((name, mapped_cpd(cpd, change)) for name, cpd in self.cpds),
            tuple(Reading(mapped_cpd(cpd, change), change(value)) for cpd, value in self.readings),
            *(tuple(map(change, part)) for part in (self.conditions, self.outputs, self.moments)),
        )

    def given(self, values: Mapping[Any, Expr]) -> Problem:
        return self.mapped(lambda expression: substitute(expression, values))

    def without(self, *names: str) -> Problem:
        return self._replace(cpds=tuple(entry for entry in self.cpds if entry[0] not in names))

    def draws(self) -> list[Draw]:
        """Those of the variables, and those of the readings."""
        cpds = [cpd for _, cpd in self.cpds] + [reading.cpd for reading in self.readings]
        return [draw for cpd in cpds for draw in draws_of(cpd)]

    def asked(self) -> list[Expr]:
        return [*self.conditions, *self.outputs, *self.moments]

    def expressions(self) -> list[Expr]:
        cpds = [cpd for _, cpd in self.cpds] + [reading.cpd for reading in self.readings]
        values = [reading.value for reading in self.readings]
        return [*(part for cpd in cpds for part in expressions_of(cpd)), *values, *self.asked()]


Cases = list[tuple[Problem, Weight]]  # problems whose answers, so weighted, add up to another's


def mapped_cpd(cpd: Any, change: Callable[[Expr], Expr]) -> Any:
    if isinstance(cpd, Draw):
        return Draw(cpd.family, tuple(map(change, cpd.parameters)))
    if isinstance(cpd, Defined):
        return Defined(change(cpd.expression))
    condition = change(cpd.condition)
    if type(condition) is Const:
        return mapped_cpd(cpd.then if condition.value else cpd.otherwise, change)
    return Branch(condition, mapped_cpd(cpd.then, change), mapped_cpd(cpd.otherwise, change))


def draws_of(cpd: CPD) -> Iterator[Draw]:
    if isinstance(cpd, Branch):
        yield from (*draws_of(cpd.then), *draws_of(cpd.otherwise))
    elif isinstance(cpd, Draw):
        yield cpd


def centred(name: str, cpd: CPD) -> tuple[Draw, Expr] | None:
    """For a variable that lies far from 0 for its spread: its distribution about 0, and its value from that.

    A mean of the first keeps the digits that a float as large as the value would lose.
    """
    if not isinstance(cpd, Draw) or (place := FAMILIES[cpd.family].location) is None:
        return None
    if not (fixed := fixed_parameters(cpd)) or abs(fixed[place]) <= _FAR * fixed[-1]:
        return None
    parameters = (*cpd.parameters[:place], ZERO, *cpd.parameters[place + 1 :])
    return Draw(cpd.family, parameters), call("+", cpd.parameters[place], Var(name))


def fixed_parameters(cpd: CPD) -> list[Any] | None:
    """The parameters of a plain draw, if they are all constants: numbers, or a region."""
    if isinstance(cpd, Draw) and all(type(parameter) is Const for parameter in cpd.parameters):
        return [parameter.value for parameter in cpd.parameters if type(parameter) is Const]
    return None


@dataclass(frozen=True)
class Effort:
    """How one question is to be worked. With exact `numbers`, fractions are kept wherever there are any.

    Unless `samples` are given, an estimate takes up to `persistence` times as many as is usual for its size.
    """

    numbers: NumberType = FLOATS
    samples: int | None = None
    seed: Seed = None
    persistence: int = 1

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(self.seed)

    @cached_property
    def turns(self) -> Iterator[int]:
        """Numbers the outcomes that are estimated, over all the blocks of the question."""
        return count()


class Groups:
    """A union-find structure: items that have been joined, directly or through others, share a group."""

    def __init__(self) -> None:
        self._above: dict[Hashable, Hashable] = {}

    def of(self, item: Hashable) -> Hashable:
        above = self._above
        while (parent := above.get(item, item)) != item:
            above[item], item = above.get(parent, parent), parent
        return item

    def join(self, items: Iterable[Hashable]) -> None:
        roots = [self.of(item) for item in items]
        self._above.update((root, roots[0]) for root in roots)


class Part(NamedTuple):
    """`places` are those of the part's outputs among the whole problem's."""

    problem: Problem
    places: tuple[int, ...]


def separated(problem: Problem) -> list[Part]:
    """Parts that share no variable. The first, which may be empty, has no variables at all."""
    drawn, groups = dict(problem.cpds), Groups()
    named = [
        [(name, *cpd.parents) for name, cpd in problem.cpds],
        [reading.names() for reading in problem.readings],
        *(list(map(names_in, part)) for part in problem[2:]),
    ]
    mentioned = [[[name for name in names if name in drawn] for names in field] for field in named]
    for names in (names for field in mentioned for names in field):
        groups.join(names)
    places: dict[Hashable, list[list[int]]] = {None: [[] for _ in problem]}
    for field, lists in enumerate(mentioned):
        for place, names in enumerate(lists):
            group = groups.of(names[0]) if names else None
            places.setdefault(group, [[] for _ in problem])[field].append(place)
    whole: Any = problem
    return [
        Part(Problem(*(tuple(items[i] for i in kept) for items, kept in zip(whole, found))), tuple(found[3]))
        for found in places.values()
    ]


def pruned(problem: Problem) -> Problem:
    """Without the variables on which nothing depends."""
    needed = {
        *names_in(*problem.asked()),
        *(name for reading in problem.readings for name in reading.names()),
    }
    for name, cpd in reversed(problem.cpds):
        if name in needed:
            needed.update(cpd.parents)
    return problem._replace(cpds=tuple(entry for entry in problem.cpds if entry[0] in needed))
