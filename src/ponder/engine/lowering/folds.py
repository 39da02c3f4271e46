"""Wide operations as a chain, `state[i] = step(state[i-1], operand[i])`.

The chain keeps only the states that can be reached and that its reader can tell apart, so "at least 3 of
200" needs four.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, takewhile
from typing import Any

from ponder.engine.lowering.circuit import Circuit
from ponder.engine.lowering.limits import MAX_FOLD_STEPS
from ponder.engine.lowering.sweeps import Sweep
from ponder.engine.lowering.terms import (
    Function,
    Term,
    apply,
    apply_one,
    brief,
    constant,
    tabulate,
    too_large,
)
from ponder.logic import OPERATIONS

NOT_PICKED = object()
STEPS: dict[str, Function] = {
    **{op: OPERATIONS[op] for op in ("and", "or")},
    "+": operator.add,
    "*": operator.mul,
    "min": min,
    "max": max,
    "pick": lambda picked, other: other if picked is NOT_PICKED else picked,
}
_MOST_TOTALS_TRIED = 200_000

Moves = list[list[int]]  # the next state, by state and then by the operand's cell


@dataclass(eq=False)
class Fold:
    """An operation that is not yet a chain. `readers` are applied to its result, one after another."""

    op: str
    operands: Sequence[Term | Fold]
    origin: Any
    readers: tuple[Function, ...] = ()
    chained: Term | None = None

    def read(self, results: list[Any]) -> list[Any]:
        for reader in self.readers:
            results = apply_one(reader, results, self.origin)
        return results

    def is_open(self, op: str) -> bool:
        """Whether its operands can join those of another such operation."""
        return self.op == op and not self.readers and self.chained is None


class Folder:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.sweep = Sweep(circuit)

    def term(self, value: Term | Fold) -> Term:
        if isinstance(value, Term):
            return value
        if value.chained is None:
            value.chained = self._chain(value)
        return value.chained

    def leaves(self, fold: Fold) -> list[Term]:
        """The operands, with folds of the same kind opened up; but each only once, lest they multiply."""
        leaves, opened, stack = [], set(), list(reversed(fold.operands))
        while stack:
            operand = stack.pop()
            if isinstance(operand, Fold) and operand.is_open(fold.op) and operand not in opened:
                opened.add(operand)
                stack += reversed(operand.operands)
            else:
                leaves.append(self.term(operand))
        return leaves

    def _chain(self, fold: Fold) -> Term:
        leaves = self.leaves(fold)
        operands = [term for term in leaves if not term.scope]
        operands += map(self.circuit.narrowed, self.sweep.ordered([term for term in leaves if term.scope]))
        layers, results = _explore(fold, [term.values for term in operands])
        outcomes = _merge(layers, fold.read(results))
        state = constant(0)
        for moves, (scope, values) in zip(layers, operands):
            pair = [self.circuit.narrowed(state), Term(scope, range(len(values)))]
            state = tabulate(lambda at, cell: moves[at][cell], pair, self.circuit.size_of, fold.origin)  # noqa: B023
        return Term(state.scope, [outcomes[at] for at in state.values])


def _explore(fold: Fold, operands: list[Sequence[Any]]) -> tuple[list[Moves], list[Any]]:
    """The moves between the partial results that can be reached, and the final results."""
    step, bounds = STEPS[fold.op], _bounds(fold, operands)
    layers: list[Moves] = []
    states: list[Any] = [None]
    steps = 0
    for place, values in enumerate(operands):
        width = len(values)
        steps += len(states) * width
        if steps > MAX_FOLD_STEPS:
            raise too_large(brief(fold.origin))
        pairs = [[state for state in states for _ in values], list(values) * len(states)]
        reached = apply(step, pairs, fold.origin) if place else values
        if bounds:
            low, high = bounds[place]
            reached = [low if total < low else high if total > high else total for total in reached]
        index: dict[Any, int] = {}
        flat = [index.setdefault(result, len(index)) for result in reached]
        layers.append([flat[start : start + width] for start in range(0, len(flat), width)])
        states = list(index)
    return layers, states


def _bounds(fold: Fold, operands: list[Sequence[Any]]) -> list[tuple[Any, Any]] | None:
    """For each partial sum, the values at and beyond which the reader's verdict is already settled."""
    distinct = {value for values in operands for value in values}
    if fold.op != "+" or not fold.readers or not all(isinstance(v, (int, Fraction)) for v in distinct):
        return None
    least, most = (
        list(accumulate(map(extreme, reversed(operands)), initial=0))[::-1] for extreme in (min, max)
    )
    scale = math.lcm(*(value.denominator for value in distinct))
    if (most[0] - least[0]) * scale > _MOST_TOTALS_TRIED:
        return None
    units = range(int(least[0] * scale), int(most[0] * scale) + 1)
    totals: list[Any] = [Fraction(unit, scale) for unit in units] if scale > 1 else list(units)
    index: dict[Any, int] = {}
    verdicts = [index.setdefault(verdict, len(index)) for verdict in fold.read(totals)]
    low, high = totals[_run(verdicts) - 1], totals[-_run(verdicts[::-1])]
    return [(min(low, high) - up, high - down) for down, up in zip(least[1:], most[1:])]


def _run(verdicts: list[int]) -> int:
    return sum(1 for _ in takewhile(verdicts[0].__eq__, verdicts))


def _merge(layers: list[Moves], results: list[Any]) -> list[Any]:
    """Merge, in place, the states that have the same future. Returns what each final state stands for."""
    outcomes: dict[Any, int] = {}
    merged = [outcomes.setdefault(result, len(outcomes)) for result in results]
    for place in reversed(range(len(layers))):
        futures: dict[tuple[int, ...], int] = {}
        merged = [
            futures.setdefault(tuple([merged[to] for to in row]), len(futures)) for row in layers[place]
        ]
        layers[place] = list(map(list, futures))
    return list(outcomes)
