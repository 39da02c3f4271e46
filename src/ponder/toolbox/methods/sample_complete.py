"""Sample complete worlds given the premise, and count those in which the conclusion holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.documents.labels import counted
from ponder.core.documents.mathematics import Numeral
from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.inference.sampling.estimates import Estimate
from ponder.toolbox.estimates import SampleRule, require_mean
from ponder.toolbox.moves import Context, Finish

if TYPE_CHECKING:
    from ponder.toolbox.ponds.canvas import PondPicture

_SHOWN_PAIRS, _SHOWN_PLACES = 30, 150
_WAYS = {
    "forward": "Each variable is drawn after its parents, with the evidence held fixed, and a world is "
    "kept in proportion to how well it fits.",
    "backward": "The evidence is unlikely, so each variable is drawn from a table that already takes it in.",
    "weighted": "Each variable is drawn after its parents, rare causes more often than their due, and each "
    "world is weighed by how well it fits.",
    "chains": "The worlds are those visited by Gibbs samplers from different random starts.",
}


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    require_mean(goal)
    yield Finish(lambda: _sample(goal, context), effort=30)


def _sample(goal: Question, context: Context) -> Step:
    found = context.solver.solve(goal, samples=context.samples, seed=context.rng, backend="sampling").working
    assert isinstance(found, Estimate)
    drawn = found.drawn
    points = [v.name for v in context.spec.variables if v.kind == "point" and v.name in drawn.example]
    columns = [column[:_SHOWN_PLACES] for column in drawn.columns]
    places = dict(zip(points, columns[len(goal.targets) :]))
    return CompleteSamples(found.tally, drawn.way, drawn.weights is None, places, columns[0]).conclude(goal)


@dataclass
class CompleteSamples(SampleRule):
    """P(A | E) ≈ the share of worlds in which A holds, among worlds drawn given E."""

    name = "sample-complete.worlds"
    have_equal_weights: bool
    places: dict[str, np.ndarray]  # of each point, in the first few worlds
    outcomes: np.ndarray  # in those worlds

    def narrate(self, step: Step, spec: Spec) -> Narration:
        count, kind, working = self.weakest.samples, step.question.kind, []
        taken = {"probability": "count those in which the conclusion holds", "expectation": "take the mean"}
        text = (
            f"Draw {counted(count, 'world')} given the premise, and {taken.get(kind, 'count each outcome')}."
        )
        if kind == "probability" and self.have_equal_weights:
            working = [Numeral(f"{round(step.number * count):,}") / Numeral(f"{count:,}")]
        return Narration(
            "Sample complete worlds", f"{text} {_WAYS[self.way]}", self.caveat(), working=working
        )

    def mark(self, pond: PondPicture) -> list[str]:
        names = [name for name in pond.setting.free if name in self.places]
        outcomes = self.outcomes[: _SHOWN_PAIRS if len(names) > 1 else _SHOWN_PLACES]
        for index, outcome in enumerate(outcomes):
            pond.sample({name: self.places[name][index] for name in names}, is_solid=outcome)
        return [f"{pond.some(len(outcomes), self.weakest.samples)} samples; solid ones meet the conclusion."]
