"""Boxes and the paths between them, and the layout that keeps a file's own positions. y points down."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

Point = tuple[float, float]
Size = tuple[float, float]
Link = tuple[int, int]

MARGIN = 24
_CLEARANCE = 28
_SHARE_CLEARED_BY_SPREADING = 0.8
_FARTHEST = 1e9
_SCREEN = 4000  # a drawing of this width is never too sparse


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def position(self) -> Point:
        """The centre in whole numbers, from which `settled` makes this same box."""
        return self.x + self.width // 2, self.y + self.height // 2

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


def pinned(sizes: Sequence[Size], links: Sequence[Link], positions: Sequence[Point | None]) -> Layout | None:
    """The positions as they are if the boxes fit, or else spread until they do.

    None if they say nothing, as when most are missing or all are the origin.
    """
    known = {box: position for box, position in enumerate(positions) if position}
    centres, own = np.array(list(known.values()), dtype=float), np.array([sizes[box] for box in known], float)
    if 2 * len(known) < len(sizes) or len(set(known.values())) <= len(known) * 0.8:
        return None
    if not (np.abs(centres) < _FARTHEST).all():
        return None
    room = own + _CLEARANCE
    if len(known) > 1 and (_spread(centres, own) > 1 or _is_sparse(centres, room)):
        centres *= _spread(centres, room)
    if _is_sparse(centres, room):
        return None
    return settled(sizes, links, dict(zip(known, map(tuple, centres.tolist()))))


def settled(sizes: Sequence[Size], links: Sequence[Link], positions: Mapping[int, Point]) -> Layout:
    """The boxes at their positions, but moved down off each other. One with none goes below its parents."""
    places = dict(positions)
    for box in (box for box in range(len(sizes)) if box not in positions):
        above = [places[first] for first, second in links if second == box and first in places]
        xs, ys = zip(*above or places.values())
        places[box] = sum(xs) / len(xs), max(ys) + sizes[box][1] + 2 * _CLEARANCE
    centres = np.array([places[box] for box in range(len(sizes))], dtype=float)
    _push_down(centres, np.array(sizes, dtype=float) + _CLEARANCE)
    boxes = [Box(x - w // 2, y - h // 2, w, h) for (x, y), (w, h) in zip(centres.round().tolist(), sizes)]
    return joined_straight(boxes, links)


def vacancy(wanted: Point, size: Size, others: Sequence[Box]) -> Point:
    """The position itself if a box fits there, or else the nearest one in line with it where it does."""
    centres = np.array([box.position for box in others]).reshape(-1, 2)
    reach = (np.array([box[2:] for box in others]).reshape(-1, 2) + size + _CLEARANCE) / 2
    edges = np.concatenate([np.floor(centres - reach), np.ceil(centres + reach)]).tolist()
    x, y = map(round, wanted)
    spots = [(x, y), *((edge, y) for edge, _ in edges), *((x, edge) for _, edge in edges)]
    spots.sort(key=lambda spot: math.dist(spot, wanted))
    return next(spot for spot in spots if (np.abs(centres - spot) >= reach).any(axis=1).all())


def _is_sparse(centres: np.ndarray, room: np.ndarray) -> bool:
    return bool(np.ptp(centres, axis=0).max() > max(4 * room.sum(), _SCREEN))


def _spread(centres: np.ndarray, room: np.ndarray) -> float:
    """The magnification that parts most boxes from their nearest neighbours."""
    needs = []
    for centre, own in zip(centres, room):
        apart = (np.abs(centres - centre) / ((room + own) / 2)).max(axis=1)
        needs.append(1 / apart[apart > 0].min())
    return float(np.quantile(needs, _SHARE_CLEARED_BY_SPREADING))


def _push_down(centres: np.ndarray, room: np.ndarray) -> None:
    """From the top, move each box below any higher one that it still touches."""
    order = np.argsort(centres[:, 1], kind="stable")
    for count, box in enumerate(order):
        above = order[:count]
        reach = (room[above] + room[box] - _CLEARANCE) / 2
        in_column = np.abs(centres[above, 0] - centres[box, 0]) < reach[:, 0]
        if in_column.any():
            centres[box, 1] = max(centres[box, 1], (centres[above, 1] + reach[:, 1])[in_column].max())
