"""Runs the steps of a tree, and makes sure that no product overflows or underflows.

Each table carries bounds on its cells above zero, which cost nothing to pass on. Only when the bounds of a
product would leave the range of floats are its operands measured and moved to the middle of that range. If
that does not help, the run stops, and has to be made again with an exponent for each cell.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ponder.inference.discrete.kernels.arrays import (
    NONE,
    Floats,
    Heap,
    Integers,
    Numbers,
    filled,
    filled_floats,
)
from ponder.inference.discrete.kernels.contraction import Scratch, contract, make_scratch
from ponder.inference.discrete.kernels.subproblem import ONE, Subproblem
from ponder.inference.discrete.kernels.trees import Tree
from ponder.runtime.jit import inline_kernel, kernel, lean_kernel

TINY, HUGE = 1e-290, 1e290  # leave room to add up a table
_FARTHEST_SHIFT = 1000
_INFINITE_BITS = 0x7FF << 52


class Arena(NamedTuple):
    """The cells of all tables. Those of table t stand for their `values` times 2 ** `shifts[t]`, and each is
    zero or between `lows[t]` and `highs[t]`; a low of zero means that the table has not been measured.

    Exact and wide numbers need no bounds, so `lows` is empty for them. Only wide ones have `exponents`.
    """

    values: Numbers
    exponents: Integers
    shifts: Integers
    lows: Floats
    highs: Floats


@kernel
def float_arena(heap: Heap, problem: Subproblem, values: Floats, bounds: Floats, tables: int) -> Arena:
    """`bounds` has a low and a high for each of the model's factors."""
    lows, highs = filled_floats(heap, tables, 0.0), filled_floats(heap, tables, 0.0)
    for leaf, factor in enumerate(problem.factors):
        if factor == NONE:
            lows[leaf] = highs[leaf] = 1.0
        elif 2 * factor < len(bounds):
            lows[leaf], highs[leaf] = bounds[2 * factor], bounds[2 * factor + 1]
    return Arena(values, filled(heap, 0, 0), filled(heap, tables, 0), lows, highs)


@kernel
def run(
    heap: Heap,
    tree: Tree,
    places: Integers,
    arena: Arena,
    tile: Numbers,
    first: int,
    stop: int,
    part: int,
    parts: int,
) -> bool:
    """Compute one of `parts` parts of each table from `first` up to `stop`. False if floats are too narrow.

    Threads may share a step once it has been run with no parts, which only scales its operands. Each needs
    its own `tile` of TILE_CELLS numbers.
    """
    return _run(tree, places, arena, make_scratch(heap, tree, tile), first, stop, part, parts)


@inline_kernel
def _run(
    tree: Tree, places: Integers, arena: Arena, scratch: Scratch, first: int, stop: int, part: int, parts: int
) -> bool:
    tables = tree.tables
    for table in range(first, stop):
        if len(arena.lows) and parts <= 1:
            left, right = tables.left[table], tables.right[table]
            terms = tables.operations[table] / tables.cells[table]
            for attempt in range(3):
                low = arena.lows[left] * arena.lows[right]
                high = arena.highs[left] * arena.highs[right] * terms
                if low > TINY and high < HUGE:
                    break
                if attempt == 2:
                    return False
                for operand in (left, right):
                    if attempt or arena.lows[operand] == 0:
                        _measure(arena, operand, places[operand], int(tables.cells[operand]), attempt > 0)
            arena.lows[table], arena.highs[table] = low, high
            arena.shifts[table] = arena.shifts[left] + arena.shifts[right]
        if parts:
            contract(tree, places, arena.values, arena.exponents, scratch, table, part, parts)
    return True


@lean_kernel
def _measure(arena: Arena, table: int, place: int, count: int, centre: bool) -> None:
    """Make a table's bounds tight, and perhaps scale it by a power of two so that they lie around 1."""
    cells = arena.values[place : place + count]
    least, most = _INFINITE_BITS, 0
    bits = cells.view(np.int64)  # these are in the same order as the floats, and compare many at a time
    for cell in range(count):
        least, most = min(least, bits[cell] if bits[cell] > 0 else _INFINITE_BITS), max(most, bits[cell])
    arena.lows.view(np.int64)[table], arena.highs.view(np.int64)[table] = least, most
    low, high = arena.lows[table], arena.highs[table]
    if high == 0:
        low = high = 1.0
    elif centre and table != ONE:
        shift = (math.frexp(low)[1] + math.frexp(high)[1]) // 2
        shift = max(-_FARTHEST_SHIFT, min(_FARTHEST_SHIFT, shift))
        scale = math.ldexp(1.0, -shift)
        if high * scale < HUGE:
            for cell in range(count):
                cells[cell] *= scale
            low, high = low * scale, high * scale
            arena.shifts[table] += shift
    arena.lows[table], arena.highs[table] = low, high
