"""Making regions from corners and from other regions, exactly, and refusing outlines that enclose nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction

from ponder.core.expressions import Point
from ponder.core.regions.outlines import outline
from ponder.core.regions.points import Ring, as_point, doubled_area, off_lattice, on_lattice, where
from ponder.core.regions.region import Region
from ponder.core.regions.sweep import Event, sweep
from ponder.errors import ModelError, TooLarge
from ponder.limits import MAX_CORNERS

_SMALLEST_SIZE = 1e-100
_LONGEST_SHORT_FORM = 400


def box(corner: object, opposite: object) -> Region:
    """The upright rectangle with these opposite corners."""
    corners = as_point(corner), as_point(opposite)
    (west, east), (south, north) = map(sorted, zip(*corners))
    if west == east or south == north:
        raise ModelError(f"the box from {where(corners[0])} to {where(corners[1])} has no area")
    return _large_enough(Region([((west, south), (east, south), (east, north), (west, north))]))


def polygon(*corners: object) -> Region:
    """The inside of an outline through the corners, which may also be given as one list."""
    listed = corners[0] if len(corners) == 1 and isinstance(corners[0], Iterable) else corners
    return enclosed([[as_point(corner) for corner in listed]])


def enclosed(rings: Sequence[Sequence[Point]], tolerance: float = 0) -> Region:
    """What lies within the first ring and outside the others, whichever way each runs."""
    check_corners(sum(map(len, rings)))
    scale, enlarged = on_lattice(rings)
    areas = [doubled_area(ring) for ring in enlarged]
    for ring, area in zip(enlarged, areas):
        if not area:
            _refuse_flat(ring, scale)
    weights = [1 if (area > 0) == (index == 0) else -1 for index, area in enumerate(areas)]
    region = _region(outline(_checked(enlarged, weights, scale), bool), scale, tolerance)
    if region is None:
        raise ModelError(f"the holes leave nothing of the shape at {where(rings[0][0])}")
    return _large_enough(region)


def untangled(ring: Sequence[Point], tolerance: float, slack: float) -> Region | None:
    """What a ring winds around once, if its loops come to no more than the share `slack` of that."""
    scale, (enlarged,) = on_lattice([ring])
    events = list(sweep([(enlarged, 1 if doubled_area(enlarged) > 0 else -1)]))
    body, loops = (
        outline(events, lambda winding: winding == 1),
        outline(events, lambda winding: winding not in (0, 1)),
    )
    negligible = Fraction(slack) * sum(map(doubled_area, body)) >= sum(map(doubled_area, loops))
    return _region(body, scale, tolerance) if negligible else None


def check_corners(corners: int) -> None:
    if corners > MAX_CORNERS:
        raise TooLarge(f"the shape has more than {MAX_CORNERS:,} corners", hint="simplify its outline")


def _large_enough(region: Region) -> Region:
    west, south, east, north = region.bounds
    if min(east - west, north - south) < _SMALLEST_SIZE:
        raise ModelError(f"the shape at {where((west, south))} is less than {_SMALLEST_SIZE} across")
    return region


def _refuse_flat(ring: Ring, scale: int) -> None:
    if not ring:
        raise ModelError("the outline is empty: it needs at least three corners")
    start = where(off_lattice(scale, ring[0]))
    if len(set(ring)) < 3:
        raise ModelError(f"the outline that starts at {start} has no area: it needs at least three corners")
    _refuse_crossing(ring, scale)
    raise ModelError(f"the outline that starts at {start} has no area: it only goes back along its own track")


def _refuse_crossing(ring: Ring, scale: int) -> None:
    """An outline crosses itself where the winding changes by two, or wherever a second sign turns up."""
    seen = {0}
    stray = None
    for point, ended, started, below, _ in sweep([(ring, 1)]):
        around = {piece.winding_above for piece in ended + started} | {below.winding_above if below else 0}
        if max(around) - min(around) > 1:
            stray = point
            break
        seen |= around
        stray = stray or (point if len(seen) > 2 else None)
    if stray:
        raise ModelError(
            f"the outline crosses itself at {where(off_lattice(scale, stray))}",
            hint="list the corners in the order in which the outline passes them, or unite separate shapes",
        )


def _checked(rings: list[Ring], weights: list[int], scale: int) -> Iterator[Event]:
    for event in sweep(zip(rings, weights)):
        if any(piece.winding_above not in (0, 1) for piece in event.started):
            for ring in rings:
                _refuse_crossing(ring, scale)
            place = where(off_lattice(scale, event.point))
            raise ModelError(f"a hole reaches outside the shape, or into another hole, at {place}")
        yield event


def _region(rings: list[Ring], scale: int, tolerance: float) -> Region | None:
    if not rings:
        return None
    return Region((tuple(off_lattice(scale, point) for point in ring) for ring in rings), tolerance)


def overlay(layers: Sequence[tuple[Region, int]], is_inside: Callable[[int], bool]) -> Region | None:
    """The places where the weights of the regions that cover them add up to a number that passes
    `is_inside`."""
    for layer, _ in layers:
        if not isinstance(layer, Region):
            raise ModelError(f"expected a shape such as box((0, 0), (1, 1)), not {str(layer)[:40]}")
    check_corners(sum(layer.corners for layer, _ in layers))
    scale, rings = on_lattice(ring for layer, _ in layers for ring in layer.rings)
    weights = [weight for layer, weight in layers for _ in layer.rings]
    tolerance = max((layer.tolerance for layer, _ in layers), default=0)
    return _region(outline(sweep(zip(rings, weights)), is_inside), scale, tolerance)


def split(region: Region, cutter: Region) -> tuple[Region | None, Region | None]:
    """What of a region lies outside the cutter, and what inside."""
    layers = (region, 1), (cutter, 2)
    return overlay(layers, lambda winding: winding == 1), overlay(layers, lambda winding: winding == 3)


def _combined(function: str, layers: list[tuple[Region, int]], least: int, why_empty: str) -> Region:
    found = overlay(layers, lambda winding: winding >= least)
    if found is None:
        raise ModelError(f"the {function} is empty: {why_empty}")
    if not any(layer.short_form for layer, _ in layers):
        return found
    short_form = f"{function}({', '.join(str(layer) for layer, _ in layers)})"
    return Region(found.rings, found.tolerance, short_form if len(short_form) <= _LONGEST_SHORT_FORM else "")


def union(*regions: Region) -> Region:
    """The places that lie in any of the regions."""
    return _combined("union", [(region, 1) for region in regions], 1, "it needs at least one shape")


def difference(first: Region, *others: Region) -> Region:
    """The places that lie in the first region and in none of the others."""
    layers = [(first, 1), *((other, -1) for other in others)]
    return _combined("difference", layers, 1, "what is taken away covers all of the first shape")


def intersection(first: Region, *others: Region) -> Region:
    """The places that lie in all of the regions."""
    layers = [(region, 1) for region in (first, *others)]
    return _combined("intersection", layers, len(layers), "the shapes share no area")
