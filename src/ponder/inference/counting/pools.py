"""Pools of like variables, and the sets of their values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ponder.core.expressions import Value

Mask = int  # a set of values, with one bit for each


@dataclass(frozen=True, eq=False)
class Pool:
    """Each value's number of copies in a deck, or its weight in a draw with replacement. None is 0."""

    weights: Mapping[Value, int]
    is_dealt: bool

    @cached_property
    def total(self) -> int:
        return sum(self.weights.values())

    def ways(self, weight: int, draws: int) -> int:
        """The weight of so many draws in a row that all fall among values of this total weight."""
        return math.perm(weight, draws) if self.is_dealt else weight**draws


def bits(mask: Mask) -> Iterator[int]:
    """The places of a set's values, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def refinement(whole: Mask, sets: Iterable[Mask]) -> list[Mask]:
    """The coarsest partition of the whole in which each of the sets is a union of parts, lowest first."""
    parts, singles = [whole], list[Mask]()
    for chosen in dict.fromkeys(sets):
        split = [half for part in parts for half in (part & chosen, part & ~chosen) if half]
        singles += (part for part in split if not part & (part - 1))
        parts = [part for part in split if part & (part - 1)]
    return sorted(parts + singles, key=lambda part: part & -part)
