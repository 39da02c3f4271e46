"""Copies the possible cells of each leaf out of its factor."""

from __future__ import annotations

from ponder.engine.kernels.arrays import Integers, Numbers, integers, unsigned
from ponder.engine.kernels.gathering import Problem
from ponder.engine.kernels.trees import Tree
from ponder.support.compiling import kernel, lean_kernel


@kernel
def load(problem: Problem, tree: Tree, model_cells: Numbers, query_cells: Numbers, values: Numbers) -> None:
    """Write the leaves one after another at the front of `values`, with their axes in the tree's order."""
    tables, largest = tree.tables, 1.0
    for leaf in range(len(problem.factors)):
        largest = max(largest, tables.cells[leaf])
    rows, strides, axes = integers(int(largest)), integers(len(problem.sizes)), integers(tree.width)
    place = 0
    for leaf in range(len(problem.factors)):
        start, count = tables.starts[leaf], tables.starts[leaf + 1] - tables.starts[leaf]
        for axis in range(count):
            axes[axis] = tree.order[tables.scopes[start + axis]]
        place = copy_leaf(problem, leaf, axes, count, strides, rows, model_cells, query_cells, values, place)


@lean_kernel
def copy_leaf(
    problem: Problem,
    leaf: int,
    axes: Integers,
    count: int,
    strides: Integers,
    rows: Integers,
    model_cells: Numbers,
    query_cells: Numbers,
    values: Numbers,
    place: int,
) -> int:
    """Write a leaf at `place`, and say where it ends. Its first `count` `axes` are its unsettled variables.

    `strides` and `rows` are room for a number for each variable and for each row of the leaf.
    """
    cells, origin, states = model_cells, problem.origins[leaf], problem.states
    if origin >= len(model_cells):
        cells, origin = query_cells, origin - len(model_cells)
    for index in range(problem.starts[leaf], problem.stops[leaf]):
        variable = problem.scopes[index]
        strides[variable] = problem.strides[index]
        if problem.sizes[variable] == 1:
            origin += states[problem.first_states[variable]] * strides[variable]
    if count == 0:
        values[place] = cells[origin]
        return place + 1
    rows[0], row_count = origin, 1
    for axis in range(count - 2, -1, -1):
        variable = axes[axis]
        for position in range(problem.sizes[variable] - 1, -1, -1):
            offset = states[problem.first_states[variable] + position] * strides[variable]
            for row in range(row_count):
                rows[unsigned(position * row_count + row)] = rows[row] + offset
        row_count *= problem.sizes[variable]
    last = axes[count - 1]
    first, size, stride = problem.first_states[last], problem.sizes[last], strides[last]
    for row in range(row_count):
        for position in range(size):
            cell = rows[row] + states[unsigned(first + position)] * stride
            values[unsigned(place + position)] = cells[unsigned(cell)]
        place += size
    return place
