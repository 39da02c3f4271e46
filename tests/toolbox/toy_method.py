"""A method from outside Ponder: the probabilities of exclusive events add."""

from dataclasses import dataclass

from ponder.core.derivations import Narration, Rule
from ponder.core.derivations.formulas import add
from ponder.core.derivations.narration import phrase
from ponder.core.expressions import Call, conjoin
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Subgoals, conclusion_of, texts


def propose(goal, context):
    match conclusion_of(goal):
        case Call("or", (a, b)) if context.never(conjoin((a, b)), goal.premise):
            P = Subgoals(context, goal.premise)
            yield P.move(Additivity((a, b)), add(P(a), P(b)), effort=0.1)
        case _:
            raise NotApplicable("the conclusion is not one of two exclusive events")


@dataclass
class Additivity(Rule):
    """P(A or B) = P(A) + P(B), where A and B are exclusive."""

    name = "exclusive.sum"
    events: tuple

    def witness(self):
        return {"events": texts(self.events)}

    def narrate(self, step, spec):
        return Narration("Additivity", (phrase(*self.events, between=" and "), " cannot both hold."))
