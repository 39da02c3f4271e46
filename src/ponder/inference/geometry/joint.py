"""The joint distribution of the truths of atoms about points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from ponder.core.expressions import Expr, Point
from ponder.core.numbers.number_types import FLOATS, NumberType, Scalar
from ponder.core.regions import Region, split
from ponder.errors import TooLarge
from ponder.inference.geometry.atoms import NotLinear, PointTest, read_atom
from ponder.inference.geometry.chances import SMALLEST_FLOAT_CHANCE, side_chances
from ponder.inference.geometry.lines import Line, cut
from ponder.limits import MAX_GEOMETRY_OUTCOMES, MAX_LINES, MAX_PIECES

# What is tested, without the truth that it is tested for.
_Key = tuple[tuple[str, ...], Line | Region]


class _Group(NamedTuple):
    """One point or two, independent of all others. Each one's region is first cut up by its `cutters`."""

    points: tuple[str, ...]
    cutters: tuple[tuple[Line | Region, ...], ...]
    lines: tuple[Line, ...]

    def tested(self) -> list[_Key]:
        alone = [((name,), cutter) for name, cutters in zip(self.points, self.cutters) for cutter in cutters]
        return [*alone, *((self.points, line) for line in self.lines)]


class _Plan(NamedTuple):
    """`readings[atom]` is the index of its test among all tested (None if sure), and its true value."""

    groups: list[_Group]
    readings: list[tuple[int | None, bool]]


def cells(
    supports: Mapping[str, Region | Point], atoms: Sequence[Expr], numbers: NumberType = FLOATS
) -> dict[tuple[bool, ...], Scalar] | None:
    """The chance of each combination of the atoms' truths, or None where there is no exact method.

    Points are independent, and uniform on their regions or at known places. Combinations that cannot occur
    are left out; the others are fractions if the `numbers` are exact, else floats with a relative error below
    1e-9.
    """
    regions = {name: region for name, region in supports.items() if isinstance(region, Region)}
    places = tuple((name, place) for name, place in supports.items() if not isinstance(place, Region))
    plan = _plan(tuple(atoms), places, numbers)
    if plan is None or not all(name in regions for group in plan.groups for name in group.points):
        return None
    joint: dict[tuple[bool, ...], Scalar] = {(): numbers.one}
    try:
        for group in plan.groups:
            found = list(_group_chances(group, [regions[name] for name in group.points], numbers))
            joint = {
                old + new: _times(before, chance) for old, before in joint.items() for new, chance in found
            }
    except TooLarge:
        if numbers.is_exact:
            raise
        return None
    return {
        tuple(holds if place is None else truths[place] == holds for place, holds in plan.readings): chance
        for truths, chance in joint.items()
    }


def _times(one: Scalar, other: Scalar) -> Scalar:
    """A product that turns to a fraction rather than underflow."""
    result = one * other
    return result if result > SMALLEST_FLOAT_CHANCE else Fraction(one) * Fraction(other)


@lru_cache(maxsize=256)
def _plan(
    atoms: tuple[Expr, ...], places: tuple[tuple[str, Point], ...], numbers: NumberType
) -> _Plan | None:
    try:
        tests = [read_atom(atom, dict(places), numbers) for atom in atoms]
    except NotLinear:
        return None
    against: dict[tuple[str, ...], dict[Line | Region, None]] = {}
    for test in tests:
        if isinstance(test, PointTest):
            against.setdefault(test.points, {})[test.against] = None
    pairs = [points for points in against if len(points) == 2]
    paired = {name for pair in pairs for name in pair}
    if len(paired) < 2 * len(pairs) or sum(map(len, against.values())) > MAX_LINES:
        return None
    # n lines cut a plane into this many cells at most.
    if prod(1 + len(each) * (len(each) + 1) // 2 for each in against.values()) > MAX_GEOMETRY_OUTCOMES:
        return None
    groups = []
    for points in (*pairs, *(alone for alone in against if alone[0] not in paired)):
        # East comes before north, which spares the usual question a change of coordinates.
        lines = sorted((line for line in against[points] if isinstance(line, Line)), reverse=True)
        cutters = (
            tuple(
                cutter for cutter in against.get((name,), ()) if name in paired or isinstance(cutter, Region)
            )
            for name in points
        )
        groups.append(_Group(points, tuple(cutters), tuple(lines)))
    keys = [key for group in groups for key in group.tested()]
    return _Plan(
        groups,
        [
            (keys.index(test[:2]), test.holds) if isinstance(test, PointTest) else (None, test)
            for test in tests
        ],
    )


def _group_chances(
    group: _Group, regions: list[Region], numbers: NumberType
) -> Iterator[tuple[tuple[bool, ...], Scalar]]:
    if not any(group.cutters):
        yield from side_chances(regions, group.lines, numbers).items()
        return
    for chosen in product(
        *(pieces(region, cutters).items() for region, cutters in zip(regions, group.cutters))
    ):
        truths, parts = zip(*chosen)
        share = prod(Fraction(part.area, region.area) for part, region in zip(parts, regions))
        for sides, chance in side_chances(parts, group.lines, numbers).items():
            yield sum(truths, ()) + sides, _times(share, chance)


@lru_cache(maxsize=16)
def pieces(region: Region, cutters: tuple[Line | Region, ...]) -> dict[tuple[bool, ...], Region]:
    """The region cut up, by whether each piece is inside each region or on the positive side of each line."""
    parts: dict[tuple[bool, ...], Region] = {(): region}
    for cutter in cutters:
        parts = {
            (*truths, truth): half
            for truths, part in parts.items()
            for truth, half in zip(
                (False, True), cut(part, cutter) if isinstance(cutter, Line) else split(part, cutter)
            )
            if half
        }
        if len(parts) > MAX_PIECES:
            raise TooLarge(f"the question cuts a region into more than {MAX_PIECES} pieces")
    return parts
