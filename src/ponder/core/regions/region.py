"""A region: a set of points in the plane, bounded by straight edges with exact corners."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property

import numpy as np

from ponder.core.expressions import Point, Rational, show_value
from ponder.core.regions.outlines import from_least, in_order, nesting
from ponder.core.regions.points import (
    Ring,
    as_number,
    as_point,
    doubled_area,
    off_lattice,
    on_lattice,
    quotient,
    sides,
    turn,
    where,
)
from ponder.core.regions.sweep import trapezoids
from ponder.errors import ModelError
from ponder.runtime.frozen import FrozenList, frozen_array


class Region:
    """Made by `box`, `polygon`, `union` and the rest. Two regions are equal if they hold the same points.

    `rings` are simple, have the interior on their left, start at their least corner, and are in order.
    `tolerance` is how far the edges may stray from the curves that they stand for. `short_form` is a shorter
    way to write the region than by its corners, where there is one.
    """

    rings: tuple[Ring, ...]
    tolerance: float
    short_form: str

    def __init__(self, rings: Iterable[Ring], tolerance: float = 0, short_form: str = "") -> None:
        self.__dict__.update(rings=tuple(rings), tolerance=tolerance, short_form=short_form)

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError("a region never changes")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[object, ...]:
        return Region, (self.rings, self.tolerance, self.short_form)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Region) and self._hash == other._hash and self.rings == other.rings
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(tuple(self.lattice[1]))

    def __repr__(self) -> str:
        return str(self) if self.corners <= 12 else f"<Region of {self.corners:,} corners>"

    def __str__(self) -> str:
        return self.short_form or self._text

    @cached_property
    def _text(self) -> str:
        parts = [_called("difference", [_ring_text(ring) for ring in part.rings]) for part in self.parts]
        return _called("union", parts)

    @property
    def wkt(self) -> str:
        """Well-known text, in which a coordinate that is not a finite decimal is rounded to a float."""
        bodies = [f"({', '.join(map(_ring_wkt, part.rings))})" for part in self.parts]
        return f"POLYGON {bodies[0]}" if len(bodies) == 1 else f"MULTIPOLYGON ({', '.join(bodies)})"

    @property
    def notice(self) -> str:
        if not self.tolerance:
            return ""
        return (
            f"curves are replaced by straight edges that stay within {self.tolerance:.2g} of them; "
            "answers are exact for those edges, except that a question only about the distance from a "
            "circle's centre is answered for the true circle at the default tolerance"
        )

    @cached_property
    def lattice(self) -> tuple[int, list[Ring]]:
        scale, rings = on_lattice(self.rings)
        return scale, FrozenList(rings)

    @cached_property
    def corners(self) -> int:
        return sum(map(len, self.rings))

    @cached_property
    def area(self) -> Rational:
        scale, rings = self.lattice
        return quotient(sum(map(doubled_area, rings)), 2 * scale**2)

    @cached_property
    def centroid(self) -> Point:
        scale, rings = self.lattice
        x, y = (
            sum((a[axis] + b[axis]) * (a[0] * b[1] - b[0] * a[1]) for ring in rings for a, b in sides(ring))
            for axis in (0, 1)
        )
        return quotient(x, 6 * self.area * scale**3), quotient(y, 6 * self.area * scale**3)

    @cached_property
    def bounds(self) -> tuple[Rational, Rational, Rational, Rational]:
        """West, south, east, north."""
        scale, rings = self.lattice
        xs, ys = zip(*(point for ring in rings for point in ring))
        return *off_lattice(scale, (min(xs), min(ys))), *off_lattice(scale, (max(xs), max(ys)))

    @cached_property
    def centre(self) -> Point:
        """The middle of the bounds."""
        west, south, east, north = self.bounds
        return quotient(west + east, 2), quotient(south + north, 2)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The width and the height of the bounds."""
        west, south, east, north = self.bounds
        return float(east - west), float(north - south)

    @cached_property
    def parts(self) -> tuple[Region, ...]:
        """The connected parts. In each, the first ring is the outer boundary and the others are holes."""
        groups = nesting(self.lattice[1])
        if len(groups) == 1:
            return (self,)
        return tuple(Region((self.rings[i] for i in group), self.tolerance) for group in groups)

    @property
    def holes(self) -> int:
        return len(self.rings) - len(self.parts)

    @cached_property
    def outlines(self) -> tuple[np.ndarray, ...]:
        """The rings as arrays of floats."""
        return tuple(frozen_array(np.array(ring, dtype=float)) for ring in self.rings)

    @cached_property
    def edges(self) -> np.ndarray:
        """Floats `[axis, end, edge]`, taken from `centre` before rounding: map coordinates lose nothing."""
        scale, rings = self.lattice
        middle_x, middle_y = (quotient(2 * scale * number, 1) for number in self.centre)
        ends = [
            np.array(
                [((2 * x - middle_x) / (2 * scale), (2 * y - middle_y) / (2 * scale)) for x, y in ring], float
            )
            for ring in rings
        ]
        following = [np.roll(ring, -1, axis=0) for ring in ends]
        return frozen_array(np.stack([np.concatenate(ends).T, np.concatenate(following).T], axis=1))

    def transformed(self, a: object, b: object, c: object, d: object, e: object = 0, f: object = 0) -> Region:
        """The image under (x, y) -> (ax + by + e, cx + dy + f)."""
        a, b, c, d, e, f = (as_number(number, "a coefficient") for number in (a, b, c, d, e, f))
        if a * d == b * c:
            raise ModelError("the transformation flattens the shape to no area")
        way = 1 if a * d > b * c else -1
        rings = (
            from_least([off_lattice(1, (a * x + b * y + e, c * x + d * y + f)) for x, y in ring[::way]])
            for ring in self.rings
        )
        stretch = float(np.linalg.norm(np.array([[a, b], [c, d]], float), 2)) if self.tolerance else 0
        return Region(in_order(rings), self.tolerance * stretch)

    @cached_property
    def _lattice_sides(self) -> list[tuple[Point, Point]]:
        return [side for ring in self.lattice[1] for side in sides(ring)]

    def contains(self, point: object) -> bool:
        """Whether the point lies inside the region or on its boundary, decided exactly."""
        x, y = as_point(point)
        scale = self.lattice[0]
        place = quotient(x * scale, 1), quotient(y * scale, 1)
        # Rounding keeps order, so the floats miss no edge that is level with the point.
        (first, second), level = self.edges[1], float(y - self.centre[1])
        inside = False
        for index in np.flatnonzero(
            (np.minimum(first, second) <= level) & (level <= np.maximum(first, second))
        ):
            start, end = self._lattice_sides[index]
            leftward = turn(start, end, place)
            if not leftward and min(start, end) <= place <= max(start, end):
                return True
            if (start[1] > place[1]) != (end[1] > place[1]):
                inside ^= (leftward > 0) == (end[1] > start[1])
        return inside

    @cached_property
    def _prepared(self) -> object:
        import shapely

        shape = shapely.MultiPolygon([(part.outlines[0], part.outlines[1:]) for part in self.parts])
        shapely.prepare(shape)
        # The index is built on first use, which must not happen in two threads at once.
        shapely.intersects_xy(shape, [float(self.centre[0])] * 2, [float(self.centre[1])] * 2)
        return shape

    def contains_many(self, points: np.ndarray) -> np.ndarray:
        """`contains` for floats whose last axis is x, y."""
        import shapely

        points = np.asarray(points, dtype=float)
        return shapely.intersects_xy(self._prepared, points[..., 0], points[..., 1])

    @cached_property
    def _triangles(self) -> tuple[np.ndarray, np.ndarray]:
        """Each triangle's share of the area, and floats `[triangle, (corner, side, side), axis]`."""
        scale, rings = self.lattice
        shares, triangles = [], []
        for west, east, floor, roof in trapezoids(rings):
            for near, far, apex in ((west, east, roof.height(east)), (east, west, floor.height(west))):
                low, high = floor.height(near), roof.height(near)
                if high > low:
                    shares.append(float((east - west) * (high - low) / (2 * self.area * scale**2)))
                    numbers = near, low, 0, high - low, far - near, apex - low
                    triangles.append([float(number / scale) for number in numbers])
        return np.array(shares), np.array(triangles).reshape(-1, 3, 2)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent uniform points, a row each."""
        shares, triangles = self._triangles
        # A multinomial draw would turn on the last bit of a share, and on the version of NumPy.
        chosen = triangles[rng.choice(len(shares), count, p=shares)]
        along = rng.random((2, count, 1))
        along = np.where(along[0] + along[1] > 1, 1 - along, along)
        return chosen[:, 0] + (along[0] * chosen[:, 1] + along[1] * chosen[:, 2])


def in_the_water(name: str, place: object, rock: Region) -> str:
    """The message, in the words of a pond, for a point that is placed outside its region."""
    point = as_point(place)
    centre = np.array(rock.centre, dtype=float)
    start, end = rock.edges.transpose(1, 2, 0)
    offset, side = np.array(point, dtype=float) - centre - start, end - start
    along = np.clip((offset * side).sum(axis=1) / np.maximum((side**2).sum(axis=1), 1e-300), 0, 1)[:, None]
    x, y = (start + along * side)[np.argmin(np.hypot(*(offset - along * side).T))] + centre
    return f"{name} is in the water at {where(point)}: the nearest rock is at ({x:.10g}, {y:.10g})"


def _called(function: str, arguments: list[str]) -> str:
    return arguments[0] if len(arguments) == 1 else f"{function}({', '.join(arguments)})"


def _ring_text(ring: Ring) -> str:
    if len(ring) == 4 and all(a[0] == b[0] or a[1] == b[1] for a, b in sides(ring)):
        return f"box({show_value(ring[0])}, {show_value(ring[2])})"
    return f"polygon({', '.join(map(show_value, ring))})"


def _ring_wkt(ring: Ring) -> str:
    def written(number: int | Fraction) -> str:
        text = show_value(number)
        return repr(float(number)) if "/" in text else text

    return f"({', '.join(f'{written(x)} {written(y)}' for x, y in (*ring, ring[0]))})"
