"""Symmetry on a pond: mirrors and turns of the rock, and letting the beetles change places."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Phrase
from ponder.core.expressions import Point, Question
from ponder.core.model import Spec
from ponder.core.regions.points import quotient, where
from ponder.errors import NotApplicable
from ponder.inference.geometry.lines import Line, arrangement
from ponder.inference.geometry.placements import setting_of
from ponder.inference.geometry.symmetry import MOTIONS, STILL, Motion, carries
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.ponds import ignore
from ponder.toolbox.ponds.canvas import AXIS, PondPicture
from ponder.toolbox.ponds.plane import Plane, plane_of

_MOST_LINES = 6


class PointMap(NamedTuple):
    """Move the beetles by the motion, and then perhaps let them change places."""

    motion: Motion
    swap: bool


@dataclass
class RockSymmetry(Rule):
    """P(A | E) = 1/k, where exactly one of A and its k − 1 images about `centre` holds."""

    name, title = "symmetry.rock", "Symmetry"
    plane: Plane
    centre: Point
    images: tuple[PointMap, ...]

    def witness(self) -> Witness:
        images = [{"matrix": list(motion[1:]), "swap": swap} for motion, swap in self.images]
        return {"centre": list(map(write_number, self.centre)), "images": images}

    def moved(self, image: PointMap, point: Point) -> Point:
        """The image of a point of the plane."""
        if len(self.plane.beetles) == 1:
            return image.motion.apply(point, self.centre)
        return image.motion.apply((-point[0], -point[1]) if image.swap else point)

    def action(self, image: PointMap) -> str:
        """What an image does, as in "reflecting the pond in the line x = 5"."""
        motion, (x, y) = image.motion, where(self.centre).strip("()").split(", ")
        slope, sense = (
            "rising" if motion.b > 0 else "falling",
            "anticlockwise" if motion.c > 0 else "clockwise",
        )
        moving = {
            "vertical mirror": f"reflecting the pond in the line x = {x}",
            "horizontal mirror": f"reflecting the pond in the line y = {y}",
            "diagonal mirror": f"reflecting the pond in the {slope} diagonal through ({x}, {y})",
            "quarter turn": f"turning the pond a quarter turn {sense} about ({x}, {y})",
            "half turn": f"turning the pond half way round ({x}, {y})",
        }
        return " and ".join(filter(None, (moving.get(motion.name), "swapping the beetles" * image.swap)))

    def pairing(self) -> Inline:
        doing, setting = self.action(self.images[0]), self.plane.setting
        return (
            f"{doing[0].upper()}{doing[1:]} leaves the rock, and the chance of every placing, as they were. ",
            ("Among the placings with ", Phrase(str(setting.premise)), ", it") if setting.relations else "It",
            (" pairs each one that has ", Phrase(str(setting.conclusion)), " with one that has not."),
        )

    def narrate(self, step: Step, spec: Spec) -> Narration:
        if len(self.images) == 1:
            end = " The two are equally likely, and their chances add up to 1."
            return Narration(self.title, (self.pairing(), end))
        return Narration(
            self.title,
            f"Each of these leaves the rock as it was: {'; '.join(map(self.action, self.images))}. The "
            f"conclusion and its {len(self.images)} images are equally likely, and exactly one of them "
            "holds.",
        )

    def mark_axes(self, pond: PondPicture) -> None:
        x, y = self.centre
        for motion, _ in self.images:
            if motion.is_mirror:
                a, b = (1 - motion.a, -motion.b) if motion.a != 1 else (0, 1)
                pond.canvas.line(Line(a, b, -a * x - b * y), AXIS, 1.8)
            elif motion.name:
                pond.canvas.turn(self.centre, 180 if motion.a else 90 * motion.c)

    def mark(self, pond: PondPicture) -> list[str]:
        self.mark_axes(pond)
        pond.beetles(pond.example())
        return [f"Nothing changes on {self.action(self.images[0])}."] * (len(self.images) == 1)


class OppositeDirections(RockSymmetry):
    """P(A) = 1/2, where nothing is given that tells the direction A from its opposite."""

    name, title = "symmetry.directions", "Symmetry: indifference"


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    if not context.forced and ignore.applies(goal, context):
        raise NotApplicable("ignoring the other axis is simpler")
    rule = argue(plane := plane_of(setting_of(goal, context.spec)))
    effort = count = len(rule.images) + 1
    if not plane.setting.relations and len(plane.lines) == 1:
        rule, effort = OppositeDirections(plane, rule.centre, rule.images), 1
    yield Finish(lambda: Step(rule, goal, Fraction(1, count)), effort)


def argue(plane: Plane) -> RockSymmetry:
    if len(plane.lines) > _MOST_LINES:
        raise NotApplicable(f"symmetries are not sought among more than {_MOST_LINES} directions")
    rocks = [plane.setting.rocks[name] for name in plane.beetles]
    wests, souths, easts, norths = zip(*(rock.bounds for rock in rocks))
    centre = quotient(min(wests) + max(easts), 2), quotient(min(souths) + max(norths), 2)
    images = [
        PointMap(motion, swap)
        for motion in (STILL, *MOTIONS)
        for swap in (False, True)[: len(rocks)]
        if (swap or motion != STILL)
        and all(carries(motion, *pair, centre) for pair in set(zip(rocks, rocks[::-1] if swap else rocks)))
    ]
    images.sort(key=lambda image: image.swap and image.motion != STILL)
    argument = RockSymmetry(plane, centre, tuple(images))
    chosen = _sharing_out(argument)
    if chosen:
        return RockSymmetry(plane, centre, chosen)
    names = list(dict.fromkeys(image.motion.name for image in images if image.motion != STILL))
    if names:
        raise NotApplicable(
            f"no symmetry of the rock ({', '.join(names)}) pairs the conclusion with its opposite"
        )
    raise NotApplicable("no mirror or quarter turn maps the rock exactly onto itself")


def _carried(argument: RockSymmetry, image: PointMap, line: Line) -> Line:
    """The image of a line, through the images of two of its points."""
    foot = line.meet(Line(-line.b, line.a))
    (x0, y0), (x1, y1) = (argument.moved(image, p) for p in (foot, (foot[0] - line.b, foot[1] + line.a)))
    return Line(y0 - y1, x1 - x0, x0 * y1 - x1 * y0).standard()[0]


def _sharing_out(argument: RockSymmetry) -> tuple[PointMap, ...] | None:
    """The first few images that cover each cell where the conclusion fails exactly once, and no other."""
    plane = argument.plane
    shares: dict[frozenset[int], PointMap] = {}
    lines = {_carried(argument, image, line) for image in argument.images for line in plane.lines}
    points = [cell.within for cell in arrangement(tuple(sorted(lines | set(plane.lines))))]
    verdicts = [plane.verdict_at(point) for point in points]
    for image in argument.images:
        back = image._replace(motion=image.motion.inverse)
        share = frozenset(
            i for i, point in enumerate(points) if plane.verdict_at(argument.moved(back, point))
        )
        shares.setdefault(share, image)

    def cover(left: frozenset[int]) -> tuple[PointMap, ...] | None:
        if not left:
            return ()
        for share, image in shares.items():
            if min(left) in share and share <= left and (rest := cover(left - share)) is not None:
                return (image, *rest)
        return None

    return cover(frozenset(index for index, verdict in enumerate(verdicts) if verdict is False))
