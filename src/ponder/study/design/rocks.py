"""The 26 rocks of a new study. They are Ponder's own, in the paper's categories and numbers."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from ponder.api.ponds import Region, box, design, difference, polygon, union

# A hundredth of the 0.01 points, on the scale of 100, within which a tuned rock is promised to give 50.
_TOLERANCE = 1e-6


def _uneven_prongs(height: Fraction) -> Region:
    return union(box((0, 0), (12, 3)), box((2, 3), (5, 11)), box((9, 3), (12, height)))


def _leaning_triangle(apex: Fraction) -> Region:
    return polygon((0, 2), (12, 0), (apex, 8))


def _three_boulders(bottom: Fraction) -> Region:
    return union(box((0, 0), (5, 4)), box((1, 7), (4, 12)), box((7, bottom), (12, bottom + 5)))


def _crooked_cross(reach: Fraction) -> Region:
    return union(box((4, 0), (7, 12)), box((0, 7), (4, 10)), box((7, 4), (12, 7)), box((7, 9), (reach, 12)))


def _notched_slab(tip: Fraction) -> Region:
    return polygon((0, 0), (8, 1), (12, tip), (5, 12), (1, 10), (5, 6))


def _hook(length: Fraction) -> Region:
    return union(box((0, 0), (3, 12)), box((3, 9), (length, 12)), box((3, 2), (12, 5)), box((9, 5), (12, 7)))


_LOPSIDED: list[tuple[Callable[[Fraction], Region], tuple[float, float]]] = [
    (_uneven_prongs, (3.5, 11)),
    (_leaning_triangle, (3, 12)),
    (_three_boulders, (0, 7)),
    (_crooked_cross, (7.5, 13)),
    (_notched_slab, (2, 12)),
    (_hook, (4, 12)),
]


def _octagon(near: float, far: float, cut: float) -> Region:
    low, high = near + cut, far - cut
    return polygon(
        (low, near), (high, near), (far, low), (far, high), (high, far), (low, far), (near, high), (near, low)
    )


def standard_rocks() -> dict[str, list[Region]]:
    """The rocks of each category. Of those with one mirror, half have it upright and half level."""
    return {
        "none": [design(family, 0.5, between=ends, tolerance=_TOLERANCE).rock for family, ends in _LOPSIDED],
        "single": [
            union(box((0, 8), (12, 12)), box((4, 0), (8, 8))),
            difference(box((0, 0), (10, 12)), box((3.5, 3.5), (10, 8.5))),
            polygon((0, 0), (12, 0), (6, 11)),
            polygon((0, 6), (6, 0), (6, 4), (12, 4), (12, 8), (6, 8), (6, 12)),
            union(box((0, 0), (4, 5)), box((8, 0), (12, 5)), box((3, 7), (9, 12))),
            difference(polygon((0, 1), (7, 1), (12, 6), (7, 11), (0, 11)), box((2.5, 4), (6.5, 8))),
        ],
        "double": [
            box((0, 0), (12, 8)),
            union(box((0, 4), (12, 8)), box((4, 0), (8, 12))),
            union(box((0, 0), (3, 12)), box((9, 0), (12, 12)), box((3, 4.5), (9, 7.5))),
            polygon((0, 6), (5, 0), (10, 6), (5, 12)),
            difference(box((0, 0), (12, 12)), box((3, 3), (9, 9))),
            polygon((0, 0), (10, 0), (6.5, 6), (10, 12), (0, 12), (3.5, 6)),
            difference(_octagon(0, 12, 3.5), _octagon(3, 9, 1.75)),
        ],
        "non50": [
            polygon((0, 0), (2, 0), (12, 10), (12, 12), (10, 12), (0, 2)),
            union(box((0, 7), (5, 12)), box((7, 0), (12, 5))),
            polygon((0, 0), (12, 0), (0, 12)),
            union(box((0, 0), (8, 4)), box((4, 4), (12, 8))),
            difference(polygon((0, 8), (8, 0), (12, 4), (4, 12)), polygon((3, 8), (8, 3), (9, 4), (4, 9))),
        ],
        "catch": [
            polygon((0, 3), (5, 0), (11, 2), (12, 8), (7, 11), (2, 9)),
            union(box((0, 0), (12, 4)), box((8, 4), (12, 11))),
        ],
    }
