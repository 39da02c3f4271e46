"""Which row each box stands in: below its parents, near its neighbours, in rows of bounded width."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Sequence

Neighbours = Sequence[Sequence[int]]

_TIGHTENING_PASSES = 6


def assign_rows(widths: Sequence[float], parents: Neighbours, children: Neighbours, room: float) -> list[int]:
    """Boxes are numbered parents first. No row is wider than `room`, unless one box is."""
    rows = [0] * len(widths)
    for box, above in enumerate(parents):
        rows[box] = max((rows[parent] + 1 for parent in above), default=0)
    _tighten(rows, widths, parents, children, room=float("inf"))
    rows = _wrap(rows, widths, parents, children, room)
    _tighten(rows, widths, parents, children, room)
    renumbered = {row: index for index, row in enumerate(sorted(set(rows)))}
    return [renumbered[row] for row in rows]


def _tighten(
    rows: list[int], widths: Sequence[float], parents: Neighbours, children: Neighbours, room: float
) -> None:
    """Move down each box that has more links below than above, as far as there is room."""
    used: dict[int, float] = defaultdict(float)
    for row, width in zip(rows, widths):
        used[row] += width
    for _ in range(_TIGHTENING_PASSES):
        for box in reversed(range(len(rows))):
            if len(children[box]) > len(parents[box]):
                lower = range(min(rows[child] for child in children[box]) - 1, rows[box], -1)
                row = next((row for row in lower if used[row] + widths[box] <= room), rows[box])
                used[rows[box]] -= widths[box]
                used[row] += widths[box]
                rows[box] = row


def _wrap(
    ideal: Sequence[int], widths: Sequence[float], parents: Neighbours, children: Neighbours, room: float
) -> list[int]:
    """Fill row after row with the boxes that are due and whose parents are placed; the rest wait."""
    turn = _turns(parents, children)
    waiting_for = [len(above) for above in parents]
    early = [(ideal[box], box) for box, count in enumerate(waiting_for) if not count]
    heapq.heapify(early)
    due: list[tuple[int, int]] = []
    rows, row = [0] * len(ideal), 0
    while early or due:
        while early and early[0][0] <= row:
            box = heapq.heappop(early)[1]
            heapq.heappush(due, (turn[box], box))
        used = 0.0
        while due and (not used or used + widths[due[0][1]] <= room):
            box = heapq.heappop(due)[1]
            rows[box] = row
            used += widths[box]
            for child in children[box]:
                waiting_for[child] -= 1
                if not waiting_for[child]:
                    heapq.heappush(early, (ideal[child], child))
        row += 1
    return rows


def _turns(parents: Neighbours, children: Neighbours) -> list[int]:
    """Each box's turn in a walk that finishes one family before the next, which keeps links short."""
    turns: dict[int, int] = {}
    entered: set[int] = set()
    stack = list(reversed(range(len(parents))))
    later: list[int] = []
    while stack:
        box = stack[-1]
        if box not in entered:
            entered.add(box)
            stack += (parent for parent in parents[box] if parent not in entered)
            continue
        stack.pop()
        if box not in turns:
            turns[box] = len(turns)
            later += reversed(children[box])
        if later and (not stack or stack[-1] not in entered):
            stack.append(later.pop())
    return [turns[box] for box in range(len(parents))]
