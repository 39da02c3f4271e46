"""Exact arithmetic. Each leaf gets a common denominator, as integers are far quicker than fractions."""

from __future__ import annotations

import math

import numpy as np

from ponder.core.numbers.number_types import ExactType, Scalar
from ponder.inference.discrete.elimination.planner import Program
from ponder.inference.discrete.kernels.arrays import NO_HEAP, Floats, Numbers
from ponder.inference.discrete.kernels.blocks import TILE_CELLS
from ponder.inference.discrete.kernels.interpreter import Arena, run

_FEW_OPERATIONS, _UNBROKEN_OPERATIONS = 32, 1e7  # the second so that Ctrl-C is heard


def fill_leaves(program: Program, codes: Floats, values: Numbers, numbers: ExactType) -> list[Scalar]:
    """Write the numerators of the leaves, from their indices into the ratios. Return the denominators."""
    (model, query), cells = program.request, codes.astype(np.int64).tolist()
    starts = program.schedule.places[: program.tree.leaves].tolist()
    numerators, denominators = list[Scalar](), []
    for origin, start, stop in zip(program.problem.origins.tolist(), starts, [*starts[1:], len(cells)]):
        ratios, leaf = (model if origin < len(model.cells.values) else query).cells.ratios, cells[start:stop]
        distinct = set(leaf)
        common = numbers.common_denominator([ratios[code][1] for code in distinct])
        scaled = {code: ratios[code][0] * (common // ratios[code][1]) for code in distinct}
        numerators += map(scaled.__getitem__, leaf)
        denominators.append(common)
    values[: len(cells)] = np.fromiter(numerators, object, len(cells))
    return denominators


def run_steps(program: Program, arena: Arena) -> None:
    """Large sums go to NumPy, whose loops over Python's integers are some ten times quicker than Python's."""
    tree, places, tile = program.tree, program.schedule.places, np.zeros(TILE_CELLS, object)
    first, stop = tree.leaves, len(places)
    is_large = (tree.tables.operations[:stop] > _FEW_OPERATIONS) & (tree.summed == tree.eliminated)
    for large in [*np.flatnonzero(is_large).tolist(), stop]:
        if first < large:
            run(NO_HEAP, tree, places, arena, tile, first, large, 0, 1)
        if large < stop:
            _sum_products(program, arena.values, large)
        first = large + 1


def _sum_products(program: Program, values: Numbers, step: int) -> None:
    tables, places = program.tree.tables, program.schedule.places
    trio = tables.left[step], tables.right[step], step
    scopes = [tables.scopes[tables.starts[table] : tables.starts[table + 1]].tolist() for table in trio]
    ranks = sorted({rank for scope in scopes for rank in scope})
    left, right, out = (
        values[places[table] :][: int(tables.cells[table])].reshape(
            [tables.sizes[r] if r in scope else 1 for r in ranks]
        )
        for table, scope in zip(trio, scopes)
    )
    axes, kept = list(range(len(ranks))), [ranks.index(rank) for rank in scopes[2]]
    is_broken = bool(kept) and tables.operations[step] > _UNBROKEN_OPERATIONS
    for state in range(out.shape[kept[0]] if is_broken else 1):
        piece = (*[slice(None)] * kept[0], slice(state, state + 1)) if is_broken else ()
        one, other = (t[piece] if is_broken and t.shape[kept[0]] > 1 else t for t in (left, right))
        sums = np.asarray(np.einsum(one, axes, other, axes, kept), object)
        out[piece] = sums.reshape([sums.shape[kept.index(axis)] if axis in kept else 1 for axis in axes])


def product(numbers: list[Scalar]) -> Scalar:
    """By halves, so that long numbers meet only a few times."""
    middle = len(numbers) // 2
    return math.prod(numbers) if middle < 8 else product(numbers[:middle]) * product(numbers[middle:])
