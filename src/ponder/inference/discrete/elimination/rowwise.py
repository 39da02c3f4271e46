"""Lays a request out for the kernel that eliminates each row's blanks on the spot."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ponder.inference.discrete.elimination.compiled_kernels import PER_LEAF, quickest, ready
from ponder.inference.discrete.elimination.flat_arrays import Packed, PackedRequest, pack_model, pack_query
from ponder.inference.discrete.elimination.planner import relevant_part
from ponder.inference.discrete.factors import Query
from ponder.inference.discrete.kernels.arrays import NO_HEAP, NONE, Floats, Integers
from ponder.inference.discrete.kernels.greedy_order import MIN_FILL, SUMMED, find_order
from ponder.inference.discrete.kernels.rows import (
    MESSAGE_CELLS,
    RowProgram,
    answer_rows,
    count_rows,
    empty_buckets,
)
from ponder.inference.discrete.kernels.subproblem import SIZES, Subproblem, length
from ponder.runtime.jit import compiled


class Rowwise:
    """`always_seen` are those of the `columns` that no row leaves blank. The cells must all be floats.

    With None for the `targets`, it is laid out to `count`, and no variable is left out.
    """

    def __init__(
        self,
        model: Packed,
        query: Query,
        columns: Integers,
        always_seen: Integers,
        targets: Sequence[int] | None,
    ) -> None:
        wanted = range(length(model.numbers, SIZES) + len(query.sizes)) if targets is None else targets
        request = pack_query(model, query, [*columns.tolist(), *wanted])
        problem = relevant_part(request.observing(always_seen, np.zeros_like(always_seen)))
        self._cells = np.concatenate([model.cells.values, request.query.cells.values])
        layout = _layout(request, problem, problem.wanted[: len(columns)])
        order = _order(problem)
        lasts = problem.wanted[len(columns) :].tolist() if targets else []
        if targets is None:
            layout.counted[:] = 1
        self._layouts = [_renumbered(layout, order, last) for last in lasts or [NONE]]
        self.leaves = len(layout.origins)

    def answer(
        self, rows: Integers, offsets: Sequence[int], most_cost: float
    ) -> tuple[Floats, Floats, float]:
        """The targets' distributions, from `offsets` on in a column for each row; each row's log total, NaN
        where it is declined; and the cost."""
        flat, logs = np.zeros((offsets[-1], len(rows))), np.zeros((len(self._layouts), len(rows)))
        kernel = compiled(answer_rows) if ready else answer_rows
        rows, buckets, cost = np.ascontiguousarray(rows, np.int32), empty_buckets(self._layouts[0]), 0.0
        with np.errstate(all="ignore"):  # the kernel notices what leaves the range of floats
            for layout, start, stop, log_totals in zip(self._layouts, offsets, offsets[1:] or [0], logs):
                cost += kernel(layout, self._cells, buckets, rows, most_cost, flat[start:stop], log_totals)
        return flat, logs.min(axis=0), cost

    def count(self, rows: Integers, weights: Floats, most_cost: float) -> tuple[Floats, Floats, float]:
        """As `answer`, with how often each cell is expected to occur in the rows that are not declined."""
        counts, logs = np.zeros(len(self._cells) + MESSAGE_CELLS), np.zeros(len(rows))
        kernel, (layout,) = compiled(count_rows) if ready else count_rows, self._layouts
        rows, weights = np.ascontiguousarray(rows, np.int32), np.array(weights, np.float64)
        with np.errstate(all="ignore"):
            cost = kernel(layout, self._cells, empty_buckets(layout), rows, most_cost, weights, counts, logs)
        return counts[: len(self._cells)], logs, cost


def warm_up_rows() -> None:
    nothing = np.zeros(0, np.int64)
    rowwise = Rowwise(pack_model([2], []), Query({}), nothing, nothing, [0])
    rowwise.answer(np.zeros((2, 0), np.int32), [0, 2], math.inf)
    rowwise.count(np.zeros((2, 0), np.int32), np.ones(2), math.inf)


def _layout(request: PackedRequest, problem: Subproblem, columns: Integers) -> RowProgram:
    """In the problem's own numbering."""
    count = sum(length(packed.numbers, SIZES) for packed in request)
    numbers = np.full(count + 1, NONE)  # the last serves NONE
    numbers[problem.variables] = np.arange(len(problem.variables))
    children = numbers[request.children_of_leaves(problem)]
    leaves = _children_first(problem, children)
    lengths = (problem.stops - problem.starts)[leaves]
    starts = np.concatenate([[0], lengths.cumsum()])
    entries = np.arange(starts[-1]) + (problem.starts[leaves] - starts[:-1]).repeat(lengths)
    counted = np.ones(len(problem.sizes), np.int64)
    counted[children[children != NONE]] = 0
    fixed = np.where(problem.sizes == 1, problem.states[problem.first_states], NONE)
    scopes, strides = problem.scopes[entries], problem.strides[entries]
    children, origins = children[leaves], problem.origins[leaves]
    return RowProgram(problem.sizes, fixed, counted, columns, children, origins, starts, scopes, strides)


def _children_first(problem: Subproblem, children: Integers) -> list[int]:
    """The leaves, each distribution after every other leaf that holds its variable."""
    scopes, starts, stops = problem.scopes.tolist(), problem.starts.tolist(), problem.stops.tolist()
    waiting = np.bincount(problem.scopes, minlength=len(problem.sizes)).tolist()
    cpds = {child: leaf for leaf, child in enumerate(children.tolist()) if child != NONE}
    leaves = np.flatnonzero(children == NONE).tolist() + [cpds[v] for v in cpds if waiting[v] == 1]
    for leaf in leaves:
        for variable in scopes[starts[leaf] : stops[leaf]]:
            waiting[variable] -= 1
            if waiting[variable] == 1 and variable in cpds:
                leaves.append(cpds[variable])
    return leaves


def _order(problem: Subproblem) -> Integers:
    """A good order for all the variables is no worse for any row's blanks. Failing that, any order."""
    count = len(problem.sizes)
    find = quickest(find_order, PER_LEAF * count)
    order = find(NO_HEAP, problem, np.full(count, SUMMED), MIN_FILL, np.ones(count))
    ranks = np.zeros(count)
    if order.width != NONE:
        ranks[order.variables[: order.eliminated]] = np.arange(order.eliminated)
    return np.argsort(ranks, kind="stable")


def _renumbered(layout: RowProgram, order: Integers, last: int) -> RowProgram:
    counted = layout.counted.copy()
    if last != NONE:
        order, counted[last] = np.append(order[order != last], last), 1
    numbers = np.append(np.argsort(order), NONE)
    return layout._replace(
        sizes=layout.sizes[order],
        fixed=layout.fixed[order],
        counted=counted[order],
        columns=numbers[layout.columns],
        children=numbers[layout.children],
        scopes=numbers[layout.scopes],
    )
