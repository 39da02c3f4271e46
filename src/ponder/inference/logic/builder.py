"""Builds the diagrams of a circuit, in several orders side by side until one is finished."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ponder.errors import TooLarge
from ponder.inference.logic.kernels import DEPTH, DONE, NODES, STEPS, TEST, Store, build, move, quickest
from ponder.inference.logic.modules import Module
from ponder.inference.logic.orders import ORDERS
from ponder.inference.logic.weights import require_room
from ponder.limits import MAX_DIAGRAM_STEPS

_FIRST_NODES, _MOST_NODES = 2**8, 2**29
_QUICK_GROWTH = 2**20  # below it a store grows fourfold
_NODE_BYTES = 80  # in a store, with its probabilities and slopes, and its share of the store before
_FEWEST_STEPS, _MOST_STEPS = 500, 2**20  # in one call; the second so that Ctrl-C is heard
_STEPS_PER_INSTRUCTION = 100  # that take as long as it does to find an order and write its program
_LEAD = 4  # how many times the others' steps the order that has come furthest may take


class Builder:
    """The diagrams of the modules' gates, in one order of the variables.

    `variables` are the circuit's nodes by level, and `spans` each module's levels.
    """

    def __init__(self, modules: Sequence[Module], order: Callable[[Module], list[int]], race: Race) -> None:
        self.variables, self.spans, self._race = list[int](), list[tuple[int, int]](), race
        self._instructions: list[dict[int, int]] = []
        program: list[tuple[int, int]] = []
        for module in modules:
            start = len(self.variables)
            self.variables += order(module) if len(module.gates) > 1 else module.variables
            self.spans.append((start, len(self.variables)))
            self._write(program, module, start, module is modules[-1])
        self.program = np.array([*program, (TEST, 0)], np.int64)[:-1]
        self.results = np.zeros((len(program), 2), np.int64)
        self.first_test = 1 + len(self.variables)  # node 1 + l holds the event of level l, if it has one
        size = max(_FIRST_NODES, 1 << (4 * self.first_test).bit_length())
        race.require_room(size)
        stack, progress = np.zeros((self.first_test + 1, 4), np.int64), np.zeros(4, np.int64)
        self.store = _empty(size, stack, progress)
        self.store.nodes[: self.first_test], progress[NODES] = len(self.variables), self.first_test

    def _write(self, program: list[tuple[int, int]], module: Module, start: int, is_last: bool) -> None:
        """A gate takes its inputs from the lowest up, so that each conjunction adds to the top of the
        last."""
        levels = {node: level for level, node in enumerate(self.variables[start:], start)}
        at = {node: 2 * (len(program) + level - start) for node, level in levels.items()}
        program += [(TEST, level) for level in levels.values()]
        for node, inputs in list(module.gates.items())[: -1 if is_last else None]:
            first, *others = sorted(inputs, key=lambda literal: -levels[literal >> 1])
            so_far = at[first >> 1] ^ (first & 1)
            for literal in others:
                program.append((so_far, at[literal >> 1] ^ (literal & 1)))
                so_far = 2 * len(program) - 2
            at[node], levels[node] = so_far, levels[others[-1] >> 1]
        self._instructions.append(at)

    @property
    def steps(self) -> int:
        return int(self.store.progress[STEPS])

    @property
    def size(self) -> int:
        return int(self.store.progress[NODES])

    def edge(self, literal: int, module: int = -1) -> int:
        """The diagram of a literal of some module, by default the last."""
        if literal < 2:
            return literal
        return int(self.results[self._instructions[module][literal >> 1] >> 1, 0]) ^ (literal & 1)

    def reach(self, steps: int) -> int:
        """How many instructions it had finished after so many steps."""
        return int(self.results[: self.store.progress[DONE], 1].searchsorted(steps, "right"))

    def advance(self, last_step: int) -> bool:
        """Go on up to some number of steps in all, and say whether every gate is then built."""
        return self._run(self.program, self.results, last_step)

    def conjoin(self, one: int, other: int) -> int:
        """The conjunction of two edges, once every gate is built."""
        if min(one, other) < 2:
            return 1 if 1 in (one, other) else max(one, other)
        program, results = np.array([[0, 0], [0, 0], [0, 2]]), np.array([[one, 0], [other, 0], [0, 0]])
        self.store.progress[DONE] = 2
        if not self._run(program, results, MAX_DIAGRAM_STEPS):
            raise too_long()
        return int(results[2, 0])

    def forget(self, kept: int) -> None:
        """Drop all but the first nodes."""
        old = self.store
        old.progress[NODES], old.progress[DEPTH], old.buckets[:], old.cache[:] = kept, 0, 0, 0
        quickest(move, kept)(old, old, self.first_test)

    def _run(self, program: np.ndarray, results: np.ndarray, last_step: int) -> bool:
        progress, start = self.store.progress, self.steps
        while progress[DONE] < len(program) and self.steps < last_step:
            # The cache has to keep up with the steps too, or work would be done over and over.
            size, since = (
                len(self.store.nodes),
                self.steps - int(results[max(progress[DONE] - 1, 0), 1] or start),
            )
            if progress[NODES] + progress[DEPTH] + 1 >= size or since > 4 * size:
                self._grow(size * (4 if size < _QUICK_GROWTH else 2))
            steps = min(last_step - self.steps, max(_FEWEST_STEPS, self.steps - start), _MOST_STEPS)
            before = self.steps
            quickest(build, steps)(self.store, program, results, before + steps)
            self._race.count(self.steps - before)
        return progress[DONE] == len(program)

    def _grow(self, size: int) -> None:
        old = self.store
        self._race.require_room(size - len(old.nodes) * (self in self._race.builders))
        self.store = _empty(size, old.stack, old.progress)
        quickest(move, len(old.nodes) / 2)(old, self.store, self.first_test)


def _empty(size: int, stack: np.ndarray, progress: np.ndarray) -> Store:
    nodes, buckets = np.empty((size, 4), np.int32), np.zeros(size, np.int32)
    return Store(nodes, buckets, np.zeros((size, 3), np.int32), stack, progress)


class Race:
    """Builders that share the memory budget. `on_steps` is told the steps of them all from time to time, and
    may raise to stop them."""

    def __init__(self, on_steps: Callable[[int], None]) -> None:
        self.builders, self._steps, self._on_steps = list[Builder](), 0, on_steps

    def count(self, steps: int) -> None:
        self._steps += steps
        self._on_steps(self._steps)

    def require_room(self, more: int) -> None:
        nodes = more + sum(len(builder.store.nodes) for builder in self.builders)
        require_room(nodes * _NODE_BYTES if nodes <= _MOST_NODES else math.inf)

    def winner(self, modules: Sequence[Module]) -> Builder:
        """In each round every order takes the same number of steps, and the one that comes furthest with them
        takes several times as many. When memory runs out, the one that is furthest behind is dropped."""
        builders, steps = self.builders, 0
        try:
            for order in ORDERS:
                builders.append(Builder(modules, order, self))
                steps = _STEPS_PER_INSTRUCTION * len(builders[0].program)
                if builders[-1].advance(steps):
                    return builders[-1]
            while self._steps < MAX_DIAGRAM_STEPS:
                builders.sort(key=lambda builder: -builder.reach(steps))
                try:
                    for place in range(len(builders)):
                        if builders[place].advance(steps * 3 // 2 if place else _LEAD * steps):
                            return builders[place]
                    steps = steps * 3 // 2
                except TooLarge:
                    if len(builders) == 1:
                        raise
                    builders.pop()
            raise too_long()
        finally:
            builders.clear()  # which frees the others at once


def too_long() -> TooLarge:
    return TooLarge(
        f"this question is too large to answer exactly: a diagram takes over {MAX_DIAGRAM_STEPS:,} steps",
        hint='for an estimate, use ponder ask with --method sample-complete (or method="sample-complete")',
        suggests_sampling=True,
    )
