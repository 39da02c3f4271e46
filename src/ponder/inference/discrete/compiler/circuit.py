"""The variables and factors that compiling an expression adds to a graph."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ponder.core.numbers.number_types import FLOATS, FUNCTIONS, NumberType
from ponder.inference.discrete.compiler.terms import Entry, Term, Undefined, lacks_a_value, too_large
from ponder.inference.discrete.factors import NO_CHILD, Factor, Query
from ponder.inference.discrete.graph import FactorGraph
from ponder.limits import MAX_GATE_CELLS

_SMALL_TABLE = 4096


class Circuit:
    """A gate is a deterministic variable that equals a term.

    A guard is a gate that is true where a term is undefined, as in a division by zero.
    """

    def __init__(self, base: FactorGraph | None = None, numbers: NumberType = FLOATS) -> None:
        self.base = base
        self.planned_in = numbers if numbers is FUNCTIONS else FLOATS  # no float can stand for a function
        self.base_sizes: Sequence[int] = base.sizes if base else ()
        self.sizes: list[int] = []
        self.factors: list[Factor] = []
        self.observed: dict[int, int] = {}
        self.cut: list[int] = []
        self.guards: list[tuple[int, str]] = []
        self._cells = 0
        self._tables: dict[tuple[tuple[int, ...], tuple[int, ...]], np.ndarray] = {}
        self._narrowed: dict[int, tuple[Term, Term]] = {}

    def query(self) -> Query:
        return Query(self.observed, self.sizes, self.factors, self.cut)

    def size_of(self, variable: int) -> int:
        added = variable - len(self.base_sizes)
        return self.base_sizes[variable] if added < 0 else self.sizes[added]

    def variable(self, size: int) -> int:
        self.sizes.append(size)
        return len(self.base_sizes) + len(self.sizes) - 1

    def define(self, variable: int, scope: tuple[int, ...], states: Sequence[int]) -> None:
        """Make the variable take `states[cell]` in each cell of the scope."""
        shape = (*map(self.size_of, scope), self.size_of(variable))
        key = shape, tuple(states)
        if key not in self._tables:
            self._cells += len(states) * shape[-1]
            if self._cells > MAX_GATE_CELLS:
                raise too_large("this question")
            self._tables[key] = (_remembered if len(states) * shape[-1] <= _SMALL_TABLE else _indicator)(*key)
        self.factors.append(Factor((*scope, variable), self._tables[key], variable))

    def gate(self, term: Term, values: Sequence[Entry] | None = None) -> Term:
        """The term as a new variable, with a state for each of its values."""
        values = list(dict.fromkeys(term.values)) if values is None else values
        variable = self.variable(len(values))
        self.define(variable, term.scope, states_of(term.values, values))
        return Term((variable,), values)

    def narrowed(self, term: Term) -> Term:
        """An equal term with no two cells alike."""
        if len(set(term.values)) == len(term.values):
            return term
        if id(term) not in self._narrowed:
            self._narrowed[id(term)] = term, self.gate(term)
        return self._narrowed[id(term)][1]

    def defined(self, term: Term, *fallback: Entry) -> Term:
        """The term with some value in place of each `Undefined`, and a guard for those cells."""
        if not lacks_a_value(term.values):
            return term
        lacking = [type(value) is Undefined for value in term.values]
        gate = self.gate(Term(term.scope, lacking), (True, False))
        self.guards.append((gate.scope[0], term.values[lacking.index(True)].message))
        filler = (*fallback, *(value for value, lacks in zip(term.values, lacking) if not lacks), 0)[0]
        return Term(term.scope, [filler if lacks else value for value, lacks in zip(term.values, lacking)])

    def require(self, term: Term) -> None:
        """Rule out the worlds in which the term is false."""
        scope, truths = self.defined(term, True)
        if not all(truths):
            scope = scope or (self.variable(1),)
            table = np.array(truths, dtype=np.float64).reshape([self.size_of(v) for v in scope])
            self.factors.append(Factor(scope, table, NO_CHILD))


def states_of(cells: Sequence[Entry], values: Sequence[Entry]) -> list[int]:
    index = {value: state for state, value in enumerate(values)}
    return [index[cell] for cell in cells]


def _indicator(shape: tuple[int, ...], states: tuple[int, ...]) -> np.ndarray:
    table = np.zeros((len(states), shape[-1]))
    table[np.arange(len(states)), states] = 1
    return table.reshape(shape)


_remembered = lru_cache(1024)(_indicator)
