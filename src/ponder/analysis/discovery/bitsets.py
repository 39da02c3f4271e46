"""Counting with a bit for each case, so that one instruction counts 64 cases or more."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ponder.runtime.jit import inline_kernel, kernel

_WORDS_IN_A_BLOCK = 256  # so that the sets in use stay in the fastest cache
_PAIRS, _FOURS, _BYTES, _ONES = (np.uint64((2**64 - 1) // part) for part in (3, 5, 17, 255))
_1, _2, _4, _56 = map(np.uint64, (1, 2, 4, 56))


class Bitsets(NamedTuple):
    """`bits[block, starts[variable] + state]` marks a block's rows with that state. Each row in a word weighs
    2 to the power of the word's entry in `shifts`. `logs[n]` is n log n."""

    bits: np.ndarray
    shifts: np.ndarray
    starts: np.ndarray
    logs: np.ndarray


def bitsets(cells: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> Bitsets:
    """A row appears once for each binary digit of its weight, which must be a whole number."""
    whole, starts = weights.astype(np.int64), np.append(0, np.cumsum(sizes))
    digits = [np.flatnonzero(whole >> digit & 1) for digit in range(int(whole.max()).bit_length())]
    words = [-(-len(rows) // 64) for rows in digits]
    blocks = max(1, -(-sum(words) // _WORDS_IN_A_BLOCK))
    width = -(-sum(words) // (8 * blocks)) * 8
    bits, at = np.zeros((starts[-1], 8 * blocks * width), np.uint8), 0
    for rows, count in zip(digits, words):
        for variable, column in enumerate(cells if len(rows) == len(whole) else cells[:, rows]):
            packed = np.packbits(column == np.arange(sizes[variable], dtype=column.dtype)[:, None], axis=1)
            bits[starts[variable] : starts[variable + 1], at : at + packed.shape[1]] = packed
        at += 8 * count
    counts = np.arange(min(whole.sum(), 1 << 15) + 1)
    shifts = np.resize(np.repeat(np.arange(len(words), dtype=np.uint64), words), (blocks, width))
    by_block = bits.view(np.uint64).reshape(starts[-1], blocks, width).transpose(1, 0, 2).copy()
    return Bitsets(by_block, shifts, starts, counts * np.log(np.maximum(counts, 1)))


@inline_kernel
def _overlap(one: np.ndarray, row: int, other: np.ndarray, other_row: int, shifts: np.ndarray) -> int:
    """The weight of the cases in two sets. The compiler knows these steps for a population count."""
    total = np.uint64(0)
    for word in range(len(shifts)):
        x = one[row, word] & other[other_row, word]
        x -= x >> _1 & _PAIRS
        x = (x & _FOURS) + (x >> _2 & _FOURS)
        total += ((x + (x >> _4) & _BYTES) * _ONES >> _56) << shifts[word]
    return int(np.int64(total))


@inline_kernel
def _n_log_n(count: int, logs: np.ndarray) -> float:
    return logs[count] if count < len(logs) else count * math.log(count)


@kernel
def _count_block(
    bits: np.ndarray,
    shifts: np.ndarray,
    starts: np.ndarray,
    family: np.ndarray,
    others: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Walk the family's states depth first, and skip the combinations that no case has."""
    last, depth = len(family) - 1, 0
    sets = np.full((last + 2, len(shifts)), ~np.uint64(0))
    states, cells = np.zeros(last + 1, np.int64), np.zeros(last + 2, np.int64)
    while depth >= 0:
        start = starts[family[depth]]
        size, state = starts[family[depth] + 1] - start, states[depth]
        if state == size:
            states[depth] = 0
            depth -= 1
            continue
        states[depth] += 1
        weight = _overlap(sets, depth, bits, start + state, shifts)
        if weight == 0:
            continue
        for word in range(len(shifts)):
            sets[depth + 1, word] = sets[depth, word] & bits[start + state, word]
        cells[depth + 1] = cells[depth] * size + state
        if depth < last:
            depth += 1
            continue
        column = 0
        for other in others:
            left, end = weight, starts[other + 1]
            for each in range(starts[other], end):
                count = left
                if left > 0 and each < end - 1:
                    count = _overlap(sets, last + 1, bits, each, shifts)
                counts[cells[last + 1], column] += count
                left -= count
                column += 1


@kernel
def fit_families(
    bits: np.ndarray,
    shifts: np.ndarray,
    starts: np.ndarray,
    logs: np.ndarray,
    family: np.ndarray,
    others: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Add to `fits` the log-likelihood of the family's last variable, given the rest and each of `others`."""
    cells, columns, size = 1, 0, 1
    for variable in family:
        size = starts[variable + 1] - starts[variable]
        cells *= size
    for other in others:
        columns += starts[other + 1] - starts[other]
    counts = np.zeros((cells, columns), np.int64)
    for block in range(len(bits)):
        _count_block(bits[block], shifts[block], starts, family, others, counts)
    for first in range(0, cells, size):
        column = 0
        for at in range(len(others)):
            for _ in range(starts[others[at]], starts[others[at] + 1]):
                total = 0
                for cell in range(first, first + size):
                    total += counts[cell, column]
                    fits[at] += _n_log_n(counts[cell, column], logs)
                fits[at] -= _n_log_n(total, logs)
                column += 1
