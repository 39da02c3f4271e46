"""A plan as a binary tree of tables: each is a leaf, or the product of two others with variables eliminated.

From here on a variable goes by its rank in the elimination order. Every table has its axes in that order,
so the variables that a step eliminates are outermost and scopes merge like sorted lists.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import (
    NONE,
    Floats,
    Heap,
    Integers,
    filled,
    floats,
    integers,
    rescore,
    start_tournament,
)
from ponder.inference.discrete.kernels.greedy_order import Order
from ponder.inference.discrete.kernels.subproblem import ONE, Subproblem
from ponder.runtime.jit import inline_kernel, kernel

# Cost is counted in multiplications of the fastest kind. Writing a cell and reading it again takes this many.
CELL_COST = 8.0
_BEYOND = 1 << 62


class TreeNodes(NamedTuple):
    """Tables in the order in which they are computed, the leaves first; `used[0]` of them so far.

    Table t has the ranks `scopes[starts[t] : starts[t + 1]]` and `cells[t]` cells, and takes `operations[t]`
    multiplications to compute from `left[t]` and `right[t]`. Rank r has `sizes[r]` states.
    """

    sizes: Integers
    starts: Integers
    scopes: Integers
    cells: Floats
    operations: Floats
    left: Integers
    right: Integers
    used: Integers


class Tree(NamedTuple):
    """`order[r]` is the problem's variable of rank r. Ranks below `summed` are summed, those from there up to
    `eliminated` are maximised, and the rest are the axes of the table `root`.

    No table has more than `width` axes. `tables` has room for the steps of a reverse pass. If the order was
    given up, the tree has no steps and its cost is infinite.
    """

    tables: TreeNodes
    order: Integers
    summed: int
    eliminated: int
    width: int
    leaves: int
    root: int
    cost: float


@kernel
def build_tree(heap: Heap, problem: Subproblem, order: Order, singly: bool) -> Tree:
    """Bucket elimination. Unless `singly`, a variable is eliminated as soon as only one table has it."""
    tables, holders = start_tree(heap, problem, order)
    if order.width == NONE:
        return Tree(tables, order.variables, order.summed, order.eliminated, NONE, 0, NONE, math.inf)
    leaves, room = len(problem.factors), len(tables.left)
    buckets = filled(heap, order.eliminated + 1, NONE)
    waiting = _Waiting(
        integers(heap, room), integers(heap, room), floats(heap, room), integers(heap, 2 * room)
    )
    root = _empty_buckets(tables, order, singly, holders, buckets, waiting)
    cost = cost_of(tables, leaves, root + 1)
    return Tree(tables, order.variables, order.summed, order.eliminated, order.width, leaves, root, cost)


@kernel
def start_tree(heap: Heap, problem: Subproblem, order: Order) -> tuple[TreeNodes, Integers]:
    """The leaves, and how many of them hold each rank."""
    ranks = len(order.variables)
    room = 6 * len(problem.factors) + 3 * ranks + len(problem.wanted) + 6
    tables = TreeNodes(
        integers(heap, ranks),
        integers(heap, room + 1),
        integers(heap, room * (order.width + 1) + len(problem.scopes)),
        floats(heap, room),
        floats(heap, room),
        integers(heap, room),
        integers(heap, room),
        filled(heap, 1, 0),
    )
    holders = filled(heap, ranks, 0)
    _add_leaves(tables, problem, order.variables, integers(heap, len(problem.sizes)), holders)
    return tables, holders


@inline_kernel
def _add_leaves(
    tables: TreeNodes, problem: Subproblem, order: Integers, ranks: Integers, holders: Integers
) -> None:
    for rank in range(len(order)):
        ranks[order[rank]], tables.sizes[rank] = rank, problem.sizes[order[rank]]
    tables.starts[0] = stop = 0
    for leaf in range(len(problem.factors)):
        start, cells = stop, 1.0
        for index in range(problem.starts[leaf], problem.stops[leaf]):
            if problem.sizes[problem.scopes[index]] > 1:
                rank, place = ranks[problem.scopes[index]], stop
                while place > start and tables.scopes[place - 1] > rank:
                    tables.scopes[place] = tables.scopes[place - 1]
                    place -= 1
                tables.scopes[place] = rank
                holders[rank] += 1
                stop, cells = stop + 1, cells * tables.sizes[rank]
        add_table(tables, NONE, NONE, stop, cells, 0.0)


@inline_kernel
def add_table(tables: TreeNodes, left: int, right: int, stop: int, cells: float, operations: float) -> int:
    """Finish the next table, whose scope has been written up to `stop`."""
    table = tables.used[0]
    tables.left[table], tables.right[table], tables.starts[table + 1] = left, right, stop
    tables.cells[table], tables.operations[table] = cells, operations
    tables.used[0] += 1
    return table


@inline_kernel
def join(tables: TreeNodes, left: int, right: int, holders: Integers, horizon: int) -> int:
    """Add the product of two tables, less the ranks below `horizon` that no other table holds."""
    in_left, left_stop = tables.starts[left], tables.starts[left + 1]
    in_right, right_stop = tables.starts[right], tables.starts[right + 1]
    stop, cells, operations = tables.starts[tables.used[0]], 1.0, 1.0
    while in_left < left_stop or in_right < right_stop:
        left_rank = tables.scopes[in_left] if in_left < left_stop else _BEYOND
        right_rank = tables.scopes[in_right] if in_right < right_stop else _BEYOND
        rank = min(left_rank, right_rank)
        in_left += left_rank == rank
        in_right += right_rank == rank
        holders[rank] -= left_rank == right_rank
        operations *= tables.sizes[rank]
        if holders[rank] > 1 or rank >= horizon:
            tables.scopes[stop] = rank
            stop, cells = stop + 1, cells * tables.sizes[rank]
    return add_table(tables, left, right, stop, cells, operations)


@inline_kernel
def cost_of(tables: TreeNodes, first: int, stop: int) -> float:
    cost = 0.0
    for table in range(first, stop):
        cost += tables.operations[table] + CELL_COST * tables.cells[table]
    return cost


class _Waiting(NamedTuple):
    """`nexts` chains the tables of a bucket. The rest is a tournament among the tables of one bucket."""

    nexts: Integers
    tables: Integers
    cells: Floats
    winners: Integers


@inline_kernel
def _empty_buckets(
    tables: TreeNodes, order: Order, singly: bool, holders: Integers, buckets: Integers, waiting: _Waiting
) -> int:
    """A table waits in the bucket of its first rank, or in the last bucket. Return the root."""
    last, product = order.eliminated, ONE
    for leaf in range(ONE + 1, tables.used[0]):
        _put_in_bucket(tables, leaf, buckets, waiting.nexts)
    for rank in range(last + 1):
        if buckets[rank] != NONE:
            horizon = min(rank + 1, last) if singly else order.summed if rank < order.summed else last
            product = _multiply_bucket(tables, buckets[rank], holders, horizon, waiting)
            if rank < last:
                _put_in_bucket(tables, product, buckets, waiting.nexts)
    return product if product != ONE else join(tables, ONE, ONE, holders, last)


@inline_kernel
def _put_in_bucket(tables: TreeNodes, table: int, buckets: Integers, nexts: Integers) -> None:
    start, bucket = tables.starts[table], len(buckets) - 1
    if start < tables.starts[table + 1]:
        bucket = min(bucket, tables.scopes[start])
    nexts[table], buckets[bucket] = buckets[bucket], table


@inline_kernel
def _multiply_bucket(
    tables: TreeNodes, first: int, holders: Integers, horizon: int, waiting: _Waiting
) -> int:
    """Join the two smallest tables until one is left."""
    second = waiting.nexts[first]
    if second == NONE or waiting.nexts[second] == NONE:
        return join(tables, first, ONE if second == NONE else second, holders, horizon)
    count, table = 0, first
    while table != NONE:
        waiting.tables[count], waiting.cells[count] = table, tables.cells[table]
        count, table = count + 1, waiting.nexts[table]
    start_tournament(waiting.cells, waiting.winners, count)
    for _ in range(count - 1):
        smallest = waiting.winners[1]
        rescore(waiting.cells, waiting.winners, count, smallest, math.inf)
        runner_up = waiting.winners[1]
        table = join(tables, waiting.tables[runner_up], waiting.tables[smallest], holders, horizon)
        waiting.tables[runner_up] = table
        rescore(waiting.cells, waiting.winners, count, runner_up, tables.cells[table])
    return table
