"""Nested integrals and series, worked in logarithms and refined until every outcome has its digits.

Each level is worked for all the values of the outer variables at once, a row for each.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ponder.continuous.algebra import is_truth
from ponder.continuous.families import FAMILIES, Family
from ponder.continuous.limits import MAX_NODES, MAX_NODES_AT_ONCE
from ponder.continuous.methods.nesting import READINGS_PER_NODE, Level, nested
from ponder.continuous.methods.simulation import moments_of, outcomes_of, taken, unbounded, weighed
from ponder.continuous.methods.sums import (
    CHANNELS,
    MEAN,
    MEAN_ERROR,
    SIZE,
    WEIGHT_ERROR,
    Sums,
    beside,
    placed,
    weighted,
)
from ponder.continuous.methods.volumes import Budget
from ponder.continuous.problems import Cell, Declined, Effort, Part, Problem, Solved
from ponder.continuous.sampling import leaves
from ponder.continuous.weights import Log
from ponder.errors import QuestionError
from ponder.logic import Expr
from ponder.model.columns import Columns, evaluate_floats

_NODES = 25
_ROUNDS = 60
_TOLERANCE = {
    False: 1e-10,
    True: 1e-17,
}  # a piece's error as a share of the whole, in an integral or a series
_ROUNDING = 1e-14
_UNSETTLED = 1e-3
_MOST_HINTS = 24
_LOOKS, _CLOSER_LOOKS = 257, 6

_MOST_PARTS = 16
_LARGEST_COUNT = 2.0**52
_FARTHEST = 1e300


def by_quadrature(problem: Problem, effort: Effort) -> Solved:
    solved = _integrated(problem, _Integrator(is_apart=False))
    return solved._replace(
        cells={tuple(value for _, value in sorted(key)): cell for key, cell in solved.cells.items()}
    )


def each_output(problem: Problem) -> Solved:
    """A cell `((place, value),)` for each value of each output on its own, and `()` for the whole."""
    return _integrated(problem, _Integrator(is_apart=True))


def _integrated(problem: Problem, integrator: _Integrator) -> Solved:
    level = nested(Part(problem, tuple(range(len(problem.outputs)))), MAX_NODES / 4)
    with np.errstate(all="ignore"):
        outcomes, (logs,), (means,) = integrator.integral(level, {}, 1)
        kept = logs > -np.inf
        sizes = np.where(means[:, SIZE] > 0, means[:, SIZE], 1)
        mean_error = (means[:, MEAN_ERROR] / sizes)[kept].max(initial=0)
    weight_error = means[kept, WEIGHT_ERROR].max(initial=0)
    if not weight_error < _UNSETTLED:
        raise Declined
    if not mean_error < _UNSETTLED or not np.isfinite(means[kept]).all():
        raise unbounded()
    cells = {
        outcome: Cell(Log(log), mean)
        for outcome, log, mean in zip(outcomes, logs.tolist(), means[:, MEAN].tolist())
        if log > -math.inf
    }
    met = {pair for outcome in cells for pair in outcome}
    truths = product(
        (place for place, output in enumerate(problem.outputs) if is_truth(output)), (True, False)
    )
    if not level.is_solved and not (cells and met.issuperset(truths)):
        raise Declined  # what a search did not find may still be possible
    error = float(max(weight_error, mean_error))
    if not integrator.has_integrated and error < _ROUNDING:
        return Solved(cells)
    error += _TOLERANCE[False] + _ROUNDING * float(np.abs(logs[kept]).max(initial=0))
    return Solved(cells, 1, "numerical", error, float(means[kept, SIZE].max(initial=0)))


@cache
def _clenshaw_curtis(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on [0, 1]. The nodes include the ends, so a peak at a piece's edge is not missed."""
    angles = np.linspace(np.pi, 0, count)
    orders = np.arange(count)
    integrals = [1 / (1 - order**2) if order % 2 == 0 else 0 for order in orders]
    return (np.cos(angles) + 1) / 2, np.linalg.solve(np.cos(np.outer(orders, angles)), integrals)


class _Pieces(NamedTuple):
    """Stretches of the warped variable, each for one row. `outward` is ±1 for the last on an open side."""

    rows: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    outward: np.ndarray

    def only(self, chosen: np.ndarray) -> _Pieces:
        return _Pieces(*(column[chosen] for column in self))

    def plus(self, other: _Pieces) -> _Pieces:
        return _Pieces(*map(np.concatenate, zip(self, other)))


class _Integrator:
    """With `is_apart`, the outcomes are those of `each_output`, whose number grows only linearly."""

    def __init__(self, is_apart: bool) -> None:
        self.is_apart = is_apart
        self.budget = Budget(MAX_NODES)
        self.has_integrated = False

    def spend(self, values: int) -> None:
        self.budget.spend(values)
        if values > MAX_NODES_AT_ONCE:
            raise Declined

    def integral(self, level: Level, columns: Columns, count: int) -> Sums:
        parts = []
        for rows, name, parameters in leaves(level.law, columns, np.ones(count, bool)):
            axis = _Axis(self, level, FAMILIES[name], parameters, taken(columns, rows), int(rows.sum()))
            parts.append((np.flatnonzero(rows), axis.stepped() if level.is_stepwise else axis.refined()))
        return parts[0][1] if len(parts) == 1 else placed(parts, count)

    def integrand(self, level: Level, columns: Columns, count: int) -> tuple[np.ndarray, Sums]:
        """The rows that may have any weight, and their values."""
        self.budget.spend(count * len(level.own.readings) // READINGS_PER_NODE)
        rows, logs, columns = weighed(level.own, columns, count)
        own = level.own
        means = np.zeros((len(rows), 1, CHANNELS))
        if own.moments:
            means[:, 0, MEAN] = moments_of(own, columns, len(rows))
            means[:, 0, SIZE] = np.abs(means[:, 0, MEAN])
        labels: list[Any] = []
        tables = []
        outputs = list(zip(level.places, own.outputs))
        for group in [[], *([output] for output in outputs)] if self.is_apart else [outputs]:
            outcomes, places = outcomes_of(tuple(output for _, output in group), columns, len(rows))
            self.spend(len(rows) * len(outcomes))
            labels += [tuple(zip((place for place, _ in group), outcome)) for outcome in outcomes]
            tables.append(np.where(places[:, None] == np.arange(len(outcomes)), logs[:, None], -np.inf))
        table = np.hstack(tables)
        parts = [Sums(labels, table, np.broadcast_to(means, (*table.shape, CHANNELS)))]
        for inner in level.inner if len(rows) else ():
            found = self.integral(inner, columns, len(rows))
            self.spend(found.logs.size * (1 if self.is_apart else len(parts[0].outcomes)))
            parts = [*parts, found] if self.is_apart else [parts[0].times(found)]
        return rows, beside(parts) if self.is_apart else parts[0]


class _Axis:
    """One variable's range in each of `count` rows, in all of which its law is of one family."""

    def __init__(
        self,
        integrator: _Integrator,
        level: Level,
        family: Family,
        parameters: list[Any],
        columns: Columns,
        count: int,
    ) -> None:
        self.integrator, self.level, self.family = integrator, level, family
        self.columns, self.count = columns, count
        self.parameters = [np.broadcast_to(parameter, count) for parameter in parameters]
        low, high = family.support(*self.parameters)
        self.low, self.high = (np.broadcast_to(end, count)[:, None] for end in (low, high + family.is_count))

    def _places(self, expressions: tuple[Expr, ...], optional: bool = False) -> np.ndarray:
        """`[row, place]`, within the support."""
        found = []
        for expression in expressions:
            try:
                found.append(np.broadcast_to(evaluate_floats(expression, self.columns), self.count))
            except QuestionError:
                if not optional:
                    raise Declined from None
        self.integrator.spend(self.count * len(found))
        places = np.nan_to_num(np.array(found).reshape(len(found), self.count).T)
        if self.family.is_count:
            places = np.clip(np.round(places), -1, _LARGEST_COUNT)
            places = np.hstack([places, places + 1])
        return np.clip(places, self.low, self.high)

    def _at(self, rows: np.ndarray, values: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, Sums]:
        """The integrand, times weights, at values of the variable; and which of those have any weight."""
        live = np.flatnonzero(logs > -np.inf)
        columns = {**taken(self.columns, rows[live]), self.level.name: values[live]}
        kept, sums = self.integrator.integrand(self.level, columns, len(live))
        return live[kept], sums._replace(logs=sums.logs + logs[live[kept], None])

    def stepped(self) -> Sums:
        edges = np.hstack([self.low, np.sort(self._places(self.level.cuts)), self.high])
        logs = self.family.log_masses(edges, *(parameter[:, None] for parameter in self.parameters))
        lefts, rights = edges[:, :-1], edges[:, 1:]
        if self.family.is_count:
            values = lefts.astype(np.int64)
        else:
            logs[_is_sliver(lefts, rights)] = -np.inf
            beyond = np.where(
                rights == np.inf, np.nextafter(lefts + 1, np.inf), np.nextafter(rights - 1, -np.inf)
            )
            values = np.where(
                np.isfinite(rights - lefts), (lefts + rights) / 2, np.nan_to_num(beyond, posinf=0, neginf=0)
            )
        rows = np.repeat(np.arange(self.count), logs.shape[1])
        kept, sums = self._at(rows, values.ravel(), logs.ravel())
        if not self.family.is_count:
            # The rounding of its ends leaves a thin piece with few digits.
            blur = _ROUNDING * np.minimum(np.abs(lefts), np.abs(rights)) / (rights - lefts)
            sums = sums._replace(means=sums.means.copy())
            sums.means[..., WEIGHT_ERROR] += np.nan_to_num(blur).ravel()[kept, None]
        return sums.by_group(rows[kept], self.count)

    def refined(self) -> Sums:
        """Split the pieces that are in doubt, and reach further out while the outermost still count."""
        self.integrator.has_integrated |= not self.family.is_count
        pieces = self._first_pieces()
        if self.level.gaps:
            pieces = self._first_pieces(self._sign_changes(pieces))
        sums = self._estimates(pieces)
        for turn in range(_ROUNDS + 1):
            total = sums.by_group(pieces.rows, self.count)
            shares = sums.shares(pieces.rows, self.count)[1]
            parts = weighted(shares, sums.means)
            sizes = np.where(total.means[..., SIZE] > 0, total.means[..., SIZE], 1)[pieces.rows]
            tolerance = _TOLERANCE[self.family.is_count]
            if not self.family.is_count:
                tolerance += _ROUNDING * np.nan_to_num(np.abs(total.logs[pieces.rows]), posinf=0)
            doubtful = (parts[..., -2] + parts[..., -1] / sizes > tolerance).any(axis=1)
            counting = (shares + parts[..., SIZE] / sizes > tolerance).any(axis=1)
            # A series may have no cuts to say where its conditions first hold.
            is_searching = self.family.is_count and not self.columns and turn < _ROUNDS // 8
            is_lost = is_searching and not (total.logs > -np.inf).any()
            growing = (pieces.outward != 0) & (counting | is_lost)
            splitting = doubtful & ~_is_sliver(pieces.lows, pieces.highs, 1e3 * (not self.family.is_count))
            if turn == _ROUNDS or not (growing | splitting).any():
                break
            further = self._beyond(pieces.only(growing))
            pieces.outward[growing] = 0
            fresh = self._split(pieces.only(splitting)).plus(further)
            kept, pieces = sums.only(~splitting), pieces.only(~splitting).plus(fresh)
            places = np.arange(len(pieces.rows))
            both = (places[: len(kept.logs)], kept), (places[len(kept.logs) :], self._estimates(fresh))
            sums = placed(both, len(places))
        means = total.means[..., :CHANNELS].copy()
        means[..., [WEIGHT_ERROR, MEAN_ERROR]] += total.means[..., -2:]
        means[pieces.rows[growing], :, MEAN_ERROR if self.level.own.moments else WEIGHT_ERROR] = np.inf
        return total._replace(means=means)

    def _sign_changes(self, pieces: _Pieces) -> list[float]:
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

    def _first_pieces(self, searched: Sequence[float] = ()) -> _Pieces:
        family = self.family
        marks = np.stack(
            [np.broadcast_to(mark, self.count) for mark in family.landmarks(*self.parameters)], 1
        )
        low, high = self._ends()
        hints = np.sort(self._places(self.level.hints, optional=True))
        if hints.shape[1] > _MOST_HINTS:
            hints = hints[:, np.linspace(0, hints.shape[1] - 1, _MOST_HINTS).astype(int)]
        turns = self._places(self.level.turns, optional=True), np.tile(searched, (self.count, 1))
        cuts = family.warp(np.hstack([self._places(self.level.cuts), hints, *turns]))
        cuts = np.where(np.abs(cuts) < _FARTHEST, cuts, marks[:, [marks.shape[1] // 2]])
        # Whatever lies past the farthest cut gets a piece of its own.
        margin = marks[:, -1:] - marks[:, -2:-1]
        first = np.minimum(marks[:, :1], cuts.min(axis=1, keepdims=True, initial=np.inf) - margin)
        last = np.maximum(marks[:, -1:], cuts.max(axis=1, keepdims=True, initial=-np.inf) + margin)
        edges = np.clip(np.sort(np.hstack([first, marks, cuts, last])), low, high)
        if family.is_count and edges.max() > 2 * _LARGEST_COUNT:
            raise Declined
        rows, places = np.nonzero(~_is_sliver(edges[:, :-1], edges[:, 1:], not family.is_count))
        lows, highs = edges[rows, places], edges[rows, places + 1]
        is_first, is_last = np.diff(rows, prepend=-1) != 0, np.diff(rows, append=-1) != 0
        is_open = is_first & (edges[rows, 0] > low[rows, 0]), is_last & (edges[rows, -1] < high[rows, 0])
        return _Pieces(rows, lows, highs, is_open[1].astype(int) - is_open[0])

    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        return self.family.warp(self.low.astype(float)), self.family.warp(self.high.astype(float))

    def _beyond(self, last: _Pieces) -> _Pieces:
        low, high = (end[last.rows, 0] for end in self._ends())
        is_up = last.outward > 0
        near = np.where(is_up, last.highs, last.lows)
        far = np.clip(near + 2 * last.outward * (last.highs - last.lows), low, high)
        outward = np.where((far > low) & (far < high), last.outward, 0)
        return _Pieces(last.rows, np.minimum(near, far), np.maximum(near, far), outward)

    def _split(self, pieces: _Pieces) -> _Pieces:
        widths = pieces.highs - pieces.lows
        counts = np.full(len(widths), 2 if self.count > 1 else 4)
        if self.family.is_count:
            counts = np.clip(np.ceil(widths / _NODES), 2, _MOST_PARTS).astype(int)
        which = np.repeat(np.arange(len(widths)), counts)
        steps = np.arange(len(which)) - np.repeat(np.cumsum(counts) - counts, counts)
        old, counts, widths = pieces.only(which), counts[which], widths[which]
        lows, highs = (old.lows + widths * (step / counts) for step in (steps, steps + 1))
        if self.family.is_count:
            lows, highs = np.round(lows), np.round(highs)
        is_outermost = steps == np.where(old.outward > 0, counts - 1, 0)
        return _Pieces(old.rows, lows, highs, old.outward * is_outermost)

    def _rule(self, pieces: _Pieces) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`[piece, node]`: places, weights, and the share of each weight by which a coarser rule differs."""
        lows, widths = pieces.lows[:, None], (pieces.highs - pieces.lows)[:, None]
        if self.family.is_count:
            # A long run of whole numbers is only glanced at, and all of it is in doubt.
            steps, is_long = np.arange(int(min(widths.max(initial=1), _NODES))), widths > _NODES
            places = lows + np.where(is_long, np.round(steps * (widths - 1) / (_NODES - 1)), steps)
            return places, np.where(is_long, widths / _NODES, steps < widths), is_long * np.ones(places.shape)
        nodes, weights = _clenshaw_curtis(_NODES)
        coarse = np.zeros(_NODES)
        coarse[::2] = _clenshaw_curtis(_NODES // 2 + 1)[1]
        # The end nodes stay just inside, on the piece's own side of any jump.
        inset = np.clip(_ROUNDING * (np.abs(lows) + np.abs(lows + widths)) / widths, 1e-11, 1e-3)
        places = lows + widths * np.clip(nodes, inset, 1 - inset)
        return places, widths * weights, np.broadcast_to(1 - coarse / weights, places.shape)

    def _estimates(self, pieces: _Pieces) -> Sums:
        """Each piece's integral, with two more channels: the doubt of its weight and of its moment."""
        places, weights, doubts = self._rule(pieces)
        self.integrator.spend(places.size)
        parameters = (parameter[pieces.rows, None] for parameter in self.parameters)
        logs = self.family.log_warped(places, *parameters) + np.log(weights)
        owners = np.repeat(np.arange(len(places)), places.shape[1])
        kept, sums = self._at(pieces.rows[owners], self.family.unwarp(places).ravel(), logs.ravel())
        doubts = np.broadcast_to(doubts.ravel()[kept, None], sums.logs.shape)
        moments = sums.means[..., SIZE if self.family.is_count else MEAN]
        means = np.concatenate([sums.means, np.stack([doubts, doubts * moments], axis=-1)], axis=-1)
        sums = sums._replace(means=means).by_group(owners[kept], len(places))
        sums.means[..., -2:] = np.abs(sums.means[..., -2:])
        return sums


def _near_zero(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The rows, and first and last places, of so many changes of sign, and then of the lowest dips."""
    rows, steps = (at[:_MOST_HINTS] for at in np.nonzero(np.diff(values > 0)))
    sizes = np.pad(np.abs(values), ((0, 0), (1, 1)), constant_values=np.inf)
    is_dip = (sizes[:, 1:-1] < sizes[:, :-2]) & (sizes[:, 1:-1] <= sizes[:, 2:])
    is_dip[rows, steps] = is_dip[rows, steps + 1] = False
    lowest = np.argsort(np.abs(values[is_dip]))[:_MOST_HINTS]
    dip_rows, dips = (at[lowest] for at in np.nonzero(is_dip))
    firsts, lasts = np.maximum(dips - 1, 0), np.minimum(dips + 1, _LOOKS - 1)
    return np.append(rows, dip_rows), np.append(steps, firsts), np.append(steps + 1, lasts), len(rows)


def _is_sliver(lows: np.ndarray, highs: np.ndarray, coarseness: float = 1) -> np.ndarray:
    """Whether a stretch is no more than the rounding of its ends."""
    return highs - lows <= coarseness * _ROUNDING * np.minimum(np.abs(lows), np.abs(highs))
