"""Boxes in the space of an integrand's axes, many at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ponder.checker.integrals.intervals import IntervalArray, between
from ponder.checker.integrals.ranges import FormulaRange
from ponder.checker.objections import Spend
from ponder.core.expressions import Expr, names_in


class BoxAxis(NamedTuple):
    """An axis with an infinite end is the tail of a distribution, and is never cut."""

    name: str
    is_count: bool
    low: float
    high: float


class Boxes(NamedTuple):
    """The last dimension of each array runs over the boxes.

    `band` is (a, b, c, d): the part in hand is where c < a u + b v < d, with the real axes u and v running
    from -1 to 1. `strip` is the share of the box that may be on the wrong side; with 1, nothing is known.
    `crossed` marks the axes of the boundaries that cross the box.
    """

    number: np.ndarray
    low: np.ndarray
    high: np.ndarray
    band: np.ndarray
    strip: np.ndarray
    crossed: np.ndarray

    @staticmethod
    def whole(number: np.ndarray, low: np.ndarray, high: np.ndarray) -> Boxes:
        band = np.tile([[0.0], [1.0], [-3.0], [3.0]], len(number))
        return Boxes(number, low, high, band, np.zeros(len(number)), np.zeros(low.shape, bool))

    def where(self, chosen: np.ndarray) -> Boxes:
        return Boxes(*(array[..., chosen] for array in self))

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """With the half-widths. A tail stands at its finite end."""
        low = np.where(np.isinf(self.low), self.high, self.low)
        high = np.where(np.isinf(self.high), self.low, self.high)
        return (low + high) / 2, (high - low) / 2


class Space:
    """Each axis `is_real`, `is_count` or `is_tail`."""

    def __init__(self, axes: Sequence[BoxAxis], spend: Spend) -> None:
        self.axes, self.spend, self.names = axes, spend, [axis.name for axis in axes]
        self.is_tail = np.isinf([axis.high - axis.low for axis in axes])
        self.is_count = np.array([axis.is_count for axis in axes], bool) & ~self.is_tail
        self.is_real = ~self.is_count & ~self.is_tail

    def enclosure(self, low: np.ndarray, high: np.ndarray) -> FormulaRange:
        self.spend(15 * len(self.axes))
        return FormulaRange(dict(zip(self.names, map(between, low, high))))

    def range_of(self, formula: Expr, low: np.ndarray, high: np.ndarray) -> IntervalArray:
        enclosure = self.enclosure(low, high)
        found = enclosure(formula)
        self.spend(len(enclosure.found) * (20 + low.shape[1] / 30))
        return IntervalArray(*(np.broadcast_to(array, (2, low.shape[1])) for array in found))

    def is_plain(self, boxes: Boxes) -> np.ndarray:
        """Whether only the real axes have more than one value."""
        return (boxes.low == boxes.high)[~self.is_real].all(axis=0)

    def axes_in(self, *formulas: Expr) -> np.ndarray:
        names = names_in(*formulas)
        return np.array([name in names for name in self.names], bool)
