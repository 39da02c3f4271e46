"""Small helpers of all kernels. Each kind of array is made in one place, so it is compiled once."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ponder.support.compiling import inline_kernel, kernel, lean_kernel

Integers: TypeAlias = np.ndarray
Floats: TypeAlias = np.ndarray
Numbers: TypeAlias = np.ndarray  # floats, or exact numbers in an uncompiled kernel

NONE = -1


@kernel
def integers(count: int) -> Integers:
    return np.empty(count, np.int64)


@kernel
def floats(count: int) -> Floats:
    return np.empty(count, np.float64)


@kernel
def filled(count: int, value: int) -> Integers:
    array = integers(count)
    for index in range(count):
        array[index] = value
    return array


@kernel
def filled_floats(count: int, value: float) -> Floats:
    array = floats(count)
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
