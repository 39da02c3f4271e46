"""The mirrors and turns that leave a rock as it is."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Point, Rational
from ponder.core.regions import Region, as_region
from ponder.core.regions.points import where


class Motion(NamedTuple):
    """(x, y) -> (ax + by, cx + dy), about some centre."""

    name: str
    a: int
    b: int
    c: int
    d: int

    def apply(self, point: Point, centre: Point = (0, 0)) -> Point:
        x, y = point[0] - centre[0], point[1] - centre[1]
        return centre[0] + self.a * x + self.b * y, centre[1] + self.c * x + self.d * y

    @property
    def is_mirror(self) -> bool:
        return self.a * self.d < self.b * self.c

    @property
    def inverse(self) -> Motion:
        return self._replace(b=self.c, c=self.b)


STILL = Motion("", 1, 0, 0, 1)
MOTIONS = (
    Motion("vertical mirror", -1, 0, 0, 1),
    Motion("horizontal mirror", 1, 0, 0, -1),
    Motion("quarter turn", 0, -1, 1, 0),
    Motion("quarter turn", 0, 1, -1, 0),
    Motion("half turn", -1, 0, 0, -1),
    Motion("diagonal mirror", 0, 1, 1, 0),
    Motion("diagonal mirror", 0, -1, -1, 0),
)


def carries(motion: Motion, rock: Region, onto: Region, centre: Point) -> bool:
    """Whether the motion about the centre maps the rock exactly onto a rock, which may be the same."""
    if motion == STILL or rock.corners != onto.corners or motion.apply(rock.centre, centre) != onto.centre:
        return rock == onto and motion == STILL
    # Nearly every rock fails at its first corner, before the cost of moving them all.
    if motion.apply(rock.rings[0][0], centre) not in chain(*onto.rings):
        return False
    return rock.transformed(*motion[1:], *motion.apply((0, 0), centre)) == onto


def _nearly_keeps(motion: Motion, rock: Region, tolerance: float) -> bool:
    import shapely

    shore = rock.edges.T
    image = shore @ np.array([[motion.a, motion.c], [motion.b, motion.d]])
    for one, other in ((shore, image), (image, shore)):
        probes = shapely.points(np.concatenate([one[:, 0], one.mean(axis=1)]))
        near, _ = shapely.STRtree(shapely.linestrings(other)).query(probes, "dwithin", float(tolerance))
        if len(set(near)) < len(probes):
            return False
    return True


def _shadow(rock: Region, axis: int) -> Rational:
    """The length of the rock's projection on an axis."""
    length: Rational = 0
    covered = rock.bounds[axis]
    for low, high in sorted((part.bounds[axis], part.bounds[axis + 2]) for part in rock.parts):
        length += max(0, high - max(low, covered))
        covered = max(covered, high)
    return length


def is_product(rock: Region) -> bool:
    """Whether x and y are independent on it: it is an upright rectangle, or a grid of them."""
    return all(len(ring) == 4 for ring in rock.rings) and rock.area == _shadow(rock, 0) * _shadow(rock, 1)


class Symmetries(NamedTuple):
    """A rock's symmetries. The mirrors pass through `centre`, and the turns are about it."""

    vertical_mirror: bool
    horizontal_mirror: bool
    quarter_turn: bool
    half_turn: bool
    diagonal_mirror: bool
    product: bool
    centre: Point

    @property
    def category(self) -> str:
        """The paper's, by the number of vertical and horizontal mirrors."""
        return ("none", "single", "double")[self.vertical_mirror + self.horizontal_mirror]

    @property
    def forces_half(self) -> bool:
        """Whether these make P(east | north) one half. A half turn or a diagonal mirror does not."""
        return self.vertical_mirror or self.horizontal_mirror or self.quarter_turn or self.product

    @property
    def words(self) -> list[str]:
        names = (
            "vertical mirror",
            "horizontal mirror",
            "quarter turn",
            "half turn",
            "diagonal mirror",
            "product shape",
        )
        return [name for name, present in zip(names, self) if present]

    def __str__(self) -> str:
        return f"{', '.join(self.words)}; centre {where(self.centre)}" if self.words else "no symmetry"


def classify(rock: Region, tolerance: float = 0) -> Symmetries:
    """Exact, unless each corner and each edge's middle is allowed to miss by the distance `tolerance`."""
    rock = as_region(rock)
    vertical, horizontal, quarter, _, half, rising, falling = (
        _nearly_keeps(motion, rock, tolerance) if tolerance > 0 else carries(motion, rock, rock, rock.centre)
        for motion in MOTIONS
    )
    return Symmetries(vertical, horizontal, quarter, half, rising or falling, is_product(rock), rock.centre)


def describe(rock: Region) -> str:
    """A rock's size and symmetries, in one line."""
    counts = {"corner": rock.corners, "part": len(rock.parts), "hole": rock.holes}
    counted = (f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)
    return f"area {float(rock.area):.6g}, {', '.join(counted)}; {classify(rock)}"
