"""Nested integrals and series, computed in logarithms and refined until every outcome is accurate.

Each level is computed for all the values of the outer variables at once, a row for each. A piece is done when
two rules agree on it and, unless the level `has_known_peaks`, when bounds show that no peak hides between its
nodes. The work is done in floats, and done again in extended numbers if the rounding of floats could matter.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import product

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.distributions.masses import log_masses
from ponder.core.expressions.columns import Columns
from ponder.core.expressions.rewriting import is_truth
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import EPSILON, floats, rounding
from ponder.core.numbers.weights import Log
from ponder.errors import QuestionError
from ponder.inference.continuous.arithmetic import EXTENDED, PLAIN, Arithmetic, is_delicate
from ponder.inference.continuous.densities import without_densities
from ponder.inference.continuous.problems import Declined, Effort, Part, Problem
from ponder.inference.continuous.quadrature.axes import FARTHEST, Axis, Imprecise, Run
from ponder.inference.continuous.quadrature.levels import READINGS_PER_NODE, IntegrationLevel, nested
from ponder.inference.continuous.quadrature.peaks import PeakSearch
from ponder.inference.continuous.quadrature.pieces import ROUNDING, UNSEEN, Pieces
from ponder.inference.continuous.quadrature.sums import (
    CHANNELS,
    MEAN,
    MEAN_ERROR,
    SIZE,
    WEIGHT_ERROR,
    Labels,
    Sums,
    beside,
    placed,
)
from ponder.inference.continuous.results import Accuracy, Cell, Solved
from ponder.inference.continuous.spans import Spans
from ponder.inference.continuous.worlds import leaves, moments_of, outcomes_of, taken, unbounded, weighed
from ponder.limits import FAINTEST_LOG, MAX_QUADRATURE_NODES

Integral = tuple[dict[Labels, Cell], Accuracy]

_ROUNDS = 80
_INTEGRAL_TOLERANCE, _SERIES_TOLERANCE = 1e-10, 1e-17  # a piece's error as a share of the whole
_IMPRECISE = 1e-6  # a larger error is worth another try in extended numbers
_UNSETTLED = 1e-3
_POLE = 30  # beside a pole, two rules may agree this much better with each other than with the truth

_ROUGH = 0.03  # the moment's size need only be shown to be finite

# More channels of a piece's sums: how much the two rules differ on its weight, its moment and that one's
# size.
_WEIGHT_RESIDUAL, _MEAN_RESIDUAL, _SIZE_RESIDUAL, _PIECE_CHANNELS = range(CHANNELS, CHANNELS + 4)


def by_quadrature(problem: Problem, effort: Effort) -> Solved:
    cells, accuracy = _in_enough_precision(problem, is_apart=False)
    ordered = {tuple(dict(labels)[place] for place in range(len(labels))): c for labels, c in cells.items()}
    return Solved(ordered, 1, accuracy)


def each_output(problem: Problem) -> Integral:
    """A cell `((place, value),)` for each value of each output on its own, and `()` for the whole."""
    return _in_enough_precision(problem, is_apart=True)


def _in_enough_precision(problem: Problem, is_apart: bool) -> Integral:
    problem = without_densities(problem)
    if not all(FAMILIES[draw.family].is_enclosable for draw in problem.draws()):
        raise Declined  # nothing could show that no peak hides between the nodes
    level = nested(
        Part(problem, tuple(range(len(problem.outputs)))), MAX_QUADRATURE_NODES / 4, Spans(problem)
    )
    with np.errstate(all="ignore"):
        try:
            cells, accuracy = _Integrator(problem, PLAIN, is_apart).solve(level)
        except Imprecise:
            return _Integrator(problem, EXTENDED, is_apart).solve(level)
        except QuestionError as error:
            # A division by zero, say, may be one by a number that underflowed.
            try:
                return _Integrator(problem, EXTENDED, is_apart).solve(level)
            except QuestionError:
                raise error from None
            except Declined:
                is_pole = problem.moments and error.message.endswith("divides by zero")
                raise (unbounded() if is_pole else error) from None
        if accuracy.error > _IMPRECISE:
            with suppress(Declined):
                return _Integrator(problem, EXTENDED, is_apart).solve(level)
        return cells, accuracy


class _Integrator:
    """With `is_apart`, the outcomes are those of `each_output`, whose number grows only linearly."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, is_apart: bool) -> None:
        self.problem, self.arithmetic, self.is_apart = problem, arithmetic, is_apart
        self.run = Run(arithmetic, is_delicate(*problem.expressions()))

    def solve(self, level: IntegrationLevel) -> Integral:
        problem, sums = self.problem, self._integral(level, {}, 1)
        kept = np.flatnonzero(sums.logs > -np.inf)
        logs, means = sums.logs[kept, 0], sums.means[:, kept, 0]
        counts = logs >= logs.max(initial=-np.inf) + FAINTEST_LOG  # any other outcome is merely possible
        mean_error = (means[MEAN_ERROR] / np.where(means[SIZE] > 0, means[SIZE], 1))[counts].max(initial=0)
        error = float(np.maximum(means[WEIGHT_ERROR, counts].max(initial=0), mean_error))
        if not mean_error < _UNSETTLED and problem.moments:
            raise unbounded()
        outcomes = [sums.outcomes[place] for place in kept.tolist()]
        truths = [place for place, output in enumerate(problem.outputs) if is_truth(output)]
        met = {pair for outcome in outcomes for pair in outcome}
        is_complete = outcomes and met.issuperset(product(truths, (True, False)))
        if not error < _UNSETTLED or (not is_complete and self.run.may_lose_weight):
            self.run.require_extended()
        # What was not found may still be possible.
        if not error < _UNSETTLED or not (is_complete or (level.is_solved and not self.run.has_skipped)):
            raise Declined
        cells = dict(zip(outcomes, map(Cell, map(Log, logs.tolist()), means[MEAN].tolist())))
        if not self.run.has_integrated and error < 100 * ROUNDING:
            return cells, Accuracy()
        error += _INTEGRAL_TOLERANCE + ROUNDING * float(np.abs(logs[counts]).max(initial=0))
        return cells, Accuracy("numerical", error, float(means[SIZE].max(initial=0)))

    def _integral(self, level: IntegrationLevel, columns: Columns, count: int) -> Sums:
        parts = []
        for chosen, name, parameters in leaves(level.cpd, columns, np.ones(count, bool), self.arithmetic):
            rows = np.flatnonzero(chosen)
            given = columns if len(rows) == count else taken(columns, rows)
            axis = Axis(self.run, level, FAMILIES[name], parameters, given, len(rows))
            parts.append((rows, self._stepped(axis) if level.is_stepwise else self._refined(axis)))
        return parts[0][1] if len(parts) == 1 else placed(parts, count)

    def _integrand(
        self, axis: Axis, rows: np.ndarray, values: Numbers, logs: np.ndarray
    ) -> tuple[np.ndarray, Sums]:
        """The integrand at some nodes, given their rows and weights: which are not 0, and their sums."""
        own, columns = axis.level.own, {**taken(axis.columns, rows), axis.level.name: values}
        self.run.budget.spend(len(rows) * len(own.readings) // READINGS_PER_NODE * self.arithmetic.cost)
        kept, weights, columns = weighed(own, columns, len(rows), self.arithmetic)
        logs, means = weights + logs[kept], np.zeros((CHANNELS, 1, len(kept)))
        if own.moments:
            # The weight takes up what a moment has too much. That is harmless while it stays negligible.
            means[MEAN], excess = moments_of(own, columns, len(kept), self.arithmetic)
            means[SIZE], means[WEIGHT_ERROR], logs = np.abs(means[MEAN]), excess > 0, logs + excess
            if not (np.isfinite(means[MEAN]).all() and np.isfinite(excess).all()):
                raise unbounded()
        labels: list[Labels] = []
        tables = []
        outputs = list(zip(axis.level.places, own.outputs))
        for group in [[], *([output] for output in outputs)] if self.is_apart else [outputs]:
            outcomes, places = outcomes_of(tuple(o for _, o in group), columns, len(kept), self.arithmetic)
            self.run.spend(len(kept) * len(outcomes))
            labels += [tuple(zip((place for place, _ in group), outcome)) for outcome in outcomes]
            tables.append(np.where(places == np.arange(len(outcomes))[:, None], logs, -np.inf))
        parts = [Sums(labels, np.concatenate(tables), means.repeat(len(labels), axis=1))]
        for inner in axis.level.inner if len(kept) else ():
            found = self._integral(inner, columns, len(kept))
            self.run.spend(found.logs.size * (1 if self.is_apart else len(parts[0].outcomes)))
            parts = [*parts, found] if self.is_apart else [parts[0].times(found)]
        return kept, beside(parts) if self.is_apart else parts[0]

    def _stepped(self, axis: Axis) -> Sums:
        """Nothing changes between cuts, so each piece weighs a difference of the distribution's tails."""
        family, parameters = axis.family, axis.parameters((slice(None), None))
        if axis.level.cuts and family.is_piled(*parameters):
            self.run.require_extended()
        edges = np.hstack([axis.low, np.sort(axis.places(axis.level.cuts)), axis.high])
        logs = log_masses(family, edges, *parameters)
        rows, steps = np.nonzero(logs > -np.inf)
        logs, lefts, rights = logs[rows, steps], edges[rows, steps], edges[rows, steps + 1]
        if family.is_count:
            kept, sums = self._integrand(axis, rows, floats(lefts).astype(np.int64), logs)
            return sums.by_group(rows[kept], axis.count)
        # The rounding of its ends leaves a thin piece with few digits, or with none.
        blur = floats(ROUNDING / EPSILON * np.minimum(rounding(lefts), rounding(rights)) / (rights - lefts))
        values = (lefts + rights) / 2
        if not np.isfinite(values).all():
            first = np.where(rights < np.inf, rights - abs(rights) - 1, 0)
            values = np.where(
                np.isfinite(values), values, np.where(lefts > -np.inf, lefts + abs(lefts) + 1, first)
            )
        logs = np.where(blur >= 1, -np.inf, logs) if self.arithmetic is PLAIN else logs
        kept, sums = self._integrand(axis, rows, values, logs)
        sums.means[WEIGHT_ERROR] += np.fmax(blur, 0)[kept]
        return sums.by_group(rows[kept], axis.count)

    def _refined(self, axis: Axis) -> Sums:
        """Split the pieces on which the rules disagree, and add pieces further out while the outermost
        matter."""
        is_count = axis.family.is_count
        self.run.has_integrated |= not is_count
        tolerance = _SERIES_TOLERANCE if is_count else _INTEGRAL_TOLERANCE
        search = None if axis.level.has_known_peaks else PeakSearch(axis, tolerance / 10)
        pieces = axis.first_pieces()
        sums = self._estimates(axis, pieces)
        for turn in range(_ROUNDS + 1):
            total, shares, parts = sums.shared_out(pieces.rows, axis.count)
            sizes = np.where(total.means[SIZE] > 0, total.means[SIZE], 1)[:, pieces.rows]
            log_rounding = ROUNDING * np.minimum(np.abs(total.logs), FARTHEST)[:, pieces.rows]
            allowed = tolerance + (not is_count) * log_rounding
            # Values that cancel may hide from the mean's own residual that there is no mean.
            is_rough = (parts[_SIZE_RESIDUAL] > _ROUGH * parts[SIZE]) & (parts[SIZE] / sizes > _UNSETTLED)
            parts[_MEAN_RESIDUAL] += np.where(is_rough, parts[_SIZE_RESIDUAL], 0)
            unconverged = (parts[_WEIGHT_RESIDUAL] + parts[_MEAN_RESIDUAL] / sizes > allowed).any(axis=0)
            counting = (shares + parts[SIZE] / sizes > allowed).any(axis=0)
            # A series may have no cuts to say where its conditions first hold.
            is_lost = is_count and not axis.columns and turn < 8 and not (total.logs > -np.inf).any()
            growing = (pieces.outward != 0) & (counting | is_lost)
            splitting = unconverged & pieces.can_split(is_count)
            # Once the rules agree everywhere, the search for hidden peaks may still ask for more pieces.
            if is_settled := not (growing | splitting).any():
                if search is None:
                    break
                if not axis.columns and total.means[WEIGHT_ERROR].max(initial=0) > _IMPRECISE:
                    self.run.require_extended()  # bounds in floats would be of no use either
                pieces, sums = _with_horizon(axis, pieces, sums)
                splitting, growing = search.suspects(pieces, sums, total)
                if not (growing | splitting).any():
                    break
            if turn == _ROUNDS:
                if is_settled or (search and not axis.level.own.moments):
                    raise Declined
                diverging = MEAN_ERROR if axis.level.own.moments else WEIGHT_ERROR
                total.means[diverging][:, pieces.rows[growing]] = np.inf
                break
            last = pieces.only(growing)
            pieces.outward[growing] = 0
            fresh = pieces.only(splitting).split(2 if axis.count > 1 else 4, is_count, is_graded=turn > 2)
            if len(last.rows):
                fresh = fresh.plus(last if is_settled else axis.beyond(last))
            kept = ~(splitting | growing) if is_settled else ~splitting
            pieces = pieces.only(kept).plus(fresh)
            sums = sums.only(kept).followed_by(self._estimates(axis, fresh))
        errors = total.means[WEIGHT_ERROR : MEAN_ERROR + 1]
        errors += total.means[_WEIGHT_RESIDUAL:_SIZE_RESIDUAL]
        if len(stuck := np.flatnonzero(unconverged)):
            np.add.at(
                errors.T, pieces.rows[stuck], _POLE * parts[_WEIGHT_RESIDUAL:_SIZE_RESIDUAL, :, stuck].T
            )
        if search:
            search.add_rounding_to(total)
        return total._replace(means=total.means[:CHANNELS])

    def _estimates(self, axis: Axis, pieces: Pieces) -> Sums:
        """Each piece's integral, with the channels of residuals."""
        family = axis.family
        places, weights, residuals = pieces.rule(family.is_count)
        self.run.spend(places.size)
        logs = floats(family.log_warped(places, *axis.parameters(pieces.rows[:, None]))) + np.log(weights)
        logs[pieces.status == UNSEEN] = -np.inf
        owners, _ = live = np.nonzero(logs > -np.inf)
        places = places[live]
        values = family.unwarp(places if family.is_count else self.arithmetic.of(places))
        kept, sums = self._integrand(axis, pieces.rows[owners], values, logs[live])
        means = np.empty((_PIECE_CHANNELS, *sums.logs.shape))
        means[:CHANNELS], means[_WEIGHT_RESIDUAL] = sums.means, residuals[live][kept]
        means[_MEAN_RESIDUAL] = means[_WEIGHT_RESIDUAL] * means[SIZE if family.is_count else MEAN]
        means[_SIZE_RESIDUAL] = means[_WEIGHT_RESIDUAL] * means[SIZE]
        if self.arithmetic is PLAIN and (blur := family.blur(places[kept])) is not None:
            means[WEIGHT_ERROR] += blur
            means[MEAN_ERROR] += blur * means[SIZE]
        sums = sums._replace(means=means).by_group(owners[kept], len(pieces.rows))
        sums.means[_WEIGHT_RESIDUAL:] = np.abs(sums.means[_WEIGHT_RESIDUAL:])
        return sums


def _with_horizon(axis: Axis, pieces: Pieces, sums: Sums) -> tuple[Pieces, Sums]:
    """Add pieces that cover the open tails, so that the search bounds those too. They weigh 0 so far."""
    if not pieces.outward.any():
        return pieces, sums
    unseen = axis.horizon(pieces.only(pieces.outward != 0))
    pieces.outward[:] = 0
    shape = len(sums.outcomes), len(unseen.rows)
    nothing = Sums(sums.outcomes, np.full(shape, -np.inf), np.zeros((_PIECE_CHANNELS, *shape)))
    return pieces.plus(unseen), sums.followed_by(nothing)
