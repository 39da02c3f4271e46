"""What is asked of some continuous variables, and what the answer looks like."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np

from ponder.core.expressions import Const, Expr, Kind, names_in
from ponder.core.expressions.algebra import is_truth, put
from ponder.core.model import Branch, Defined, Draw
from ponder.core.numbers.weights import Weight, plain, quotient

Law = Draw | Branch | Defined


_MOST_IMAGINED = 8


class Declined(Exception):
    """The method does not apply, or would take too long."""


class Reading(NamedTuple):
    """A value seen, which weighs a world by its density."""

    law: Draw | Branch
    value: Expr

    def names(self) -> tuple[str, ...]:
        return self.law.parents + names_in(self.value)


class Problem(NamedTuple):
    """Draw each variable of `laws`, in order. Weigh by the readings, and by 0 unless the conditions hold.

    Wanted, for each combination of the outputs' values: its weight, and the mean of the sum of the moments.
    """

    laws: tuple[tuple[str, Law], ...] = ()
    readings: tuple[Reading, ...] = ()
    conditions: tuple[Expr, ...] = ()
    outputs: tuple[Expr, ...] = ()
    moments: tuple[Expr, ...] = ()

    def mapped(self, change: Callable[[Expr], Expr]) -> Problem:
        return Problem(
            tuple((name, mapped_law(law, change)) for name, law in self.laws),
            tuple(Reading(mapped_law(law, change), change(value)) for law, value in self.readings),
            *(tuple(map(change, part)) for part in (self.conditions, self.outputs, self.moments)),
        )

    def given(self, values: Mapping[Any, Expr]) -> Problem:
        return self.mapped(lambda expression: put(expression, values))

    def asked(self) -> list[Expr]:
        return [*self.conditions, *self.outputs, *self.moments]

    def expressions(self) -> list[Expr]:
        laws = [law for _, law in self.laws] + [reading.law for reading in self.readings]
        values = [reading.value for reading in self.readings]
        return [*(part for law in laws for part in expressions_of(law)), *values, *self.asked()]


Cases = list[tuple[Problem, Weight]]  # problems whose answers, so weighted, add up to another's


def mapped_law(law: Any, change: Callable[[Expr], Expr]) -> Any:
    if isinstance(law, Draw):
        return Draw(law.family, tuple(map(change, law.parameters)))
    if isinstance(law, Defined):
        return Defined(change(law.expression))
    condition = change(law.condition)
    if type(condition) is Const:
        return mapped_law(law.then if condition.value else law.otherwise, change)
    return Branch(condition, mapped_law(law.then, change), mapped_law(law.otherwise, change))


def expressions_of(law: Law) -> Iterator[Expr]:
    if isinstance(law, Branch):
        yield from (law.condition, *expressions_of(law.then), *expressions_of(law.otherwise))
    else:
        yield from law.parameters if isinstance(law, Draw) else (law.expression,)


def draws_of(law: Law) -> Iterator[Draw]:
    if isinstance(law, Branch):
        yield from (*draws_of(law.then), *draws_of(law.otherwise))
    elif isinstance(law, Draw):
        yield law


def fixed_parameters(law: Law) -> list[Any] | None:
    """The parameters of a plain draw, if they are all constants."""
    if isinstance(law, Draw) and all(type(parameter) is Const for parameter in law.parameters):
        return [parameter.value for parameter in law.parameters if type(parameter) is Const]
    return None


class Cell(NamedTuple):
    weight: Weight
    mean: Any = 0


class Solved(NamedTuple):
    """A cell for each outcome that can occur. Every weight is still to be multiplied by `scale`.

    A numerical weight is out by at most the share `error`, and a mean by `error * magnitude`.
    """

    cells: dict[tuple[Any, ...], Cell]
    scale: Weight = 1
    kind: Kind = "exact"
    error: float = 0.0
    magnitude: float = 0.0


def gathered(found: Iterable[tuple[tuple[Any, ...], Cell]]) -> dict[tuple[Any, ...], Cell]:
    """The cells added up by outcome, leaving out those of no weight."""
    cells: dict[tuple[Any, ...], Cell] = {}
    for outcome, cell in found:
        if cell.weight and outcome in cells:
            before = cells[outcome]
            weight = before.weight + cell.weight
            share = plain(quotient(cell.weight, weight)) if np.any(cell.mean != before.mean) else 0
            cells[outcome] = Cell(weight, before.mean * (1 - share) + cell.mean * share)
        elif cell.weight:
            cells[outcome] = cell
    return cells


def are_few_truths(outputs: tuple[Expr, ...]) -> bool:
    return len(outputs) <= _MOST_IMAGINED and all(map(is_truth, outputs))


def imagined(outputs: tuple[Expr, ...], any_met: bool) -> Iterator[tuple[Any, ...]]:
    """Outcomes to allow for where it is not known which can occur: all, if they are few, and at least one."""
    if are_few_truths(outputs):
        yield from product((True, False), repeat=len(outputs))
    elif not any_met:
        yield tuple(False if is_truth(output) else 0 for output in outputs)


@dataclass(frozen=True)
class Effort:
    """How one question is to be worked. With `exact`, fractions are kept wherever there are any.

    Unless `samples` are given, an estimate takes up to `persistence` times as many as is usual for its size.
    """

    exact: bool = False
    samples: int | None = None
    seed: Any = None
    persistence: int = 1

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(0 if self.seed is None else self.seed)

    @cached_property
    def turns(self) -> Iterator[int]:
        """Numbers the outcomes that are estimated, over all the blocks of the question."""
        return count()


class Groups:
    """Things that have been joined, directly or through others."""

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
    drawn, groups = dict(problem.laws), Groups()
    named = [
        [(name, *law.parents) for name, law in problem.laws],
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
    for name, law in reversed(problem.laws):
        if name in needed:
            needed.update(law.parents)
    return problem._replace(laws=tuple(entry for entry in problem.laws if entry[0] in needed))
