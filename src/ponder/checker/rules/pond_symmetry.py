"""Symmetry and twins: the images keep the beetles' distribution, and with the conclusion tile the premise."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from ponder.checker.geometry.atoms import HalfPlaneOrRegion, atoms_of, is_positive
from ponder.checker.geometry.wedges import Line, Pair, probes
from ponder.checker.rules.pond_claims import PointClaim, exact_number, pond_of
from ponder.checker.saved_steps import SavedStep
from ponder.core.regions import Region

if TYPE_CHECKING:
    from ponder.checker.audit import Audit


class _Map(NamedTuple):
    """z -> Mz + shift, where M is a mirror or a turn, and so undone by its transpose."""

    matrix: tuple[int, ...]
    shift: Pair = (0, 0)

    def __call__(self, point: Any) -> Pair:
        a, b, c, d = self.matrix
        return a * point[0] + b * point[1] + self.shift[0], c * point[0] + d * point[1] + self.shift[1]

    def back(self, point: Pair) -> Pair:
        a, b, c, d = self.matrix
        return _Map((a, c, b, d))((point[0] - self.shift[0], point[1] - self.shift[1]))

    def line(self, line: Line) -> Line:
        a, b = _Map(self.matrix)(line)
        return a, b, line[2] - a * self.shift[0] - b * self.shift[1]


class _Plane:
    """A claim that turns on one point: the place of one beetle, or the step between two."""

    def __init__(self, pond: PointClaim, audit: Audit) -> None:
        self.pond = pond
        self.atoms = dict((*atoms_of(pond.conclusion), *atoms_of(pond.premise)))
        unsure = {
            expression: atom for expression, atom in self.atoms.items() if isinstance(atom, HalfPlaneOrRegion)
        }
        self.lines = {e: atom.shape for e, atom in unsure.items() if not isinstance(atom.shape, Region)}
        about = {atom.beetles for atom in unsure.values()}
        audit.require(len(about) == 1 and len(self.lines) == len(unsure), "the claim is not about directions")
        self.beetles = about.pop()
        self.rocks = [pond.rocks[name] for name in self.beetles]

    def verdict(self, point: Pair) -> bool | None:
        return self.pond.verdict(self.atoms | {e: is_positive(line, point) for e, line in self.lines.items()})


def _point(written: Any) -> Pair:
    x, y = written
    return exact_number(x), exact_number(y)


def _images(plane: _Plane, step: SavedStep, audit: Audit) -> list[tuple[_Map, bool]]:
    """Each image as its motion, and whether the beetles then change places."""
    x, y = _point(step.field("centre", list))
    west, south, east, north = zip(*(rock.bounds for rock in plane.rocks))
    middle = (2 * x, 2 * y) == (min(west) + max(east), min(south) + max(north))
    audit.require(middle, "the centre is not the middle of the rock")
    images = []
    for image in step.field("images", list):
        (a, b, c, d), swap = image["matrix"], image["swap"]
        well_formed = len(image) == 2 and isinstance(swap, bool) and all(type(n) is int for n in (a, b, c, d))
        rigid = well_formed and (a * a + b * b, c * c + d * d, a * c + b * d) == (1, 1, 0)
        audit.require(rigid and len(plane.rocks) > swap, "an image is no mirror or turn")
        motion = _Map((a, b, c, d), (x - a * x - b * y, y - c * x - d * y))
        audit.spend(50 * sum(rock.corners for rock in plane.rocks))
        moved = [rock.transformed(a, b, c, d, *motion.shift) for rock in plane.rocks]
        audit.require(moved == plane.rocks[:: -1 if swap else 1], "an image changes the rock")
        images.append((motion, swap))
    return images


def _shared_out(plane: _Plane, step: SavedStep, audit: Audit) -> list[tuple[_Map, bool]]:
    images = _images(plane, step, audit)
    maps = [_Map((1, 0, 0, 1))]
    for motion, swap in images:
        of_step = _Map(tuple(-entry if swap else entry for entry in motion.matrix))
        maps.append(motion if len(plane.beetles) == 1 else of_step)
    carried = list({each.line(line) for each in maps for line in plane.lines.values()})
    audit.spend(10 * len(carried) ** 3)
    for point in probes(carried):
        audit.spend(50 * len(maps))
        covers = sum(bool(plane.verdict(each.back(point))) for each in maps)
        shared = covers == (plane.verdict(point) is not None)
        audit.require(shared, "the conclusion and its images do not share out the premise")
    plane.pond.require_possible(audit)
    audit.expect_goals(step, [])
    return images


def symmetry(step: SavedStep, audit: Audit) -> None:
    images = _shared_out(_Plane(pond_of(step, audit), audit), step, audit)
    audit.equals(step, Fraction(1, 1 + len(images)))


def indifference(step: SavedStep, audit: Audit) -> None:
    audit.require(not pond_of(step, audit).relations, "something is known of the directions")
    symmetry(step, audit)


def twins(step: SavedStep, audit: Audit) -> None:
    plane = _Plane(pond_of(step, audit), audit)
    (motion, swap), *more = _shared_out(plane, step, audit)
    audit.require(not more, "twins need exactly one image")
    written = [step.field(name, dict) for name in ("placing", "twin")]
    audit.require(all(each.keys() == set(plane.beetles) for each in written), "the example has other beetles")
    placing, twin = ([_point(each[name]) for name in plane.beetles] for each in written)
    audit.require(all(map(Region.contains, plane.rocks, placing)), "the example is in the water")
    (x, y), (ground_x, ground_y), *_ = (*placing, (0, 0))
    supports = plane.verdict((x - ground_x, y - ground_y))
    audit.require(bool(supports), "the example does not meet the premise and the conclusion")
    audit.require(
        [motion(place) for place in placing][:: -1 if swap else 1] == twin,
        "the twin is not the example's image",
    )
    audit.equals(step, Fraction(1, 2))
