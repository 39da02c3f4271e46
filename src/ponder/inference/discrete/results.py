"""What a factor graph answers with.

Everywhere, `log_total` is the natural logarithm of the query's total weight. It is minus infinity only if
that weight is exactly zero, and then the other fields mean nothing. `total` is the weight itself in an exact
graph, else None.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.numbers.number_types import Scalar


class Weighed(NamedTuple):
    """A normalised table with an axis for each target, and its logarithms if they were asked for."""

    table: np.ndarray
    log_total: float
    total: Scalar | None = None
    log_table: np.ndarray | None = None


class FlatMarginals(NamedTuple):
    """The distribution of the i-th wanted variable is `flat[offsets[i] : offsets[i + 1]]`."""

    flat: np.ndarray
    offsets: Sequence[int]
    log_total: float
    total: Scalar | None = None

    def tables(self) -> list[np.ndarray]:
        return [self.flat[start:stop] for start, stop in zip(self.offsets, self.offsets[1:])]


class Gradients(NamedTuple):
    """The derivative of `log_total` by each cell of the model's factors, then of the query's.

    A distribution on which nothing depends counts as summing to 1 whatever its cells, so its derivatives are
    0.
    """

    tables: list[np.ndarray]
    log_total: float
    total: Scalar | None = None


class Best(NamedTuple):
    """The heaviest assignment, from variable to state, and its weight (not divided by the total)."""

    states: dict[int, int]
    log_weight: float
    weight: Scalar | None = None


class Draws(NamedTuple):
    """`states[draw, variable]`, over the model's variables and then the query's."""

    states: np.ndarray
    log_total: float


class Batch(NamedTuple):
    """`posteriors[target][row, state]` and `log_totals[row]`; an impossible row's posteriors are all 0.

    `counts` has, for each of the model's factors, how often each cell is expected to occur in the rows.
    """

    posteriors: list[np.ndarray]
    log_totals: np.ndarray
    counts: list[np.ndarray] | None = None


class EliminationPlan(NamedTuple):
    """How a query is answered. Factors are numbered the model's first, then the query's.

    `order` lists the variables summed out; it leaves out the targets and the variables with one possible
    state. `largest` counts the cells of the largest table, `operations` multiplications, `memory` bytes.
    """

    kept: tuple[int, ...]
    dropped: tuple[int, ...]
    order: tuple[int, ...]
    largest: float
    operations: float
    memory: float

    def __str__(self) -> str:
        return (
            f"keep {len(self.kept):,} factors and drop {len(self.dropped):,}; "
            f"sum out {len(self.order):,} variables in {self.operations:,.0f} operations; "
            f"the largest table has {self.largest:,.0f} cells"
        )
