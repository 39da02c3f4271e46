"""Small helpers of all kernels.

A small question needs some sixty arrays, and to allocate them and count their references would take longer
than to answer it. So arrays are cut from a heap, whose first entry says how much of it is taken. A kernel
whose arrays have to outlive the call is given NO_HEAP, which is always full.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ponder.runtime.jit import inline_kernel, kernel, lean_kernel

Integers: TypeAlias = np.ndarray
Floats: TypeAlias = np.ndarray
Numbers: TypeAlias = np.ndarray  # floats, or exact numbers in an uncompiled kernel
Heap: TypeAlias = np.ndarray

NONE = -1
NO_HEAP = np.full(1, 2)
_MOST_CUT = 4096


@kernel
def integers(heap: Heap, count: int) -> Integers:
    taken = heap[0]
    if count > _MOST_CUT or taken + count > len(heap):
        return np.empty(count, np.int64)
    heap[0] = taken + count
    return heap[taken : taken + count]


@kernel
def floats(heap: Heap, count: int) -> Floats:
    return integers(heap, count).view(np.float64)


@kernel
def filled(heap: Heap, count: int, value: int) -> Integers:
    array = integers(heap, count)
    for index in range(count):
        array[index] = value
    return array


@kernel
def filled_floats(heap: Heap, count: int, value: float) -> Floats:
    array = floats(heap, count)
    for index in range(count):
        array[index] = value
    return array


@inline_kernel
def unsigned(index: int) -> Any:
    """An index that is spared the test for counting from the end, which keeps a loop from vectorising."""
    return np.uint64(index)


@lean_kernel
def start_tournament(scores: Floats, winners: Integers, count: int) -> None:
    """Make `winners[1]` the index of the least of `count` scores. Match m is played by 2m and 2m + 1."""
    for index in range(count):
        winners[count + index] = index
    for match in range(count - 1, 0, -1):
        first, second = winners[2 * match], winners[2 * match + 1]
        winners[match] = second if scores[second] < scores[first] else first


@lean_kernel
def rescore(scores: Floats, winners: Integers, count: int, index: int, score: float) -> None:
    """Change one score of a tournament."""
    scores[index] = score
    match = (count + index) >> 1
    while match > 0:
        first, second = winners[unsigned(2 * match)], winners[unsigned(2 * match + 1)]
        winners[match] = second if scores[unsigned(second)] < scores[unsigned(first)] else first
        match >>= 1
