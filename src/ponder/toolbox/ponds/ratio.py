"""The ratio rule: with one beetle to place, P(conclusion | premise) = area of both / area of the premise."""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.derivations import Step, write_number
from ponder.core.expressions import Question
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import NotApplicable
from ponder.inference.geometry.placements import setting_of
from ponder.toolbox.moves import Context, Move


def propose(goal: Question, context: Context) -> Iterator[Move]:
    setting = setting_of(goal, context.spec)
    if len(setting.free) != 1:
        raise NotApplicable("a ratio of areas needs the place of one beetle to be known")
    (rock,) = setting.rocks.values()
    supporting, refuting = (rock.area * chance for chance in setting.chances(FRACTIONS))
    both, premise = supporting, supporting + refuting
    witness = {"both": write_number(both), "premise": write_number(premise)}
    step = Step("ratio.areas", goal, both / premise, witness=witness, shown={"areas": (both, premise)})
    yield Move("ratio.areas", 1.5, work=lambda: step)
