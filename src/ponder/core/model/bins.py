"""The ranges of numbers that a variable's states stand for."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import ExactNumber, State, state_label
from ponder.core.numbers.decimals import as_float, number_named

_EDGE = r"\s*([+-]?(?:inf|(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?))\s*"
# As pandas, R, pyAgrum and Weka name a bin: (0, 5], [0,5), [0;5[ and '(0-5]'.
_INTERVAL = re.compile(rf"[\\']*([\[(\]]){_EDGE}([,;-]){_EDGE}([\[)\]])[\\']*", re.A | re.I)


class Interval(NamedTuple):
    low: float
    high: float
    has_low: bool
    has_high: bool

    def holds(self, numbers: np.ndarray) -> np.ndarray:
        above = numbers >= self.low if self.has_low else numbers > self.low
        return above & (numbers <= self.high if self.has_high else numbers < self.high)

    def __str__(self) -> str:
        low, high = (repr(end).removesuffix(".0") for end in self[:2])
        opening = "[" if self.has_low and self.low > -math.inf else "("
        return f"{opening}{low}, {high}{']' if self.has_high and self.high < math.inf else ')'}"


class Bins(NamedTuple):
    """An interval for each state."""

    intervals: tuple[Interval, ...]

    def find(self, numbers: np.ndarray) -> list[int | None]:
        """The only bin that holds each number, or else None."""
        found, holders = np.full(len(numbers), -1), np.zeros(len(numbers), int)
        for index, interval in enumerate(self.intervals):
            found[inside := interval.holds(numbers)] = index
            holders += inside
        return [at if at >= 0 else None for at in np.where(holders == 1, found, -1).tolist()]


def as_floats(number: ExactNumber) -> np.ndarray:
    """Edges are floats, so a number meets them as the nearest float."""
    return np.array([as_float(number)]).clip(-sys.float_info.max, sys.float_info.max)


def _named(state: State) -> Interval | None:
    found = _INTERVAL.fullmatch(state) if isinstance(state, str) else None
    if not found or not (low := float(found[2])) <= (high := float(found[4])):
        return None
    if found[3] == ";":  # pyAgrum's round brackets mark the bins that go on without end
        low, high = -math.inf if found[1] == "(" else low, math.inf if found[5] == ")" else high
    return Interval(low, high, found[1] == "[", found[5] == "]")


def _between(edges: Sequence[float]) -> list[Interval]:
    """A bin has its lower edge, and the highest its upper one too. A bin of no width takes its one number."""
    ends = [(min(pair), max(pair)) for pair in pairwise(map(float, edges))]
    points, top = {low for low, high in ends if low == high}, max(edges)
    return [
        Interval(
            low, high, low == high or low not in points, low == high or (high == top and top not in points)
        )
        for low, high in ends
    ]


def bins_of(states: Sequence[State], levels: Sequence[float] | None) -> Bins | None:
    """From the edges in `levels`, or else from states that are all named as intervals which do not overlap.

    There are none where a state is called by a number outside its own bin, since a number could mean either.
    """
    if not states or (len(levels) == len(states) if levels else not _named(states[0])):
        return None
    named = [interval for interval in map(_named, states) if interval]
    if not levels:
        # Cells of a grid are named like intervals, but never meet end to end.
        is_chain = all(one.high == other.low for one, other in pairwise(sorted(named)))
        return Bins(tuple(named)) if len(named) == len(states) > 1 and is_chain else None
    intervals = _between(levels)
    if len(named) == len(states) and [each.high for each in named[:-1]] == list(levels[1:-1]):
        intervals = named
    for state, interval in zip(states, intervals):
        if (number := number_named(state_label(state))) is not None and not interval.holds(as_floats(number)):
            return None
    return Bins(tuple(intervals))
