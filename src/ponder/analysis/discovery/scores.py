"""The Bayesian information criterion (BIC) of a variable and its parents, on complete cases."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ponder.analysis.discovery.bitsets import Bitsets, bitsets, fit_families
from ponder.runtime.jit import compiled, pays

_MOST_CELLS_BY_BITS = 1024
_SECONDS_PER_CELL, _SHORT_SECONDS = 8e-9, 0.05


def x_log_x(counts: np.ndarray) -> np.ndarray:
    return counts * np.log(np.maximum(counts, 1e-300))


class Sample:
    """`cells[variable, row]` is the index of one of the variable's `sizes[variable]` states."""

    def __init__(self, cells: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> None:
        self.cells, self.sizes, self.weights = cells, sizes, weights
        self.penalty = math.log(max(weights.sum(), 2)) / 2
        self.size_list: list[int] = sizes.tolist()

    def places(self, family: Sequence[int]) -> np.ndarray:
        """Each row's place in the flattened table over some variables."""
        places = np.zeros(len(self.weights), np.intp)
        for variable in family:
            places = places * self.sizes[variable] + self.cells[variable]
        return places

    def counts(self, family: Sequence[int]) -> np.ndarray:
        shape = self.sizes[list(family)]
        return np.bincount(self.places(family), self.weights, shape.prod()).reshape(shape)

    @cached_property
    def _bitsets(self) -> Bitsets | None:
        """None where NumPy does the counting: for fractional weights, and so that a short search need not
        wait for the compiler."""
        seconds = len(self.sizes) * (len(self.sizes) + 100) * len(self.weights) * _SECONDS_PER_CELL
        is_whole = self.weights.sum() < 2**53 and not (self.weights % 1).any()
        is_worth_it = is_whole and seconds > _SHORT_SECONDS and pays(fit_families, seconds)
        return bitsets(self.cells, self.sizes, self.weights) if is_worth_it else None

    def _fits(self, family: list[int], others: np.ndarray) -> np.ndarray:
        sizes, cells = self.sizes[others], int(self.sizes[family].prod())
        places, starts = self.places(family), np.cumsum(sizes) - sizes
        parts = [
            np.bincount(self.cells[other] * np.intp(cells) + places, self.weights, cells * size)
            for other, size in zip(others, sizes)
        ]
        counts = np.concatenate(parts).reshape(sizes.sum(), -1, self.sizes[family[-1]])
        fits = x_log_x(counts).sum(axis=(1, 2)) - x_log_x(counts.sum(axis=2)).sum(axis=1)
        return np.add.reduceat(fits, starts)

    def scores(self, child: int, parents: list[int], others: list[int]) -> list[float]:
        """The score with each of the `others` in turn as one more parent."""
        sizes, family = self.size_list, [*parents, child]
        cells = math.prod([sizes[each] for each in family])
        if cells <= _MOST_CELLS_BY_BITS and self._bitsets:
            compiled(fit_families)(
                *self._bitsets, np.array(family), np.array(others), fits := np.zeros(len(others))
            )
        else:
            fits = self._fits(family, np.array(others))
        unit = self.penalty * (cells - cells // sizes[child])
        return [fit - unit * sizes[other] for fit, other in zip(fits.tolist(), others)]

    def score(self, child: int, parents: list[int]) -> float:
        if parents:
            return self.scores(child, parents[1:], parents[:1])[0]
        counts = self.counts([child])
        return float(x_log_x(counts).sum() - x_log_x(counts.sum()) - self.penalty * (len(counts) - 1))
