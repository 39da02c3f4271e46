"""Weighs a circuit that is mostly constraints by searching it from the top, as model counters do."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.inference.logic import search_kernels as k
from ponder.inference.logic.builder import too_long
from ponder.inference.logic.circuit import ALWAYS, NEVER, Circuit
from ponder.inference.logic.kernels import quickest
from ponder.inference.logic.weights import require_plain_room, require_room, rows_of
from ponder.inference.seeds import generator
from ponder.inference.solutions import Diagrammed
from ponder.limits import MAX_DIAGRAM_STEPS

_WORK_PER_STEP = 30  # literals that are looked at in the time of one step of a conjunction
_PLAIN_WORK_PER_STEP = 3  # the same, uncompiled
_LEAST_WORK, _MOST_WORK = 10_000, 30_000_000  # in one call; the second so that Ctrl-C is heard
_MOST_BUCKET_BITS = 21


class Trace:
    """It answers as a `Diagram` does, about the `evidence` alone or together with one of the `literals`."""

    def __init__(
        self,
        circuit: Circuit,
        evidence: int,
        literals: Sequence[int],
        numbers: NumberType,
        on_steps: Callable[[int], None],
    ) -> None:
        self._evidence, self._events = evidence, circuit.chances
        self._variables, clauses = _clauses(circuit, evidence, literals)
        search = _finished(_start(len(self._variables) + 1, clauses), on_steps)
        self._cases = search.nodes[1 : search.state[k.NODES], :2].tolist()
        self.working = Diagrammed(len(circuit.chances), 0, len(self._cases))
        require_plain_room(search.state[k.ITEMS], circuit.chances.values(), numbers)
        self._items = search.items[: search.state[k.ITEMS]].tolist()
        ones = rows_of(np.ones(2), numbers)[0]
        weights = [ones, *(circuit.chances.get(node, ones) for node in self._variables)]
        self._values = values = [*chain(*weights), *map(sum, weights), 0]
        for cases in self._cases:
            values.append(sum(self._product(case) for case in cases if case != k.NO_CASE))

    def _factors(self, case: int) -> list[int]:
        return self._items[case + 1 : case + 1 + self._items[case]]

    def _product(self, case: int) -> Scalar:
        return math.prod(map(self._values.__getitem__, self._factors(case)))

    @cached_property
    def _joint(self) -> dict[int, Scalar]:
        """The reverse pass. A component's share of the total flows to its cases, and on to all their
        items."""
        values, count = self._values, len(self._variables) + 1
        flows: list[Scalar] = [0] * (len(values) - 1) + values[-1:]
        for node, cases in zip(range(len(values) - 1, 0, -1), reversed(self._cases)):
            for case in cases:
                if case != k.NO_CASE and flows[node]:
                    flow = flows[node] * self._product(case) / values[node]
                    for item in self._factors(case):
                        flows[item] += flow
        joint = {ALWAYS: values[-1], NEVER: 0}
        for node, variable in self._variables.items():
            free = flows[2 * count + variable] / values[2 * count + variable]
            for side in (0, 1):
                joint[2 * node + side] = flows[2 * variable + side] + free * values[2 * variable + side]
        return joint

    def probability(self, literal: int, other: int = ALWAYS) -> Scalar:
        return self._values[-1] if literal == self._evidence else self._joint[literal]

    def both_ways(self, literal: int, other: int) -> tuple[Scalar, Scalar]:
        return self._joint[literal], self._joint[literal ^ 1]

    def with_events(self, literal: int) -> dict[int, Scalar]:
        return self._joint


def _clauses(
    circuit: Circuit, evidence: int, literals: Sequence[int]
) -> tuple[dict[int, int], list[list[int]]]:
    """A variable for each event and for each gate that is not itself a clause of the evidence."""
    clauses, stack, seen = [], [evidence], {ALWAYS}
    while stack:
        if (literal := stack.pop()) not in seen:
            seen.add(literal)
            if (inputs := circuit.inputs[literal >> 1]) and not literal & 1:
                stack += inputs
            else:
                clauses.append([each ^ 1 for each in inputs] or [literal] * (literal != NEVER))
    nodes = circuit.below(chain(literals, *clauses, (2 * event for event in circuit.chances)))
    for node in nodes:
        if inputs := circuit.inputs[node]:
            clauses += [
                [2 * node, *(each ^ 1 for each in inputs)],
                *([2 * node + 1, each] for each in inputs),
            ]
    variables = {node: variable for variable, node in enumerate(nodes, 1)}
    return variables, [[2 * variables[each >> 1] + (each & 1) for each in clause] for clause in clauses]


def _start(count: int, given: list[list[int]]) -> k.Search:
    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.int64)

    clauses, watches, mentions = [0] * k.HEADER, [0] * (2 * count), [list[int]() for _ in range(count)]
    for clause in given:
        if len(clause) > 1:
            place = len(clauses)
            clauses += [len(clause), watches[clause[0]], watches[clause[1]], *clause]
            watches[clause[0]] = watches[clause[1]] = place
            for literal in clause:
                mentions[literal >> 1].append(place)
    units = sorted({clause[0] for clause in given if len(clause) == 1})
    is_refuted = [] in given or len({unit >> 1 for unit in units}) < len(units)
    search = k.Search(
        state=zeros(k.PHASE + 1),
        clauses=np.array(clauses),
        watches=np.array(watches),
        first_mention=np.cumsum([0, *map(len, mentions)]),
        mentions=np.array([*chain(*mentions)], np.int64),
        holds=np.zeros(2 * count, np.int8),
        levels=zeros(count),
        reasons=zeros(count),
        trail=zeros(count),
        stamps=zeros(count),
        clause_stamps=zeros(len(clauses)),
        order=np.arange(count),
        queue=zeros(count),
        scores=np.zeros(count),
        activity=np.zeros(count),
        keys=generator(0).integers(2**63, size=(count + len(clauses), 2)),
        frames=zeros(count + 1, k.FIRST_CASE + 1),
        parts=zeros(2 * count, k.NODE + 1),
        nodes=zeros(1, k.NODE + 1),
        buckets=zeros(1 << min(_MOST_BUCKET_BITS, 4 + count // 8)),
        items=zeros(1),
    )
    state, root = search.state, search.frames[0]
    state[k.STORED], state[k.NODES], state[k.PHASE] = len(clauses), 1, k.FAILED if is_refuted else k.OPENING
    root[k.FIRST_PART], root[k.OLD_NODES], root[k.FIRST_CASE], search.parts[0, :2] = (
        1,
        1,
        k.NO_CASE,
        (1, count),
    )
    if not is_refuted:
        search.trail[: len(units)], search.holds[units], state[k.ASSIGNED] = units, 1, len(units)
    return search


def _finished(search: k.Search, on_steps: Callable[[int], None]) -> k.Search:
    state, spare = search.state, len(search.stamps) + k.HEADER + 1
    while state[k.PHASE] != k.FINISHED:
        for field, used in (("clauses", k.STORED), ("nodes", k.NODES), ("items", k.ITEMS)):
            if len(old := getattr(search, field)) < state[used] + spare:
                require_room(2 * old.nbytes + sum(array.nbytes for array in search))
                larger = np.zeros((2 * (len(old) + spare), *old.shape[1:]), np.int64)
                larger[: len(old)] = old
                search = search._replace(**{field: larger})
        work = min(max(_LEAST_WORK, done := int(state[k.WORK])), _MOST_WORK)
        if done > _WORK_PER_STEP * MAX_DIAGRAM_STEPS:
            raise too_long()
        on_steps(done // _WORK_PER_STEP)
        quickest(k.advance, work / _PLAIN_WORK_PER_STEP)(search, done + work)
    return search
