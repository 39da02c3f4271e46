"""Symmetry: if k images of the conclusion share out the premise between them, each has probability 1/k."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from ponder.core.derivations import Step, write_number
from ponder.core.expressions import Point, Question
from ponder.core.regions.points import quotient
from ponder.errors import NotApplicable
from ponder.inference.geometry.lines import Line, arrangement
from ponder.inference.geometry.placements import setting_of
from ponder.inference.geometry.symmetry import MOTIONS, STILL, Motion, carries
from ponder.toolbox.moves import Context, Move
from ponder.toolbox.ponds import ignore
from ponder.toolbox.ponds.plane import Plane, plane_of

_MOST_LINES = 6


class PointMap(NamedTuple):
    """Move the beetles by the motion, and then perhaps let them change places."""

    motion: Motion
    swap: bool

    def witness(self) -> dict[str, Any]:
        return {"matrix": list(self.motion[1:]), "swap": self.swap}


class PointArgument(NamedTuple):
    """The conclusion and its images, all about `centre`, share out the premise."""

    plane: Plane
    centre: Point
    images: tuple[PointMap, ...]

    def witness(self) -> dict[str, Any]:
        return {
            "centre": list(map(write_number, self.centre)),
            "images": [image.witness() for image in self.images],
        }

    def moved(self, image: PointMap, point: Point) -> Point:
        """The image of a point of the plane."""
        if len(self.plane.beetles) == 1:
            return image.motion.apply(point, self.centre)
        return image.motion.apply((-point[0], -point[1]) if image.swap else point)


def propose(goal: Question, context: Context) -> Iterator[Move]:
    if not context.forced and ignore.applies(goal, context):
        raise NotApplicable("ignoring the other axis is simpler")
    argument = argue(plane_of(setting_of(goal, context.spec)))
    # With nothing given, no fact tells one direction from its opposite.
    indifferent = not argument.plane.setting.relations and len(argument.plane.lines) == 1
    rule = "symmetry.directions" if indifferent else "symmetry.rock"
    value = Fraction(1, len(argument.images) + 1)
    step = Step(rule, goal, value, witness=argument.witness(), shown={"argument": argument})
    yield Move(rule, 1 if indifferent else 1 + len(argument.images), work=lambda: step)


def argue(plane: Plane) -> PointArgument:
    if len(plane.lines) > _MOST_LINES:
        raise NotApplicable(f"it is not sought among more than {_MOST_LINES} directions")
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
    argument = PointArgument(plane, centre, tuple(images))
    chosen = _sharing_out(argument)
    if chosen:
        return argument._replace(images=chosen)
    names = list(dict.fromkeys(image.motion.name for image in images if image.motion != STILL))
    if names:
        raise NotApplicable(
            f"no symmetry of the rock ({', '.join(names)}) pairs the conclusion with its opposite"
        )
    raise NotApplicable("no mirror or quarter turn maps the rock exactly onto itself")


def _carried(argument: PointArgument, image: PointMap, line: Line) -> Line:
    """The image of a line, through the images of two of its points."""
    foot = line.meet(Line(-line.b, line.a))
    (x0, y0), (x1, y1) = (argument.moved(image, p) for p in (foot, (foot[0] - line.b, foot[1] + line.a)))
    return Line(y0 - y1, x1 - x0, x0 * y1 - x1 * y0).standard()[0]


def _sharing_out(argument: PointArgument) -> tuple[PointMap, ...] | None:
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
