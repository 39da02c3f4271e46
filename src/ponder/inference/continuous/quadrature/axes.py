"""One variable's range, in many rows at once, and how it is cut into pieces."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ponder.core.distributions import Family
from ponder.core.expressions import Expr
from ponder.core.expressions.columns import Columns, evaluate_floats
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import floats, side_by_side
from ponder.errors import QuestionError
from ponder.inference.continuous.arithmetic import EXTENDED, PLAIN, Arithmetic
from ponder.inference.continuous.problems import Declined, StepBudget
from ponder.inference.continuous.quadrature.levels import MOST_HINTS, IntegrationLevel
from ponder.inference.continuous.quadrature.pieces import UNSEEN, Pieces, is_sliver
from ponder.limits import MAX_NODES_AT_ONCE, MAX_QUADRATURE_NODES

FARTHEST = 1e300

_LARGEST_COUNT = 2.0**52
_LOOKS, _CLOSER_LOOKS = 257, 6
_HORIZON = 4.0 ** np.arange(7) - 1  # the edges past the last piece, in multiples of its width


class Imprecise(Exception):
    """Floats have lost something that may matter."""


class Run:
    """One attempt at an integral, in one arithmetic."""

    def __init__(self, arithmetic: Arithmetic, is_delicate: bool) -> None:
        self.arithmetic, self.budget = arithmetic, StepBudget(MAX_QUADRATURE_NODES)
        self.may_lose_weight = is_delicate and arithmetic is PLAIN  # so a weight of 0 proves nothing
        self.has_integrated = False  # rather than only summed
        self.has_skipped = False  # some stretch between two cuts was too thin to integrate over

    def require_extended(self) -> None:
        if self.arithmetic is PLAIN:
            raise Imprecise

    def spend(self, values: int) -> None:
        self.budget.spend(values * self.arithmetic.cost)
        if values * self.arithmetic.cost > MAX_NODES_AT_ONCE:
            raise Declined


class Axis:
    """A level's variable in each of `count` rows, in all of which its distribution is of one family."""

    def __init__(
        self,
        run: Run,
        level: IntegrationLevel,
        family: Family,
        parameters: list[Numbers],
        columns: Columns,
        count: int,
    ) -> None:
        self.run, self.level, self.family, self.columns, self.count = run, level, family, columns, count
        self._parameters = parameters
        low, high = family.support(*parameters)
        ends = side_by_side([low, high + family.is_count], count)
        self.low, self.high = ends[:, :1], ends[:, 1:]

    def parameters(self, rows: Numbers = slice(None)) -> list[Numbers]:
        return [parameter[rows] if parameter.ndim else parameter for parameter in self._parameters]

    def places(self, expressions: tuple[Expr, ...], is_optional: bool = False) -> Numbers:
        """`[row, place]`, within the support."""
        found = []
        for expression in expressions:
            try:
                found.append(self.run.arithmetic.numbers(expression, self.columns))
            except (QuestionError, Declined):
                if not is_optional:
                    self.run.require_extended()
                    raise Declined from None
        if not found:
            return np.empty((self.count, 0))
        self.run.spend(self.count * len(found))
        places = side_by_side(found, self.count)
        if self.family.is_count:
            places = np.clip(np.round(floats(places)), -1, _LARGEST_COUNT)
            places = np.hstack([places, places + 1])
        return np.minimum(np.fmax(places, self.low), self.high)

    def first_pieces(self) -> Pieces:
        pieces = self._pieces_at(())
        return self._pieces_at(self._sign_changes(pieces)) if self.level.gaps else pieces

    def _pieces_at(self, searched: Sequence[float]) -> Pieces:
        family, (low, high) = self.family, self._ends()
        marks = floats(side_by_side(family.landmarks(*self._parameters), self.count))
        if not family.is_count and is_sliver(marks[:, 0], marks[:, -1], 1e4).all():
            raise Declined  # the whole distribution lies within the rounding of its place
        places = [self.places(self.level.cuts), self.places(self.level.turns, is_optional=True)]
        if self.run.arithmetic is EXTENDED and not family.is_count:
            ordered = np.sort(np.hstack([self.low, *places, self.high]))
            warped = floats(family.warp(ordered))
            is_thin = is_sliver(warped[:, :-1], warped[:, 1:]) & (ordered[:, 1:] > ordered[:, :-1])
            self.run.has_skipped |= bool(is_thin.any())
        hints = self.places(self.level.hints, is_optional=True)
        if hints.shape[1] > MOST_HINTS:
            hints = np.sort(hints)[:, np.linspace(0, hints.shape[1] - 1, MOST_HINTS).astype(int)]
        places += [hints, np.tile(searched, (self.count, 1))] if searched else [hints]
        cuts = floats(family.warp(np.hstack(places)))
        cuts = np.where(np.abs(cuts) < FARTHEST, cuts, marks[:, marks.shape[1] // 2, None])
        # Whatever lies past the farthest cut gets a piece of its own.
        margin = marks[:, -1:] - marks[:, -2:-1]
        first = np.minimum(marks[:, :1], cuts.min(axis=1, keepdims=True, initial=np.inf) - margin)
        last = np.maximum(marks[:, -1:], cuts.max(axis=1, keepdims=True, initial=-np.inf) + margin)
        edges = np.minimum(np.maximum(np.sort(np.concatenate([first, marks, cuts, last], axis=1)), low), high)
        if family.is_count and edges.max() > 2 * _LARGEST_COUNT:
            raise Declined
        rows, steps = np.nonzero(~is_sliver(edges[:, :-1], edges[:, 1:], not family.is_count))
        is_new = np.ones(len(rows) + 1, bool)
        is_new[1:-1] = rows[1:] != rows[:-1]
        is_open = (
            is_new[:-1] & (edges[:, 0] > low[:, 0])[rows],
            is_new[1:] & (edges[:, -1] < high[:, 0])[rows],
        )
        return Pieces.between(rows, edges[rows, steps], edges[rows, steps + 1], 1 * is_open[1] - is_open[0])

    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        return floats(self.family.warp(self.low)), floats(self.family.warp(self.high))

    def _outer_edges(self, last: Pieces, reaches: np.ndarray) -> np.ndarray:
        start = np.where(last.outward > 0, last.highs, last.lows)
        low, high = (end[last.rows] for end in self._ends())
        return np.minimum(
            np.maximum(start[:, None] + (last.outward * last.widths)[:, None] * reaches, low), high
        )

    def beyond(self, last: Pieces) -> Pieces:
        """The next piece outwards from each, twice as wide."""
        near, far = self._outer_edges(last, np.array([0, 2])).T
        is_open = np.abs(far - near) >= 1.99 * last.widths
        return Pieces.between(last.rows, near, far, last.outward * is_open).only(near != far)

    def horizon(self, last: Pieces) -> Pieces:
        """Unseen pieces that cover the tails beyond these."""
        edges, rows = self._outer_edges(last, _HORIZON), np.repeat(last.rows, len(_HORIZON) - 1)
        near, far = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        pieces = Pieces.between(rows, near, far, np.zeros(len(rows), int))
        pieces.status[:] = UNSEEN
        return pieces.only(near != far)

    def _sign_changes(self, pieces: Pieces) -> list[float]:
        """Where the level's gaps change sign, found by looking ever closer wherever they come near 0."""
        found: list[float] = []
        for gap in self.level.gaps:
            lows, highs = pieces.lows, pieces.highs
            with suppress(QuestionError):
                for _ in range(_CLOSER_LOOKS):
                    places = np.linspace(lows, highs, _LOOKS, axis=1)
                    columns = {self.level.name: self.family.unwarp(places.ravel())}
                    values = np.broadcast_to(evaluate_floats(gap, columns), places.size)
                    rows, firsts, lasts, changes = _near_zero(values.reshape(places.shape))
                    lows, highs = places[rows, firsts], places[rows, lasts]
                found += self.family.unwarp(lows[:changes]).tolist()
        return found


def _near_zero(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The rows, and first and last places, of so many changes of sign, and then of the lowest dips."""
    rows, steps = (at[:MOST_HINTS] for at in np.nonzero(np.diff(values > 0)))
    sizes = np.pad(np.abs(values), ((0, 0), (1, 1)), constant_values=np.inf)
    is_dip = (sizes[:, 1:-1] < sizes[:, :-2]) & (sizes[:, 1:-1] <= sizes[:, 2:])
    is_dip[rows, steps] = is_dip[rows, steps + 1] = False
    lowest = np.argsort(np.abs(values[is_dip]))[:MOST_HINTS]
    dip_rows, dips = (at[lowest] for at in np.nonzero(is_dip))
    firsts, lasts = np.maximum(dips - 1, 0), np.minimum(dips + 1, _LOOKS - 1)
    return np.append(rows, dip_rows), np.append(steps, firsts), np.append(steps + 1, lasts), len(rows)
