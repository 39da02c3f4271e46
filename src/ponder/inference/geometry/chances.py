"""The probability of each side of several lines, for a point or for the difference of two points.

Floats are tried first, then long decimals, then fractions, until the error is known to be small enough.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import localcontext
from fractions import Fraction

from ponder.core.expressions import Rational
from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.core.numbers.rationals import magnitude
from ponder.core.regions import Region
from ponder.inference.geometry.lines import Line, arrangement
from ponder.inference.geometry.quadrants import (
    DECIMALS,
    DOUBLES,
    LONG,
    UNROUNDED,
    Precision,
    Quadrants,
    point_quadrants,
    step_quadrants,
)

RELATIVE_ERROR = 1e-9
SMALLEST_FLOAT_CHANCE = 1e-150

# Below this many corners, fractions cost no more than a try with long decimals would save.
_FEW_CORNERS = 12
# Floats whose relative error is estimated below this are tried again before they are given up.
_WORTH_REPEATING = 1e-5
_STRETCHES = Fraction(10, 7), Fraction(13, 11)

Chances = dict[tuple[bool, ...], Scalar]


def side_chances(regions: Sequence[Region], lines: tuple[Line, ...], numbers: NumberType) -> Chances:
    """The positive chances, by side of each line. Two regions mean the difference of two points."""
    if not lines:
        return {(): numbers.one}
    for index, line in enumerate(lines):
        side = _sure_side(regions, line)
        if side is not None:
            rest = side_chances(regions, lines[:index] + lines[index + 1 :], numbers)
            return {(*sides[:index], side, *sides[index:]): chance for sides, chance in rest.items()}
    if not numbers.is_exact:
        floats, error = _cell_chances(regions, lines, DOUBLES)
        if _within(RELATIVE_ERROR, floats, error):
            return floats
        if sum(region.corners for region in regions) > _FEW_CORNERS * len(regions):
            if _within(_WORTH_REPEATING, floats, error) and _repeats(regions, lines, floats):
                return floats
            with localcontext(LONG):
                decimals, error = _cell_chances(regions, lines, DECIMALS)
            if _within(RELATIVE_ERROR, floats := {sides: float(p) for sides, p in decimals.items()}, error):
                return floats
    fractions, _ = _cell_chances(regions, lines, UNROUNDED)
    return {
        sides: chance if numbers.is_exact else _as_float(chance)
        for sides, chance in fractions.items()
        if chance
    }


def _as_float(chance: Scalar) -> Scalar:
    """A chance too small for a float stays a fraction: it must not be taken for 0."""
    return float(chance) if chance > SMALLEST_FLOAT_CHANCE else chance


def _sure_side(regions: Sequence[Region], line: Line) -> bool | None:
    """The side of the line, if the regions' bounding boxes settle it."""
    x, y = regions[0].centre
    if len(regions) == 2:
        if regions[0] is regions[1] and not line.c:
            return None
        x, y = x - regions[1].centre[0], y - regions[1].centre[1]
    middle = line.at((x, y))
    return middle > 0 if magnitude(middle) >= line.spread(*regions) else None


def _within(share: float, chances: Chances, error: float) -> bool:
    return all(error < share * chance for chance in chances.values())


def _repeats(regions: Sequence[Region], lines: tuple[Line, ...], floats: Chances) -> bool:
    """The estimate of the error is often far too high. Stretching the plane changes no chance, but rounds
    every number differently, and so shows what the error really is."""
    for stretch in _STRETCHES:
        again, _ = _cell_chances(regions, lines, DOUBLES, stretch)
        if not _within(RELATIVE_ERROR / 10, floats, max(abs(again[key] - floats[key]) for key in floats)):
            return False
    return True


def _cell_chances(
    regions: Sequence[Region], lines: tuple[Line, ...], arithmetic: Precision, stretch: Rational = 1
) -> tuple[Chances, float]:
    def quadrants(first: Line, second: Line) -> Quadrants:
        if stretch != 1:
            first, second = (Line(*(stretch * number for number in line)) for line in (first, second))
        if len(regions) == 1:
            return point_quadrants(regions[0], first, second, arithmetic)
        return step_quadrants(regions[0], regions[1], first, second, arithmetic)

    chances, error = from_quadrants(lines, quadrants)
    return chances, error + 4 * len(lines) * arithmetic.rounding


def from_quadrants(
    lines: tuple[Line, ...], quadrants: Callable[[Line, Line], Quadrants]
) -> tuple[Chances, float]:
    """The chance of every cell, and the largest error, from the quadrants between pairs of the lines."""
    cells = arrangement(lines)
    pairs = {corner for cell in cells for corner in cell.corners}
    tables = {(one, other): quadrants(lines[one], lines[other]) for one, other in pairs}
    if not tables:
        # The lines are parallel; any line across them serves to make quadrants.
        across = Line(-lines[0].b, lines[0].a)
        tables = {(index, len(lines)): quadrants(line, across) for index, line in enumerate(lines)}
    halves = {}
    for (one, other), (((neither, second), (first, both)), _) in tables.items():
        halves[one], halves[other] = (neither + second, first + both), (neither + first, second + both)
    chances = {}
    for sides, walls, corners, _ in cells:
        chances[sides] = (
            1
            - sum(halves[wall][not sides[wall]] for wall in walls)
            + sum(tables[one, other].table[not sides[one]][not sides[other]] for one, other in corners)
        )
    terms = max(len(cell.corners) for cell in cells) or 2
    return chances, terms * max(table.error for table in tables.values())
