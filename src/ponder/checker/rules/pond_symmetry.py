"""Symmetry and twins: the images keep the points' distribution, and with the conclusion tile the premise."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.checker.audit import Audit, rule
from ponder.checker.geometry.atoms import is_positive, read_atoms
from ponder.checker.geometry.wedges import Line, probes
from ponder.checker.objections import require
from ponder.checker.rules.pond_claims import PointClaim, claim_about_points, exact_number
from ponder.checker.saved_steps import JSON, SavedStep
from ponder.core.expressions import Point, Rational
from ponder.core.regions import Region


class _Map(NamedTuple):
    """z -> Mz + shift, where M is a reflection or a rotation, and so undone by its transpose."""

    matrix: tuple[int, ...]
    shift: Point = (0, 0)

    def __call__(self, point: Sequence[Rational]) -> Point:
        a, b, c, d = self.matrix
        return a * point[0] + b * point[1] + self.shift[0], c * point[0] + d * point[1] + self.shift[1]

    def back(self, point: Point) -> Point:
        a, b, c, d = self.matrix
        return _Map((a, c, b, d))((point[0] - self.shift[0], point[1] - self.shift[1]))

    def line(self, line: Line) -> Line:
        a, b = _Map(self.matrix)(line)
        return a, b, line[2] - a * self.shift[0] - b * self.shift[1]


class _Plane:
    """A claim that depends on one vector alone: the position of a point, or the difference of two."""

    def __init__(self, claim: PointClaim) -> None:
        self.claim = claim
        atoms, self.sure = read_atoms(claim.conclusion, claim.premise)
        self.lines = {e: atom.shape for e, atom in atoms.items() if not isinstance(atom.shape, Region)}
        about = {atom.points for atom in atoms.values()}
        require(len(about) == 1 and len(self.lines) == len(atoms), "the claim is not about directions")
        self.points = about.pop()
        self.regions = [claim.regions[name] for name in self.points]

    def verdict(self, point: Point) -> bool | None:
        return self.claim.verdict(self.sure | {e: is_positive(line, point) for e, line in self.lines.items()})


def _point(written: JSON) -> Point:
    x, y = written
    return exact_number(x), exact_number(y)


def _images(plane: _Plane, step: SavedStep, audit: Audit) -> list[tuple[_Map, bool]]:
    """Each image as its motion, and whether the points then change places."""
    x, y = _point(step.field("centre", list))
    west, south, east, north = zip(*(region.bounds for region in plane.regions))
    middle = (2 * x, 2 * y) == (min(west) + max(east), min(south) + max(north))
    require(middle, "the centre is not the middle of the region")
    images = []
    for image in step.field("images", list):
        (a, b, c, d), swap = image["matrix"], image["swap"]
        well_formed = len(image) == 2 and isinstance(swap, bool) and all(type(n) is int for n in (a, b, c, d))
        rigid = well_formed and (a * a + b * b, c * c + d * d, a * c + b * d) == (1, 1, 0)
        require(rigid and len(plane.regions) > swap, "an image is neither a reflection nor a rotation")
        motion = _Map((a, b, c, d), (x - a * x - b * y, y - c * x - d * y))
        audit.spend(50 * sum(region.corners for region in plane.regions))
        moved = [region.transformed(a, b, c, d, *motion.shift) for region in plane.regions]
        require(moved == plane.regions[:: -1 if swap else 1], "an image changes the region")
        images.append((motion, swap))
    return images


def _shared_out(plane: _Plane, step: SavedStep, audit: Audit) -> list[tuple[_Map, bool]]:
    images = _images(plane, step, audit)
    maps = [_Map((1, 0, 0, 1))]
    for motion, swap in images:
        of_vector = _Map(tuple(-entry if swap else entry for entry in motion.matrix))
        maps.append(motion if len(plane.points) == 1 else of_vector)
    carried = list({each.line(line) for each in maps for line in plane.lines.values()})
    audit.spend(10 * len(carried) ** 3)
    for point in probes(carried):
        audit.spend(50 * len(maps))
        covers = sum(bool(plane.verdict(each.back(point))) for each in maps)
        shared = covers == (plane.verdict(point) is not None)
        require(shared, "the conclusion and its images do not share out the premise")
    plane.claim.require_possible(audit)
    return images


@rule("symmetry.rock")
def symmetry(step: SavedStep, audit: Audit) -> None:
    images = _shared_out(_Plane(claim_about_points(step, audit)), step, audit)
    audit.equals(step, Fraction(1, 1 + len(images)))


@rule("symmetry.directions")
def indifference(step: SavedStep, audit: Audit) -> None:
    require(not claim_about_points(step, audit).relations, "something is known of the directions")
    symmetry(step, audit)


@rule("twins.beetles")
def twins(step: SavedStep, audit: Audit) -> None:
    plane = _Plane(claim_about_points(step, audit))
    (motion, swap), *more = _shared_out(plane, step, audit)
    require(not more, "twins need exactly one image")
    written = [step.field(name, dict) for name in ("placing", "twin")]
    require(all(each.keys() == set(plane.points) for each in written), "the example has other points")
    placing, twin = ([_point(each[name]) for name in plane.points] for each in written)
    require(all(map(Region.contains, plane.regions, placing)), "the example lies outside the regions")
    (x, y), (ground_x, ground_y), *_ = (*placing, (0, 0))
    supports = plane.verdict((x - ground_x, y - ground_y))
    require(bool(supports), "the example does not meet the premise and the conclusion")
    image = [motion(place) for place in placing][:: -1 if swap else 1]
    require(image == twin, "the twin is not the example's image")
    audit.equals(step, Fraction(1, 2))
