"""The probability that independent causes explain each of some noisy-OR findings.

The causes are taken one at a time, and a table holds the probability of each set of findings being the ones
that are explained so far. Unlike Quickscore's alternating sum, this has no negative terms. A finding has an
axis only from its first cause to its last.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.numbers.number_types import Scalar

Odds = tuple[Scalar, Scalar]  # the probabilities of explaining a finding, and of failing to

_KEPT_CELLS = 2**24  # of the tables that the reverse pass keeps. It works out any others again


class Cause(NamedTuple):
    """The probability of each of its states, and for each finding that it may explain the odds in each
    state."""

    chances: Sequence[Scalar]
    effects: dict[int, Sequence[Odds]]


class Step(NamedTuple):
    """It adds the axes of some findings, takes one cause, and drops the axes of some findings as explained.

    `axes` are the findings that the table has in between.
    """

    cause: int
    axes: list[int]
    opened: list[int]
    closed: list[int]


def schedule(causes: Sequence[Cause], widest: int) -> list[Step] | None:
    """Finishes one finding at a time, always one that brings in the fewest others. None if that is too
    wide."""
    waiting: dict[int, set[int]] = {}
    for place, cause in enumerate(causes):
        for finding in cause.effects:
            waiting.setdefault(finding, set()).add(place)
    steps, held = list[Step](), set[int]()

    def brought(places: set[int]) -> int:
        return len({finding for place in places for finding in causes[place].effects} - held)

    while waiting:
        places = waiting[min(held or waiting, key=lambda f: (brought(waiting[f]), len(waiting[f])))]
        for place in sorted(places, key=lambda place: (brought({place}), place)):
            opened = [finding for finding in causes[place].effects if finding not in held]
            held.update(opened)
            if len(held) > widest:
                return None
            for finding in causes[place].effects:
                waiting[finding].remove(place)
            closed = [finding for finding in causes[place].effects if not waiting[finding]]
            steps.append(Step(place, list(held), opened, closed))
            for finding in closed:
                held.remove(finding)
                del waiting[finding]
    turn = {finding: (turn, finding) for turn, step in enumerate(steps) for finding in step.closed}
    for step in steps:  # the busiest findings get the outer axes, along which NumPy is quickest
        step.axes.sort(key=turn.__getitem__)
    return steps


def products(causes: Sequence[Cause], steps: Sequence[Step]) -> float:
    """About how many multiplications a forward pass takes."""
    return sum(2.0 ** len(step.axes) * (2 + len(causes[step.cause].effects)) for step in steps)


def cells(steps: Sequence[Step]) -> float:
    """At most how many cells a reverse pass holds at once."""
    sizes = [2.0 ** len(step.axes) for step in steps]
    return min(sum(sizes), _KEPT_CELLS) + max(sizes, default=0) * (5 + len(steps).bit_length())


class Passes:
    """Along each axis of a table, the finding is first explained and then not. Tables are flat."""

    def __init__(
        self, causes: Sequence[Cause], leaks: Sequence[Odds], steps: Sequence[Step], dtype: type
    ) -> None:
        self._causes, self._leaks, self._steps, self._dtype = causes, leaks, steps, dtype
        self._given: dict[int, list[Scalar]] = {}

    def probability(self) -> Scalar:
        return self._forward(np.ones(1, self._dtype), self._steps)[0]

    def given_each_state(self) -> dict[int, list[Scalar]]:
        """The probability given each state of each cause that has effects."""
        self._backward(np.ones(1, self._dtype), self._steps, np.ones(1, self._dtype))
        return self._given

    def _numbers(self, numbers: Sequence[Scalar]) -> np.ndarray:
        return np.array(numbers, self._dtype)

    def _forward(self, table: np.ndarray, steps: Sequence[Step]) -> np.ndarray:
        for step in steps:
            before, cause, after = self._opened(table, step), self._causes[step.cause], None
            for state, chance in enumerate(self._numbers(cause.chances)):
                if chance:
                    part = before * chance
                    for explained, unexplained, hit, miss in self._links(part, step, state):
                        explained += hit * unexplained
                        unexplained *= miss
                    after = part if after is None else np.add(after, part, out=after)
            assert after is not None
            table = after.reshape([2] * len(step.axes))[self._where_closed(step)].ravel()
        return table

    def _backward(self, table: np.ndarray, steps: Sequence[Step], rest: np.ndarray) -> np.ndarray:
        """`table` is the one before the steps. `rest` is the probability, from each cell after them, that all
        the findings will be explained; the result is the same before them."""
        if len(steps) > 1 and sum(2 ** len(step.axes) for step in steps) > _KEPT_CELLS:
            early, late = steps[: len(steps) // 2], steps[len(steps) // 2 :]
            rest = self._backward(self._forward(table, early), late, rest)
            return self._backward(table, early, rest)
        tables = [table]
        for step in steps[:-1]:
            tables.append(self._forward(tables[-1], [step]))
        for step in reversed(steps):
            before, after = self._opened(tables.pop(), step), rest
            if step.closed:
                after = np.zeros(len(before), self._dtype)
                closed = after.reshape([2] * len(step.axes))[self._where_closed(step)]
                closed[...] = rest.reshape(closed.shape)
            self._given[step.cause], rest = [], np.zeros(len(before), self._dtype)
            for state, chance in enumerate(self._numbers(self._causes[step.cause].chances)):
                part = after.copy()
                for explained, unexplained, hit, miss in self._links(part, step, state):
                    unexplained *= miss
                    unexplained += hit * explained
                self._given[step.cause].append((before * part).sum())
                rest += np.multiply(part, chance, out=part)
            for axis in sorted(map(step.axes.index, step.opened), reverse=True):
                halves, (hit, miss) = (
                    rest.reshape(2**axis, 2, -1),
                    self._numbers(self._leaks[step.axes[axis]]),
                )
                rest = (hit * halves[:, 0] + miss * halves[:, 1]).ravel()
        return rest

    def _opened(self, table: np.ndarray, step: Step) -> np.ndarray:
        for axis in sorted(map(step.axes.index, step.opened)):
            leak = self._numbers(self._leaks[step.axes[axis]])
            table = (table.reshape(2**axis, 1, -1) * leak[:, None]).ravel()
        return table

    def _where_closed(self, step: Step) -> tuple[slice, ...]:
        return tuple(slice(1 if finding in step.closed else 2) for finding in step.axes)

    def _links(self, table: np.ndarray, step: Step, state: int) -> Iterator[tuple[Scalar, ...]]:
        """For each finding that the state may explain: the table's two halves, and the odds."""
        for finding, odds in self._causes[step.cause].effects.items():
            if odds[state][0]:
                halves = table.reshape(2 ** step.axes.index(finding), 2, -1)
                yield halves[:, 0], halves[:, 1], *self._numbers(odds[state])
