"""The factors of one step, in the order in which they are applied to the state: the frontier algorithm.

The *frontier* is a table over the hidden variables that have been met and are still needed. Factors are
applied one at a time, or a few together where that is cheaper, so a state that factors is never flattened.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, reduce

import numpy as np

from ponder.analysis.streams.factors import StepFactor, require_room
from ponder.analysis.streams.timeline import Names, Rows

FEW_STATES = 64  # a frontier this small is best held whole

_RUN_COST = 48  # of starting a run, or of working out an entry for one row, in multiplications
_MOST_MERGED = 2**16  # cells in the product of several tables


def aligned(table: np.ndarray, names: Names, scope: Names) -> np.ndarray:
    """A table whose axes are the `names` and one more, with an axis for each variable of the scope
    instead."""
    order = [names.index(name) for name in scope if name in names]
    shape = [table.shape[names.index(name)] if name in names else 1 for name in scope]
    return table.transpose(*order, len(names)).reshape(*shape, -1)


class Operation:
    """Multiplies the frontier over `inputs` by some factors, and keeps the variables that are `needed`.

    Its table has an axis for each variable of its `scope`. The new variables come last, there and in
    `outputs`, so each input cell adds to one unbroken run of output cells.
    """

    def __init__(
        self, inputs: Names, factors: Sequence[StepFactor], needed: Collection[str], sizes: Mapping[str, int]
    ) -> None:
        self.inputs, self.factors, self.needed, self.sizes = inputs, factors, needed, sizes
        named = dict.fromkeys(name for factor in factors for name in factor.names)
        self.new = tuple(name for name in named if name not in inputs)
        self.outputs = (*(name for name in inputs if name in needed), *self.new)
        is_whole = not self.new and self.cells(inputs) <= FEW_STATES
        self.scope = (*(name for name in inputs if name in named or is_whole), *self.new)
        self.size = self.cells(self.scope)
        self.variants = math.prod(math.inf if f.table is None else len(f.table) for f in factors)
        self.is_tabulated = self.variants * self.size <= _MOST_MERGED or (
            len(factors) == 1 and self.variants < math.inf
        )
        self.cost = self.cells(inputs) * (_RUN_COST + self.cells(self.new))
        self.cost += 0 if self.is_tabulated else self.size * _RUN_COST

    def cells(self, names: Names) -> int:
        return math.prod(self.sizes[name] for name in names)

    @cached_property
    def logs(self) -> np.ndarray:
        """A row for each variant, if it `is_tabulated`."""
        logs = np.zeros((*(self.sizes[name] for name in self.scope), 1))
        for factor in self.factors:
            assert factor.table is not None
            table = aligned(np.moveaxis(factor.table, 0, -1), factor.names, self.scope)
            logs = (logs[..., None] + table[..., None, :]).reshape(*logs.shape[:-1], -1)
        return np.ascontiguousarray(logs.reshape(self.size, -1).T)

    def variant_in(self, rows: Rows) -> np.ndarray | int:
        variant: np.ndarray | int = 0
        for at, factor in enumerate(self.factors):
            own = factor.variants(rows)
            variant = variant * math.prod(factor.choices) + own if at else own
        return variant

    def logs_in(self, rows: Rows) -> np.ndarray:
        """With a column for each row."""
        logs = reduce(np.add, (aligned(f.logs(rows), f.names, self.scope) for f in self.factors))
        shape = (*(self.sizes[name] for name in self.scope), rows.length)
        return (logs if logs.shape == shape else np.broadcast_to(logs, shape)).reshape(self.size, -1)

    def shares(self, counts: np.ndarray) -> Iterator[tuple[StepFactor, np.ndarray]]:
        """From a count for each entry of the table, those of each factor, with an axis for its variants or
        for the rows and then its hidden variables."""
        leading = [math.prod(f.choices) for f in self.factors] if self.is_tabulated else [-1]
        counts = counts.reshape(*leading, *(self.sizes[name] for name in self.scope))
        for at, factor in enumerate(self.factors):
            axes = [at * self.is_tabulated, *(len(leading) + self.scope.index(n) for n in factor.names)]
            yield factor, np.einsum(counts, list(range(counts.ndim)), axes)

    def _places(self, names: Names) -> np.ndarray:
        """For each input cell, the first cell that agrees with it in a table over the names."""
        kept = names[: len(names) - len(self.new)]
        shape = [self.sizes[name] if name in kept else 1 for name in self.inputs]
        places = np.arange(self.cells(kept)).reshape(shape) * self.cells(self.new)
        return np.broadcast_to(places, [self.sizes[name] for name in self.inputs]).ravel()

    @cached_property
    def runs(self) -> np.ndarray:
        """As in `kernels.Code`. Zeros at either end of a run are left out, so a definition costs little."""
        out, entry, length = self._places(self.outputs), self._places(self.scope), self.cells(self.new)
        if not self.is_tabulated or length == 1:
            return np.column_stack([out, entry, np.full(len(out), length)]).astype(np.uint32)
        possible = (self.logs > -np.inf).any(axis=0).reshape(-1, length)
        low, high = (side.argmax(axis=1)[entry // length] for side in (possible, possible[:, ::-1]))
        return np.column_stack([out + low, entry + low, length - high - low]).astype(np.uint32)


def ordered(
    incoming: Names, factors: Sequence[StepFactor], outgoing: Collection[str], sizes: Mapping[str, int]
) -> list[Operation]:
    """Greedily, the factor that leaves the smallest frontier. A tie goes to one that brings a new variable,
    so that like factors meet and can be merged."""
    waiting, frontier, operations = list(factors), incoming, list[Operation]()
    uses = Counter(name for factor in factors for name in factor.names) + Counter(outgoing)

    def growth(factor: StepFactor) -> tuple[float, bool]:
        new = [name for name in factor.names if name not in frontier]
        done = [name for name in factor.names if uses[name] == 1 and name in frontier]
        return math.prod(map(sizes.__getitem__, new)) / math.prod(map(sizes.__getitem__, done)), not new

    while waiting:
        waiting.remove(factor := min(waiting, key=growth))
        uses.subtract(factor.names)
        operation = Operation(frontier, [factor], +uses, sizes)
        if operations and bool((last := operations[-1]).new) == bool(operation.new):
            merged = Operation(last.inputs, [*last.factors, factor], +uses, sizes)
            if merged.cost <= last.cost + operation.cost and merged.outputs == operation.outputs:
                operation = merged
                operations.pop()
        operations.append(operation)
        require_room(max(operation.size, operation.cells(frontier := operation.outputs)))
    if not operations or len(frontier) > len(outgoing):
        operations.append(Operation(frontier, [], outgoing, sizes))
    return operations
