"""Reads the heaviest assignments out of a tree that has been run with all of its tables kept.

From the root down, each maximising step chooses the states of the ranks that it eliminates. Its options are
in order of their products, and then of their numbers. An option's number has a digit for each free axis.
"""

from __future__ import annotations

import math

from ponder.inference.discrete.kernels.arrays import NONE, Floats, Heap, Integers, filled
from ponder.inference.discrete.kernels.blocks import LEFT, RIGHT, halved
from ponder.inference.discrete.kernels.contraction import IN_OUT, Axes, list_axes, make_axes
from ponder.inference.discrete.kernels.interpreter import Arena
from ponder.inference.discrete.kernels.trees import Tree
from ponder.runtime.jit import kernel, lean_kernel

_LOG_2 = math.log(2)


@kernel
def trace_best(
    heap: Heap, tree: Tree, places: Integers, arena: Arena, positions: Integers, turning: int, losses: Floats
) -> None:
    """Set, for each maximised rank, the position of its best state among its possible ones.

    Unless `turning` is NONE, the steps above that one keep their `positions`, and it takes the option after
    the one that it has. Unless `losses` is empty, it gets for each step that chooses the logarithm of the
    factor by which the next option is lighter, if there is such an option.
    """
    axes = make_axes(heap, tree)
    _trace(tree, places, arena, positions, turning, losses, axes, filled(heap, len(axes.ranks), 0))


@lean_kernel
def _trace(
    tree: Tree,
    places: Integers,
    arena: Arena,
    positions: Integers,
    turning: int,
    losses: Floats,
    axes: Axes,
    tried: Integers,
) -> None:
    tables = tree.tables
    for table in range(tree.root if turning == NONE else turning, tree.leaves - 1, -1):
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
            before = NONE
            if table == turning:
                before = 0
                for axis in range(free - 1, -1, -1):
                    before = before * axes.sizes[axis] + positions[axes.ranks[axis]]
            chosen = digits = max(_option_after(arena, left, right, axes, free, before, tried), 0)
            for axis in range(free):
                digits, positions[axes.ranks[axis]] = divmod(digits, axes.sizes[axis])
            if len(losses):
                following = _option_after(arena, left, right, axes, free, chosen, tried)
                if following != NONE:
                    losses[table] = _loss(arena, left, right, axes, free, chosen, following)


@lean_kernel
def _weight(arena: Arena, left: int, right: int, axes: Axes, count: int, option: int) -> tuple[float, int]:
    """An option's product, and the power of two that goes with it."""
    for axis in range(count):
        option, position = divmod(option, axes.sizes[axis])
        left, right = left + position * axes.strides[LEFT, axis], right + position * axes.strides[RIGHT, axis]
    power = arena.exponents[left] + arena.exponents[right] if len(arena.exponents) else 0
    return arena.values[left] * arena.values[right], power


@lean_kernel
def _loss(arena: Arena, left: int, right: int, axes: Axes, count: int, heavier: int, lighter: int) -> float:
    high, high_power = _weight(arena, left, right, axes, count, heavier)
    low, low_power = _weight(arena, left, right, axes, count, lighter)
    (high, high_shift), (low, low_shift) = math.frexp(high), math.frexp(low)
    return max(0.0, math.log(high / low) + (high_power + high_shift - low_power - low_shift) * _LOG_2)


@lean_kernel
def _exceeds(one: float, one_power: int, other: float, other_power: int) -> bool:
    return halved(one, other_power - one_power) > halved(other, one_power - other_power)


@lean_kernel
def _option_after(
    arena: Arena, left: int, right: int, axes: Axes, count: int, before: int, tried: Integers
) -> int:
    """The option above zero that follows `before`, or the first if that is NONE. NONE if there is none."""
    values, exponents = arena.values, arena.exponents
    bound, bound_power = _weight(arena, left, right, axes, count, max(before, 0))
    found, best, best_power, option, axis = NONE, bound, bound_power, 0, 0
    while axis < count:
        product = values[left] * values[right]
        power = exponents[left] + exponents[right] if len(exponents) else 0
        if product != 0 and (found == NONE or _exceeds(product, power, best, best_power)):
            is_later = before == NONE or _exceeds(bound, bound_power, product, power)
            if is_later or (option > before and not _exceeds(product, power, bound, bound_power)):
                found, best, best_power = option, product, power
        option, axis = option + 1, 0
        while axis < count:
            step = 1 if tried[axis] + 1 < axes.sizes[axis] else -tried[axis]
            tried[axis] += step
            left, right = left + step * axes.strides[LEFT, axis], right + step * axes.strides[RIGHT, axis]
            if step == 1:
                break
            axis += 1
    return found
