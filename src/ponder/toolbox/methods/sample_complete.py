"""Sample complete worlds given the premise, and count those in which the conclusion holds."""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.derivations import Step
from ponder.core.expressions import Question
from ponder.inference.sampling.estimates import Estimate
from ponder.toolbox.estimates import estimate, require_mean
from ponder.toolbox.moves import Context, Move

_SHOWN = 300


def propose(goal: Question, context: Context) -> Iterator[Move]:
    require_mean(goal)
    yield Move("sample-complete.worlds", 30, work=lambda: _sample(goal, context))


def _sample(goal: Question, context: Context) -> Step:
    found = context.solver.solve(goal, samples=context.samples, seed=context.rng, backend="sampling").working
    assert isinstance(found, Estimate)
    drawn, asked = found.drawn, len(goal.targets)
    points = [v.name for v in context.spec.variables if v.kind == "point" and v.name in drawn.example]
    places = {name: column[:_SHOWN] for name, column in zip(points, drawn.columns[asked:])}
    first = drawn.columns[0].astype(bool) if goal.kind == "probability" else drawn.columns[0]
    return estimate("sample-complete.worlds", goal, found, {"worlds": places, "outcomes": first[:_SHOWN]})
