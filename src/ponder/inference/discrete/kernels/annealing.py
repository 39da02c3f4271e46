"""Improves a tree by simulated annealing: (a b) c becomes (a c) b where that is cheaper, or nearly as cheap.

The cost of a move is judged relative to the two steps that it changes, so small and large parts of the tree
are improved alike. The tree may sum or maximise, but not both.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ponder.inference.discrete.kernels.arrays import (
    NONE,
    Floats,
    Heap,
    Integers,
    filled,
    floats,
    integers,
    unsigned,
)
from ponder.inference.discrete.kernels.greedy_order import Order
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.inference.discrete.kernels.trees import CELL_COST, Tree, TreeNodes, cost_of, join, start_tree
from ponder.runtime.jit import inline_kernel, kernel, lean_kernel

# Temperatures. A long run does best from WARM or HOT to COOL, and a short one from COOL to COLD.
HOT, WARM, COOL, COLD = 1.0, 0.3, 0.08, 0.03
_SPARE_AXES = 6  # how much wider than the widest a table may grow on the way
_MODULUS, _MULTIPLIER = 2**31 - 1, 48271  # Lehmer's generator, which gives the same numbers uncompiled


class _Nodes(NamedTuple):
    """A tree that can change: node n has the first `widths[n]` ranks of the row `scopes[n]`, in any order.

    A rank is in a set if its mark in `inside` or `outside` is the latest.
    """

    left: Integers
    right: Integers
    scopes: np.ndarray
    widths: Integers
    cells: Floats
    operations: Floats
    sizes: Floats
    inside: Integers
    outside: Integers


@inline_kernel
def can_anneal(tree: Tree) -> bool:
    return tree.width != NONE and tree.summed in (0, tree.eliminated)


@kernel
def anneal(
    heap: Heap, problem: Subproblem, tree: Tree, sweeps: int, hottest: float, coldest: float, seed: int
) -> Tree:
    """Try a move at every step `sweeps` times, while cooling. The problem's sizes may have shrunk since the
    tree was made. With no sweeps, the tree is only put in depth-first order."""
    count, ranks = tree.root + 1, len(tree.order)
    nodes = _Nodes(
        integers(heap, count),
        integers(heap, count),
        np.empty((count + 1, 2 * (tree.width + _SPARE_AXES)), np.int32),
        integers(heap, count),
        floats(heap, count),
        floats(heap, count),
        floats(heap, ranks),
        filled(heap, ranks, 0),
        filled(heap, ranks, 0),
    )
    _copy(nodes, problem, tree)
    _cool(nodes, tree.leaves, sweeps, hottest, coldest, seed)
    steps = integers(heap, count - tree.leaves)
    _list_depth_first(nodes, tree.leaves, steps, integers(heap, count), floats(heap, count))
    variables = integers(heap, ranks)
    eliminated, listed, width = _rank(nodes, tree, steps, variables)
    order = Order(variables[:listed], eliminated if tree.summed else 0, eliminated, width)
    tables, holders = start_tree(heap, problem, order)
    _rebuild(tables, nodes, steps, holders, eliminated, integers(heap, count))
    cost = cost_of(tables, tree.leaves, count)
    return Tree(tables, order.variables, order.summed, eliminated, width, tree.leaves, tree.root, cost)


@lean_kernel
def _copy(nodes: _Nodes, problem: Subproblem, tree: Tree) -> None:
    tables = tree.tables
    for rank in range(len(tree.order)):
        nodes.sizes[rank] = problem.sizes[tree.order[rank]]
    for node in range(tree.root + 1):
        nodes.left[node], nodes.right[node] = tables.left[node], tables.right[node]
        width, cells = 0, 1.0
        for index in range(tables.starts[node], tables.starts[node + 1]):
            rank = tables.scopes[index]
            if nodes.sizes[rank] > 1:
                nodes.scopes[node, width] = rank
                width, cells = width + 1, cells * nodes.sizes[rank]
        nodes.widths[node], nodes.cells[node] = width, cells
        if node >= tree.leaves:
            left, right = nodes.left[node], nodes.right[node]
            _mark(nodes, left, nodes.inside, -node)
            nodes.operations[node] = nodes.cells[left] * _unmarked_cells(nodes, right, nodes.inside, -node)


@inline_kernel
def _mark(nodes: _Nodes, node: int, marks: Integers, mark: int) -> None:
    for axis in range(nodes.widths[node]):
        marks[unsigned(nodes.scopes[unsigned(node), axis])] = mark


@inline_kernel
def _unmarked_cells(nodes: _Nodes, node: int, marks: Integers, mark: int) -> float:
    cells = 1.0
    for axis in range(nodes.widths[node]):
        rank = unsigned(nodes.scopes[unsigned(node), axis])
        size = nodes.sizes[rank]
        cells *= 1.0 if marks[rank] == mark else size
    return cells


@lean_kernel
def _cool(nodes: _Nodes, leaves: int, sweeps: int, hottest: float, coldest: float, seed: int) -> None:
    chance, mark = seed % (_MODULUS - 1) + 1, 0
    for sweep in range(sweeps):
        temperature = 1 / (1 / hottest + (1 / coldest - 1 / hottest) * (sweep + 1) / sweeps)
        for top in range(leaves, len(nodes.left)):
            chance, mark = chance * _MULTIPLIER % _MODULUS, mark + 1
            middle, lowered = nodes.left[top], nodes.right[top]
            if middle < leaves or (lowered >= leaves and chance & 1):
                middle, lowered = lowered, middle
            if middle >= leaves:
                raised, stays = nodes.left[middle], nodes.right[middle]
                if chance & 2:
                    raised, stays = stays, raised
                _try_move(nodes, top, middle, stays, raised, lowered, mark, temperature, chance / _MODULUS)


@inline_kernel
def _try_move(
    nodes: _Nodes,
    top: int,
    middle: int,
    stays: int,
    raised: int,
    lowered: int,
    mark: int,
    temperature: float,
    uniform: float,
) -> None:
    """Consider turning top = (stays raised) lowered into top = (stays lowered) raised."""
    _mark(nodes, raised, nodes.inside, mark)
    _mark(nodes, top, nodes.outside, mark)
    draft = len(nodes.left)
    width, cells, lower, upper = 0, 1.0, 1.0, nodes.cells[raised]
    for node in (stays, lowered):
        for axis in range(nodes.widths[node]):
            rank = unsigned(nodes.scopes[unsigned(node), axis])
            size, is_new = nodes.sizes[rank], nodes.outside[rank] != -mark
            in_raised = nodes.inside[rank] == mark
            is_kept = is_new & (in_raised | (nodes.outside[rank] == mark))
            nodes.outside[rank] = -mark
            nodes.scopes[draft, unsigned(width)] = rank
            width += is_kept
            lower *= size if is_new else 1.0
            cells *= size if is_kept else 1.0
            upper *= size if is_kept > in_raised else 1.0
    fixed = CELL_COST * nodes.cells[top]
    before = nodes.operations[top] + nodes.operations[middle] + CELL_COST * nodes.cells[middle] + fixed
    after = upper + lower + CELL_COST * cells + fixed
    if 2 * width >= nodes.scopes.shape[1]:
        return
    if after > before and (after > 16 * before or (before / after) ** (1 / temperature) < uniform):
        return
    for axis in range(width):
        nodes.scopes[middle, axis] = nodes.scopes[draft, axis]
    nodes.widths[middle], nodes.cells[middle] = width, cells
    nodes.operations[middle], nodes.operations[top] = lower, upper
    nodes.left[middle], nodes.right[middle] = stays, lowered
    nodes.left[top], nodes.right[top] = middle, raised


@lean_kernel
def _list_depth_first(nodes: _Nodes, leaves: int, steps: Integers, stack: Integers, weights: Floats) -> None:
    """List each step after its operands, the heavier operand first, which keeps few large tables waiting."""
    for node in range(len(weights)):
        weights[node] = 0.0
    for _ in range(2):  # the first round finds the weights
        stack[0], height, place = len(nodes.left) - 1, 1, len(steps)
        while height:
            height, place = height - 1, place - 1
            steps[place] = node = stack[height]
            heavy, light = nodes.left[node], nodes.right[node]
            if weights[heavy] < weights[light]:
                heavy, light = light, heavy
            for child in (heavy, light):
                if child >= leaves:
                    stack[height] = child
                    height += 1
        for node in steps:
            weights[node] = nodes.cells[node] + weights[nodes.left[node]] + weights[nodes.right[node]]


@lean_kernel
def _rank(nodes: _Nodes, tree: Tree, steps: Integers, variables: Integers) -> tuple[int, int, int]:
    """List the variables as the steps eliminate them, then the kept ones. Count both, and find the width."""
    listed, width = 0, 1
    for rank in range(len(tree.order)):
        nodes.inside[rank] = NONE
    for node in steps:
        _mark(nodes, node, nodes.inside, node)
        for child in (nodes.left[node], nodes.right[node]):
            width = max(width, nodes.widths[node], nodes.widths[child])
            for axis in range(nodes.widths[child]):
                rank = nodes.scopes[child, axis]
                if nodes.inside[rank] != node:
                    nodes.inside[rank], variables[listed] = node, tree.order[rank]
                    listed += 1
    eliminated = listed
    for rank in range(tree.eliminated, len(tree.order)):
        if nodes.sizes[rank] > 1:
            variables[listed] = tree.order[rank]
            listed += 1
    return eliminated, listed, width


@lean_kernel
def _rebuild(
    tables: TreeNodes, nodes: _Nodes, steps: Integers, holders: Integers, horizon: int, numbers: Integers
) -> None:
    for leaf in range(tables.used[0]):
        numbers[leaf] = leaf
    for node in steps:
        numbers[node] = join(tables, numbers[nodes.left[node]], numbers[nodes.right[node]], holders, horizon)
