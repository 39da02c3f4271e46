"""When no argument is shorter: the exact integral over the rocks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ponder.core.derivations import Amount, Narration, Rule, Step
from ponder.core.derivations.narration import numeral
from ponder.core.documents.blocks import Details
from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.errors import NotApplicable
from ponder.inference.geometry.placements import setting_of
from ponder.toolbox.methods import eliminate
from ponder.toolbox.moves import Context, Finish

_EFFORT, _CASES = 20, 3


def propose(goal: Question, context: Context) -> Iterator[Finish]:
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
        return Step(PondIntegral(supporting, premise), goal, supporting / premise)

    yield Finish(integrate, _EFFORT)


@dataclass
class PondIntegral(Rule):
    """P(A | E) = ∬ [A and E] / ∬ [E], over the places of the beetles."""

    name = "eliminate.integral"
    both: Amount
    premise: Amount

    def narrate(self, step: Step, spec: Spec) -> Narration:
        is_divided = self.premise != 1
        dividing = ", and divide the chance of both premise and conclusion by the premise's" * is_divided
        how = (
            "Green's theorem, once for each beetle, turns the integral over the rock into a sum over pairs "
            "of its edges. On each pair the integrand is a polynomial in pieces, so nothing is sampled."
        )
        text = f"Integrate over all places of the beetles{dividing}."
        working = [numeral(self.both) / numeral(self.premise)] * is_divided
        return Narration("Exact integration", text, Details([how]), working=working)
