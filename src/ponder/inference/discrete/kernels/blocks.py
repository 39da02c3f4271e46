"""The innermost loops. Each multiplies two tables into a third over one block of their cells.

A block is given by where it starts in each table and by lists of offsets from there, with a row for each of
LEFT, RIGHT and OUT: `lanes` and `columns` tell the results apart, and `terms` are added up within a result.
A `fresh` block overwrites its results, and any other adds to them. Maximising takes the place of adding.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ponder.core.numbers.number_types import Scalar
from ponder.inference.discrete.kernels.arrays import Integers, Numbers, unsigned
from ponder.runtime.jit import inline_kernel, lean_kernel, vector_kernel

LEFT, RIGHT, OUT = range(3)
TILE_LANES, TILE_TERMS = 128, 32  # a tile of this many numbers stays in the fastest cache
TILE_CELLS = TILE_LANES * (TILE_TERMS + 1)
_VANISHED = -1100  # no float survives this many halvings


class Strides(NamedTuple):
    left: int
    right: int
    out: int
    lanes: int
    columns: int
    terms: int
    fresh: bool
    maximising: bool


@inline_kernel
def _combined(one: Scalar, other: Scalar, maximising: bool) -> Scalar:
    if maximising:
        return one if one > other else other
    return one + other


@inline_kernel
def _deliver(values: Numbers, cell: int, result: Scalar, block: Strides) -> None:
    place = unsigned(cell)
    values[place] = result if block.fresh else _combined(values[place], result, block.maximising)


@lean_kernel
def multiply_scattered(values: Numbers, block: Strides, lanes: np.ndarray, terms: np.ndarray) -> None:
    """For any layout. Four results are taken at a time, so that no addition waits for the one before."""
    maximising, zero = block.maximising, values[0] - values[0]
    whole = block.lanes - block.lanes % 4
    for lane in range(0, whole, 4):
        left_1, right_1 = block.left + lanes[LEFT, lane], block.right + lanes[RIGHT, lane]
        left_2, right_2 = block.left + lanes[LEFT, lane + 1], block.right + lanes[RIGHT, lane + 1]
        left_3, right_3 = block.left + lanes[LEFT, lane + 2], block.right + lanes[RIGHT, lane + 2]
        left_4, right_4 = block.left + lanes[LEFT, lane + 3], block.right + lanes[RIGHT, lane + 3]
        first = second = third = fourth = zero
        for term in range(block.terms):
            left, right = terms[LEFT, term], terms[RIGHT, term]
            first = _combined(first, _product(values, left_1 + left, right_1 + right), maximising)
            second = _combined(second, _product(values, left_2 + left, right_2 + right), maximising)
            third = _combined(third, _product(values, left_3 + left, right_3 + right), maximising)
            fourth = _combined(fourth, _product(values, left_4 + left, right_4 + right), maximising)
        _deliver(values, block.out + lane, first, block)
        _deliver(values, block.out + lane + 1, second, block)
        _deliver(values, block.out + lane + 2, third, block)
        _deliver(values, block.out + lane + 3, fourth, block)
    for lane in range(whole, block.lanes):
        left, right, result = block.left + lanes[LEFT, lane], block.right + lanes[RIGHT, lane], zero
        for term in range(block.terms):
            product = _product(values, left + terms[LEFT, term], right + terms[RIGHT, term])
            result = _combined(result, product, maximising)
        _deliver(values, block.out + lane, result, block)


@inline_kernel
def _product(values: Numbers, left: int, right: int) -> Scalar:
    return values[unsigned(left)] * values[unsigned(right)]


@vector_kernel
def multiply_runs(
    values: Numbers, block: Strides, lanes: np.ndarray, terms: np.ndarray, in_right: bool
) -> None:
    """Each offset starts a run of `columns` cells in the left table, the result and perhaps the right one."""
    run, maximising = block.columns, block.maximising
    for lane in range(block.lanes):
        out = values[block.out + lanes[OUT, lane] :]
        if block.fresh:
            for cell in range(run):
                out[cell] = 0
        for term in range(block.terms):
            left = values[block.left + lanes[LEFT, lane] + terms[LEFT, term] :]
            right = values[block.right + lanes[RIGHT, lane] + terms[RIGHT, term] :]
            weight = right[0]
            if in_right:
                for cell in range(run):
                    out[cell] = _combined(out[cell], left[cell] * right[cell], maximising)
            elif weight != 0:
                for cell in range(run):
                    out[cell] = _combined(out[cell], left[cell] * weight, maximising)


@vector_kernel
def sum_runs(values: Numbers, block: Strides, lanes: np.ndarray, terms: np.ndarray) -> None:
    """Each offset starts a run of `columns` cells in both operands, which is summed."""
    for lane in range(block.lanes):
        result = values[0] - values[0]
        for term in range(block.terms):
            left = values[block.left + lanes[LEFT, lane] + terms[LEFT, term] :]
            right = values[block.right + lanes[RIGHT, lane] + terms[RIGHT, term] :]
            for cell in range(block.columns):
                result += left[cell] * right[cell]
        _deliver(values, block.out + lane, result, block)


@lean_kernel
def multiply_matrices(
    values: Numbers, block: Strides, lanes: np.ndarray, columns: np.ndarray, terms: np.ndarray, tile: Numbers
) -> None:
    """The left table has the lanes and the right one the columns. A tile of the left one is copied into
    unbroken rows, and serves every column."""
    results = tile[TILE_LANES * TILE_TERMS :]
    for first_lane in range(0, block.lanes, TILE_LANES):
        width = min(TILE_LANES, block.lanes - first_lane)
        padded = (width + 7) // 8 * 8
        sources, targets = lanes[LEFT, first_lane:], lanes[OUT, first_lane:]
        for first_term in range(0, block.terms, TILE_TERMS):
            height = min(TILE_TERMS, block.terms - first_term)
            for term in range(height):
                left, row = block.left + terms[LEFT, first_term + term], tile[term * padded :]
                for lane in range(width):
                    row[lane] = values[unsigned(left + sources[lane])]
            for column in range(block.columns):
                right, out = block.right + columns[RIGHT, column], block.out + columns[OUT, column]
                _mix_rows(values, right, terms[RIGHT, first_term:], tile, height, padded, block.maximising)
                if block.fresh and first_term == 0:
                    for lane in range(width):
                        values[unsigned(out + targets[lane])] = results[lane]
                else:
                    for lane in range(width):
                        cell = unsigned(out + targets[lane])
                        values[cell] = _combined(values[cell], results[lane], block.maximising)


@vector_kernel
def _mix_rows(
    values: Numbers, right: int, offsets: Integers, tile: Numbers, height: int, width: int, maximising: bool
) -> None:
    """Add up the rows of a tile, each times a cell of the right table, two at a time. Zeros are skipped."""
    results = tile[TILE_LANES * TILE_TERMS :]
    for lane in range(width):
        results[lane] = 0
    term = 0
    while term < height:
        weight = values[unsigned(right + offsets[term])]
        row, term = tile[term * width :], term + 1
        if weight != 0:
            other_weight, other_row = weight - weight, row
            while term < height and other_weight == 0:
                other_weight = values[unsigned(right + offsets[term])]
                other_row, term = tile[term * width :], term + 1
            for lane in range(width):
                pair = _combined(weight * row[lane], other_weight * other_row[lane], maximising)
                results[lane] = _combined(results[lane], pair, maximising)


@lean_kernel
def multiply_wide(
    values: Numbers, exponents: Integers, block: Strides, lanes: np.ndarray, terms: np.ndarray
) -> None:
    """For numbers that are each a value times 2 to an exponent of their own."""
    for lane in range(block.lanes):
        out = block.out + lane
        result, exponent = (0.0, 0) if block.fresh else (values[out], exponents[out])
        for term in range(block.terms):
            left = block.left + lanes[LEFT, lane] + terms[LEFT, term]
            right = block.right + lanes[RIGHT, lane] + terms[RIGHT, term]
            product, power = values[left] * values[right], exponents[left] + exponents[right]
            if product != 0:
                if result == 0 or power > exponent:
                    result, exponent, product, power = product, power, result, exponent
                result = _combined(result, halved(product, exponent - power), block.maximising)
        values[out], carried = math.frexp(result)
        exponents[out] = exponent + carried


@inline_kernel
def halved(value: float, times: int) -> float:
    return math.ldexp(value, int(max(-times, _VANISHED))) if times > 0 else value
