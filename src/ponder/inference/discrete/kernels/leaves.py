"""Copies the possible cells of each leaf out of its factor."""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import Heap, Integers, Numbers, integers, unsigned
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.inference.discrete.kernels.trees import Tree
from ponder.runtime.jit import inline_kernel, kernel

_ROW_CELLS = 64  # a row takes axes until it is this long


class Copier(NamedTuple):
    """The cells of the model and the query, and room for a leaf's variables, strides and offsets."""

    model_cells: Numbers
    query_cells: Numbers
    axes: Integers
    strides: Integers
    rows: Integers
    columns: Integers


@kernel
def make_copier(
    heap: Heap, problem: Subproblem, model_cells: Numbers, query_cells: Numbers, most_cells: int
) -> Copier:
    variables, rows = len(problem.sizes), most_cells // _ROW_CELLS + 1
    return Copier(
        model_cells,
        query_cells,
        integers(heap, variables),
        integers(heap, variables),
        integers(heap, rows),
        integers(heap, most_cells),
    )


@kernel
def load(
    heap: Heap, problem: Subproblem, tree: Tree, model_cells: Numbers, query_cells: Numbers, values: Numbers
) -> None:
    """Write the leaves one after another at the front of `values`, with their axes in the tree's order."""
    largest = 1.0
    for cells in tree.tables.cells[: tree.leaves]:
        largest = max(largest, cells)
    _load(problem, tree, make_copier(heap, problem, model_cells, query_cells, int(largest)), values)


@inline_kernel
def _load(problem: Subproblem, tree: Tree, copier: Copier, values: Numbers) -> None:
    tables, place = tree.tables, 0
    for leaf in range(tree.leaves):
        start, count = tables.starts[leaf], tables.starts[leaf + 1] - tables.starts[leaf]
        for axis in range(count):
            copier.axes[axis] = tree.order[tables.scopes[start + axis]]
        place = copy_leaf(problem, leaf, copier, count, values, place)


@inline_kernel
def copy_leaf(problem: Subproblem, leaf: int, copier: Copier, count: int, values: Numbers, place: int) -> int:
    """Write a leaf at `place`, and say where it ends. The first `count` axes are its unfixed variables."""
    cells, origin = copier.model_cells, problem.origins[leaf]
    if origin >= len(cells):
        cells, origin = copier.query_cells, origin - len(cells)
    for index in range(problem.starts[leaf], problem.stops[leaf]):
        variable = problem.scopes[index]
        copier.strides[variable] = problem.strides[index]
        if problem.sizes[variable] == 1:
            origin += problem.states[problem.first_states[variable]] * problem.strides[index]
    copier.rows[0], copier.columns[0], rows, columns = origin, 0, 1, 1
    for axis in range(count - 1, -1, -1):
        variable = copier.axes[axis]
        if columns < _ROW_CELLS:
            columns = _spread(problem, variable, copier.strides[variable], copier.columns, columns)
        else:
            rows = _spread(problem, variable, copier.strides[variable], copier.rows, rows)
    for row in range(rows):
        start = copier.rows[row]
        for column in range(columns):
            values[unsigned(place + column)] = cells[unsigned(start + copier.columns[column])]
        place += columns
    return place


@inline_kernel
def _spread(problem: Subproblem, variable: int, stride: int, offsets: Integers, count: int) -> int:
    """Repeat `count` offsets for each possible state of a variable, and count them."""
    for position in range(problem.sizes[variable] - 1, -1, -1):
        offset = problem.states[unsigned(problem.first_states[variable] + position)] * stride
        for index in range(count):
            offsets[unsigned(position * count + index)] = offsets[index] + offset
    return count * problem.sizes[variable]
