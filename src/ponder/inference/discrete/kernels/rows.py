"""Rows with few blanks, each eliminated on the spot with no plan of its own.

A table whose variables a row all shows is one number. The rest go into the bucket of their first blank
variable, in an order that is fixed for all rows. The blanks fall into small pieces, so buckets stay small.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ponder.inference.discrete.kernels.arrays import NONE, Floats, Integers, unsigned
from ponder.runtime.jit import inline_kernel, lean_kernel

_WIDEST = 17  # variables in one bucket
_MOST_CELLS = 2 ** (_WIDEST - 1)  # of one bucket
MESSAGE_CELLS = 4 * _MOST_CELLS
_LEAST, _MOST = 1e-100, 1e100  # outside this a running product moves into its logarithm
_TINY = 1e-200
_FEW_STATES = 3  # not worth trimming
# In the planner's units of cost.
_LEAF_COST, _TABLE_COST, _RUN_COST, _CELL_COST = 30, 80, 12, 4


class RowProgram(NamedTuple):
    """Variables are numbered in the order of elimination, and a leaf comes before the distributions of its
    parents.

    `fixed` has the state of each variable that has only one, else NONE; `counted` marks those that count
    though nothing depends on them. `columns` are the variables of the rows' cells. The variables of leaf l
    are `scopes[starts[l] : starts[l + 1]]`, with matching `strides` into the cells from `origins[l]` on.
    """

    sizes: Integers
    fixed: Integers
    counted: Integers
    columns: Integers
    children: Integers
    origins: Integers
    starts: Integers
    scopes: Integers
    strides: Integers


class Buckets(NamedTuple):
    """One row's tables over its blank variables: first leaves, laid out alike, then messages.

    A blank variable v is in one of `sizes[v]` states from `lows[v]` on. `firsts[v]` is a table in its bucket,
    and `nexts[t]` the one after t. A message's cells lie in `messages`, and cover only those states.
    `settled[l]` is the cell of leaf l if the row shows all its variables, else 0. `sent[v]` is where the
    message of v's bucket lies. The last four serve the bucket being emptied: `axes[v]` is v's place in
    `others`, or NONE.
    """

    states: Integers
    needed: Integers
    blanks: Integers
    lows: Integers
    sizes: Integers
    firsts: Integers
    sent: Integers
    settled: Integers
    nexts: Integers
    origins: Integers
    starts: Integers
    scopes: Integers
    strides: Integers
    messages: Floats
    product: Floats
    axes: Integers
    others: Integers
    steps: Integers
    positions: Integers


def empty_buckets(layout: RowProgram) -> Buckets:
    variables = len(layout.sizes)
    tables, entries = len(layout.origins) + variables + 1, len(layout.scopes) + _WIDEST * variables + 1
    arrays = [
        *np.zeros((7, variables), np.int64),
        *np.zeros((4, tables), np.int64),
        *np.empty((2, entries), np.int64),
        np.empty(MESSAGE_CELLS),
        np.empty(_MOST_CELLS),
        *np.full((2, variables), NONE),
        *np.zeros((2, _WIDEST), np.int64),
    ]
    return Buckets(*arrays)


@lean_kernel
def answer_rows(
    layout: RowProgram,
    cells: Floats,
    buckets: Buckets,
    rows: Integers,
    most_cost: float,
    last: Floats,
    log_totals: Floats,
) -> float:
    """Fill in each row's log total, and the zeros of `last[state, row]` with the last variable's chances.

    The log total is NaN where a row would pass `most_cost`, or the range of floats. Gives the cost spent.
    """
    spent = 0.0
    for row in range(len(rows)):
        _observe(layout, rows[row], buckets)
        log_total, leaves = _slice(layout, cells, buckets)
        if log_total > -math.inf:
            blanks = _fill_buckets(cells, buckets, leaves)
            log_blanks, cost = _eliminate(cells, buckets, leaves, blanks, most_cost)
            log_total, spent = log_total + log_blanks, spent + cost
        log_totals[row] = log_total
        if log_total > -math.inf and len(last):
            _read_last(buckets, last[:, row])
    return spent + _LEAF_COST * len(layout.origins) * len(rows)


@lean_kernel
def count_rows(
    layout: RowProgram,
    cells: Floats,
    buckets: Buckets,
    rows: Integers,
    most_cost: float,
    weights: Floats,
    counts: Floats,
    log_totals: Floats,
) -> float:
    """As `answer_rows`, but add to `counts` how often each cell is expected to occur in the weighted rows.

    Beyond a count for each cell, `counts` has MESSAGE_CELLS zeros to work in.
    """
    spent = 0.0
    for row in range(len(rows)):
        _observe(layout, rows[row], buckets)
        log_total, leaves = _slice(layout, cells, buckets)
        if log_total > -math.inf:
            blanks = _fill_buckets(cells, buckets, leaves)
            log_blanks, cost = _eliminate(cells, buckets, leaves, blanks, most_cost)
            log_total, spent = log_total + log_blanks, spent + 2 * cost
            if log_total > -math.inf:
                for leaf in range(len(layout.origins)):
                    counts[unsigned(buckets.settled[leaf])] += weights[row]
                for rank in range(blanks - 1, -1, -1):
                    _count_bucket(cells, buckets, leaves, buckets.blanks[rank], weights[row], counts)
        log_totals[row] = log_total
    return spent + _LEAF_COST * len(layout.origins) * len(rows)


@inline_kernel
def _count_bucket(
    cells: Floats, buckets: Buckets, leaves: int, variable: int, weight: float, counts: Floats
) -> None:
    """The counts of a bucket's message have come from a later bucket. Share them out over its product, and
    from there to its tables."""
    size, sent = buckets.sizes[unsigned(variable)], len(cells) + buckets.sent[unsigned(variable)]
    width, runs, _ = _list_others(buckets, variable)
    _multiply_all(cells, buckets, leaves, variable, width, int(runs))
    for run in range(int(runs)):
        total, share = 0.0, weight
        if width:
            share, counts[unsigned(sent + run)] = counts[unsigned(sent + run)], 0.0
        for state in range(size):
            total += buckets.product[unsigned(run * size + state)]
        share = share / total if total > 0 else 0.0
        for state in range(size):
            buckets.product[unsigned(run * size + state)] *= share
    table = buckets.firsts[unsigned(variable)]
    while table != NONE:
        stride, skipped = _align(buckets, table, variable, width)
        place = buckets.origins[unsigned(table)] + (skipped if table < leaves else len(cells))
        for run in range(int(runs)):
            for state in range(size):
                counts[unsigned(place + state * stride)] += buckets.product[unsigned(run * size + state)]
            place += _advance(buckets, width)
        table = buckets.nexts[unsigned(table)]
    for axis in range(width):
        buckets.axes[unsigned(buckets.others[axis])] = NONE


@inline_kernel
def _observe(layout: RowProgram, row: Integers, buckets: Buckets) -> None:
    for variable in range(len(layout.sizes)):
        buckets.states[variable] = layout.fixed[variable]
        buckets.needed[variable] = layout.counted[variable]
        buckets.lows[variable], buckets.sizes[variable] = 0, layout.sizes[variable]
        buckets.firsts[variable] = NONE
    for column in range(len(row)):
        variable = unsigned(layout.columns[column])
        buckets.states[variable] = max(row[column], layout.fixed[variable])


@inline_kernel
def _times(weight: float, logarithm: float, factor: float) -> tuple[float, float]:
    """A product that is held as `weight * exp(logarithm)`, times a factor."""
    if _LEAST < weight * factor < _MOST:
        return weight * factor, logarithm
    return 1.0, logarithm + math.log(weight) + math.log(factor) if factor > 0 else -math.inf


@inline_kernel
def _put_in_bucket(buckets: Buckets, table: int) -> None:
    """Put a table in the bucket of its first variable."""
    first = len(buckets.states)
    for index in range(buckets.starts[unsigned(table)], buckets.starts[unsigned(table + 1)]):
        first = min(first, buckets.scopes[unsigned(index)])
    buckets.nexts[unsigned(table)], buckets.firsts[unsigned(first)] = buckets.firsts[unsigned(first)], table


@inline_kernel
def _trim(buckets: Buckets, variable: int, cells: Floats, origin: int, stride: int) -> None:
    """Drop the first and last states that a table over this variable alone rules out, but leave one."""
    low, high = buckets.lows[variable], buckets.lows[variable] + buckets.sizes[variable] - 1
    while low < high and cells[unsigned(origin + low * stride)] == 0:
        low += 1
    while low < high and cells[unsigned(origin + high * stride)] == 0:
        high -= 1
    buckets.lows[variable], buckets.sizes[variable] = low, high - low + 1


@inline_kernel
def _slice(layout: RowProgram, cells: Floats, buckets: Buckets) -> tuple[float, int]:
    """The logarithm of the product of the leaves that the row settles, and how many others count.

    Blanks fall at random, so a branch on them would be guessed wrong: every leaf is written down, and one
    that is not wanted is overwritten.
    """
    weight, logarithm, tables, start = 1.0, 0.0, 0, 0
    for leaf in range(len(layout.origins)):
        child, origin, stop = layout.children[leaf], layout.origins[leaf], start
        counts = 1 if child == NONE else buckets.needed[child] | int(buckets.states[child] >= 0)
        for index in range(layout.starts[leaf], layout.starts[leaf + 1]):
            variable, stride = layout.scopes[unsigned(index)], layout.strides[unsigned(index)]
            state = buckets.states[unsigned(variable)]
            buckets.needed[unsigned(variable)] |= counts
            buckets.scopes[unsigned(stop)], buckets.strides[unsigned(stop)] = variable, stride
            origin, stop = origin + max(state, 0) * stride, stop + int(state < 0)
        is_open = int(stop > start)
        buckets.settled[leaf] = cell = origin * (1 - is_open)  # cell 0 is 1
        weight, logarithm = _times(weight, logarithm, cells[unsigned(cell)])
        buckets.origins[unsigned(tables)], buckets.starts[unsigned(tables + 1)] = origin, stop
        tables, start = tables + counts * is_open, start + counts * (stop - start)
    return logarithm + math.log(weight), tables


@inline_kernel
def _fill_buckets(cells: Floats, buckets: Buckets, leaves: int) -> int:
    """Put the leaves in their buckets. List the blank variables that count, and give their number."""
    for leaf in range(leaves):
        start = buckets.starts[leaf]
        variable = buckets.scopes[unsigned(start)]
        if (buckets.sizes[unsigned(variable)] > _FEW_STATES) & (buckets.starts[leaf + 1] == start + 1):
            _trim(buckets, variable, cells, buckets.origins[leaf], buckets.strides[unsigned(start)])
        _put_in_bucket(buckets, leaf)
    count = 0
    for variable in range(len(buckets.states)):
        buckets.blanks[unsigned(count)] = variable
        count += buckets.needed[variable] & int(buckets.states[variable] < 0)
    return count


@inline_kernel
def _eliminate(
    cells: Floats, buckets: Buckets, leaves: int, blanks: int, most_cost: float
) -> tuple[float, float]:
    """The logarithm of the sum over the blanks, or NaN; and the cost."""
    weight, logarithm, cost, tables, used = 1.0, 0.0, 0.0, leaves, 0
    for rank in range(blanks):
        variable = buckets.blanks[rank]
        size = buckets.sizes[unsigned(variable)]
        width, runs, members = _list_others(buckets, variable)
        cost += (members + 1) * (_TABLE_COST + runs * (_RUN_COST + _CELL_COST * size))
        fits = width < _WIDEST and runs * size <= _MOST_CELLS and used + runs <= MESSAGE_CELLS
        is_sound = (
            fits and cost <= most_cost and _multiply_all(cells, buckets, leaves, variable, width, int(runs))
        )
        for axis in range(width):
            buckets.axes[unsigned(buckets.others[axis])] = NONE
        total = _sum_out(buckets.product, int(runs), size, buckets.messages, used) if is_sound else math.nan
        if not 0 < total < _MOST:
            return -math.inf if total == 0 else math.nan, min(cost, most_cost)
        weight, logarithm = _times(weight, logarithm, total)
        if width:
            _send(buckets, tables, width, used)
            buckets.sent[unsigned(variable)] = used
            tables, used = tables + 1, used + int(runs)
    return logarithm + math.log(weight), cost


@inline_kernel
def _list_others(buckets: Buckets, variable: int) -> tuple[int, float, int]:
    """List the bucket's other variables. Count them, the combinations of their states, and its tables."""
    width, runs, members, table = 0, 1.0, 0, buckets.firsts[unsigned(variable)]
    while table != NONE:
        for index in range(buckets.starts[unsigned(table)], buckets.starts[unsigned(table + 1)]):
            other = buckets.scopes[unsigned(index)]
            if other != variable and buckets.axes[unsigned(other)] == NONE:
                buckets.axes[unsigned(other)], buckets.others[unsigned(width)] = width, other
                width, runs = width + 1, runs * buckets.sizes[unsigned(other)]
        members, table = members + 1, buckets.nexts[unsigned(table)]
    return width, runs, members


@inline_kernel
def _multiply_all(cells: Floats, buckets: Buckets, leaves: int, variable: int, width: int, runs: int) -> bool:
    """The product has a run over the variable's states for each combination of the others, of which the
    first turns fastest. False if a cell was lost to underflow."""
    size, table, is_sound = buckets.sizes[unsigned(variable)], buckets.firsts[unsigned(variable)], True
    for cell in range(runs * size):
        buckets.product[cell] = 1.0
    while table != NONE:
        source, place = cells if table < leaves else buckets.messages, buckets.origins[unsigned(table)]
        stride, skipped = _align(buckets, table, variable, width)
        place += skipped * int(table < leaves)
        for run in range(runs):
            is_sound &= _multiply_run(buckets.product, run * size, size, source, place, stride)
            place += _advance(buckets, width)
        table = buckets.nexts[unsigned(table)]
    return is_sound


@inline_kernel
def _align(buckets: Buckets, table: int, variable: int, width: int) -> tuple[int, int]:
    """Note a table's stride along each of the others. Give its stride along the variable, and how far into
    a leaf the trimmed states reach."""
    stride = skipped = 0
    for axis in range(width):
        buckets.steps[axis] = 0
    for index in range(buckets.starts[unsigned(table)], buckets.starts[unsigned(table + 1)]):
        other = buckets.scopes[unsigned(index)]
        skipped += buckets.lows[unsigned(other)] * buckets.strides[unsigned(index)]
        if other == variable:
            stride = buckets.strides[unsigned(index)]
        else:
            buckets.steps[unsigned(buckets.axes[unsigned(other)])] = buckets.strides[unsigned(index)]
    return stride, skipped


@inline_kernel
def _multiply_run(product: Floats, first: int, size: int, source: Floats, place: int, stride: int) -> bool:
    is_lost = False
    for state in range(size):
        before, factor = product[unsigned(first + state)], source[unsigned(place + state * stride)]
        product[unsigned(first + state)] = before * factor
        is_lost |= (before * factor < _TINY) & (min(before, factor) > 0)
    return not is_lost


@inline_kernel
def _advance(buckets: Buckets, width: int) -> int:
    """Turn to the next combination of the others, and give how far that moves in the table."""
    move = 0
    for axis in range(width):
        buckets.positions[axis] += 1
        move += buckets.steps[axis]
        if buckets.positions[axis] < buckets.sizes[unsigned(buckets.others[axis])]:
            break
        move -= buckets.positions[axis] * buckets.steps[axis]
        buckets.positions[axis] = 0
    return move


@inline_kernel
def _sum_out(product: Floats, runs: int, size: int, messages: Floats, place: int) -> float:
    """Write each run's share of the total from `place` on, and give that total."""
    total = 0.0
    for run in range(runs):
        part = 0.0
        for state in range(size):
            part += product[unsigned(run * size + state)]
        messages[unsigned(place + run)] = part
        total += part
    for run in range(runs if 0 < total < _MOST else 0):
        messages[unsigned(place + run)] /= total
    return total


@inline_kernel
def _send(buckets: Buckets, table: int, width: int, origin: int) -> None:
    start, stride = buckets.starts[unsigned(table)], 1
    for axis in range(width):
        other = buckets.others[axis]
        buckets.scopes[unsigned(start + axis)], buckets.strides[unsigned(start + axis)] = other, stride
        stride *= buckets.sizes[unsigned(other)]
    buckets.origins[unsigned(table)], buckets.starts[unsigned(table + 1)] = origin, start + width
    _put_in_bucket(buckets, table)


@lean_kernel
def _read_last(buckets: Buckets, distribution: Floats) -> None:
    """If the last variable is blank, the product of its bucket is still there."""
    last, total = len(buckets.states) - 1, 0.0
    if buckets.states[last] >= 0:
        distribution[buckets.states[last]] = 1
        return
    for state in range(buckets.sizes[last]):
        total += buckets.product[state]
    for state in range(buckets.sizes[last]):
        distribution[buckets.lows[last] + state] = buckets.product[state] / total
