"""Ignoring the other axis: on a product of intervals, a beetle's x says nothing about its y."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import use
from ponder.core.documents.mathematics import Phrase
from ponder.core.expressions import Expr, Question, conjoin
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.inference.geometry.atoms import PointTest
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.placements import Setting, atoms_in, setting_of
from ponder.inference.geometry.symmetry import is_product
from ponder.toolbox.moves import Context, Move
from ponder.toolbox.ponds.canvas import AXIS, PondPicture


def _axes(setting: Setting, proposition: Expr) -> set[str]:
    tests = (setting.tests[atom] for atom in atoms_in(proposition))
    lines = (
        test.against if isinstance(test.against, Line) else (1, 1)
        for test in tests
        if isinstance(test, PointTest)
    )
    return {axis for line in lines for axis, weight in zip("xy", line) if weight}


def applies(goal: Question, context: Context) -> bool:
    try:
        return any(propose(goal, context))
    except NotApplicable:
        return False


def propose(goal: Question, context: Context) -> Iterator[Move]:
    setting = setting_of(goal, context.spec)
    for name, rock in setting.rocks.items():
        if not is_product(rock):
            raise NotApplicable(
                f"{name}'s rock is not an upright rectangle or a grid of them, so x bears on y"
            )
    asked = _axes(setting, setting.conclusion)
    axes = {relation: _axes(setting, relation) for relation in setting.relations}
    if len(asked) != 1 or any(len(used) > 1 for used in axes.values()):
        raise NotApplicable("the conclusion and each finding must keep to one axis")
    kept = tuple(finding for finding in goal.premise.findings if axes.get(finding, asked) == asked)
    if len(kept) == len(goal.premise.findings):
        raise NotApplicable("the premise says nothing about the other axis")
    simpler = goal._replace(premise=goal.premise._replace(findings=kept))
    dropped = [finding for finding in goal.premise.findings if finding not in kept]
    yield Move(OtherAxis(asked.pop(), conjoin(dropped)), use(0), (simpler,), effort=0.5)


@dataclass
class OtherAxis(Rule):
    """P(A | E, F) = P(A | E), where A and E speak of one axis and F of the other."""

    name = "ignore.axis"
    axis: str  # the one that matters
    dropped: Expr

    def witness(self) -> Witness:
        return {"axis": self.axis}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        other = "y" if self.axis == "x" else "x"
        text = f"On an upright rectangle, or a grid of them, a beetle's {other} says nothing about its "
        so = ("So ", Phrase(str(self.dropped)), " has no bearing.")
        return Narration("Ignore the other axis", (f"{text}{self.axis}. ", so))

    def mark(self, pond: PondPicture) -> list[str]:
        """Each beetle's shadow on the axis that matters."""
        canvas, across, places = pond.canvas, self.axis == "x", pond.example()
        west, south = (min(rock.bounds[side] for rock in pond.setting.homes.values()) for side in (0, 1))
        edge = (south if across else west) - Fraction(12 / canvas.scale)
        canvas.line(Line(0, 1, -edge) if across else Line(1, 0, -edge), AXIS, 1.8)
        for name, (x, y) in (places | pond.setting.places).items():
            shadow = (x, edge) if across else (edge, y)
            canvas.link((x, y), shadow, stroke_dasharray="2 3")
            canvas.dot(shadow, pond.colours[name], 4.5)
        pond.beetles(places)
        return [f"Only {self.axis} matters."]
