"""Reads the heaviest assignment out of a tree that has been run with all of its tables kept."""

from __future__ import annotations

from ponder.engine.kernels.arrays import Heap, Integers, filled
from ponder.engine.kernels.blocks import LEFT, RIGHT, halved
from ponder.engine.kernels.contracting import IN_OUT, Axes, list_axes, make_axes
from ponder.engine.kernels.running import Arena
from ponder.engine.kernels.trees import Tree
from ponder.support.compiling import kernel, lean_kernel


@kernel
def trace_best(heap: Heap, tree: Tree, places: Integers, arena: Arena) -> Integers:
    """For each maximised rank, the position of its best state among its possible ones."""
    positions, axes = filled(heap, len(tree.order), 0), make_axes(heap, tree)
    _trace(tree, places, arena, positions, axes, filled(heap, len(axes.ranks), 0))
    return positions


@lean_kernel
def _trace(
    tree: Tree, places: Integers, arena: Arena, positions: Integers, axes: Axes, tried: Integers
) -> None:
    tables = tree.tables
    for table in range(tree.root, tree.leaves - 1, -1):
        count = list_axes(tables, tables.left[table], tables.right[table], table, axes)
        if count and axes.ranks[count - 1] >= tree.summed:
            left, right, free = places[tables.left[table]], places[tables.right[table]], 0
            for axis in range(count):
                if axes.kinds[axis] & IN_OUT:
                    left += positions[axes.ranks[axis]] * axes.strides[LEFT, axis]
                    right += positions[axes.ranks[axis]] * axes.strides[RIGHT, axis]
                else:
                    axes.ranks[free], axes.sizes[free] = axes.ranks[axis], axes.sizes[axis]
                    for operand in (LEFT, RIGHT):
                        axes.strides[operand, free] = axes.strides[operand, axis]
                    free += 1
            _choose(arena, left, right, axes, free, positions, tried)


@lean_kernel
def _choose(
    arena: Arena, left: int, right: int, axes: Axes, count: int, positions: Integers, tried: Integers
) -> None:
    """Set the positions of the first `count` axes to those of the largest product."""
    values, exponents = arena.values, arena.exponents
    best, best_power, axis = values[0] - values[0], 0, 0
    while axis < count:
        product = values[left] * values[right]
        power = exponents[left] + exponents[right] if len(exponents) else 0
        if product != 0 and (
            best == 0 or halved(product, best_power - power) > halved(best, power - best_power)
        ):
            best, best_power = product, power
            for axis in range(count):
                positions[axes.ranks[axis]] = tried[axis]
        axis = 0
        while axis < count:
            step = 1 if tried[axis] + 1 < axes.sizes[axis] else -tried[axis]
            tried[axis] += step
            left, right = left + step * axes.strides[LEFT, axis], right + step * axes.strides[RIGHT, axis]
            if step == 1:
                break
            axis += 1
