"""Adds up the weights of all the ways to draw, a step at a time, merging those that leave the same state.

A state is the slots of the program that are still to be read. Beside it, each step keeps its own record of
what has been used up. The widest sum is kept out of the state: its weights are the digits of one long
integer, so that adding to the sum is a shift.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

from ponder.inference.counting.circuit import Circuit, Declined, Node
from ponder.inference.counting.program import Analysis, Broken, Instruction, Program, Slot, Tops, run

Used = tuple[int, ...]
Inputs = tuple[int, ...]
Caps = tuple[float, ...]
State = tuple[Any, ...]
Weights = dict[State, dict[Used, int]]

SAMPLES = 4  # values that stand for all their like

_WIDE_SUM = 8
_FEW_INPUTS = 200


class Step(Protocol):
    """Steps with the same `kind`, unless it is None, have the same moves. One stands for `repeats` of
    them."""

    @property
    def kind(self) -> Hashable: ...

    @property
    def repeats(self) -> int: ...

    @property
    def is_sample(self) -> bool: ...

    def inputs(self, used: Used | None, caps: Sequence[float]) -> Iterable[Inputs]:
        """Those that can occur, or given None all there are. An input at its cap stands for any from there
        on."""

    def moves(
        self, used: Used, inputs: Inputs, caps: Sequence[float], is_run: bool
    ) -> Iterable[tuple[Used, int]]:
        """What is used up afterwards, each with the weight of getting there."""

    def remainder(self, used: Used) -> int:
        """The weight of all the ways to finish the drawing after this step."""


class Order(NamedTuple):
    """A way through the draws. `roots` are the condition and the outputs, in terms of the steps' inputs."""

    steps: Sequence[Step]
    start: Used
    roots: Sequence[Node]
    tops: Tops
    width: int


class _Pass:
    """Some instructions, between two lists of live slots, with their results remembered."""

    def __init__(
        self, sweep: _Sweep, instructions: Sequence[Instruction], step: Step | None = None, caps: Caps = ()
    ) -> None:
        self.sweep, self.instructions, self.step, self.caps = sweep, instructions, step, caps
        self.before: list[Slot] = []
        self.after: list[Slot] = []
        self.length = 1  # more in a run of like steps
        self.following: _Pass | None = None
        self.previous: Step | None = None
        self.sums: list[tuple[Slot, float]] | None = None  # if its one input is only added to these
        self.results: dict[State, dict[Inputs, tuple[State, int] | None]] = defaultdict(dict)
        self._settled: dict[State, tuple[State, int] | None] = {}

    def prepare(self) -> None:
        written = {target for _, target, _ in self.instructions}
        self._fresh = [
            (slot, self.sweep.memory[slot]) for slot in (written | set(self.after)) - set(self.before)
        ]
        self._read = _reader(self.after)

    def caps_in(self, state: State) -> Caps:
        """A count stops mattering sooner when the sums that it adds to are already near their own caps."""
        if not self.sums:
            return self.caps
        held = dict(zip(self.before, state))
        room = max(cap - held.get(slot, 0) for slot, cap in self.sums)
        return (max(min(room, self.caps[0]), 0),)

    def result(self, state: State, inputs: Inputs) -> tuple[State, int] | None:
        """The next state and what is added to the wide sum; None if the condition fails."""
        known = self.results[state]
        if inputs not in known:
            memory, wide = self.sweep.scratch, self.sweep.wide
            self.sweep.work.spend(2 + len(self.instructions) / 3)
            for slot, value in self._fresh:
                memory[slot] = value
            for slot, value in zip(self.before, state):
                memory[slot] = value
            memory[: len(inputs)], memory[wide] = inputs, 0
            try:
                run(self.instructions, memory)
                known[inputs] = self._read(memory), memory[wide]
            except Broken:
                known[inputs] = None
        return known[inputs]

    def settled(self, state: State) -> tuple[State, int] | None:
        """The last state and the rest of the wide sum, if no input from this pass on can change them."""
        trail, current = [], self
        found: tuple[State, int] | None = None
        while state not in current._settled:
            only = current._only_result(state)
            trail.append((current, state, only[1] if only else 0))
            if only is None or current.following is None:
                found = only and (only[0], 0)
                break
            current, state = current.following, only[0]
        else:
            found = current._settled[state]
        for visited, start, added in reversed(trail):
            found = visited._settled[start] = found and (found[0], found[1] + added)
        return found

    def _only_result(self, state: State) -> tuple[State, int] | None:
        first = None
        for count, inputs in enumerate(self.step.inputs(None, self.caps_in(state)) if self.step else [()]):
            result = self.result(state, inputs)
            if result is None or (first := first or result) != result or count > _FEW_INPUTS:
                return None
        return first if self.length == 1 or first == (state, 0) else None


def _reader(slots: Sequence[Slot]) -> Callable[[list[Any]], State]:
    return itemgetter(*slots) if len(slots) > 1 else lambda memory: tuple([memory[slot] for slot in slots])


def sweep(circuit: Circuit, order: Order, total: int) -> dict[tuple[Any, ...], int]:
    """The weight of each combination of the outputs' values together with the condition, out of `total`."""
    return _Sweep(circuit, order, total).outcomes()


class _Sweep:
    def __init__(self, circuit: Circuit, order: Order, total: int) -> None:
        self.order, self.work = order, circuit.work
        analysis = Analysis(circuit, order.roots[0], order.roots[1:], order.tops)
        inputs = {circuit.args[node]: node for node in analysis.nodes if circuit.ops[node] == "input"}
        width = order.width
        program = Program(analysis, len(order.steps), width)
        stages = program.finish(order.roots)
        self.memory, self.roots = [*program.memory, 0], [program.slots[root] for root in order.roots]
        self.scratch = list(self.memory)
        self.last = stages[-1].rest
        stages[-1] = stages[-1]._replace(rest=())
        self.wide = self._widest_sum(program, [i for stage in stages for i in (*stage.own, *stage.rest)])
        self.digit = 8 * (total.bit_length() // 8 + 1)
        self.effort = 0.3 + total.bit_length() / 2_000  # of one move, in steps of work
        caps = [
            tuple(analysis.caps.get(inputs.get((step, place), -1), 0) for place in range(width))
            for step in range(len(stages))
        ]
        self.passes = list(self._passes(zip(order.steps, caps, stages)))
        places = {id(step): place for place, step in enumerate(order.steps)}
        for current in self.passes:
            if current.step and current.length == width == 1 and len(order.start) == 1 and current.step.kind:
                place = places[id(current.step)]
                current.sums, current.previous = (
                    program.sums_fed_by(place, 0),
                    order.steps[place - 1] if place else None,
                )
        self._find_live_slots()
        self.finished: dict[State, int] = defaultdict(int)

    def _widest_sum(self, program: Program, instructions: list[Instruction]) -> Slot:
        """Of those that nothing reads until the end; or else a spare slot."""
        analysis, read = (
            program.analysis,
            {s for _, target, sources in instructions for s in sources if s != target},
        )
        widths = {
            slot: min(top, analysis.caps[node])
            for node, slot in program.slots.items()
            if program.is_running_sum(node) and slot not in read and (top := analysis.tops[node])
            if top <= _WIDE_SUM * analysis.caps[node] and analysis.fatal.get(node, math.inf) > 4 * _WIDE_SUM
        }
        slot = max(widths, key=widths.__getitem__, default=None)
        if slot is None or widths[slot] < _WIDE_SUM or len(self.order.steps) < 2:
            self.span = 1
            return len(self.memory) - 1
        self.span = int(widths[slot])
        return slot

    def _passes(self, stages: Iterable[tuple[Step, tuple[float, ...], Any]]) -> Iterator[_Pass]:
        """Like steps that only add to running results form a run, in which their order does not matter."""
        pending: list[tuple[Step, tuple[float, ...], Any]] = []

        def flushed() -> Iterator[_Pass]:
            (step, caps, first), rest = pending[-1], pending[-1][2].rest
            length = sum(entry[0].repeats for entry in pending)
            if sum(entry[0].is_sample for entry in pending) % SAMPLES:
                raise Declined  # the samples do not act alike and apart, so they cannot stand for more
            if length < 3:
                yield from (_Pass(self, (*s.own, *s.rest), each, limits) for each, limits, s in pending)
                return
            opening, together = _Pass(self, ()), _Pass(self, first.own, step, caps)
            together.length = length
            yield from (opening, together, *([_Pass(self, rest)] if rest else []))

        for step, caps, stage in stages:
            if pending:
                before, limits, previous = pending[-1]
                if step.kind is None or (step.kind, caps, stage.own, ()) != (
                    before.kind,
                    limits,
                    previous.own,
                    previous.rest,
                ):
                    yield from flushed()
                    pending = []
            pending.append((step, caps, stage))
        yield from flushed()

    def _find_live_slots(self) -> None:
        """A slot is in the state from when it is first written until it is last read."""
        opened = {}
        for place, current in reversed(list(enumerate(self.passes))):
            opened.update(
                dict.fromkeys((t for _, t, _ in current.instructions), place - (current.length > 1))
            )
        needed = {*self.roots, *(slot for _, _, sources in self.last for slot in sources)}
        following = None
        for place, current in reversed(list(enumerate(self.passes))):
            current.after = sorted(s for s in needed if s != self.wide and opened.get(s, math.inf) <= place)
            needed = set(current.after)
            for _, target, sources in reversed(current.instructions):
                needed.discard(target)
                needed.update(sources)
            current.before = sorted(s for s in needed if s != self.wide and opened.get(s, math.inf) < place)
            current.following, following = following, current
            current.prepare()
            self.work.spend(10 + len(current.after))

    def outcomes(self) -> dict[tuple[Any, ...], int]:
        weights: Weights = {(): {self.order.start: 1}}
        for current in self.passes:
            if current.step is None:
                weights = self._changed(weights, current, ())
            elif current.length > 1:
                weights = self._after_run(weights, current)
            else:
                weights = self._after_step(weights, current, _Moves(current))
        remainder = cache(self.order.steps[-1].remainder)
        for state, row in weights.items():
            self.finished[state] += sum(weight * remainder(used) for used, weight in row.items())
        return self._read_out()

    def _changed(self, weights: Weights, current: _Pass, inputs: Inputs) -> Weights:
        """After a move that uses nothing up and weighs 1."""
        changed: Weights = defaultdict(dict)
        for state, row in weights.items():
            if result := current.result(state, inputs):
                _add_row(changed[result[0]], row, 1 << result[1] * self.digit)
                self.work.spend(len(row) * self.effort * self.span)
        return changed

    def _after_step(self, weights: Weights, current: _Pass, moves: _Moves) -> Weights:
        """In a run, only the moves that use something up."""
        after: Weights = defaultdict(dict)
        digit, following = self.digit, current.following if current.length == 1 else None
        for state, row in weights.items():
            known, count, caps = current.results[state], 0, current.caps_in(state)
            for used, weight in row.items():
                for inputs in moves.inputs(used, caps):
                    result = known[inputs] if inputs in known else current.result(state, inputs)
                    if result is None:
                        continue
                    end = (
                        following.settled(result[0]) if following else current.length == 1 and (result[0], 0)
                    )
                    if end:
                        self.finished[end[0]] += (
                            weight * moves.to_the_end(used, inputs, caps) << (result[1] + end[1]) * digit
                        )
                        count += 1
                        continue
                    target, shift, options = after[result[0]], result[1] * digit, moves.of(used, inputs, caps)
                    count += len(options)
                    for now, ways in options:
                        moved = weight * ways << shift
                        target[now] = target[now] + moved if now in target else moved
                self.work.spend(2 + count * (self.effort + weight.bit_length() / 8_000))
                count = 0
        return after

    def _after_run(self, weights: Weights, current: _Pass) -> Weights:
        """Choose the k steps of the run that use anything up, and take those first."""
        moves, empty = _Moves(current), (0,) * len(current.caps)
        total: Weights = defaultdict(dict)
        for taken in range(current.length + 1):
            if taken:
                skipped = (
                    self._changed(total, current, empty) if self._has_effect(total, current, empty) else total
                )
                if not weights and skipped is total:
                    break
                total, weights = skipped, self._after_step(weights, current, moves)
            ways = math.comb(current.length, taken) if weights else 0
            for state, row in weights.items():
                _add_row(total[state], row, ways)
        return total

    @staticmethod
    def _has_effect(weights: Weights, current: _Pass, inputs: Inputs) -> bool:
        return any(current.result(state, inputs) != (state, 0) for state in weights)

    def _read_out(self) -> dict[tuple[Any, ...], int]:
        outcomes: dict[tuple[Any, ...], int] = defaultdict(int)
        read, live = _reader(self.roots[1:]), self.passes[-1].after
        for state, packed in self.finished.items():
            for amount, weight in self._digits(packed):
                memory = list(self.memory)
                for slot, value in zip(live, state):
                    memory[slot] = value
                memory[self.wide] += amount
                self.work.spend(2 + len(self.last) / 3 + len(memory) / 100)
                try:
                    run(self.last, memory)
                except Broken:
                    continue
                if memory[self.roots[0]]:
                    outcomes[read(memory)] += weight
        return outcomes

    def _digits(self, packed: int) -> Iterator[tuple[int, int]]:
        size = self.digit // 8
        data = packed.to_bytes(-(-packed.bit_length() // self.digit) * size, "little")
        digits = (int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size))
        return ((amount, weight) for amount, weight in enumerate(digits) if weight)


def _add_row(target: dict[Used, int], row: dict[Used, int], factor: int) -> None:
    for used, weight in row.items():
        target[used] = target.get(used, 0) + weight * factor


class _Moves:
    """A step's moves, each worked out when it is first needed."""

    def __init__(self, current: _Pass) -> None:
        step, is_run, work = current.step, current.length > 1, current.sweep.work
        assert step is not None
        remainder, effort = cache(step.remainder), 1.5 + current.sweep.effort

        def inputs(used: Used, caps: Caps) -> list[Inputs]:
            found = list(step.inputs(used, caps))
            work.spend(2 + len(found) / 4)
            return found

        def moves(used: Used, inputs: Inputs, caps: Caps) -> list[tuple[Used, int]]:
            found = [move for move in step.moves(used, inputs, caps, is_run) if not is_run or move[0] != used]
            work.spend(2 + len(found) * effort)
            return found

        def to_the_end(used: Used, given: Inputs, caps: Caps) -> int:
            if current.sums and given == caps and current.previous:
                # All the ways, less the few in which the count stays below its cap.
                return current.previous.remainder(used) - sum(
                    self.to_the_end(used, (count,), caps) for count in range(given[0])
                )
            return sum(ways * remainder(now) for now, ways in self.of(used, given, caps))

        self.inputs, self.of, self.to_the_end = cache(inputs), cache(moves), cache(to_the_end)
