"""Sugiyama's layered layout, shaped to a screen: wide rows wrap, and a long chain folds into columns."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from ponder.limits import MAX_GAPS
from ponder.render.networks.layout.geometry import Box, Layout, Link, Point, Size, framed, joined_straight
from ponder.render.networks.layout.lanes import Slot, arrange, straighten
from ponder.render.networks.layout.rows import assign_rows

_BESIDE = 20
_BETWEEN_ROWS = 36
_GAP_WIDTH = 9
_PORT_SPACING = 14
_ASPECT = 1.5
_LEAST_ROOM = 1300
_ROWS_BEFORE_FOLDING = 12


def layered(sizes: Sequence[Size], links: Sequence[Link]) -> Layout:
    """Every link runs down the page from its lower-numbered box."""
    if not sizes:
        return framed([], [], flowing=True)
    downward = [(min(link), max(link)) for link in links]
    row_of = _rows_for(sizes, downward)
    slots = [Slot(width + _BESIDE) for width, _ in sizes]
    rows: list[list[Slot]] = [[] for _ in range(max(row_of) + 1)]
    heights = [0.0] * len(rows)
    for slot, row, (_, height) in zip(slots, row_of, sizes):
        rows[row].append(slot)
        heights[row] = max(heights[row], height)
    trunks = _thread(slots, rows, row_of, downward)
    arrange(rows)
    straighten(rows, trunks.values() if trunks else ())

    tops = [0.0, *accumulate(height + _air_below(row) for row, height in zip(rows, heights))]
    boxes = [Box(slot.x - w / 2, tops[row], w, h) for slot, row, (w, h) in zip(slots, row_of, sizes)]
    if folded := _folded(boxes, row_of, tops, downward):
        return joined_straight(folded, links)
    if trunks is None:
        return joined_straight(boxes, links)
    paths = []
    for upper, lower in downward:
        box = boxes[upper]
        path = [(box.centre[0], box.y + box.height), (box.centre[0], box.y + heights[row_of[upper]])]
        for row, gap in zip(range(row_of[upper] + 1, row_of[lower]), trunks[upper]):
            path += [(gap.x, tops[row]), (gap.x, tops[row] + heights[row])]
        paths.append(path)
    _land(paths, downward, boxes)
    return framed(boxes, [path[:: 1 if a < b else -1] for path, (a, b) in zip(paths, links)], flowing=True)


def _rows_for(sizes: Sequence[Size], links: Sequence[Link]) -> list[int]:
    parents: list[list[int]] = [[] for _ in sizes]
    children: list[list[int]] = [[] for _ in sizes]
    for upper, lower in links:
        parents[lower].append(upper)
        children[upper].append(lower)
    area = sum((width + _BESIDE) * (height + _BETWEEN_ROWS) for width, height in sizes)
    room = max(_LEAST_ROOM, 1.5 * math.sqrt(area * _ASPECT))
    return assign_rows([width + _BESIDE for width, _ in sizes], parents, children, room)


def _air_below(row: Sequence[Slot]) -> float:
    """Links that travel far sideways need more height to be told apart."""
    travel = sum(abs(below.x - slot.x) for slot in row for below in slot.below)
    return _BETWEEN_ROWS + min(120.0, travel / 220)


def _thread(
    slots: Sequence[Slot], rows: list[list[Slot]], row_of: Sequence[int], links: Sequence[Link]
) -> dict[int, list[Slot]] | None:
    """Join slots row to row. The long links of one box share a trunk of gaps; None if they need too many."""
    lengths: dict[int, int] = defaultdict(int)
    for upper, lower in links:
        lengths[upper] = max(lengths[upper], row_of[lower] - row_of[upper] - 1)
    if sum(lengths.values()) > MAX_GAPS:
        for upper, lower in links:
            _join(slots[upper], slots[lower])
        return None
    trunks = {box: [Slot(_GAP_WIDTH, is_gap=True) for _ in range(count)] for box, count in lengths.items()}
    for box, trunk in trunks.items():
        for row, (previous, gap) in enumerate(zip([slots[box], *trunk], trunk), row_of[box] + 1):
            rows[row].append(gap)
            _join(previous, gap)
    for upper, lower in links:
        passed = row_of[lower] - row_of[upper] - 1
        _join(trunks[upper][passed - 1] if passed else slots[upper], slots[lower])
    return trunks


def _join(upper: Slot, lower: Slot) -> None:
    upper.below.append(lower)
    lower.above.append(upper)


def _land(paths: Sequence[list[Point]], links: Sequence[Link], boxes: Sequence[Box]) -> None:
    """End the paths side by side on top of their boxes, in the order in which they come in."""
    arriving = defaultdict(list)
    for path, (_, lower) in zip(paths, links):
        arriving[lower].append(path)
    for lower, group in arriving.items():
        box = boxes[lower]
        spacing = min(_PORT_SPACING, 0.8 * box.width / len(group))
        for place, path in enumerate(sorted(group, key=lambda path: path[-1][0])):
            path.append((box.centre[0] + spacing * (place - (len(group) - 1) / 2), box.y))


def _folded(
    boxes: Sequence[Box], row_of: Sequence[int], tops: Sequence[float], links: Sequence[Link]
) -> list[Box] | None:
    """A tall thin chain as columns that run down and up in turn; None for any other shape."""
    count = len(tops) - 1
    width = max(box.x + box.width for box in boxes) - min(box.x for box in boxes) + 3 * _BESIDE
    if (
        count < _ROWS_BEFORE_FOLDING
        or tops[-1] < 3 * width
        or any(row_of[b] - row_of[a] > 1 for a, b in links)
    ):
        return None
    length = math.ceil(count / math.sqrt(_ASPECT * tops[-1] / width))
    pitch = max(box.height for box in boxes) + _BETWEEN_ROWS
    places = (divmod(row, length) for row in row_of)
    return [
        box._replace(x=box.x + column * width, y=pitch * (length - 1 - step if column % 2 else step))
        for box, (column, step) in zip(boxes, places)
    ]
