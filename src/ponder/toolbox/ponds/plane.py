"""A goal that turns on one point of a plane: the step between two beetles, or the place of one."""

from __future__ import annotations

from typing import NamedTuple

from ponder.core.expressions import Point
from ponder.errors import NotApplicable
from ponder.inference.geometry.atoms import PointTest
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.placements import Setting, truths_of


class Plane(NamedTuple):
    """The point is the place of `beetles[0]`, less that of `beetles[1]` if there is one."""

    setting: Setting
    beetles: tuple[str, ...]
    lines: tuple[Line, ...]

    def verdict(self, sides: tuple[bool, ...]) -> bool | None:
        """The truth of the conclusion on these sides of the lines, or None where the premise fails."""
        return self.setting.verdict(tuple(truths_of(self.setting.tests, self.lines, sides).values()))

    def verdict_at(self, point: Point) -> bool | None:
        return self.verdict(tuple(line.at(point) > 0 for line in self.lines))


def plane_of(setting: Setting) -> Plane:
    tests = [test for test in setting.tests.values() if isinstance(test, PointTest)]
    lines = [test.against for test in tests if isinstance(test.against, Line)]
    if len(lines) < len(tests) or len({test.points for test in tests}) != 1:
        raise NotApplicable("it needs a question about directions between the same two beetles")
    return Plane(setting, tests[0].points, tuple(sorted(set(lines), reverse=True)))
