"""Straight lines, and the cells into which several of them cut the plane."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from ponder.core.expressions import Point, Rational
from ponder.core.numbers.rationals import magnitude
from ponder.core.regions import Region, polygon, split
from ponder.core.regions.points import quotient


class Line(NamedTuple):
    """Where a·x + b·y + c is 0. Its positive side is where that is above 0."""

    a: Rational
    b: Rational
    c: Rational = 0

    def at(self, point: Point) -> Rational:
        return self.a * point[0] + self.b * point[1] + self.c

    def cross(self, other: Line) -> Rational:
        """0 if the lines are parallel."""
        return self.a * other.b - self.b * other.a

    def meet(self, other: Line) -> Point:
        turn = self.cross(other)
        return (
            quotient(self.b * other.c - other.b * self.c, turn),
            quotient(other.a * self.c - self.a * other.c, turn),
        )

    def standard(self) -> tuple[Line, bool]:
        """The one way to write this line, and whether that has the same positive side."""
        lead = self.a if magnitude(self.a) >= magnitude(self.b) else self.b
        return Line(*(quotient(number, lead) for number in self)), lead > 0

    def spread(self, *regions: Region) -> Rational:
        """How far the value can move, in all, as a point on each region leaves the region's centre."""
        bounds = (region.bounds for region in regions)
        moves = (
            magnitude(self.a) * (east - west) + magnitude(self.b) * (north - south)
            for west, south, east, north in bounds
        )
        return quotient(sum(moves), 2)


class ConvexCell(NamedTuple):
    """A convex cell: its side of each line, the lines that bound it, and the pairs that meet at its corners.

    A point is in it, 1 or 0: 1 - (the bounding lines that it is beyond) + (the corners that it is beyond).
    """

    sides: tuple[bool, ...]
    walls: tuple[int, ...]
    corners: tuple[tuple[int, int], ...]
    within: Point


# A convex polygon: each corner, and the number of the line that leaves it.
_Outline = list[tuple[Point, int | None]]


def _clipped(outline: _Outline, line: Line, number: int | None, positive: bool) -> _Outline:
    values = [line.at(point) * (1 if positive else -1) for point, _ in outline]
    kept: _Outline = []
    for index, (end, _) in enumerate(outline):
        (start, wall), here, there = outline[index - 1], values[index - 1], values[index]
        if here > 0 or (here == 0 and there > 0):
            kept.append((start, wall))
        if (here > 0) != (there > 0) and (here > 0 or here < 0):
            x, y = (quotient(there * a - here * b, there - here) for a, b in zip(start, end))
            kept.append(((x, y), number if here > 0 else wall))
    return kept


def _frame(west: Rational, south: Rational, east: Rational, north: Rational) -> _Outline:
    return [(point, None) for point in ((west, south), (east, south), (east, north), (west, north))]


@lru_cache(maxsize=256)
def arrangement(lines: tuple[Line, ...]) -> list[ConvexCell]:
    """The cells of distinct lines in standard form."""
    meetings = [one.meet(other) for one, other in combinations(lines, 2) if one.cross(other)]
    far = 1 + max(magnitude(number) for numbers in (*meetings, *lines, (0,)) for number in numbers)
    outlines: dict[tuple[bool, ...], _Outline] = {(): _frame(-far, -far, far, far)}
    for number, line in enumerate(lines):
        outlines = {
            (*sides, side): part
            for sides, outline in outlines.items()
            for side in (False, True)
            if (part := _clipped(outline, line, number, side))
        }
    return [_cell(sides, outline) for sides, outline in outlines.items()]


def _cell(sides: tuple[bool, ...], outline: _Outline) -> ConvexCell:
    points, walls = zip(*outline)
    x, y = (quotient(sum(numbers), len(points)) for numbers in zip(*points))
    pairs = zip(walls, (*walls[1:], walls[0]))
    corners = (
        (min(one, other), max(one, other)) for one, other in pairs if one is not None and other is not None
    )
    return ConvexCell(sides, tuple(wall for wall in walls if wall is not None), tuple(corners), (x, y))


def cut(region: Region, line: Line) -> tuple[Region | None, Region | None]:
    """The region on the line's negative side, and on its positive side."""
    middle, spread = line.at(region.centre), line.spread(region)
    if magnitude(middle) >= spread:
        return (None, region) if middle > 0 else (region, None)
    return split(region, polygon([point for point, _ in _clipped(_frame(*region.bounds), line, None, True)]))
