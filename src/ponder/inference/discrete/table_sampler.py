"""Drawing from the rows of a conditional table, for many worlds at once."""

from __future__ import annotations

import numpy as np


class TableSampler:
    """Draws a state in proportion to its probability times its `likelihood`, if there is evidence on it.

    A share `uniform_share` of the draws takes any possible state alike. Draws that do not follow the table
    have importance weights, and `bound` is the largest logarithm of one.
    """

    def __init__(self, table: np.ndarray, likelihood: np.ndarray | int = 1, uniform_share: float = 0) -> None:
        wanted = proposal = table.reshape(-1, table.shape[-1]) * likelihood
        count, states = wanted.shape
        # Rows are padded to a power of two, so that all worlds can take their binary search in step.
        self._depth = (states - 1).bit_length()
        sums, self._logs, self.bound = np.ones((count, 2**self._depth)), None, 0.0
        with np.errstate(divide="ignore", invalid="ignore"):
            if uniform_share or np.ndim(likelihood):
                possible, logs = wanted > 0, np.zeros(sums.shape)
                proposal = (1 - uniform_share) * wanted / wanted.sum(axis=1, keepdims=True)
                proposal += uniform_share * possible / possible.sum(axis=1, keepdims=True)
                logs[:, :states] = np.where(possible, np.log(wanted / proposal), -np.inf)
                self._logs, self.bound = logs.ravel(), float(logs[:, :states].max())
            running = proposal.cumsum(axis=1)
            np.divide(running, running[:, -1:], out=sums[:, :states], where=running[:, -1:] > 0)
        self._sums = sums.ravel()

    def draw(
        self, rows: np.ndarray, rng: np.random.Generator, log_weights: np.ndarray | None = None
    ) -> np.ndarray:
        """A state for each row. The logarithms of their weights are added to `log_weights`."""
        cells, chance = rows << self._depth, rng.random(len(rows))
        for level in reversed(range(self._depth)):
            beyond = self._sums[2**level - 1 :].take(cells) <= chance
            cells += beyond * 2**level if level else beyond
        if self._logs is not None and log_weights is not None:
            log_weights += self._logs.take(cells)
        return cells & (2**self._depth - 1)
