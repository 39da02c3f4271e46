"""The stretches into which a variable's range is cut, and the nodes within them."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

NODES = 25
ROUNDING = 1e-14  # the share of a number that may be the rounding of its formula

# Whether a piece has been checked for what it may hide. An unseen one is not integrated at all.
UNCHECKED, CHECKED, UNSEEN = range(3)

_MOST_PARTS = 16
_THINNEST = 1e-280
_GRADING = 8


class Pieces(NamedTuple):
    """Stretches of the warped variable, each for one row. `outward` is ±1 for the last on an open side."""

    rows: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    outward: np.ndarray
    status: np.ndarray

    @classmethod
    def between(cls, rows: np.ndarray, one: np.ndarray, other: np.ndarray, outward: np.ndarray) -> Pieces:
        return cls(
            rows, np.minimum(one, other), np.maximum(one, other), outward, np.full(len(rows), UNCHECKED)
        )

    @property
    def widths(self) -> np.ndarray:
        return self.highs - self.lows

    def only(self, chosen: np.ndarray) -> Pieces:
        return Pieces(*(column[chosen] for column in self))

    def plus(self, other: Pieces) -> Pieces:
        return Pieces(*map(np.concatenate, zip(self, other)))

    def can_split(self, is_count: bool) -> np.ndarray:
        return (
            self.widths > 1
            if is_count
            else ~is_sliver(self.lows, self.highs, 1e3) & (self.widths > _THINNEST)
        )

    def split(self, parts: int, is_count: bool, is_graded: bool) -> Pieces:
        """Each into so many parts; a run of whole numbers, into as many as it takes to list them.

        If `is_graded`, parts shrink quickly towards an end at 0, where floats can follow a pole a long way.
        """
        widths = self.widths
        counts = np.full(len(widths), parts)
        if is_count:
            counts = np.clip(np.ceil(widths / NODES), 2, _MOST_PARTS).astype(int)
        which = np.repeat(np.arange(len(widths)), counts)
        steps = np.arange(len(which)) - np.repeat(np.cumsum(counts) - counts, counts)
        old, counts, widths = self.only(which), counts[which], widths[which]
        lows, highs = (old.lows + widths * (step / counts) for step in (steps, steps + 1))
        if is_count:
            lows, highs = np.round(lows), np.round(highs)
        elif is_graded:
            for end, edges in ((lows, steps), (highs, steps + 1)):
                end[:] = np.where(old.lows == 0, widths * (edges / counts) ** _GRADING, end)
                end[:] = np.where(old.highs == 0, -widths * (1 - edges / counts) ** _GRADING, end)
        is_outermost = steps == np.where(old.outward > 0, counts - 1, 0)
        status = np.where(old.status == UNSEEN, UNSEEN, UNCHECKED)
        return Pieces(old.rows, lows, highs, old.outward * is_outermost, status)

    def inside(self, is_count: bool) -> tuple[np.ndarray, np.ndarray]:
        """The first and last nodes. They stay just inside, on the piece's own side of any jump."""
        if is_count:
            return self.lows, self.highs - 1
        widths = self.widths
        inset = np.maximum(ROUNDING * (np.abs(self.lows) + np.abs(self.highs)), 1e-11 * widths)
        inset = np.minimum(inset, 1e-3 * widths)
        return self.lows + inset, self.highs - inset

    def rule(self, is_count: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`[piece, node]`: places, weights, and the share of each weight by which a coarser rule differs."""
        lows, widths = self.lows[:, None], self.widths[:, None]
        if is_count:
            # A long run of whole numbers is only sampled at a few places, and its whole weight counts as
            # error.
            steps, is_long = np.arange(int(min(widths.max(initial=1), NODES))), widths > NODES
            places = lows + np.where(is_long, np.round(steps * (widths - 1) / (NODES - 1)), steps)
            return places, np.where(is_long, widths / NODES, steps < widths), is_long * np.ones(places.shape)
        nodes, weights, residuals = _nested_rules()
        places = lows + widths * nodes
        places[:, 0], places[:, -1] = self.inside(is_count)
        return places, widths * weights, np.tile(residuals, (len(places), 1))


def is_sliver(lows: np.ndarray, highs: np.ndarray, coarseness: float = 1) -> np.ndarray:
    """Whether a stretch is no more than the rounding of its ends."""
    return highs - lows <= coarseness * ROUNDING * np.minimum(np.abs(lows), np.abs(highs))


@cache
def _nested_rules() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nodes, weights = _clenshaw_curtis(NODES)
    coarse = np.zeros(NODES)
    coarse[::2] = _clenshaw_curtis(NODES // 2 + 1)[1]
    return nodes, weights, 1 - coarse / weights


def _clenshaw_curtis(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on [0, 1]. The nodes include the ends, so a peak at a piece's edge is not missed."""
    angles = np.linspace(np.pi, 0, count)
    orders = np.arange(count)
    integrals = [1 / (1 - order**2) if order % 2 == 0 else 0 for order in orders]
    return (np.cos(angles) + 1) / 2, np.linalg.solve(np.cos(np.outer(orders, angles)), integrals)
