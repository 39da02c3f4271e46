"""Boxes and the paths between them. y points down."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

Point = tuple[float, float]
Size = tuple[float, float]
Link = tuple[int, int]

MARGIN = 24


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
