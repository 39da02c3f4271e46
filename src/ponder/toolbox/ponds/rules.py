"""The rules of probability on a pond: seeing that the premise settles the conclusion."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FLOATS
from ponder.errors import NotApplicable
from ponder.inference.geometry.placements import setting_of
from ponder.toolbox.moves import Context, Finish


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    supporting, refuting = setting_of(goal, context.spec).chances(FLOATS)
    if supporting and refuting:
        raise NotApplicable("the premise does not settle the conclusion")
    yield Finish(lambda: Step(Entailment(), goal, Fraction(not refuting)), effort=0.5)


class Entailment(Rule):
    """P(A | E) = 1 where E leaves no area for not A, and 0 where it leaves none for A."""

    name = "rules.settled"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = (
            f"Wherever the premise lets the beetles be, the conclusion {'holds' if step.value else 'fails'}."
        )
        return Narration("Settled by the premise", text)
