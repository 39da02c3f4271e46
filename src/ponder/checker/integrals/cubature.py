"""Bounds on a sum of integrals: the boxes with the most error are cut until the bounds are close."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ponder.checker.integrals.boxes import Boxes
from ponder.checker.integrals.branches import UNKNOWN, Branches
from ponder.checker.integrals.gauss import Terms
from ponder.checker.integrals.integrands import Integrand
from ponder.checker.integrals.intervals import LOG_2, IntervalArray, rounded_out
from ponder.checker.objections import OverBudget, Spend
from ponder.limits import INTEGRAL_BUDGET

_MOST_ROUNDS = 60
_FEW_BOXES = 200
_LEAST_SHARE = 1e-2  # a sum that cancels is worked out as if it were this share of its terms
_FAINTEST = -200_000 * LOG_2  # the logarithm of a share that no fraction will be made of
FINEST = 1e-10  # the relative error at which rounding begins to tell
_CHEAP = 30_000  # of the budget: until so much is spent, bounds are made closer than is needed


class SumBounds(NamedTuple):
    """Bounds on each sum and on the sum of its terms' sizes, and the greatest relative error among them."""

    values: dict[Hashable, IntervalArray]
    sizes: dict[Hashable, IntervalArray]
    error: float


class _Cubature:
    """Box i belongs to `cases[owner[i]]`. `terms` has the terms of the boxes that have not been cut."""

    def __init__(self, integrands: Sequence[Integrand], is_mean: bool, spend: Spend) -> None:
        self.keys: dict[Hashable, int] = {}
        self.spent, self._spend = 0.0, spend
        self.cases = [Branches(each, is_mean, self.keys, self.spend) for each in integrands]
        self.is_count = np.array([each.space.is_count for each in self.cases]).T
        self.owner = np.arange(len(integrands))
        self.low = np.array([[axis.low for axis in each.axes] for each in integrands], float).T
        self.high = np.array([[axis.high for axis in each.axes] for each in integrands], float).T
        none = np.zeros(0, int)
        self.terms = Terms(none, none, np.zeros((2, 0)), np.zeros(0), np.zeros((len(self.low), 0), bool))
        self._integrate(self.owner, self.terms)

    def spend(self, cost: float) -> None:
        self._spend(cost)
        self.spent += cost
        if self.spent > INTEGRAL_BUDGET:
            raise OverBudget("an integral would take more than the checker's budget")

    def _integrate(self, numbers: np.ndarray, kept: Terms) -> None:
        found = [kept]
        for owner in np.unique(self.owner[numbers]):
            own = numbers[self.owner[numbers] == owner]
            found += self.cases[owner].terms(Boxes.whole(own, self.low[:, own], self.high[:, own]))
        self.terms = Terms(*(np.concatenate(arrays, axis=-1) for arrays in zip(*found)))

    def _summed(self, ends: np.ndarray) -> IntervalArray:
        """Key by key, with room for the rounding of so many additions."""
        key, count = self.terms.key, len(self.keys)
        rounding = (np.bincount(key, minlength=count)[key] + 16) * 2.0**-52
        sums, tops = [], np.full((2, count), -(2.0**60))
        for end, side, top in zip(ends, (-1, 1), tops):
            unit = np.where(end == 0, -np.inf, self.terms.unit)
            np.maximum.at(top, key, unit)
            scaled = (end + side * rounding * np.abs(end)) * np.exp2(unit - top[key])
            sums.append(np.bincount(key, scaled, count))
        return rounded_out(np.array(sums, float), tops)

    def _values_and_sizes(self) -> tuple[IntervalArray, IntervalArray]:
        low, high = self.terms.ends
        sizes = np.array([np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)])
        return self._summed(self.terms.ends), self._summed(sizes)

    def sums(self, error: float) -> SumBounds:
        values, sizes = (
            {name: IntervalArray(*(a[:, [key]] for a in bounds)) for name, key in self.keys.items()}
            for bounds in self._values_and_sizes()
        )
        return SumBounds(values, sizes, error)

    def log_errors(self, coarse: Hashable) -> np.ndarray:
        """Each term's gap as a share of the least that its sum can be. The sum for `coarse` matters only as
        a part of the whole. Where a sum may still be 0, its widest terms come first."""
        (low, high), key = self.terms.ends, self.terms.key
        gaps = np.log(high - low) + self.terms.unit * LOG_2
        values, sizes = (each.log_sizes()[0] for each in self._values_and_sizes())
        least, widest = np.maximum(values, sizes + math.log(_LEAST_SHARE)), np.full(len(values), -np.inf)
        if coarse in self.keys:
            least[self.keys[coarse]] = least.max()
        np.maximum.at(widest, key, np.where(gaps < np.inf, gaps, -np.inf))
        errors = gaps - np.where(least > -np.inf, least, widest - 30)[key]
        errors[(widest[key] < least.max() + _FAINTEST) & (gaps < np.inf)] = -np.inf
        return np.where(key == self.keys.get(UNKNOWN), np.inf, np.fmax(errors, -np.inf))

    def cut(self, errors: np.ndarray, least_error: float) -> bool:
        """Cut the worst boxes across the axes that are to blame. False if none can be."""
        terms = self.terms
        low, high = self.low[:, terms.number], self.high[:, terms.number]
        has_room = np.isfinite(high - low) & (high - low > 2.0**-48 * np.maximum(-low, high) + 1e-280)
        blamed = (terms.blamed | ~terms.blamed.any(axis=0)) & has_room
        candidates = np.flatnonzero((errors > least_error) & blamed.any(axis=0))
        worst = candidates[np.argsort(-errors[candidates])[: max(_FEW_BOXES, len(candidates) // 3)]]
        if not len(worst):
            return False
        numbers, places = np.unique(terms.number[worst], return_inverse=True)
        axes = np.zeros((len(numbers), len(low)), bool)
        np.logical_or.at(axes, places, blamed[:, worst].T)
        start, is_kept = len(self.owner), ~np.isin(terms.number, numbers)
        self.owner, self.low, self.high = (
            np.concatenate(pair, axis=-1)
            for pair in zip((self.owner, self.low, self.high), self._pieces(numbers, axes.T))
        )
        self._integrate(np.arange(start, len(self.owner)), Terms(*(array[..., is_kept] for array in terms)))
        return True

    def _pieces(self, numbers: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Halves; or smaller pieces of a few boxes, since an array of them takes hardly longer than one."""
        owner, low, high = self.owner[numbers], self.low[:, numbers], self.high[:, numbers]
        while True:
            before = len(owner)
            for axis in range(len(low)):
                middle = _middle(low[axis], high[axis])
                is_count = self.is_count[axis, owner]
                middle = np.where(is_count, np.floor(middle), middle)
                chosen = np.flatnonzero(axes[axis] & (low[axis] < middle + is_count) & (middle < high[axis]))
                count = len(owner)
                owner, low, high, axes = (
                    np.concatenate([a, a[..., chosen]], -1) for a in (owner, low, high, axes)
                )
                high[axis, chosen], low[axis, count:] = middle[chosen], (middle + is_count)[chosen]
            if not before < len(owner) < _FEW_BOXES / 2:
                return owner, low, high


def _middle(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A range that spans many orders of magnitude is cut in the middle of those."""
    is_vast = high - low > 4 * (1 + np.minimum(np.abs(low), np.abs(high)))
    return np.where(is_vast, np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2), (low + high) / 2)


def integrate(
    integrands: Sequence[Integrand],
    is_mean: bool,
    coarse: Hashable,
    enough: float,
    spend: Spend,
) -> SumBounds:
    """Bounds that are true in any case, and if the budget allows have a relative error below `enough`."""
    if not integrands or not (cubature := _Cubature(integrands, is_mean, spend)).keys:
        return SumBounds({}, {}, 0)
    with suppress(OverBudget):
        for _ in range(_MOST_ROUNDS):
            errors = cubature.log_errors(coarse)
            error = float(np.bincount(cubature.terms.key, np.exp(errors)).max(initial=0))
            goal = enough if cubature.spent > _CHEAP or enough > 0.1 else FINEST
            # Along a curved boundary, the error falls as the square of the work.
            used = cubature.spent / INTEGRAL_BUDGET
            is_hopeless = used > 1 / 2 and error * used**2 > max(10 * goal, 1e-6)
            if error < goal or is_hopeless or not cubature.cut(errors, math.log(goal / len(errors))):
                break
    return cubature.sums(error)
