"""One exact sweep from west to east (Bentley and Ottmann's), on which all work with outlines rests.

Points are met in the order of (x, y), so an upright edge counts as leaning a little to the east. Crossing
edges are cut, and overlapping edges merged. The winding number of a place is the sum of the weights of the
rings that run anticlockwise around it.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cmp_to_key
from typing import NamedTuple

from ponder.core.expressions import Point, Rational
from ponder.core.regions.points import quotient, sides
from ponder.errors import TooLarge
from ponder.limits import MAX_CROSSINGS


class Piece:
    """A stretch of the line `run * y - rise * x = level`. Crossing it northwards adds `step` to the winding.

    It keeps the line of the edge that it was cut from, so that cutting does not lengthen the numbers.
    """

    __slots__ = ("end", "level", "rise", "run", "start", "step", "winding_above")

    def __init__(self, start: Point, end: Point, step: int) -> None:
        self.start, self.end, self.step = start, end, step
        self.run, self.rise = end[0] - start[0], end[1] - start[1]
        self.level = self.run * start[1] - self.rise * start[0]
        self.winding_above = 0

    def resumed(self, start: Point) -> Piece:
        rest = Piece(self.end, self.end, self.step)
        rest.start, rest.run, rest.rise, rest.level = start, self.run, self.rise, self.level
        return rest

    def overhead(self, point: Point) -> Rational:
        """Positive if the line passes north of the point, 0 if through it."""
        return self.level + self.rise * point[0] - self.run * point[1]

    def height(self, x: Rational) -> Rational:
        return quotient(self.level + self.rise * x, self.run)


class Event(NamedTuple):
    """The pieces that end and start at a point, each from south to north, and the piece south of them."""

    point: Point
    ended: list[Piece]
    started: list[Piece]
    below: Piece | None
    above: Piece | None


def _steeper(one: Piece, other: Piece) -> int:
    lead = one.rise * other.run - other.rise * one.run
    return (lead > 0) - (lead < 0)


_STEEPNESS = cmp_to_key(_steeper)


def _crossing(lower: Piece, upper: Piece) -> Point | None:
    """Where two neighbours will cross before either ends."""
    first_to_end = lower if lower.end <= upper.end else upper
    if lower.overhead(first_to_end.end) <= upper.overhead(first_to_end.end):
        return None
    closing = lower.rise * upper.run - upper.rise * lower.run
    return (
        quotient(lower.run * upper.level - upper.run * lower.level, closing),
        quotient(lower.rise * upper.level - upper.rise * lower.level, closing),
    )


def _fan(pieces: list[Piece], waiting: dict[Point, list[Piece]]) -> list[Piece]:
    """Pieces that leave one point, from south to north. Two in line merge as far as the shorter goes."""
    fan: list[Piece] = []
    for piece in sorted(pieces, key=_STEEPNESS):
        if fan and not _steeper(fan[-1], piece):
            piece, longer = sorted((fan.pop(), piece), key=lambda each: each.end)
            if longer.end != piece.end:
                waiting[piece.end].append(longer.resumed(piece.end))
            piece.step += longer.step
        fan.append(piece)
    return [piece for piece in fan if piece.step]


def _starts(rings: Iterable[tuple[Sequence[Point], int]]) -> dict[Point, list[Piece]]:
    waiting: dict[Point, list[Piece]] = {}
    for ring, weight in rings:
        for start, end in sides(ring):
            if start != end:
                piece = Piece(start, end, weight) if start < end else Piece(end, start, -weight)
                waiting.setdefault(piece.start, []).append(piece)
                waiting.setdefault(piece.end, [])
    return waiting


def sweep(rings: Iterable[tuple[Sequence[Point], int]]) -> Iterator[Event]:
    """Every corner and crossing of some (ring, weight) pairs, in order."""
    waiting = _starts(rings)
    queue = sorted(waiting)
    spanning: list[Piece] = []
    crossings = 0
    while queue:
        point = heapq.heappop(queue)
        first = last = bisect_left(spanning, True, key=lambda piece: piece.overhead(point) >= 0)
        while last < len(spanning) and not spanning[last].overhead(point):
            last += 1
        ended = spanning[first:last]
        below = spanning[first - 1] if first else None
        above = spanning[last] if last < len(spanning) else None
        passing = [piece.resumed(point) for piece in ended if piece.end != point]
        spanning[first:last] = started = _fan(waiting.pop(point) + passing, waiting)
        winding = below.winding_above if below else 0
        for piece in started:
            piece.winding_above = winding = winding + piece.step
        for lower, upper in ((below, started[0]), (started[-1], above)) if started else ((below, above),):
            crossing = _crossing(lower, upper) if lower and upper else None
            if crossing and crossing not in waiting:
                waiting[crossing] = []
                heapq.heappush(queue, crossing)
                crossings += 1
        if crossings > MAX_CROSSINGS:
            raise TooLarge(f"the outlines cross more than {MAX_CROSSINGS:,} times")
        yield Event(point, ended, started, below, above)


class Trapezoid(NamedTuple):
    """The interior between two pieces, from one x to another."""

    west: Rational
    east: Rational
    floor: Piece
    roof: Piece


def trapezoids(rings: Iterable[Sequence[Point]]) -> Iterator[Trapezoid]:
    """A region cut by upright lines into at most two trapezoids for each corner."""
    opened: dict[Piece, Rational] = {}
    for point, ended, started, below, above in sweep((ring, 1) for ring in rings):
        for floor, roof in zip((below, *ended), (*ended, above)):
            if floor and roof and floor.winding_above and (west := opened.pop(floor)) < point[0]:
                yield Trapezoid(west, point[0], floor, roof)
        opened.update((floor, point[0]) for floor in (below, *started) if floor and floor.winding_above)
