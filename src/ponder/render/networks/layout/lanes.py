"""Left to right within the rows: an order with few crossings, then places that keep links upright."""

from __future__ import annotations

import math
from bisect import bisect_right, insort
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

_SWEEPS = 12
_RELAXATIONS = 24


@dataclass(eq=False)
class Slot:
    """A box, or the gap through which links pass a row. `width` includes its clearance."""

    width: float
    is_gap: bool = False
    above: list[Slot] = field(default_factory=list)
    below: list[Slot] = field(default_factory=list)
    x: float = 0.0


def arrange(rows: list[list[Slot]]) -> None:
    """Order the rows in place and give each slot the x of its centre."""
    _untangle(rows)
    span = max(sum(slot.width for slot in row) for row in rows)
    for turn in range(_RELAXATIONS):
        for row in rows[:: -1 if turn % 2 else 1]:
            _relax(row, span)


def _pack(row: Sequence[Slot]) -> None:
    edge = -sum(slot.width for slot in row) / 2
    for slot in row:
        slot.x = edge + slot.width / 2
        edge += slot.width


def _mean_x(slots: Sequence[Slot], default: float) -> float:
    return sum([slot.x for slot in slots]) / len(slots) if slots else default


def _untangle(rows: list[list[Slot]]) -> None:
    """Sweep down and up, sorting each row by where its neighbours are, and keep the best order met."""
    for row in rows:
        _pack(row)
    fewest, best = _crossings(rows), [list(row) for row in rows]
    for sweep in range(_SWEEPS):
        upwards = sweep % 2
        for row in rows[:: -1 if upwards else 1]:
            row.sort(key=lambda s: _mean_x((s.below or s.above) if upwards else (s.above or s.below), s.x))
            _pack(row)
        if (crossings := _crossings(rows)) < fewest:
            fewest, best = crossings, [list(row) for row in rows]
    rows[:] = best
    for row in rows:
        _pack(row)


def _crossings(rows: Sequence[Sequence[Slot]]) -> int:
    count = 0
    for row in rows:
        ends: list[float] = []
        for slot in row:
            for end in sorted([below.x for below in slot.below]):
                count += len(ends) - bisect_right(ends, end)
                insort(ends, end)
    return count


def _relax(row: Sequence[Slot], span: float) -> None:
    """The places nearest to the neighbours' that keep the row's order and stay within the widest row."""
    ends = list(accumulate(slot.width for slot in row))
    offsets = [end - slot.width / 2 for slot, end in zip(row, ends)]
    wishes = [_mean_x(slot.above + slot.below, slot.x) - offset for slot, offset in zip(row, offsets)]
    weights = [3.0 if slot.is_gap else len(slot.above) + len(slot.below) + 0.1 for slot in row]
    for slot, offset, start in zip(row, offsets, _nearest_rising(wishes, weights)):
        slot.x = min(max(start, -0.55 * span), 0.55 * span - ends[-1]) + offset


def _nearest_rising(values: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Isotonic regression, by pooling neighbours. Importing SciPy's takes longer than any drawing."""
    pools: list[tuple[float, float, int]] = []
    for mean, weight in zip(values, weights):
        count = 1
        while pools and pools[-1][0] > mean:
            other_mean, other_weight, other_count = pools.pop()
            mean = (mean * weight + other_mean * other_weight) / (weight + other_weight)
            weight, count = weight + other_weight, count + other_count
        pools.append((mean, weight, count))
    return [mean for mean, _, count in pools for _ in range(count)]


def straighten(rows: Sequence[Sequence[Slot]], trunks: Collection[Sequence[Slot]]) -> None:
    """Line up each trunk's gaps, in runs as long as the slots beside them allow."""
    beside = {
        slot: (left, right) for row in rows for left, slot, right in zip([None, *row], row, [*row[1:], None])
    }
    for trunk in [*trunks, *trunks]:
        run: list[Slot] = []
        low, high = -math.inf, math.inf
        for gap in trunk:
            left, right = beside[gap]
            least = left.x + (left.width + gap.width) / 2 if left else -math.inf
            most = right.x - (right.width + gap.width) / 2 if right else math.inf
            if max(low, least) > min(high, most):
                _align(run, low, high)
                run, low, high = [], least, most
            run.append(gap)
            low, high = max(low, least), min(high, most)
        _align(run, low, high)


def _align(run: Sequence[Slot], low: float, high: float) -> None:
    x = min(max(_mean_x(run, 0.0), low), high)
    for gap in run:
        gap.x = x
