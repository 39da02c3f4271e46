"""The forward and the backward pass over some rows of readings, for a state with finitely many values.

Row r of the `trace` is the distribution of the state before row r of the readings. The forward pass fills it
in, with the probability of each row's readings in `totals`; the backward pass smooths it in place. Each pass
is written for floats, for a small state that is best held whole, and for logarithms.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy import uint32

from ponder.inference.discrete.kernels.arrays import Floats, Integers
from ponder.runtime.jit import lean_kernel, vector_kernel
from ponder.runtime.vectors import multiply, vector

SMALLEST = 1e-100  # of a cell or a total, below which floats are not trusted
_RESCALING = 2.0**100
_NEGLIGIBLE = -40.0  # the logarithm of a share that a sum would not notice


class Code(NamedTuple):
    """Row r runs the operations from `spans[r, 0]` up to `spans[r, 1]`.

    An operation multiplies a frontier by a table, and sums some variables out. `operations[o]` has the start
    and the size of its input and of its output, counted from the start of row r of the trace, and then its
    first row in `runs`. The run of an input cell is the first cell of the output that it adds to, its first
    entry in the table, and how many follow. The table of the i-th operation starts at `offsets[i, r]`.
    Runs and offsets are unsigned, so that the inner loops vectorise.
    """

    spans: Integers
    operations: Integers
    runs: Integers
    offsets: Integers
    width: int


@vector_kernel
def forward(code: Code, tables: Floats, trace: Floats, totals: Floats, floor: float) -> int:
    """How many rows were done before a total, or a cell that is possible, became too small to trust."""
    for row in range(len(totals)):
        base, state = row * code.width, trace[:0]
        for order, index in enumerate(range(code.spans[row, 0], code.spans[row, 1])):
            source, inputs, target, outputs, first = code.operations[index]
            state = trace[base + target : base + target + outputs]
            state[:] = 0.0
            offset = code.offsets[order, row]
            for cell in range(inputs):
                weight = trace[base + source + cell]
                if weight > 0:
                    out, entry = code.runs[first + cell, 0], offset + code.runs[first + cell, 1]
                    for at in range(code.runs[first + cell, 2]):
                        state[out + at] += weight * tables[entry + at]
        total = 0.0
        for at in range(len(state)):
            total += state[at]
        if total < SMALLEST:
            return row
        totals[row], scale, is_safe = total, 1 / total, True
        for at in range(len(state)):
            state[at] *= scale
            is_safe &= (state[at] >= floor) | (state[at] == 0)
        if not is_safe:
            return row
    return len(totals)


@vector_kernel
def backward(
    code: Code, tables: Floats, trace: Floats, totals: Floats, ends: Integers, work: Floats, counts: Floats,
    times: Floats,
) -> None:  # fmt: skip
    """`work[0]` comes with the smoothed distribution of the last state, and leaves with that of the first.

    A row that `ends` a sequence is not affected by later ones. Unless `counts` is empty, it gains the
    posterior probability of each entry of the tables, so many `times` for each row.
    """
    later, earlier = work[0], work[1]
    for row in range(len(totals) - 1, -1, -1):
        base, start, stop = row * code.width, code.spans[row, 0], code.spans[row, 1]
        state = trace[base + code.width :][: code.operations[stop - 1, 3]]
        scale = 1 / totals[row]
        for at in range(len(state)):
            if ends[row]:
                later[at] = 1.0
            elif row == len(totals) - 1:
                later[at] = later[at] / state[at] if state[at] > 0 else 0.0
            state[at] *= later[at]
            later[at] *= scale
        for index in range(stop - 1, start - 1, -1):
            source, inputs, _, _, first = code.operations[index]
            offset = code.offsets[index - start, row]
            for cell in range(inputs):
                total = 0.0
                weight = trace[base + source + cell]
                if weight > 0:
                    out, entry = code.runs[first + cell, 0], offset + code.runs[first + cell, 1]
                    for at in range(code.runs[first + cell, 2]):
                        total += tables[entry + at] * later[out + at]
                    if len(counts):
                        weight *= times[row]
                        for at in range(code.runs[first + cell, 2]):
                            counts[entry + at] += weight * tables[entry + at] * later[out + at]
                earlier[cell] = total
            later, earlier = earlier, later
    for cell in range(code.operations[code.spans[0, 0], 1]):
        work[0, cell] = later[cell] * trace[cell]


@vector_kernel
def forward_whole(
    states: tuple[int, ...], offsets: Integers, tables: Floats, trace: Floats, totals: Floats, floor: float
) -> int:
    """As `forward`, where each step is a full matrix and then a weight for each state.

    The length of `states` is part of its type, so the compiler unrolls the loops over them.
    """
    size, state, following, before = len(states), vector(states), vector(states), 1.0
    for at in range(size):
        state[at] = trace[at]
    for row in range(len(totals)):
        matrix, weights, total = offsets[0, row], offsets[1, row], 0.0
        multiply(states, state, tables, matrix, following)
        for at in range(size):
            state[at] = following[at] * tables[weights + at]
            total += state[at]
        if total < SMALLEST * before:
            return row
        is_safe, scale = True, 1 / total
        for at in range(size):
            trace[(row + 1) * size + at] = share = state[at] * scale
            is_safe &= (share >= floor) | (share == 0)
        if not is_safe:
            return row
        totals[row], before = total / before, total
        while (
            before < 1 / _RESCALING
        ):  # only now and then, so that the next step need not wait for a division
            before *= _RESCALING
            for at in range(size):
                state[at] *= _RESCALING
    return len(totals)


@vector_kernel
def backward_whole(
    states: tuple[int, ...], offsets: Integers, tables: Floats, trace: Floats, totals: Floats, work: Floats,
    counts: Floats, times: Floats, transposed: Floats,
) -> None:  # fmt: skip
    """As `backward`, within one sequence. It takes the matrices `transposed` too, which is much quicker."""
    size, later, weighed = len(states), vector(states), vector(states)
    for at in range(size):
        share = trace[len(totals) * size + at]
        later[at] = work[at] / share if share > 0 else 0.0
    for row in range(len(totals) - 1, -1, -1):
        matrix, weights, scale, base = offsets[0, row], offsets[1, row], 1 / totals[row], uint32(row * size)
        for at in range(size):
            share = trace[base + size + at]
            weighed[at] = later[at] * (tables[weights + at] * (scale if share > 0 else 0.0))
            trace[base + size + at] = share * later[at]
        if len(counts):
            for cell in range(size):
                counts[weights + cell] += times[row] * trace[base + size + cell]
                weight, entry = times[row] * trace[base + cell], matrix + cell * size
                for at in range(size):
                    counts[entry + at] += weight * tables[entry + at] * weighed[at]
        multiply(states, weighed, transposed, matrix, later)
    for at in range(size):
        work[at] = later[at] * trace[at]


@lean_kernel
def forward_logs(code: Code, tables: Floats, trace: Floats, totals: Floats, sums: Floats, best: bool) -> int:
    """How many rows are possible. With `best`, a maximum stands for each sum, as in Viterbi's algorithm."""
    for row in range(len(totals)):
        base, state = row * code.width, trace[:0]
        for order, index in enumerate(range(code.spans[row, 0], code.spans[row, 1])):
            source, inputs, target, outputs, first = code.operations[index]
            state = trace[base + target : base + target + outputs]
            state[:], sums[:outputs] = -np.inf, 0.0
            for is_sum in range(1 if best else 2):
                for cell in range(inputs):
                    log = trace[base + source + cell]
                    if log == -np.inf:
                        continue
                    out, entry = (
                        code.runs[first + cell, 0],
                        code.offsets[order, row] + code.runs[first + cell, 1],
                    )
                    for at in range(code.runs[first + cell, 2]):
                        term, top = log + tables[entry + at], state[out + at]
                        if not is_sum:
                            state[out + at] = max(top, term)
                        elif term > -np.inf and term - top > _NEGLIGIBLE:
                            sums[out + at] += math.exp(term - top) if term < top else 1.0
            for at in range(len(state)):
                if sums[at] > 1:
                    state[at] += math.log(sums[at])
        top, total = -np.inf, 0.0
        for at in range(len(state)):
            top = max(top, state[at])
        if top == -np.inf:
            return row
        if not best:
            for at in range(len(state)):
                total += math.exp(state[at] - top)
            top += math.log(total)
        for at in range(len(state)):
            state[at] -= top
        totals[row] = top
    return len(totals)


@lean_kernel
def backward_logs(
    code: Code, tables: Floats, trace: Floats, totals: Floats, ends: Integers, work: Floats, counts: Floats,
    times: Floats, best: bool,
) -> None:  # fmt: skip
    """As `backward`. It hands back probabilities, whose underflow is harmless, and leaves them in the trace.
    With `best`, all the probability is on the likeliest path."""
    later, earlier = work[0], work[1]
    for row in range(len(totals) - 1, -1, -1):
        base, start, stop = row * code.width, code.spans[row, 0], code.spans[row, 1]
        if ends[row]:
            state, total = trace[base + code.width :][: code.operations[stop - 1, 3]], 0.0
            for at in range(len(state)):
                later[at] = (state[at] == 0 and total == 0) if best else math.exp(state[at])
                total += later[at]
            for at in range(len(state)):
                later[at] /= total
        for index in range(stop - 1, start - 1, -1):
            source, inputs, target, outputs, first = code.operations[index]
            shift, is_found = totals[row] if index == stop - 1 else 0.0, False
            for cell in range(inputs):
                out, entry = (
                    code.runs[first + cell, 0],
                    code.offsets[index - start, row] + code.runs[first + cell, 1],
                )
                log, total = trace[base + source + cell], 0.0
                for at in range(code.runs[first + cell, 2]):
                    if later[out + at] > 0 and not is_found:
                        gap = log + tables[entry + at] - shift - trace[base + target + out + at]
                        is_found = best and gap == 0
                        share = 1.0 * is_found if best else later[out + at] * math.exp(gap)
                        total += share
                        if len(counts):
                            counts[entry + at] += times[row] * share
                earlier[cell] = total
            for cell in range(outputs):
                trace[base + target + cell] = later[cell]
            later, earlier = earlier, later
    for cell in range(code.operations[code.spans[0, 0], 1]):
        work[0, cell] = later[cell]
