"""The forward and the backward pass over the rows of one stage, for a state with finitely many values.

Each pass is written for floats, for a small state that is best held whole, and for logarithms.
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
    """Operation o multiplies a frontier by a table, and leaves its output from `cuts[o]` up to `cuts[o + 1]`
    in a row of the trace.

    From row `firsts[o]`, `runs` has for each input cell the first cell of the output that it adds to, its
    first entry in the table, and how many follow. They are unsigned, so that the inner loops vectorise.
    """

    cuts: Integers
    firsts: Integers
    runs: Integers


class Sweep(NamedTuple):
    """Sequence s has the state `before[s]`, and then the rows from `bounds[s]` up to `bounds[s + 1]`.

    In row r, the table of operation o starts at `offsets[o, r]` in `tables`. The forward pass fills the
    `trace`, each row of which ends in the state, and puts the probability of each row's readings in `totals`.
    The backward pass smooths the states in place, and those `before` too.
    """

    bounds: Integers
    before: Floats
    offsets: Integers
    tables: Floats
    trace: Floats
    totals: Floats


@vector_kernel
def forward(code: Code, sweep: Sweep, floor: float) -> bool:
    """Whether no total, and no cell that is possible, became too small to trust."""
    (cuts, firsts, runs), (bounds, before, offsets, tables, trace, totals) = code, sweep
    for sequence in range(len(before)):
        state = before[sequence]
        for row in range(bounds[sequence], bounds[sequence + 1]):
            for index in range(len(firsts)):
                source, state = state, trace[row, cuts[index] : cuts[index + 1]]
                state[:] = 0.0
                for cell in range(len(source)):
                    run, weight = firsts[index] + cell, source[cell]
                    if weight > 0:
                        out, entry = runs[run, 0], offsets[index, row] + runs[run, 1]
                        for at in range(runs[run, 2]):
                            state[out + at] += weight * tables[entry + at]
            total = 0.0
            for at in range(len(state)):
                total += state[at]
            if total < SMALLEST:
                return False
            totals[row], scale, is_safe = total, 1 / total, True
            for at in range(len(state)):
                state[at] *= scale
                is_safe &= (state[at] >= floor) | (state[at] == 0)
            if not is_safe:
                return False
    return True


@vector_kernel
def backward(code: Code, sweep: Sweep, after: Floats, counts: Floats, times: Floats, work: Floats) -> None:
    """`after` has the smoothed distribution of each sequence's last state. Unless `counts` is empty, it gains
    the posterior probability of each entry of the tables, so many `times` for each row."""
    (cuts, firsts, runs), (bounds, before, offsets, tables, trace, totals) = code, sweep
    later, earlier = work[0], work[1]
    for sequence in range(len(before)):
        state = trace[bounds[sequence + 1] - 1, cuts[-2] :]
        for at in range(len(state)):
            later[at] = after[sequence, at] / state[at] if state[at] > 0 else 0.0
        for row in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            scale = 1 / totals[row]
            for at in range(len(state)):
                state[at] *= later[at]
                later[at] *= scale
            state = trace[row - 1, cuts[-2] :] if row > bounds[sequence] else before[sequence]
            for index in range(len(firsts) - 1, -1, -1):
                source = trace[row, cuts[index - 1] : cuts[index]] if index else state
                for cell in range(len(source)):
                    run, weight, total = firsts[index] + cell, source[cell], 0.0
                    if weight > 0:
                        out, entry = runs[run, 0], offsets[index, row] + runs[run, 1]
                        for at in range(runs[run, 2]):
                            total += tables[entry + at] * later[out + at]
                        if len(counts):
                            weight *= times[row]
                            for at in range(runs[run, 2]):
                                counts[entry + at] += weight * tables[entry + at] * later[out + at]
                    earlier[cell] = total
                later, earlier = earlier, later
        for at in range(len(state)):
            state[at] *= later[at]


@vector_kernel
def forward_whole(states: tuple[int, ...], sweep: Sweep, floor: float) -> bool:
    """As `forward`, where each step is a full matrix and then a weight for each state.

    The length of `states` is part of its type, so the compiler unrolls the loops over them.
    """
    bounds, before, offsets, tables, trace, totals = sweep
    size, state, following = len(states), vector(states), vector(states)
    for sequence in range(len(before)):
        previous = 1.0
        for at in range(size):
            state[at] = before[sequence, at]
        for row in range(uint32(bounds[sequence]), uint32(bounds[sequence + 1])):
            weights, total = offsets[1, row], 0.0
            multiply(states, state, tables, offsets[0, row], following)
            for at in range(size):
                state[at] = following[at] * tables[weights + at]
                total += state[at]
            if total < SMALLEST * previous:
                return False
            is_safe, scale = True, 1 / total
            for at in range(size):
                trace[row, at] = share = state[at] * scale
                is_safe &= (share >= floor) | (share == 0)
            if not is_safe:
                return False
            totals[row], previous = total / previous, total
            while previous < 1 / _RESCALING:  # only now and then, so that no step waits for a division
                previous *= _RESCALING
                for at in range(size):
                    state[at] *= _RESCALING
    return True


@vector_kernel
def backward_whole(
    states: tuple[int, ...], sweep: Sweep, after: Floats, counts: Floats, times: Floats, transposed: Floats
) -> None:
    """As `backward`. It takes the matrices `transposed` too, which is much quicker."""
    bounds, before, offsets, tables, trace, totals = sweep
    size, later, weighed = len(states), vector(states), vector(states)
    for sequence in range(len(before)):
        start, stop = bounds[sequence], bounds[sequence + 1]
        for at in range(size):
            later[at] = after[sequence, at] / trace[stop - 1, at] if trace[stop - 1, at] > 0 else 0.0
        for back in range(stop - start):
            row = uint32(stop - 1 - back)
            matrix, weights, scale = offsets[0, row], offsets[1, row], 1 / totals[row]
            for at in range(size):
                share = trace[row, at]
                weighed[at] = later[at] * (tables[weights + at] * (scale if share > 0 else 0.0))
                trace[row, at] = share * later[at]
            if len(counts):
                source = trace[row - 1] if row > start else before[sequence]
                for cell in range(size):
                    counts[weights + cell] += times[row] * trace[row, cell]
                    weight, entry = times[row] * source[cell], matrix + cell * size
                    for at in range(size):
                        counts[entry + at] += weight * tables[entry + at] * weighed[at]
            multiply(states, weighed, transposed, matrix, later)
        for at in range(size):
            before[sequence, at] *= later[at]


@lean_kernel
def forward_logs(code: Code, sweep: Sweep, sums: Floats, best: bool) -> bool:
    """Whether every row is possible. With `best`, a maximum stands for each sum, as Viterbi has it."""
    (cuts, firsts, runs), (bounds, before, offsets, tables, trace, totals) = code, sweep
    for sequence in range(len(before)):
        state = before[sequence]
        for row in range(bounds[sequence], bounds[sequence + 1]):
            for index in range(len(firsts)):
                source, state = state, trace[row, cuts[index] : cuts[index + 1]]
                state[:], sums[: len(state)] = -np.inf, 0.0
                for is_sum in range(1 if best else 2):
                    for cell in range(len(source)):
                        run, log = firsts[index] + cell, source[cell]
                        out, entry = runs[run, 0], offsets[index, row] + runs[run, 1]
                        for at in range(runs[run, 2] if log > -np.inf else 0):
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
                return False
            if not best:
                for at in range(len(state)):
                    total += math.exp(state[at] - top)
                top += math.log(total)
            for at in range(len(state)):
                state[at] -= top
            totals[row] = top
    return True


@lean_kernel
def backward_logs(
    code: Code, sweep: Sweep, after: Floats, counts: Floats, times: Floats, work: Floats, best: bool
) -> None:
    """As `backward`. It takes and leaves probabilities, whose underflow is harmless. With `best`, all the
    probability is on the likeliest path."""
    (cuts, firsts, runs), (bounds, before, offsets, tables, trace, totals) = code, sweep
    later, earlier = work[0], work[1]
    for sequence in range(len(before)):
        for at in range(after.shape[1]):
            later[at] = after[sequence, at]
        for row in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            state = trace[row - 1, cuts[-2] :] if row > bounds[sequence] else before[sequence]
            for index in range(len(firsts) - 1, -1, -1):
                source = trace[row, cuts[index - 1] : cuts[index]] if index else state
                target, is_found = trace[row, cuts[index] : cuts[index + 1]], False
                shift = totals[row] if index == len(firsts) - 1 else 0.0
                for cell in range(len(source)):
                    run, total = firsts[index] + cell, 0.0
                    out, entry = runs[run, 0], offsets[index, row] + runs[run, 1]
                    for at in range(runs[run, 2]):
                        if later[out + at] > 0 and not is_found:
                            gap = source[cell] + tables[entry + at] - shift - target[out + at]
                            is_found = best and gap == 0
                            share = 1.0 * is_found if best else later[out + at] * math.exp(gap)
                            total += share
                            if len(counts):
                                counts[entry + at] += times[row] * share
                    earlier[cell] = total
                for at in range(len(target)):
                    target[at] = later[at]
                later, earlier = earlier, later
        for at in range(before.shape[1]):
            before[sequence, at] = later[at]


PASSES = forward, backward, forward_whole, backward_whole, forward_logs, backward_logs
