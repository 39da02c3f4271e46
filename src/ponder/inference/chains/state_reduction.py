"""Solves x = b + x Q by taking out one state after another, as Grassmann, Taksar and Heyman do.

The chance of leaving a state is the sum of its moves, never one minus the chance of staying. So nothing is
subtracted, and every result keeps its digits, however small it is and however slowly the chain mixes.
"""

from __future__ import annotations

from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ponder.core.numbers.number_types import Scalar
from ponder.inference.chains.arithmetic import MOST_VISITS, Arithmetic, OutOfRange
from ponder.runtime.jit import fastest, kernel

_FEW_MOVES = 200  # in so small a chain the order of the states does not matter
_PIECE = 5e7  # work between two looks at the limit
_PLAIN_SECONDS = 1e-6  # for one product in an uncompiled kernel


class Rows(NamedTuple):
    """A sparse matrix, whose row i has the entries from `starts[i]` up to `starts[i + 1]`."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, size: int, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Rows:
        order = np.argsort(rows, kind="stable")
        return cls(np.searchsorted(rows[order], np.arange(size + 1)), columns[order], values[order])


class StateReduction:
    """`classes` numbers the communicating classes so that no move leads to a lower one. Each is reduced
    alone.

    A state with no move to another counts one visit. So does the last of a closed class, which `last` marks.
    """

    def __init__(
        self, classes: np.ndarray, moves: tuple[np.ndarray, np.ndarray, np.ndarray], arithmetic: Arithmetic
    ) -> None:
        self.arithmetic, size, (sources, targets, chances) = arithmetic, len(classes), moves
        stays = classes[sources] == classes[targets]
        self._order = np.lexsort((_sparing_places(size, sources[stays], targets[stays]), classes))
        self._places = places = np.argsort(self._order)
        self._bounds = np.flatnonzero(np.diff(classes[self._order], prepend=-1, append=-1))
        self.last = self._order[self._bounds[1:] - 1]
        self._exits = Rows.of(size, places[sources[~stays]], places[targets[~stays]], chances[~stays])
        self._middles, self._leaving = np.zeros(size, np.intp), arithmetic.zeros(size)
        self._reduced = self._reduce(
            Rows.of(size, places[sources], np.where(stays, places[targets], size), chances)
        )
        if arithmetic.is_float and not self._leaving.min() > 1 / MOST_VISITS:
            raise OutOfRange

    def _reduce(self, moves: Rows) -> Rows:
        arithmetic, size, row = self.arithmetic, len(self._order), 0
        reduced = Rows(np.zeros(size + 1, np.intp), np.zeros(0, np.intp), arithmetic.zeros(0))
        scratch = arithmetic.zeros(size + 1), np.full(size + 1, -1)
        while row < size:
            if (used := reduced.starts[row]) + size >= len(reduced.columns):
                room = used + size + len(moves.columns) + 1
                columns, values = np.zeros(room, np.intp), arithmetic.zeros(room)
                reduced = Rows(reduced.starts, np.r_[reduced.columns, columns], np.r_[reduced.values, values])
            run = fastest(_take_out, self._seconds(len(moves.columns))) if arithmetic.is_float else _take_out
            most = _PIECE / (arithmetic.price() if not arithmetic.is_float else 1 + 999 * (run is _take_out))
            tables = moves, reduced, self._middles, self._leaving, *scratch
            row, products = run(row, most, *tables, arithmetic.zero, arithmetic.one)
            price = arithmetic.price(reduced.values[used : reduced.starts[row]], size / row)
            arithmetic.spend(products * price, f"solve the equations of {size:,} states")
        return reduced

    def _seconds(self, products: int) -> float:
        return 4 * (products + len(self._order)) * _PLAIN_SECONDS

    def visits(self, arrivals: np.ndarray) -> np.ndarray:
        """The expected number of visits to each state, given how many arrive at each from outside."""
        arithmetic, products = self.arithmetic, int(self._reduced.starts[-1]) + len(self._exits.columns)
        run = fastest(_substitute, self._seconds(products) / 4) if arithmetic.is_float else _substitute
        found, row = np.r_[arrivals[self._order], arithmetic.zeros(1)], 0
        while row < len(self._bounds) - 1:  # fractions may grow from class to class
            end = len(self._bounds) - 1 if arithmetic.is_float else min(row + 1_000, len(self._bounds) - 1)
            run(found, self._bounds[row : end + 1], self._reduced, self._middles, self._leaving, self._exits)
            low, high, row = self._bounds[row], self._bounds[end], end
            work = (
                products * (high - low) / len(arrivals) * arithmetic.price(found[low:high], len(found) / high)
            )
            arithmetic.spend(work, f"solve the equations of {len(arrivals):,} states")
        return found[self._places]

    def to_come(self, amounts: np.ndarray) -> np.ndarray:
        """The x = amounts + Q x, by the steps of `visits` in reverse. Only derivations need it."""
        found, reduced, exits = (
            np.r_[amounts[self._order], self.arithmetic.zeros(1)],
            self._reduced,
            self._exits,
        )

        def gather(state: int, rows: Rows, low: int, high: int) -> None:
            found[state] += sum(rows.values[entry] * found[rows.columns[entry]] for entry in range(low, high))

        for first, end in reversed(list(pairwise(self._bounds))):
            for state in range(first, end):
                gather(state, exits, exits.starts[state], exits.starts[state + 1])
                gather(state, reduced, reduced.starts[state], self._middles[state])
                found[state] /= self._leaving[state]
            for state in reversed(range(first, end)):
                gather(state, reduced, self._middles[state], reduced.starts[state + 1])
        return found[self._places]


def _sparing_places(size: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each state's place in a minimum-degree order, which SciPy gives only along with a factorisation."""
    if len(sources) < _FEW_MOVES:
        return np.arange(size)
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import spilu

    links = csc_array((np.ones(len(sources)), (sources, targets)), (size, size))
    dominant = csc_array(links + 2.0 * len(sources) * eye_array(size))
    return spilu(dominant, drop_tol=1, fill_factor=1, permc_spec="MMD_AT_PLUS_A").perm_c


@kernel
def _take_out(
    first: int,
    most: float,
    moves: Rows,
    reduced: Rows,
    middles: np.ndarray,
    leaving: np.ndarray,
    row: np.ndarray,
    marks: np.ndarray,
    zero: Scalar,
    one: Scalar,
) -> tuple[int, int]:
    """Reduce rows until `most` products are made or room runs out; return the next row, and the products.

    Up to its middle, a reduced row has the flow into each earlier state. Then it has the chance that each
    later state is the first that it moves on to. The column after the last stands for leaving the class.
    """
    size, products = len(middles), 0
    for state in range(first, size):
        at = reduced.starts[state]
        if products > most or at + size >= len(reduced.columns):
            return state, products
        pending = [state]
        row[state], marks[state] = zero, state
        source, low, high, flow = moves, moves.starts[state], moves.starts[state + 1], one
        while True:
            columns, values = source.columns, source.values
            for entry in range(low, high):
                column = columns[entry]
                if marks[column] != state:
                    row[column], marks[column] = zero, state
                    heappush(pending, column)
                row[column] += flow * values[entry]
            products += high - low + 1
            earlier = heappop(pending)
            if earlier == state:
                break
            source, low, high, flow = reduced, middles[earlier], reduced.starts[earlier + 1], row[earlier]
            reduced.columns[at], reduced.values[at] = earlier, flow
            at += 1
        middles[state], total = at, zero if pending else one
        for column in pending:
            total += row[column]
        for column in pending:
            reduced.columns[at], reduced.values[at] = column, row[column] / total
            at += 1
        leaving[state], reduced.starts[state + 1] = total, at
    return size, products


@kernel
def _substitute(
    found: np.ndarray,
    bounds: np.ndarray,
    reduced: Rows,
    middles: np.ndarray,
    leaving: np.ndarray,
    exits: Rows,
) -> None:
    """Turn arrivals into visits, class by class."""
    for block in range(len(bounds) - 1):
        for state in range(bounds[block], bounds[block + 1]):
            _pass_on(found, state, reduced, middles[state], reduced.starts[state + 1])
        for state in range(bounds[block + 1] - 1, bounds[block] - 1, -1):
            found[state] /= leaving[state]
            _pass_on(found, state, reduced, reduced.starts[state], middles[state])
            _pass_on(found, state, exits, exits.starts[state], exits.starts[state + 1])


@kernel
def _pass_on(found: np.ndarray, state: int, rows: Rows, low: int, high: int) -> None:
    for entry in range(low, high):
        found[rows.columns[entry]] += found[state] * rows.values[entry]
