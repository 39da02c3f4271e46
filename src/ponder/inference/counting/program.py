"""A circuit over the inputs of some steps, as instructions that work out each node as soon as it can be.

A fold keeps a running result. A count that is only compared with constants stops at the last value that
matters, and a running result that already breaks the condition ends its branch of the sweep.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from ponder.inference.counting.circuit import FOLDS, FUNCTIONS, LEAVES, TRUTH_OPERATIONS, Circuit, Node

Slot = int
Tops = dict[Node, int | None]
Instruction = tuple[Callable[..., Any], Slot, tuple[Slot, ...]]

_MONOTONE: dict[str, Callable[[list[int]], int]] = {
    "+": sum,
    "*": math.prod,
    "min": min,
    "max": max,
    "if": max,
    "less": operator.itemgetter(0),
    "share": lambda tops: tops[0] // tops[1],
}
_JOINS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "min": min,
    "max": max,
    "bag": lambda bag, item: FUNCTIONS["bag"](*bag, item),
}


class Broken(Exception):
    """The condition cannot hold any more."""


@cache
def _joiner(op: str, cap: float, fatal: float) -> Callable[[Any, Any], Any]:
    """Adds an operand to a running result. A conjunction is fatal once it is false, and the rest once
    large."""
    join = _JOINS[op]

    def checked(result: Any, operand: Any) -> Any:
        result = join(result, operand)
        if (not result if op == "and" else result >= fatal) and fatal < math.inf:
            raise Broken
        return min(result, cap)

    if fatal < math.inf:
        return checked
    return join if cap == math.inf else lambda result, operand: min(join(result, operand), cap)


def upper_bounds(circuit: Circuit, nodes: Sequence[Node], known: Tops) -> Tops:
    """For each node that is a natural number or a truth, a bound on it; for any other, None."""
    tops = dict(known)
    for node in nodes:
        if node not in tops:
            tops[node] = _upper_bound(circuit, node, tops)
    return tops


def _upper_bound(circuit: Circuit, node: Node, tops: Tops) -> int | None:
    op, args = circuit.ops[node], circuit.args[node]
    if op in TRUTH_OPERATIONS:
        return 1
    if op in ("const", "entry"):
        table = args if op == "const" else circuit.args[args[0]][0]
        return max(table) if all(isinstance(cell, int) and cell >= 0 for cell in table) else None
    if op not in _MONOTONE:
        return None
    operands = args[1:] if op == "if" else args
    parts = [top for arg in operands if (top := tops[arg]) is not None]
    return _MONOTONE[op](parts) if len(parts) == len(operands) else None


class Analysis:
    """What can be said of each node without any values.

    From `caps[node]` on, a natural number's
    value makes no difference. From `fatal[node]` on, or if it is a conjunction and false, the condition
    fails.
    """

    def __init__(self, circuit: Circuit, condition: Node, outputs: Sequence[Node], tops: Tops) -> None:
        self.circuit, self.nodes = circuit, circuit.below([condition, *outputs])
        self.tops = upper_bounds(circuit, self.nodes, tops)
        self.caps: dict[Node, float] = dict.fromkeys(self.nodes, 0) | dict.fromkeys(
            [condition, *outputs], math.inf
        )
        for node in reversed(self.nodes):
            if self.tops[node] is None:
                self.caps[node] = math.inf
            for child in circuit.children(node):
                self.caps[child] = max(self.caps[child], self._cap_of_operand(node, child))
        self.fatal: dict[Node, float] = {}
        self._forbid(condition, False)

    def _constant_beside(self, node: Node, child: Node) -> Any:
        """The other operand of two, if that is a number."""
        first, second = self.circuit.args[node]
        other = second if first == child else first
        value = self.circuit.args[other][0] if self.circuit.ops[other] == "const" else None
        return None if isinstance(value, (str, tuple)) else value

    def _cap_of_operand(self, node: Node, child: Node) -> float:
        op, args, cap = self.circuit.ops[node], self.circuit.args[node], self.caps[node]
        if op in ("<", "<=", "=", "!="):
            bound = self._constant_beside(node, child)
            if bound is None or not -math.inf < bound < math.inf:
                return math.inf
            is_reached = (op, args[0] == child) in (("<", True), ("<=", False))
            return max(math.ceil(bound) if is_reached else math.floor(bound) + 1, 0)
        if op == "entry":
            return len(self.circuit.args[args[0]][0]) - 1
        if op in ("less", "share") and child == args[0]:
            other = self.circuit.args[args[1]][0]
            return cap + other if op == "less" else cap * other
        return cap if op in ("+", "*", "max", "min") or (op == "if" and child != args[0]) else math.inf

    def _forbid(self, node: Node, truth: bool) -> None:
        """Note what follows from the condition failing whenever the node has this truth."""
        op, args = self.circuit.ops[node], self.circuit.args[node]
        if op == "not":
            self._forbid(args[0], not truth)
        elif op == ("or" if truth else "and") and node not in self.fatal:
            self.fatal[node] = 1
            for arg in args:
                self._forbid(arg, truth)
        elif op in ("<", "<=", "=", "!="):
            for child in args:
                if (bound := self._cap_of_operand(node, child)) < math.inf and self.tops[child] is not None:
                    beside = self._constant_beside(node, child)
                    if FUNCTIONS[op](*(bound if arg == child else beside for arg in args)) == truth:
                        self._forbid_from(child, bound)

    def _forbid_from(self, node: Node, bound: float) -> None:
        op, args = self.circuit.ops[node], self.circuit.args[node]
        if op in ("+", "max") and bound < self.fatal.get(node, math.inf):
            self.fatal[node] = bound
            for arg in args:
                self._forbid_from(arg, bound)
        elif op in ("less", "share"):
            other = self.circuit.args[args[1]][0]
            self._forbid_from(args[0], bound * other if op == "share" else bound and bound + other)


class Stage(NamedTuple):
    """A step's instructions: those that read only its inputs and add to running results, and then the
    rest."""

    own: tuple[Instruction, ...]
    rest: tuple[Instruction, ...]


class Program:
    """`memory` is the slots before any instruction. A step's inputs go in the first few of them."""

    def __init__(self, analysis: Analysis, steps: int, width: int) -> None:
        self.analysis, self.circuit = analysis, analysis.circuit
        circuit = self.circuit
        self.memory: list[Any] = [0] * width
        self.slots: dict[Node, Slot] = {}
        self._first: dict[Node, int] = {}
        self._last: dict[Node, int] = {}
        self._temporaries: list[Slot] = []
        self._rest: list[list[Instruction]] = [[] for _ in range(steps + 1)]
        self._feeds: list[list[tuple[Node | None, Node]]] = [[] for _ in range(steps + 1)]
        for node in analysis.nodes:
            op, args = circuit.ops[node], circuit.args[node]
            if op == "const":
                self._first[node], self._last[node] = steps + 1, -1
                self.slots[node] = self._allocate(args[0])
            elif op == "input":
                self._first[node] = self._last[node] = args[0]
            else:
                self._first[node] = min(map(self._first.__getitem__, args))
                self._last[node] = max(map(self._last.__getitem__, args))
                if not self._is_local(node):
                    self._schedule(node)
        self.steps = steps

    def finish(self, roots: Sequence[Node]) -> list[Stage]:
        for root in roots:
            self._keep(root)
        return [Stage(self._own(step), tuple(self._rest[step])) for step in range(self.steps)]

    def sums_fed_by(self, step: int, place: int) -> list[tuple[Slot, float]] | None:
        """The running sums that an input is added to, with their caps; None if anything else reads it."""
        fed = [(fold, node) for fold, node in self._feeds[step] if place in self._inputs_in(node)]
        if any(
            fold is None or (self.circuit.ops[fold], self.circuit.ops[node]) != ("+", "input")
            for fold, node in fed
        ):
            return None
        return [(self.slots[fold], self.analysis.caps[fold]) for fold, _ in fed if fold is not None]

    def _inputs_in(self, node: Node) -> set[int]:
        return {
            self.circuit.args[part][1]
            for part in self.circuit.below([node])
            if self.circuit.ops[part] == "input"
        }

    def is_running_sum(self, node: Node) -> bool:
        return self.circuit.ops[node] == "+" and not self._is_local(node)

    def _allocate(self, value: Any) -> Slot:
        self.memory.append(value)
        return len(self.memory) - 1

    def _is_local(self, node: Node) -> bool:
        return self._first[node] == self._last[node]

    def _keep(self, node: Node) -> Slot:
        """A slot in which a node's value outlasts its step."""
        if node not in self.slots:
            self.slots[node] = self._allocate(None)
            self._feeds[self._last[node]].append((None, node))
        return self.slots[node]

    def _schedule(self, node: Node) -> None:
        op, args = self.circuit.ops[node], self.circuit.args[node]
        if op not in FOLDS:
            sources = tuple(map(self._keep, args))
            self.slots[node] = self._allocate(None)
            self._rest[self._last[node]].append((FUNCTIONS[op], self.slots[node], sources))
            return
        slot = self.slots[node] = self._allocate(FOLDS[op])
        for arg in args:
            if self._last[arg] < 0:
                self.memory[slot] = _JOINS[op](self.memory[slot], self.circuit.args[arg][0])
            elif self._is_local(arg):
                self._feeds[self._last[arg]].append((node, arg))
            else:
                self._rest[self._last[arg]].append((self._join(node), slot, (slot, self.slots[arg])))

    def _join(self, node: Node) -> Callable[[Any, Any], Any]:
        op, analysis = self.circuit.ops[node], self.analysis
        cap = math.inf if op in ("and", "or") else analysis.caps[node]
        return _joiner(op, cap, analysis.fatal.get(node, math.inf))

    def _own(self, step: int) -> tuple[Instruction, ...]:
        """Temporary slots are reused in order, so steps that do the same have equal instructions."""
        instructions: list[Instruction] = []
        places: dict[Node, Slot] = {}

        def place(node: Node) -> Slot:
            op, args = self.circuit.ops[node], self.circuit.args[node]
            if op in LEAVES:
                return args[1] if op == "input" else self.slots[node]
            if node not in places:
                sources = tuple(map(place, args))
                if len(places) == len(self._temporaries):
                    self._temporaries.append(self._allocate(None))
                places[node] = self._temporaries[len(places)]
                function = _JOINS[op] if op in FOLDS and op != "bag" and len(args) == 2 else FUNCTIONS[op]
                instructions.append((function, places[node], sources))
            return places[node]

        for fold, node in self._feeds[step]:
            source = place(node)
            if fold is None:
                instructions.append((_clamp(self.analysis.caps[node]), self.slots[node], (source,)))
            else:
                instructions.append((self._join(fold), self.slots[fold], (self.slots[fold], source)))
        return tuple(instructions)


@cache
def _clamp(cap: float) -> Callable[[Any], Any]:
    return (lambda value: value) if cap == math.inf else lambda value: min(value, cap)


def run(instructions: Sequence[Instruction], memory: list[Any]) -> None:
    for function, target, sources in instructions:
        if len(sources) == 2:
            memory[target] = function(memory[sources[0]], memory[sources[1]])
        else:
            memory[target] = function(*map(memory.__getitem__, sources))
