"""What the rules of sampling share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ponder.core.derivations import Rule, Step, Witness
from ponder.core.derivations.estimates import NEXT_TO_NOTHING, Tally
from ponder.core.derivations.steps import written
from ponder.core.documents.labels import Outcome, counted
from ponder.core.expressions import Question
from ponder.errors import NotApplicable


def require_mean(goal: Question) -> None:
    if goal.kind == "density":
        raise NotApplicable("samples estimate probabilities and means, and this is a density")


@dataclass
class SampleRule(Rule):
    """The answer is about the mean of what the samples say. `way` is how they were drawn."""

    tallies: Tally | Mapping[Outcome, Tally]
    way: str

    def witness(self) -> Witness:
        return {"tally": written(Tally.witness, self.tallies)}

    def conclude(self, goal: Question) -> Step:
        if isinstance(tallies := self.tallies, Tally):
            return Step(self, goal, tallies.mean, kind="estimate", interval=tallies.interval())
        means, intervals = (
            {o: t.mean for o, t in tallies.items()},
            {o: t.interval() for o, t in tallies.items()},
        )
        return Step(self, goal, means, kind="estimate", interval=intervals)

    @property
    def weakest(self) -> Tally:
        tallies = [self.tallies] if isinstance(self.tallies, Tally) else self.tallies.values()
        return min(tallies, key=lambda tally: tally.effective)

    def caveat(self) -> str:
        count, effective = self.weakest[:2]
        if effective == NEXT_TO_NOTHING:
            cause = "The samplers do not agree" if self.way == "chains" else "A few weights swamp the rest"
            return f"{cause}, so these samples cannot narrow the answer down."
        return f"They are worth about {counted(effective, 'independent sample')}." * (
            effective < 0.99 * count
        )
