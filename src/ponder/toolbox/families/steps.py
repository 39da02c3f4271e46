"""What the arguments hand on: a quantity's distribution, and an answer with its working."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations import Amount, Narration, Rule, Step, Witness, rounded
from ponder.core.derivations.values import from_log
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, settled
from ponder.core.model import Spec, exactly
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.weights import Log, is_rational
from ponder.errors import NotApplicable
from ponder.toolbox.families.laws import Law
from ponder.toolbox.families.situations import Quantity, Situation
from ponder.toolbox.families.wording import Lines
from ponder.toolbox.moves import Finish

_SMALLEST_LOG, _FAINTEST_LOG = -700, -1_000_000


@dataclass
class ClosedForm(Rule):
    """A step that follows from the facts of named distributions. `law` is that of the `quantity`."""

    name: str
    narration: Callable[[], Narration]
    quantity: Expr | None = None
    law: Sequence[str] = ()

    def witness(self) -> Witness:
        fields = {"quantity": self.quantity and str(self.quantity), "law": list(self.law)}
        return {name: field for name, field in fields.items() if field}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return self.narration()


class Known(NamedTuple):
    """The distribution of a quantity. `reasons` takes the quantity's label, and gives the blocks that say
    why.

    Without reasons, it is the distribution that the model gives.
    """

    rule: str
    title: str
    quantity: Quantity
    law: Law
    reasons: Callable[[Math], list[Block]] | None = None
    effort: float = 1.4


class Worked(NamedTuple):
    """`told` takes the quantity's label, and gives some sentences and the lines of working."""

    value: Numbers
    told: Callable[[Math], tuple[list[Inline], Lines]]
    title: str = ""


def amount(value: Numbers) -> Amount:
    if isinstance(value, Decimal):
        return value
    if isinstance(value, Log):
        if not _FAINTEST_LOG < value.log < -_SMALLEST_LOG:
            raise NotApplicable("the answer is out of the range in which a formula can be followed")
        return math.exp(value.log) if value.log > _SMALLEST_LOG else from_log(value.log)
    return Fraction(value) if is_rational(value := settled(value)) else rounded(exactly(value))


def finished(situation: Situation, rule: ClosedForm, value: Numbers, effort: float) -> Finish:
    step = Step(rule, situation.goal, amount(value))
    return Finish(lambda: step, effort)
