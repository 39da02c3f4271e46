"""Drawing from the rows of a conditional table, for many worlds at once."""

from __future__ import annotations

from typing import Any

import numpy as np


class TableSampler:
    """Draws a state in proportion to its probability times its `fit` to the evidence.

    A share `caution` of the draws takes any possible state alike. `bound` is the largest log weight.
    """

    def __init__(self, table: np.ndarray, fit: Any = 1, caution: float = 0) -> None:
        wanted = table.reshape(-1, table.shape[-1]) * fit
        possible = wanted > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            proposal = (1 - caution) * wanted / wanted.sum(axis=1, keepdims=True)
            proposal += caution * possible / possible.sum(axis=1, keepdims=True)
            logs = np.where(possible, np.log(wanted / proposal), -np.inf)
            sums = proposal.cumsum(axis=1)
            sums = np.nan_to_num(sums / sums[:, -1:], nan=1)
        self.is_weighed = bool(caution or np.ndim(fit))
        self.bound = float(logs.max()) if self.is_weighed else 0.0
        # Rows are padded to a power of two, so that all worlds can halve their range in step.
        self.depth = (wanted.shape[1] - 1).bit_length()
        padding = ((0, 0), (0, 2**self.depth - wanted.shape[1]))
        self.sums, self.logs = np.pad(sums, padding, constant_values=1).ravel(), np.pad(logs, padding).ravel()

    def draw(self, rows: np.ndarray, log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A state for each row. Their log weights are added to `log_weights`."""
        cells, chance = rows << self.depth, rng.random(len(rows))
        for level in reversed(range(self.depth)):
            beyond = self.sums[2**level - 1 :].take(cells) <= chance
            cells += beyond * 2**level if level else beyond
        if self.is_weighed:
            log_weights += self.logs.take(cells)
        return cells & (2**self.depth - 1)
