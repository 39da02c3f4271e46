"""One step: cuts the product of two tables into blocks, and picks the loop that suits their layout."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ponder.inference.discrete.kernels.arrays import NONE, Heap, Integers, Numbers, integers, unsigned
from ponder.inference.discrete.kernels.blocks import (
    LEFT,
    OUT,
    RIGHT,
    Strides,
    multiply_matrices,
    multiply_runs,
    multiply_scattered,
    multiply_wide,
    sum_runs,
)
from ponder.inference.discrete.kernels.trees import Tree, TreeNodes
from ponder.runtime.jit import inline_kernel, kernel, lean_kernel

# An axis is of a kind that says which tables have it: one bit for each. A set of kinds has a bit for each.
IN_LEFT, IN_RIGHT, IN_OUT = 1 << LEFT, 1 << RIGHT, 1 << OUT
_SUMMED_KINDS, _KEPT_KINDS = 0x0F, 0xF0
_LANE_KINDS, _COLUMN_KINDS = 1 << (IN_LEFT | IN_OUT), 1 << (IN_RIGHT | IN_OUT)

_SCATTERED, _RUNS, _SUMMED_RUNS, _MATRICES, _WIDE = range(5)
_FEWEST_OFFSETS, _MOST_OFFSETS = 8, 1024
_WORTH_CHOOSING = 512  # operations
_SHORTEST_RUN, _LONG_RUN = 16, 64
_FEWEST_LANES = 8


class Axes(NamedTuple):
    """The axes of a step, innermost first. `strides` has a row for each of LEFT, RIGHT and OUT."""

    ranks: Integers
    sizes: Integers
    kinds: Integers
    strides: np.ndarray


class Scratch(NamedTuple):
    axes: Axes
    lanes: np.ndarray
    columns: np.ndarray
    terms: np.ndarray
    tile: Numbers


@kernel
def make_axes(heap: Heap, tree: Tree) -> Axes:
    most = 2 * tree.width + 2
    return Axes(integers(heap, most), integers(heap, most), integers(heap, most), _rows(heap, most))


@kernel
def make_scratch(heap: Heap, tree: Tree, tile: Numbers) -> Scratch:
    most = _MOST_OFFSETS + 8  # rows a power of two apart would crowd each other out of the cache
    for size in tree.tables.sizes:
        most = max(most, _FEWEST_OFFSETS * size)
    return Scratch(make_axes(heap, tree), _rows(heap, most), _rows(heap, most), _rows(heap, most), tile)


@kernel
def _rows(heap: Heap, length: int) -> np.ndarray:
    return integers(heap, 3 * length).reshape((3, length))


@inline_kernel
def list_axes(tables: TreeNodes, left: int, right: int, out: int, axes: Axes) -> int:
    """Merge the scopes of three tables, and count the axes."""
    starts, scopes = tables.starts, tables.scopes
    in_left, in_right, in_out = starts[left + 1], starts[right + 1], starts[out + 1]
    left_start, right_start, out_start = starts[left], starts[right], starts[out]
    left_stride = right_stride = out_stride = 1
    count = 0
    while True:
        left_rank = scopes[unsigned(in_left - 1)] if in_left > left_start else NONE
        right_rank = scopes[unsigned(in_right - 1)] if in_right > right_start else NONE
        out_rank = scopes[unsigned(in_out - 1)] if in_out > out_start else NONE
        rank = max(left_rank, right_rank, out_rank)
        if rank == NONE:
            return count
        size = tables.sizes[unsigned(rank)]
        has_left, has_right, has_out = int(left_rank == rank), int(right_rank == rank), int(out_rank == rank)
        axes.ranks[count], axes.sizes[count] = rank, size
        axes.kinds[count] = has_left * IN_LEFT + has_right * IN_RIGHT + has_out * IN_OUT
        axes.strides[LEFT, count] = left_stride * has_left
        axes.strides[RIGHT, count] = right_stride * has_right
        axes.strides[OUT, count] = out_stride * has_out
        left_stride *= size if has_left else 1
        right_stride *= size if has_right else 1
        out_stride *= size if has_out else 1
        in_left, in_right, in_out, count = (
            in_left - has_left,
            in_right - has_right,
            in_out - has_out,
            count + 1,
        )


@inline_kernel
def contract(
    tree: Tree,
    places: Integers,
    values: Numbers,
    exponents: Integers,
    scratch: Scratch,
    table: int,
    part: int,
    parts: int,
) -> None:
    """Compute one of `parts` parts of a table. Unless `exponents` is empty, each value has one."""
    tables, axes = tree.tables, scratch.axes
    left, right = tables.left[table], tables.right[table]
    if tables.cells[left] < tables.cells[right]:
        left, right = right, left
    count = list_axes(tables, left, right, table, axes)
    maximising = count > 0 and tree.summed <= axes.ranks[count - 1] < tree.eliminated
    loop = _WIDE if len(exponents) else _SCATTERED
    if loop == _SCATTERED and tables.operations[table] >= _WORTH_CHOOSING:
        loop = _choose_loop(axes, count, maximising)
    most = _MOST_OFFSETS if parts == 1 else min(_MOST_OFFSETS, int(tables.cells[table]) // (4 * parts))
    columns, run_kind = 1, axes.kinds[0] if count else 0
    if loop == _MATRICES:
        columns = _take(axes, count, _COLUMN_KINDS, most, scratch.columns)
    elif loop in (_RUNS, _SUMMED_RUNS):
        columns = _take_run(axes, count)
    if parts > 1 and loop != _SUMMED_RUNS:
        most = min(most, int(tables.cells[table]) // (4 * parts * columns))
    lanes = _take(axes, count, _LANE_KINDS if loop == _MATRICES else _KEPT_KINDS, most, scratch.lanes)
    terms = _take(axes, count, _SUMMED_KINDS, _MOST_OFFSETS, scratch.terms)
    kept, summed = _cells_of(axes, count, _KEPT_KINDS), _cells_of(axes, count, _SUMMED_KINDS)
    first, stop = (0, kept) if parts == 1 else (kept * part // parts, kept * (part + 1) // parts)
    for kept_index in range(first, stop):
        for summed_index in range(summed):
            at_left, at_right, at_out = _seek(axes, count, kept_index, summed_index)
            at_left, at_right, at_out = (
                at_left + places[left],
                at_right + places[right],
                at_out + places[table],
            )
            block = Strides(at_left, at_right, at_out, lanes, columns, terms, summed_index == 0, maximising)
            if loop == _SCATTERED:
                multiply_scattered(values, block, scratch.lanes, scratch.terms)
            elif loop == _RUNS:
                multiply_runs(values, block, scratch.lanes, scratch.terms, run_kind & IN_RIGHT != 0)
            elif loop == _SUMMED_RUNS:
                sum_runs(values, block, scratch.lanes, scratch.terms)
            elif loop == _MATRICES:
                multiply_matrices(values, block, scratch.lanes, scratch.columns, scratch.terms, scratch.tile)
            else:
                multiply_wide(values, exponents, block, scratch.lanes, scratch.terms)


@lean_kernel
def _choose_loop(axes: Axes, count: int, maximising: bool) -> int:
    kind, run = axes.kinds[0], 1
    for axis in range(count):
        if axes.kinds[axis] != kind:
            break
        run *= axes.sizes[axis]
    lanes, columns = _cells_of(axes, count, _LANE_KINDS), _cells_of(axes, count, _COLUMN_KINDS)
    terms = _cells_of(axes, count, _SUMMED_KINDS)
    loop = _SCATTERED
    if run >= _SHORTEST_RUN and kind & IN_LEFT:
        loop = _RUNS if kind & IN_OUT else _SUMMED_RUNS if kind & IN_RIGHT and not maximising else _SCATTERED
    # Packing pays when each cell of the left table and of the result is used several times.
    uses = columns * terms / (columns + terms)
    is_long_run = loop != _SCATTERED and run >= _LONG_RUN
    return _MATRICES if lanes >= _FEWEST_LANES and uses >= (4 if is_long_run else 2) else loop


@inline_kernel
def _cells_of(axes: Axes, count: int, kinds: int) -> int:
    cells = 1
    for axis in range(count):
        cells *= axes.sizes[axis] if kinds >> axes.kinds[axis] & 1 else 1
    return cells


@inline_kernel
def _take(axes: Axes, count: int, kinds: int, most: int, offsets: np.ndarray) -> int:
    """List the offsets of the innermost axes of some kinds, and count them. Their sizes become 1."""
    offsets[LEFT, 0] = offsets[RIGHT, 0] = offsets[OUT, 0] = 0
    taken = 1
    for axis in range(count):
        if kinds >> axes.kinds[axis] & 1:
            grown = taken * axes.sizes[axis]
            if grown > most and taken >= _FEWEST_OFFSETS:
                break
            left, right, out = axes.strides[LEFT, axis], axes.strides[RIGHT, axis], axes.strides[OUT, axis]
            for earlier in range(grown - taken):
                offsets[LEFT, unsigned(earlier + taken)] = offsets[LEFT, earlier] + left
                offsets[RIGHT, unsigned(earlier + taken)] = offsets[RIGHT, earlier] + right
                offsets[OUT, unsigned(earlier + taken)] = offsets[OUT, earlier] + out
            taken, axes.sizes[axis] = grown, 1
    return taken


@lean_kernel
def _take_run(axes: Axes, count: int) -> int:
    """Take the innermost axes while they are of one kind, and count their cells."""
    run = 1
    for axis in range(count):
        if axes.kinds[axis] != axes.kinds[0] or run >= _MOST_OFFSETS // 2:
            break
        run, axes.sizes[axis] = run * axes.sizes[axis], 1
    return run


@inline_kernel
def _seek(axes: Axes, count: int, kept_index: int, summed_index: int) -> tuple[int, int, int]:
    """Where a block starts in each table, from its numbers along the kept and the summed axes."""
    left = right = out = 0
    for axis in range(count):
        if kept_index == 0 and summed_index == 0:
            break
        size = axes.sizes[axis]
        if size > 1:
            if axes.kinds[axis] & IN_OUT:
                kept_index, state = divmod(kept_index, size)
            else:
                summed_index, state = divmod(summed_index, size)
            left += state * axes.strides[LEFT, axis]
            right += state * axes.strides[RIGHT, axis]
            out += state * axes.strides[OUT, axis]
    return left, right, out
