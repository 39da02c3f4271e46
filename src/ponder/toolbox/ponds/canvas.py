"""A pond's coordinates as pixels, and the marks that its pictures are made of.

No mark needs an id, so any number of pictures can stand in one page.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations, product
from textwrap import wrap
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ponder.core.documents.pictures import Markup, Picture, document, element, shortened, text, text_width
from ponder.core.expressions import Point
from ponder.core.expressions.columns import evaluate_columns
from ponder.core.regions import Region
from ponder.core.regions.points import as_number
from ponder.errors import NotApplicable, PonderError
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.placements import Setting

WATER, ROCK, SHORE, INK, PAPER = "#d5e8f2", "#b3afa6", "#6b675f", "#23272d", "#ffffff"
BLUE, GOLD, AXIS = "#2563c9", "#e8a80c", "#b3303c"

_OTHER_BEETLES = ("#2f8f5b", "#8a4fbf", "#d1622b")
_MARGIN = Fraction(1, 8)
_FULL_SIZE = 360  # in a smaller picture, beetles shrink
_HATCH_SPACING = 7
_LINE_HEIGHT = 17
_TRIES = 300
_NUDGES = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])

Frame = tuple[float | Fraction, float | Fraction, float | Fraction, float | Fraction]
Place = Sequence[float | Fraction] | np.ndarray


def beetle_colours(names: Iterable[str]) -> dict[str, str]:
    """`blue` and `gold` get their own colours, and other names those that are left."""
    named = {name: {"blue": BLUE, "gold": GOLD}.get(name.lower()) for name in names}
    spare = [colour for colour in (BLUE, GOLD, *_OTHER_BEETLES) if colour not in named.values()]
    return {name: colour or (spare.pop(0) if spare else INK) for name, colour in named.items()}


def frame_around(rocks: Iterable[Region]) -> Frame:
    """A square pond with some water on every side."""
    wests, souths, easts, norths = zip(*(rock.bounds for rock in rocks))
    west, south, east, north = min(wests), min(souths), max(easts), max(norths)
    half = max(east - west, north - south) * (Fraction(1, 2) + _MARGIN)
    x, y = Fraction(west + east, 2), Fraction(south + north, 2)
    return x - half, y - half, x + half, y + half


class Canvas:
    """Marks are added from the bottom up. The frame's longer side is `size` pixels, and north is up."""

    def __init__(self, frame: Frame, size: float) -> None:
        if len(frame) != 4 or not (frame[0] < frame[2] and frame[1] < frame[3]):
            raise PonderError("a frame is (west, south, east, north), with west < east and south < north")
        self.west, south, east, self.north = (as_number(side, "a side of the frame") for side in frame)
        self.scale = size / float(max(east - self.west, self.north - south))
        self.width, self.height = float(east - self.west) * self.scale, float(self.north - south) * self.scale
        self.marks = [element("rect", width=self.width, height=self.height, fill=WATER, class_="water")]

    def add(self, tag: str, *children: Markup, **attributes: object) -> None:
        self.marks.append(element(tag, *children, **attributes))

    def pixel(self, point: Place) -> tuple[float, float]:
        return float(point[0] - self.west) * self.scale, float(self.north - point[1]) * self.scale

    def _pixel_edges(self, rock: Region) -> np.ndarray:
        return (
            rock.edges * np.array([self.scale, -self.scale])[:, None, None]
            + np.array(self.pixel(rock.centre))[:, None, None]
        )

    def path(self, rock: Region) -> str:
        """Corners that fall within half a pixel of the one before are left out."""
        rings = np.split(
            self._pixel_edges(rock)[:, 0].T, np.cumsum([len(ring) for ring in rock.rings[:-1]], dtype=int)
        )
        drawn = []
        for ring in rings:
            moves = np.diff(np.round(2 * ring), axis=0, prepend=np.inf).any(axis=1) | (len(ring) < 100)
            drawn.append("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in ring[moves].tolist()) + "Z")
        return "".join(drawn)

    def rock(
        self,
        rock: Region,
        fill: str = ROCK,
        stroke: str = SHORE,
        opacity: float | None = None,
        role: str | None = None,
    ) -> None:
        thickness = 1.2 if rock.corners < 1000 else 0.5
        self.add(
            "path",
            class_=role,
            d=self.path(rock),
            fill=fill,
            fill_opacity=opacity,
            fill_rule="evenodd",
            stroke=stroke,
            stroke_width=thickness,
            stroke_linejoin="round",
        )

    def hatch(self, rock: Region, upright: bool, colour: str = INK) -> None:
        along, across = self._pixel_edges(rock)[:: 1 if upright else -1]
        strokes = []
        for level in np.arange(_HATCH_SPACING / 2, max(self.width, self.height), _HATCH_SPACING):
            crosses = (along[0] < level) != (along[1] < level)
            (start, end), (first, last) = along[:, crosses], across[:, crosses]
            meets = np.sort(first + (last - first) * (level - start) / (end - start))
            for low, high in meets.reshape(-1, 2).tolist():
                strokes.append(
                    f"M{level},{low:.1f}V{high:.1f}" if upright else f"M{low:.1f},{level}H{high:.1f}"
                )
        self.add("path", d="".join(strokes), stroke=colour, stroke_width=1, fill="none")

    def line(self, line: Line, colour: str = INK, thickness: float = 1) -> None:
        """Dashed, from one side of the frame to another."""
        a, b, c = float(line.a), -float(line.b), float(line.at((self.west, self.north))) * self.scale
        ends = [(x, -(c + a * x) / b) for x in (0.0, self.width) if b]
        ends += [(-(c + b * y) / a, y) for y in (0.0, self.height) if a]
        ends = sorted(
            (x, y) for x, y in ends if -0.01 <= x <= self.width + 0.01 and -0.01 <= y <= self.height + 0.01
        )
        if ends:
            (x1, y1), (x2, y2) = ends[0], ends[-1]
            dashed = {"stroke": colour, "stroke_width": thickness, "stroke_dasharray": "6 4"}
            self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, **dashed)

    def link(self, one: Place, other: Place, colour: str = INK, **attributes: object) -> None:
        (x1, y1), (x2, y2) = self.pixel(one), self.pixel(other)
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, **attributes)

    def dot(self, point: Place, fill: str, radius: float = 3.5, stroke: str = PAPER) -> None:
        x, y = self.pixel(point)
        self.add("circle", cx=x, cy=y, r=radius, fill=fill, stroke=stroke, stroke_width=0.8)

    def turn(self, centre: Point, degrees: float) -> None:
        """An arrow about a centre, anticlockwise for a positive angle."""
        (x, y), radius, end = self.pixel(centre), 20, math.radians(degrees)
        tip = f"{x + radius * math.cos(end):.1f} {y - radius * math.sin(end):.1f}"
        self.add(
            "path",
            d=f"M{x + radius:.1f} {y:.1f}A{radius} {radius} 0 0 {int(degrees < 0)} {tip}",
            fill="none",
            stroke=AXIS,
            stroke_width=2,
        )
        self.add(
            "path",
            d="M-4.5 0L0 -8L4.5 0Z",
            fill=AXIS,
            transform=f"translate({tip}) rotate({180 * (degrees < 0) - degrees})",
        )
        self.dot(centre, AXIS, 3)

    def beetle(self, point: Place, colour: str, ghost: bool = False) -> None:
        """A ghost, such as a twin, is drawn in outline."""
        x, y = self.pixel(point)
        size = min(1, math.sqrt(max(self.width, self.height) / _FULL_SIZE))
        body, line = (PAPER, colour) if ghost else (colour, INK)
        self.add(
            "g",
            element("path", d="M-9 -5L9 5M-10 0H10M-9 5L9 -5M-4 -13L0 -7L4 -13", fill="none"),
            element("circle", cy=-7, r=3, fill=line),
            element("ellipse", rx=6, ry=7.5, fill=body, stroke_width=2 if ghost else None),
            element("path", d="M0 -7V7.5", stroke_width=0.7),
            stroke=line,
            stroke_width=1.1,
            stroke_linecap="round",
            transform=f"translate({x:.1f} {y:.1f}) scale({size:.2f})",
        )

    def picture(
        self, caption: Sequence[str] = (), key: Sequence[Markup] = (), key_height: float = 0
    ) -> Picture:
        """The marks, and below them a key and sentences."""
        return captioned(self.width, self.height + key_height, [*self.marks, *key], caption)


class PondPicture(NamedTuple):
    """A canvas with the rocks of a question on it, and the colour of each beetle."""

    canvas: Canvas
    setting: Setting
    colours: dict[str, str]

    def beetles(self, places: Mapping[str, Place], ghost: bool = False) -> None:
        for name, place in places.items():
            self.canvas.beetle(place, self.colours[name], ghost)

    def tint(self, pieces: Mapping[str, Region]) -> None:
        """Show where each beetle can be, in its own colour; where both can, the rock is only made darker."""
        for piece in dict.fromkeys(pieces.values()):
            owners = [name for name, own in pieces.items() if own == piece]
            self.canvas.rock(piece, self.colours[owners[0]] if len(owners) == 1 else SHORE, opacity=0.45)

    def sample(self, places: Mapping[str, Place], is_solid: bool = True) -> None:
        """A dot for each beetle of one sample, with lines between them."""
        for one, other in product(list(places.values())[:1], list(places.values())[1:]):
            self.canvas.link(one, other, stroke_opacity=0.6, stroke_dasharray=None if is_solid else "2 3")
        for name, place in places.items():
            colour = self.colours[name]
            self.canvas.dot(place, colour if is_solid else PAPER, stroke=INK if is_solid else colour)

    @staticmethod
    def some(shown: int, count: int) -> str:
        return f"The first {shown} of {count:,}" if shown < count else f"All {count}"

    def example(self, pieces: Mapping[str, Region] = {}) -> dict[str, Place]:
        """One placing to look at: if it can be, true to the question, with the beetles inland and apart."""
        setting, rng = self.setting, np.random.default_rng(0)
        rocks = {name: setting.homes[name] for name in setting.free}
        with suppress(NotApplicable):
            rocks = {**setting.rocks, **pieces}
        columns = {name: rock.sample(_TRIES, rng) for name, rock in rocks.items()}
        size = max((max(rock.extent) for rock in setting.homes.values()), default=1)
        score = sum((inland(rock, columns[name], size) for name, rock in rocks.items()), np.zeros(_TRIES))
        for one, other in combinations(columns.values(), 2):
            score = score + np.minimum(np.abs(one - other).min(axis=1) / size, 0.15)
        known = {name: np.full((_TRIES, 2), np.array(at, dtype=float)) for name, at in setting.places.items()}
        meets = (evaluate_columns(part, columns | known) for part in (setting.premise, setting.conclusion))
        best = np.argmax(score + sum(weight * truths for weight, truths in zip((10, 0.5), meets)))
        return {name: column[best] for name, column in columns.items()}


@runtime_checkable
class Illustrated(Protocol):
    """A rule that has marks of its own for the picture of a pond."""

    def mark(self, pond: PondPicture) -> list[str]:
        """Draw, and return sentences for the caption."""


def inland(rock: Region, places: np.ndarray, size: float) -> np.ndarray:
    """Whether a beetle drawn at each place, in a picture of something `size` across, is clear of the
    shore."""
    return np.asarray(rock.contains_many(places[:, None] + size / 22 * _NUDGES).all(axis=1))


def captioned(width: float, height: float, marks: Sequence[Markup], caption: Sequence[str]) -> Picture:
    if not caption:
        return Picture(document(width, height, marks))
    lines = [line for sentence in caption for line in _wrapped(sentence, width - 16)]
    words = [
        text(line, width / 2, height + _LINE_HEIGHT * number, text_anchor="middle", fill=INK)
        for number, line in enumerate(lines, 1)
    ]
    height += _LINE_HEIGHT * len(lines) + 9
    paper = element("rect", width=width, height=height, fill=PAPER)
    return Picture(document(width, height, paper, marks, words, role="img", aria_label=" ".join(lines)))


def _wrapped(sentence: str, room: float) -> list[str]:
    """At most three lines; a longer sentence loses its middle, since the answer is at its end."""
    sentence = sentence if len(sentence) < 1000 else sentence[:500] + sentence[-500:]
    sentence = shortened(sentence, 12, 2.6 * room)
    count = math.ceil(text_width(sentence, 12) / room)
    return wrap(sentence, min(len(sentence) // count + 6, int(room / 5.8))) if count > 1 else [sentence]
