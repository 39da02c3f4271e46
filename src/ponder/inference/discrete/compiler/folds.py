"""Wide operations as a chain, `state[i] = step(state[i-1], operand[i])`.

The chain keeps only the states that can be reached and that the question can tell apart, so "at least 3 of
200" needs four.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ponder.core.expressions import OPERATIONS
from ponder.core.expressions.ball_columns import BALL_OPERATIONS, BallColumn
from ponder.inference.discrete.compiler.circuit import Circuit
from ponder.inference.discrete.compiler.fold_order import FoldOrder, Group
from ponder.inference.discrete.compiler.sums import Sum, coordinates, is_rational
from ponder.inference.discrete.compiler.terms import (
    Entry,
    Function,
    Term,
    apply,
    apply_one,
    brief,
    constant,
    count_distinct,
    in_balls,
    is_irrational,
    joint_scope,
    tabulate,
    too_large,
)
from ponder.limits import MAX_FOLD_STEPS

NOT_PICKED = object()
STEPS: dict[str, Function] = {
    **{op: OPERATIONS[op] for op in ("and", "or", "*")},
    "+": operator.add,
    "min": min,
    "max": max,
    "union": frozenset.union,
    "pick": lambda picked, other: other if picked is NOT_PICKED else picked,
}
_MOST_BRANCH_VALUES = 64
_SMALL_TABLE = 4_096

Moves = list[list[int]]  # the next state, by state and then by the operand's cell


@dataclass(eq=False)
class Fold:
    """An operation that is not yet a chain. `readers` are applied to its result, one after another."""

    op: str
    operands: Sequence[Term | Fold]
    origin: object
    readers: tuple[Function, ...] = ()
    chained: Term | None = None

    def read(self, results: Sequence[Entry]) -> Sequence[Entry]:
        for reader in self.readers:
            results = apply_one(reader, results, self.origin)
        return results

    def is_open(self, op: str) -> bool:
        """Whether its operands can join those of another such operation."""
        return self.op == op and not self.readers and self.chained is None


class FoldCompiler:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.order = FoldOrder(circuit)

    def term(self, value: Term | Fold) -> Term:
        if isinstance(value, Term):
            return value
        if value.chained is None:
            value.chained = self._fold(value)
        return value.chained

    def leaves(self, fold: Fold) -> list[Term]:
        """The operands, with folds of the same kind opened up; but each only once, or a shared fold would
        multiply."""
        leaves, opened, stack = [], set(), list(reversed(fold.operands))
        while stack:
            operand = stack.pop()
            if isinstance(operand, Fold) and operand.is_open(fold.op) and operand not in opened:
                opened.add(operand)
                stack += reversed(operand.operands)
            else:
                leaves.append(self.term(operand))
        return leaves

    def _fold(self, fold: Fold) -> Term:
        leaves = self.leaves(fold)
        if fold.op in BALL_OPERATIONS and self._is_irrational_table(leaves):
            scope, cells = tabulate(OPERATIONS[fold.op], leaves, self.circuit.size_of, fold.origin)
            return Term(scope, fold.read(cells))
        group: Group = [term for term in leaves if not term.scope]
        group += self.order.grouped([term for term in leaves if term.scope])
        values = [term.values for term in leaves]
        is_sum = fold.op == "+" and is_rational(values)
        return self._chain(fold, group, Sum.read_by(fold.read, values) if is_sum else None)

    def _is_irrational_table(self, leaves: list[Term]) -> bool:
        """Irrational partial results seldom coincide, so a chain saves nothing on two, or on few cells."""
        if not any(is_irrational(term.values) for term in leaves):
            return False
        cells = math.prod(map(self.circuit.size_of, joint_scope(leaves)))
        most = MAX_FOLD_STEPS if sum(bool(term.scope) for term in leaves) <= 2 else _SMALL_TABLE
        return cells <= min(most, 4 * math.prod(count_distinct(term.values) for term in leaves))

    def _operands(self, fold: Fold, group: Group, whole: Sum | None) -> Iterator[Term]:
        """A side branch is a fold of its own, unless its result would have too many values."""
        for item in group:
            if isinstance(item, Term):
                yield self.circuit.narrowed(item)
                continue
            part = whole and whole.part([term.values for term in _flattened(item)])
            if part.high - part.low > _MOST_BRANCH_VALUES if part else fold.op in ("+", "*"):
                yield from self._operands(fold, item, whole)
            else:
                yield self.circuit.narrowed(self._chain(Fold(fold.op, (), fold.origin), item, part))

    def _chain(self, fold: Fold, group: Group, whole: Sum | None) -> Term:
        operands = list(self._operands(fold, group, whole))
        values = [term.values for term in operands]
        total = whole and whole.regrouped(values)
        is_real = fold.op in ("+", "*") and any(map(is_irrational, values))
        wholes = coordinates(fold.op, values) if is_real else None
        tracked = Fold("+", (), fold.origin) if wholes else fold
        explored = _explore(tracked, total.operands if total else wholes or values, total)
        if explored is None:
            assert total is not None
            units = total.in_digits(self.circuit, [term.scope for term in operands], fold.origin)
            return Term(units.scope, fold.read(total.totals(units.values)))
        layers, results = explored
        found = fold.read(
            _results(fold, values, layers) if wholes else total.totals(results) if total else results
        )
        outcomes = _merge(layers, range(len(found)) if type(found) is BallColumn else found)
        state = constant(0)
        for moves, operand in zip(layers, operands):
            state = self._advanced(self.circuit.narrowed(state), operand, moves, fold)
        cells = [outcomes[at] for at in state.values]
        return Term(state.scope, found.taken(np.array(cells)) if type(found) is BallColumn else cells)

    def _advanced(self, state: Term, operand: Term, moves: Moves, fold: Fold) -> Term:
        if state.scope and set(state.scope).isdisjoint(operand.scope):
            return Term(state.scope + operand.scope, [to for at in state.values for to in moves[at]])
        pair = [state, Term(operand.scope, range(len(operand.values)))]
        return tabulate(lambda at, cell: moves[at][cell], pair, self.circuit.size_of, fold.origin)


def _flattened(group: Group) -> list[Term]:
    return [term for item in group for term in ([item] if isinstance(item, Term) else _flattened(item))]


def _explore(
    fold: Fold, operands: Sequence[Entry], total: Sum | None
) -> tuple[list[Moves], list[Entry]] | None:
    """The moves between the partial results that can be reached, and the final results.

    None if they are a sum's, and so many that it had better be held as digits.
    """
    floors, most_states = (total.floors(), total.most_states()) if total else ([], math.inf)
    layers: list[Moves] = []
    states: list[Entry] = [None]
    steps, steady = 0, None  # a step that left the states as they were does the same again
    for place, values in enumerate(operands):
        width = len(values)
        steps += len(states) * width
        if total and place > 1 and (len(states) > most_states or steps > MAX_FOLD_STEPS):
            return None
        if steps > MAX_FOLD_STEPS:
            raise too_large(brief(fold.origin))
        step = (values, max(floors[place], 0)) if total else id(values)
        if step == steady:
            layers.append(layers[-1])
            continue
        pairs = [[state for state in states for _ in values], list(values) * len(states)]
        reached = apply(STEPS[fold.op], pairs, fold.origin) if place else values
        if total:
            low, high = floors[place], total.high
            reached = [low if units < low else high if units > high else units for units in reached]
        index: dict[Entry, int] = {}
        flat = [index.setdefault(result, len(index)) for result in reached]
        layers.append([flat[start : start + width] for start in range(0, len(flat), width)])
        is_steady = len(index) == len(states) and all(map(operator.is_, index, states))
        states, steady = list(index), step if is_steady and place else None
    return layers, states


def _results(fold: Fold, operands: list[Sequence[Entry]], layers: list[Moves]) -> Sequence[Entry]:
    """The value of each final state, by one of the ways to reach it."""
    states = np.arange(1 + max(map(max, layers[-1])))
    columns = []
    for values, moves in zip(reversed(operands), reversed(layers)):
        firsts = np.unique(moves, return_index=True)[1]
        states, cells = np.divmod(firsts[states], len(values))
        columns.append(BallColumn.of(values).taken(cells))
    return in_balls(OPERATIONS[fold.op], columns[::-1], fold.origin)


def _merge(layers: list[Moves], results: Sequence[Entry]) -> list[Entry]:
    """Merge, in place, the states that have the same future. Returns what each final state stands for."""
    outcomes: dict[Entry, int] = {}
    merged = [outcomes.setdefault(result, len(outcomes)) for result in results]
    steady = None
    for place, moves in reversed(list(enumerate(layers))):
        if moves is steady:
            layers[place] = layers[place + 1]
            continue
        futures: dict[tuple[int, ...], int] = {}
        before = [futures.setdefault(tuple([merged[to] for to in row]), len(futures)) for row in moves]
        layers[place] = list(map(list, futures))
        merged, steady = before, moves if before == merged else None
    return list(outcomes)
