"""The ratio rule on a pond, where one beetle is left to place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.narration import numeral
from ponder.core.documents.mathematics import Phrase
from ponder.core.expressions import Question, show_name
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import NotApplicable
from ponder.inference.geometry.atoms import PointTest
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.placements import Setting, setting_of
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.ponds.canvas import PondPicture


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    setting = setting_of(goal, context.spec)
    if len(setting.free) != 1:
        raise NotApplicable("a ratio of areas needs the place of one beetle to be known")
    (rock,) = setting.rocks.values()
    supporting, refuting = (rock.area * chance for chance in setting.chances(FRACTIONS))
    both, premise = supporting, supporting + refuting
    step = Step(AreaRatio(setting, both, premise), goal, both / premise)
    yield Finish(lambda: step, effort=1.5)


@dataclass
class AreaRatio(Rule):
    """P(A | E) = area(A and E) / area(E)"""

    name = "ratio.areas"
    setting: Setting
    both: Fraction
    premise: Fraction

    def witness(self) -> Witness:
        return {"both": write_number(self.both), "premise": write_number(self.premise)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        setting = self.setting
        text = (
            f"Only {show_name(setting.free[0])} is left to place. Take the area of ",
            ("rock where ", Phrase(str(setting.premise))) if setting.relations else "its rock",
            ("; the answer is the share of it where ", Phrase(str(setting.conclusion)), "."),
        )
        return Narration("Ratio of areas", text, working=[numeral(self.both) / numeral(self.premise)])

    def mark(self, pond: PondPicture) -> list[str]:
        setting, (name,) = self.setting, self.setting.free
        for findings, upright in ((setting.findings, True), ((*setting.findings, setting.conclusion), False)):
            with suppress(NotApplicable):
                pond.canvas.hatch(setting.confined(name, findings), upright)
        for test in setting.tests.values():
            if isinstance(test, PointTest) and isinstance(test.against, Line):
                pond.canvas.line(test.against)
        return [
            f"Vertical lines: the premise, area {numeral(self.premise)}.",
            f"Horizontal lines: the conclusion too, area {numeral(self.both)}.",
        ]
