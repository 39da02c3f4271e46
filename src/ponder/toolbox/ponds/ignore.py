"""Ignoring the other axis: on a product of intervals, a beetle's x says nothing about its y."""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.derivations.formulas import use
from ponder.core.expressions import Expr, Question
from ponder.errors import NotApplicable
from ponder.inference.geometry.atoms import PointTest
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.placements import Setting, atoms_in, setting_of
from ponder.inference.geometry.symmetry import is_product
from ponder.toolbox.moves import Context, Move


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
    yield Move("ignore.axis", 0.5, (simpler,), use(0), {"axis": asked.pop()}, {"dropped": dropped})
