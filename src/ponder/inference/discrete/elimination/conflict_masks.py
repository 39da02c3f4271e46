"""Which masks a query of weight zero needs in order to stay so, found in one walk over its tree.

Only whether a cell is zero matters, so the tables hold truths. On the way down, each table is given the
product of all the rest. Where that is all zeros, no mask beneath it is needed. On the way up, each table is
made again without the masks that were lifted, so that every mask is judged beside just those that remain.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ponder.inference.discrete.elimination.execution import Runner
from ponder.inference.discrete.elimination.flat_arrays import PackedRequest
from ponder.inference.discrete.elimination.planner import finish, start_search
from ponder.inference.discrete.kernels.schedule import ADJOINTS


class _Support(NamedTuple):
    """Which cells of a table are above zero. It has an axis for each of `ranks`."""

    ranks: Sequence[int]
    cells: np.ndarray


def _product(one: _Support, other: _Support, kept: Collection[int]) -> _Support:
    axis = {rank: place for place, rank in enumerate(sorted({*one.ranks, *other.ranks}))}
    ranks = [rank for rank in axis if rank in kept]
    left, right, out = ([axis[rank] for rank in scope] for scope in (one.ranks, other.ranks, ranks))
    return _Support(ranks, np.einsum(one.cells, left, other.cells, right, out))


def needed_masks(request: PackedRequest, masks: Collection[int], most_cost: float) -> set[int] | None:
    """`masks` are numbers of factors. None if the walk would cost too much, or if the weight is not zero."""
    search = start_search(request, ADJOINTS)  # no leaf is simplified, since a mask may yet be lifted
    search.improve(most_cost)
    if search.tree.cost > most_cost:
        return None
    runner = Runner(finish(search, ADJOINTS))
    tree, factors = runner.tree, runner.problem.factors.tolist()
    tables, starts = tree.tables, tree.tables.starts[: tree.root + 2].tolist()
    scopes = [tables.scopes[start:stop].tolist() for start, stop in pairwise(starts)]
    operands = list(zip(tables.left[: tree.root + 1].tolist(), tables.right[: tree.root + 1].tolist()))
    cells = runner.loaded(runner.problem, *(part.cells.patterns for part in request)) != 0
    leaves = np.split(cells, runner.places[1 : tree.leaves])
    inside = [_Support(scope, leaf.reshape(tables.sizes[scope])) for scope, leaf in zip(scopes, leaves)]
    has_mask = [factor in masks for factor in factors]
    for table in range(tree.leaves, tree.root + 1):
        left, right = operands[table]
        inside.append(_product(inside[left], inside[right], scopes[table]))
        has_mask.append(has_mask[left] or has_mask[right])
    if inside[tree.root].cells.any():
        return None

    needed = set()
    stack = [(tree.root, _Support((), np.array(True)), 0)]  # a table, all the rest, and its operands done
    while stack:
        table, outside, done = stack.pop()
        if table < tree.leaves:
            if outside.cells.any():
                needed.add(factors[table])
            else:
                inside[table] = _Support((), np.array(True))
        elif done == 2:
            left, right = operands[table]
            inside[table] = _product(inside[left], inside[right], scopes[table])
        else:
            operand, sibling = operands[table][done], operands[table][1 - done]
            stack.append((table, outside, done + 1))
            if has_mask[operand]:
                stack.append((operand, _product(outside, inside[sibling], scopes[operand]), 0))
    return needed
