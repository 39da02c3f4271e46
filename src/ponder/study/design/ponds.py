"""A study's pond: a named rock whose category has been checked against its geometry."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ponder.api import ponds as geometry
from ponder.errors import DataError, Place, TooLarge, listing
from ponder.limits import MAX_POND_VERTICES
from ponder.study.design.directions import Pair
from ponder.study.design.pictures import pond_picture

CATEGORIES = {
    "none": "no symmetry",
    "single": "single symmetry",
    "double": "double symmetry",
    "non50": "non-50",
    "catch": "catch",
}
# The categories whose normative response is 50, from least to most symmetric.
FIFTY_CATEGORIES = ("none", "single", "double")
POND_NAME = re.compile(rf"({'|'.join(CATEGORIES)})-[\w-]+")
FINGERPRINT = re.compile("s[0-9a-f]{8}", re.IGNORECASE)
# A mirror that holds to this share of the rock's size is one to any eye. Rounded coordinates keep it.
_MIRROR_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Pond:
    name: str
    rock: geometry.Region

    @property
    def category(self) -> str:
        return self.name.partition("-")[0]

    @cached_property
    def probability(self) -> float:
        """P(blue north of gold | blue east of gold), the canonical question."""
        return float(geometry.answer(self.rock))

    def answer(self, pair: Pair) -> float:
        if pair.is_catch:
            return 0.0
        return 1 - self.probability if pair.is_reversed else self.probability

    @cached_property
    def symmetries(self) -> geometry.Symmetries:
        west, south, east, north = self.rock.bounds
        return geometry.classify(self.rock, _MIRROR_TOLERANCE * float(max(east - west, north - south)))

    @property
    def mirrors(self) -> int:
        return self.symmetries.vertical_mirror + self.symmetries.horizontal_mirror

    @cached_property
    def shape(self) -> str:
        """A fingerprint of the rock. It starts with a letter, or a spreadsheet might see a number."""
        corners = sorted(tuple(corner) for outline in self.rock.outlines for corner in outline.tolist())
        return "s" + hashlib.sha256(repr((corners, float(self.rock.area))).encode()).hexdigest()[:8]

    def svg(self) -> str:
        return pond_picture(self.rock)

    def __repr__(self) -> str:
        return f"<pond {self.name}>"


def read_pond(path: Path, tolerance: float) -> Pond:
    """`tolerance` is how far from 50 a normative response may be and still count as 50."""
    place = Place(file=str(path))
    name = path.stem.casefold()
    if not POND_NAME.fullmatch(name):
        raise DataError(f"a pond's file is named CATEGORY-K.wkt, with one of {listing(CATEGORIES)}", place)
    pond = Pond(name, geometry.load_rock(path))
    if pond.rock.corners > MAX_POND_VERTICES:
        raise TooLarge(f"a study's rock may have at most {MAX_POND_VERTICES:,} corners", place)
    is_fifty = pond.mirrors or abs(100 * pond.probability - 50) <= tolerance + 1e-9
    actual = FIFTY_CATEGORIES[pond.mirrors] if is_fifty else "non50"
    if pond.category not in (actual, "catch"):
        mirrors = ("no vertical or horizontal mirror", "one mirror", "two mirrors")[pond.mirrors]
        raise DataError(
            f"this rock has {mirrors} and a normative response of {100 * pond.probability:.2f},"
            f" so its category is {actual}, not {pond.category}",
            place,
            f"change the rock, or name the file {actual}-K.wkt",
        )
    return pond


def listed_order(pond: Pond) -> tuple[int, int, str]:
    """By category, and none-2 before none-10."""
    return list(CATEGORIES).index(pond.category), len(pond.name), pond.name
