"""Counting with a bit for each case, so that one instruction counts 64 cases or more."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ponder.runtime.jit import inline_kernel, kernel

_PAIRS, _FOURS, _BYTES, _ONES = (np.uint64((2**64 - 1) // part) for part in (3, 5, 17, 255))
_1, _2, _4, _56 = map(np.uint64, (1, 2, 4, 56))


class Bitsets(NamedTuple):
    """`bits[starts[variable] + state]` marks the rows with that state. Each row in a word weighs 2 to the
    power of the word's entry in `shifts`. `logs[n]` is n log n."""

    bits: np.ndarray
    shifts: np.ndarray
    starts: np.ndarray
    logs: np.ndarray


def bitsets(cells: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> Bitsets:
    """A row appears once for each binary digit of its weight, which must be a whole number."""
    whole, starts = weights.astype(np.int64), np.append(0, np.cumsum(sizes))
    digits = [np.flatnonzero(whole >> digit & 1) for digit in range(int(whole.max()).bit_length())]
    words = [-(-len(rows) // 64) for rows in digits]
    bits, at = np.zeros((starts[-1], 8 * sum(words)), np.uint8), 0
    for rows, count in zip(digits, words):
        for variable, column in enumerate(cells if len(rows) == len(whole) else cells[:, rows]):
            packed = np.packbits(column == np.arange(sizes[variable], dtype=column.dtype)[:, None], axis=1)
            bits[starts[variable] : starts[variable + 1], at : at + packed.shape[1]] = packed
        at += 8 * count
    counts = np.arange(min(whole.sum(), 1 << 15) + 1)
    shifts = np.repeat(np.arange(len(words), dtype=np.uint64), words)
    return Bitsets(bits.view(np.uint64), shifts, starts, counts * np.log(np.maximum(counts, 1)))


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
def fit_families(
    bits: np.ndarray,
    shifts: np.ndarray,
    starts: np.ndarray,
    logs: np.ndarray,
    family: np.ndarray,
    others: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Add to `fits` the log-likelihood of the family's last variable, given the rest and each of `others`.

    It walks the family's states depth first, and skips the combinations that no case has.
    """
    last, depth = len(family) - 1, 0
    sets, states = np.empty((last + 2, len(shifts)), np.uint64), np.zeros(last + 1, np.int64)
    totals = np.zeros(len(bits), np.int64)  # over the child's states, within one row of its table
    for word in range(len(shifts)):
        sets[0, word] = ~np.uint64(0)
    while depth >= 0:
        state = starts[family[depth]] + states[depth]
        states[depth] += 1
        if state == starts[family[depth] + 1]:
            if depth == last:
                for at in range(len(others)):
                    for each in range(starts[others[at]], starts[others[at] + 1]):
                        fits[at] -= _n_log_n(totals[each], logs)
                        totals[each] = 0
            states[depth] = 0
            depth -= 1
            continue
        weight = _overlap(sets, depth, bits, state, shifts)
        if weight == 0:
            continue
        for word in range(len(shifts)):
            sets[depth + 1, word] = sets[depth, word] & bits[state, word]
        if depth < last:
            depth += 1
            continue
        for at in range(len(others)):
            left, end = weight, starts[others[at] + 1]
            for each in range(starts[others[at]], end):
                count = left
                if left > 0 and each < end - 1:
                    count = _overlap(sets, last + 1, bits, each, shifts)
                fits[at] += _n_log_n(count, logs)
                totals[each] += count
                left -= count
