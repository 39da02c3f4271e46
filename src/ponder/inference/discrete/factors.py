"""What a factor graph is asked, in numbered variables and tables over them, and what it answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.numbers.number_types import Scalar

NO_CHILD = -1


class Factor(NamedTuple):
    """A table with an axis for each variable of `scope`, which has no repeats.

    `table` is float64, or an object array of exact numbers (which may lie outside the range of floats).
    If the table is the normalised distribution of a variable, that is its `child`, last in the scope; such a
    factor is dropped when nothing depends on its child. Every other factor always counts.
    """

    scope: tuple[int, ...]
    table: np.ndarray
    child: int = NO_CHILD


class Query(NamedTuple):
    """What one question adds to a model's factors.

    `observed` maps a variable to the index of its state. `sizes` declares further variables, numbered on
    from the model's. `factors` may mention any variable; masks and likelihoods are factors on one.
    The distributions of the variables in `cut` are dropped, as an intervention needs.
    """

    observed: Mapping[int, int]
    sizes: Sequence[int] = ()
    factors: Sequence[Factor] = ()
    cut: Sequence[int] = ()


# In each result, `log_total` is the natural logarithm of the query's total weight. It is minus infinity only
# if that weight is exactly zero, and then the other fields mean nothing. `total` is the weight itself if the
# number type is exact.


class JointTable(NamedTuple):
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


class Assignment(NamedTuple):
    """The heaviest assignment, from variable to state, and its weight (not divided by the total)."""

    states: dict[int, int]
    log_weight: float
    weight: Scalar | None = None


class Draws(NamedTuple):
    """`states[draw, variable]`, over the model's variables and then the query's. If `only` lists some of
    them, the others were not drawn."""

    states: np.ndarray
    log_total: float
    only: Sequence[int] = ()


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
