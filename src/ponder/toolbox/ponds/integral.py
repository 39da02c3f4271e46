"""When no argument is shorter: the exact integral over the rocks, or seeing that nothing is left in doubt."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from ponder.core.derivations import Step
from ponder.core.expressions import Question
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.errors import NotApplicable
from ponder.inference.geometry.placements import setting_of
from ponder.toolbox.methods import eliminate
from ponder.toolbox.moves import Context, Move

_EFFORT, _CASES = 20, 3


def propose(goal: Question, context: Context) -> Iterator[Move]:
    try:
        setting = setting_of(goal, context.spec)
    except NotApplicable:
        # One step would hide an integral for each discrete case, so a longer argument is worth reading.
        yield from (move._replace(effort=_CASES * move.effort) for move in eliminate.propose(goal, context))
        return
    rough = setting.chances(FLOATS)

    def integrate() -> Step:
        supporting, refuting = setting.chances(FRACTIONS) if context.numbers.is_exact else rough
        premise = supporting + refuting
        return Step(
            "eliminate.integral", goal, supporting / premise, shown={"chances": (supporting, premise)}
        )

    yield Move("eliminate.integral", _EFFORT, work=integrate)


def propose_settled(goal: Question, context: Context) -> Iterator[Move]:
    supporting, refuting = setting_of(goal, context.spec).chances(FLOATS)
    if supporting and refuting:
        raise NotApplicable("the premise leaves the conclusion in doubt")
    yield Move("rules.settled", 0.5, work=lambda: Step("rules.settled", goal, Fraction(not refuting)))
