"""From any rings to the one canonical outline of the region that they enclose."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from ponder.core.expressions import Point
from ponder.core.regions.points import Ring, doubled_area, turn
from ponder.core.regions.sweep import Event, Piece, sweep


def outline(events: Iterable[Event], is_inside: Callable[[int], bool]) -> list[Ring]:
    """Simple rings with the interior on their left, each from its least corner, in order."""
    leads_to: dict[Piece, tuple[Point, Piece]] = {}
    for point, ended, started, _, _ in events:
        # Going anticlockwise around the point, edges leave and arrive in turn, with the interior between.
        edges = [
            (piece, is_inside(piece.winding_above) == eastward)
            for pieces, eastward in ((started, True), (ended[::-1], False))
            for piece in pieces
            if is_inside(piece.winding_above) != is_inside(piece.winding_above - piece.step)
        ]
        for index, (piece, leaves) in enumerate(edges):
            if not leaves:
                leads_to[piece] = point, edges[index - 1][0]
    return in_order(_tidied(loop) for loop in _loops(leads_to))


def _loops(leads_to: dict[Piece, tuple[Point, Piece]]) -> Iterator[list[Point]]:
    """Walk each boundary, closing a loop whenever the walk returns to a point."""
    while leads_to:
        _, (point, piece) = leads_to.popitem()
        walk = {point: None}
        while piece in leads_to:
            point, piece = leads_to.pop(piece)
            if point in walk:
                loop = [walk.popitem()[0]]
                while loop[-1] != point:
                    loop.append(walk.popitem()[0])
                yield loop[::-1]
            walk[point] = None
        yield list(walk)


def _tidied(loop: Sequence[Point]) -> Ring:
    following = (*loop[1:], loop[0])
    return from_least(
        [point for index, point in enumerate(loop) if turn(loop[index - 1], point, following[index])]
    )


def from_least(ring: Sequence[Point]) -> Ring:
    first = ring.index(min(ring))
    return (*ring[first:], *ring[:first])


def in_order(rings: Iterable[Ring]) -> list[Ring]:
    """Outer rings, then holes."""
    return sorted(rings, key=lambda ring: (turn(ring[-1], ring[0], ring[1]) < 0, ring))


def nesting(rings: Sequence[Ring]) -> list[list[int]]:
    """For each connected part of an outline, the index of its outer ring and those of its holes."""
    parts = {index: [index] for index, ring in enumerate(rings) if doubled_area(ring) > 0}
    if len(parts) == len(rings):
        return list(parts.values())
    if len(parts) == 1:
        return [list(range(len(rings)))]
    # Each ring weighs its own number, so a piece's step tells whose it is.
    outer_of = {index: index for index in parts}
    for event in sweep((ring, index + 1) for index, ring in enumerate(rings)):
        for floor, piece in zip((event.below, *event.started), event.started):
            index = abs(piece.step) - 1
            if floor and index not in outer_of:
                outer_of[index] = outer_of[abs(floor.step) - 1]
                parts[outer_of[index]].append(index)
    return [sorted(part) for part in parts.values()]
