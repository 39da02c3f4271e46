"""Boxes and the paths between them, and the layout that keeps a file's own positions. y points down."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Point = tuple[float, float]
Size = tuple[float, float]
Link = tuple[int, int]

MARGIN = 24
_CLEARANCE = 28
_SHARE_CLEARED_BY_SPREADING = 0.8
_FARTHEST = 1e9


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def border_towards(self, point: Point) -> Point:
        x, y = self.centre
        across, down = point[0] - x, point[1] - y
        reach = max(abs(across) / (self.width / 2), abs(down) / (self.height / 2)) or math.inf
        return x + across / reach, y + down / reach


class Layout(NamedTuple):
    """A path for each link, from its first box to its second. A `flowing` path passes its points upright."""

    boxes: list[Box]
    paths: list[list[Point]]
    flowing: bool
    width: float
    height: float


def framed(boxes: Sequence[Box], paths: Sequence[Sequence[Point]], flowing: bool) -> Layout:
    """The layout, moved to the origin and given a margin."""
    points = [point for path in paths for point in path]
    points += [corner for x, y, width, height in boxes for corner in ((x, y), (x + width, y + height))]
    xs, ys = zip(*points or [(0.0, 0.0)])
    left, top = min(xs) - MARGIN, min(ys) - MARGIN
    return Layout(
        [box._replace(x=round(box.x - left), y=round(box.y - top)) for box in boxes],
        [[(x - left, y - top) for x, y in path] for path in paths],
        flowing,
        math.ceil(max(xs) - left + MARGIN),
        math.ceil(max(ys) - top + MARGIN),
    )


def joined_straight(boxes: Sequence[Box], links: Sequence[Link]) -> Layout:
    ends = ((boxes[first], boxes[second]) for first, second in links)
    paths = [[one.border_towards(other.centre), other.border_towards(one.centre)] for one, other in ends]
    return framed(boxes, paths, flowing=False)


def pinned(sizes: Sequence[Size], links: Sequence[Link], positions: Sequence[Point]) -> Layout | None:
    """The positions, spread until the boxes fit. None if they say nothing, as when all are the origin."""
    centres = np.array(positions, dtype=float)
    if not (np.abs(centres) < _FARTHEST).all() or len(set(positions)) <= max(1, len(positions) * 0.8):
        return None
    room = np.array(sizes, dtype=float) + _CLEARANCE
    centres *= _spread(centres, room)
    if np.ptp(centres, axis=0).max() > 4 * room.sum():
        return None
    _push_down(centres, room)
    boxes = [Box(x - w / 2, y - h / 2, w, h) for (x, y), (w, h) in zip(centres.tolist(), sizes)]
    return joined_straight(boxes, links)


def _spread(centres: np.ndarray, room: np.ndarray) -> float:
    """The magnification that parts most boxes from their nearest neighbours."""
    needs = []
    for centre, own in zip(centres, room):
        apart = (np.abs(centres - centre) / ((room + own) / 2)).max(axis=1)
        needs.append(1 / apart[apart > 0].min())
    return float(np.quantile(needs, _SHARE_CLEARED_BY_SPREADING))


def _push_down(centres: np.ndarray, room: np.ndarray) -> None:
    """From the top, move each box below any settled one that it still touches."""
    order = np.argsort(centres[:, 1], kind="stable")
    for count, box in enumerate(order):
        settled = order[:count]
        reach = (room[settled] + room[box] - _CLEARANCE) / 2
        in_column = np.abs(centres[settled, 0] - centres[box, 0]) < reach[:, 0]
        if in_column.any():
            centres[box, 1] = max(centres[box, 1], (centres[settled, 1] + reach[:, 1])[in_column].max())
