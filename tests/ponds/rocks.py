"""Rocks for the tests."""

import json
import math
from fractions import Fraction

import numpy as np

from ponder.core.regions import box, difference, polygon, union
from ponder.errors import ModelError

T = union(box((4, 1), (6, 7)), box((1, 7), (9, 9)))
SQUARE = box((2, 2), (8, 8))
TWO_SQUARES = union(box((1, 1), (4, 4)), box((6, 6), (9, 9)))
TRIANGLE = polygon((0, 0), (1, 0), (0, 1))
S = union(box((0, 0), (2, 1)), box((1, 1), (3, 2)))
PINWHEEL = union(
    *(
        polygon((0, 0), (3 * c, 3 * s), (3 * c - 2 * s, 3 * s + 2 * c))
        for c, s in [(1, 0), (0, 1), (-1, 0), (0, -1)]
    )
)


def shared_rocks(shared):
    return [
        json.loads(line, parse_float=Fraction)
        for line in (shared / "ponds/rocks.jsonl").read_text().splitlines()
    ]


def random_triangle(rng, size=6):
    while True:
        try:
            return polygon(rng.integers(0, size + 1, (3, 2)).tolist())
        except ModelError:
            continue


def random_rock(rng, size=6):
    """Triangles on a coarse grid, added and taken away: full of shared corners and overlapping edges."""
    while True:
        try:
            return difference(
                union(*(random_triangle(rng, size) for _ in range(3))), random_triangle(rng, size)
            )
        except ModelError:
            continue


def star(corners, rng, depth=0.8):
    angles = np.arange(corners) * 2 * math.pi / corners
    radii = 1 - depth * rng.random(corners)
    x, y = radii * np.cos(angles), radii * np.sin(angles)
    return polygon(np.round(np.column_stack([x + 0.3 * y, y]), 7))
