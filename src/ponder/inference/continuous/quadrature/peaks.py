"""The search, among the pieces of an integral that has settled, for those that may still hide a peak."""

from __future__ import annotations

import math

import numpy as np

from ponder.core.numbers.extended import floats
from ponder.inference.continuous.quadrature.axes import FARTHEST, Axis
from ponder.inference.continuous.quadrature.bounds import DRIFT, HIDDEN, ROUNDING, WEIGHT, IntegrandBounds
from ponder.inference.continuous.quadrature.pieces import CHECKED, NODES, UNCHECKED, UNSEEN, Pieces
from ponder.inference.continuous.quadrature.sums import SIZE, WEIGHT_ERROR, Sums
from ponder.inference.continuous.worlds import taken

_NEAR_THE_WORST = 40  # the pieces that may hide most go first, with those whose logarithm is this near
_TIGHT = math.log(20)  # a bound is near the truth if the integrand's logarithm changes by less than 20
_SOME_DIGITS = math.log(1e-3)
_UNDERFLOW = -700
# A tail is left alone from this log density on, relative to the total: sooner if it has no bound.
_FAINTEST_PRIOR, _FAINTEST_UNBOUNDED = -1e5, -300


class PeakSearch:
    """It also keeps, for each row, what the integrand's rounding may have cost."""

    def __init__(self, axis: Axis, tolerance: float) -> None:
        self.axis, self.tolerance = axis, math.log(tolerance)
        self._lost_share, self._lost_log = np.zeros(axis.count), np.full(axis.count, -np.inf)

    def suspects(self, pieces: Pieces, sums: Sums, total: Sums) -> tuple[np.ndarray, np.ndarray]:
        """Which pieces must be split, and which unseen ones integrated. Those that are cleared are marked."""
        places = np.flatnonzero(pieces.status != CHECKED)
        pending, seen = pieces.only(places), sums.logs[:, places]
        found, at_middle = self._bounds(pending, total)
        is_unseen = pending.status == UNSEEN
        if self.axis.family.is_count:
            found[HIDDEN] = np.where(pending.widths > NODES, found[WEIGHT], -np.inf)
        totals = total.logs[:, pending.rows]
        least = self._least(seen, totals)
        excess = np.minimum(np.where(is_unseen, found[WEIGHT], found[HIDDEN]) - least, FARTHEST)
        is_suspect = (excess > self.tolerance) & pending.can_split(self.axis.family.is_count)
        if (is_suspect & is_unseen).any():
            faintest = np.where(found[WEIGHT] < FARTHEST / 10, _FAINTEST_PRIOR, _FAINTEST_UNBOUNDED)
            is_suspect &= ~is_unseen | (self._log_prior(pending) > np.minimum(least, 0) + faintest)
        pieces.status[places[~is_suspect]] = CHECKED
        self._add_rounding(pending.rows, at_middle, seen, totals, least, ~is_suspect & ~is_unseen)
        splitting, entering = np.zeros((2, len(pieces.rows)), bool)
        if is_suspect.any():
            worst = np.full(self.axis.count, -np.inf)
            np.maximum.at(worst, pending.rows[is_suspect], excess[is_suspect])
            # Splitting cannot clear a piece whose middle alone dwarfs the total.
            is_vast = (at_middle[WEIGHT] > least - _UNDERFLOW) & (at_middle[ROUNDING] < at_middle[WEIGHT])
            is_ready = is_unseen & (is_vast | (found[DRIFT] < found[WEIGHT] + _TIGHT))
            is_suspect &= (excess >= worst[pending.rows] - _NEAR_THE_WORST) | (is_unseen & ~is_ready)
            splitting[places], entering[places] = is_suspect & ~is_ready, is_suspect & is_ready
            pieces.status[entering] = UNCHECKED
        return splitting, entering

    def _log_prior(self, pieces: Pieces) -> np.ndarray:
        """The larger of the densities at the two ends."""
        parameters = self.axis.parameters(pieces.rows)
        return np.fmax(*(floats(self.axis.family.log_warped(end, *parameters)) for end in pieces[1:3]))

    def _least(self, seen: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """A piece is measured against the least of the outcomes that it adds to, or else of them all."""
        is_fed = np.where((seen > -np.inf).any(axis=0), seen, totals) > -np.inf
        least = np.where(is_fed, totals, np.inf).min(axis=0, initial=np.inf)
        return np.where(least < np.inf, least, _UNDERFLOW) if self.axis.run.may_lose_weight else least

    def _bounds(self, pieces: Pieces, total: Sums) -> tuple[np.ndarray, np.ndarray]:
        """Over each piece, and at its middle, where rounding is not overstated as it is over a stretch."""
        axis, sizes = self.axis, total.means[SIZE]
        lows, highs = pieces.inside(axis.family.is_count)
        middles = np.floor((lows + highs) / 2) if axis.family.is_count else (lows + highs) / 2
        rows, lows, highs = map(np.concatenate, ([pieces.rows] * 2, [lows, middles], [highs, middles]))
        bounds = IntegrandBounds(
            axis.run.arithmetic,
            axis.run.spend,
            sizes[sizes > 0].min(initial=1e300 if sizes.any() else 1e-300),
            axis.family.is_count,
        )
        found = bounds.of_pieces(
            axis.level, axis.family, axis.parameters(rows), lows, highs, taken(axis.columns, rows)
        )
        found = found.reshape(4, 2, -1) + np.log(pieces.widths)
        return found[:, 0], found[:, 1]

    def _add_rounding(
        self,
        rows: np.ndarray,
        found: np.ndarray,
        seen: np.ndarray,
        totals: np.ndarray,
        least: np.ndarray,
        is_done: np.ndarray,
    ) -> None:
        """Where rounding leaves a weight some digits, the nodes measure it better than the bound does."""
        share = found[ROUNDING] - found[WEIGHT]
        portion = np.fmax.reduce(seen - totals, axis=0, initial=-np.inf)
        portion = np.where(share < _SOME_DIGITS, portion, found[WEIGHT] - least)
        self._lost_share += np.bincount(
            rows, np.where(is_done, np.fmax(np.exp(share + portion), 0), 0), self.axis.count
        )
        np.maximum.at(self._lost_log, rows[is_done], found[ROUNDING, is_done])

    def add_rounding_to(self, total: Sums) -> None:
        """A row that rounding may have emptied gets the weight that it may have lost, all of which counts as
        error."""
        is_empty = (total.logs == -np.inf).all(axis=0)
        is_empty &= self.axis.run.may_lose_weight
        total.logs[:, is_empty] = self._lost_log[is_empty]
        total.means[WEIGHT_ERROR] += np.where(is_empty, 1, self._lost_share)
