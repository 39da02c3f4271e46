"""A study's ponds: the questions asked about them, their categories, and how participants see them."""

from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ponder import ponds as geometry
from ponder.api.ponds import Region, draw_rock, polygon
from ponder.errors import DataError, Place, TooLarge, listing
from ponder.limits import MAX_POND_VERTICES

COMPASS = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
OPPOSITE = {"north": "south", "east": "west", "south": "north", "west": "east"}
# The pond's side, as a multiple of the rock's longer side.
_ROOM = 1.25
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


class Pair(NamedTuple):
    """Blue is `premise` of gold. How likely is it that blue is `conclusion` of gold?"""

    premise: str
    conclusion: str

    @property
    def is_catch(self) -> bool:
        return self.conclusion == OPPOSITE[self.premise]

    @property
    def is_reversed(self) -> bool:
        """Whether the answer is one minus the canonical P(north | east).

        Reversing the conclusion takes the complement, reversing both swaps the beetles, and by Bayes' rule
        premise and conclusion may trade places.
        """
        return sum(COMPASS[self.premise]) != sum(COMPASS[self.conclusion])


PAIRS = tuple(Pair(one, other) for one in COMPASS for other in COMPASS if other not in (one, OPPOSITE[one]))
QUESTIONS = PAIRS + tuple(Pair(one, other) for one, other in OPPOSITE.items())
CATCH_PAIRS = (Pair("east", "west"), Pair("north", "south"))


def as_canonical(question: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Responses to the `QUESTIONS` at these indices, as answers to the canonical one."""
    is_reversed = np.array([pair.is_reversed for pair in QUESTIONS])[question]
    return np.where(is_reversed, 100 - response, response)


def catch_pair(position: int) -> Pair:
    """Catch ponds take the two axes in turn."""
    return CATCH_PAIRS[position % len(CATCH_PAIRS)]


def pond_picture(rock: Region, beetles: dict[str, tuple[float, float]] | None = None) -> str:
    """The rock in the middle of a square pond, so that the pond has every mirror that the rock has."""
    west, south, east, north = map(float, rock.bounds)
    x, y, reach = (west + east) / 2, (south + north) / 2, _ROOM * max(east - west, north - south) / 2
    return draw_rock(rock, frame=(x - reach, y - reach, x + reach, y + reach), beetles=beetles).svg


def example_picture() -> str:
    """The introduction's pond, the only one that shows both beetles."""
    rock = polygon((0, 2), (4, 0), (7, 3), (12, 2), (11, 9), (6, 12), (1, 9))
    return pond_picture(rock, {"blue": (5.5, 9), "gold": (3.5, 3.5)})


def embedded(svg: str) -> str:
    """An address that holds the picture itself."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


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

    def answer_given(self, pair: Pair, gold: np.ndarray) -> np.ndarray:
        """The ratio rule at each place of the `gold` beetle; NaN where the premise leaves blue no rock."""
        return geometry.answer_given(self.rock, gold, pair.conclusion, pair.premise)

    @cached_property
    def symmetries(self) -> geometry.Symmetries:
        return geometry.classify(self.rock, _MIRROR_TOLERANCE * max(self.rock.extent))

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
