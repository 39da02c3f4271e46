"""The Bayesian information criterion (BIC) of a variable and its parents, on complete cases."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

_CELLS_AT_ONCE = 1 << 20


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

    def score(self, child: int, parents: Sequence[int]) -> float:
        counts = self.counts([*parents, child]).reshape(-1, self.sizes[child])
        fit = x_log_x(counts).sum() - x_log_x(counts.sum(axis=1)).sum()
        return float(fit - self.penalty * (counts.size - len(counts)))

    def scores(self, child: int, parents: Sequence[int], others: np.ndarray) -> np.ndarray:
        """The score with each of the `others` in turn as one more parent."""
        sizes, size = self.sizes[others], self.sizes[child]
        rows, starts = int(self.sizes[list(parents)].prod()), np.cumsum(sizes) - sizes
        cells = self.places([*parents, child]) * sizes.sum() + (self.cells[others] + starts[:, None])
        counts = np.bincount(cells.ravel(), np.tile(self.weights, len(others)), rows * size * sizes.sum())
        counts = counts.reshape(rows, size, -1)
        fit = x_log_x(counts).sum(axis=(0, 1)) - x_log_x(counts.sum(axis=1)).sum(axis=0)
        return np.add.reduceat(fit, starts) - self.penalty * rows * (size - 1) * sizes
