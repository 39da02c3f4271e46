"""Sample complete worlds given the premise, and count those in which the conclusion holds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from ponder.core.derivations import Step
from ponder.core.expressions import Question, Var, names_in
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.inference.relevance import ancestry
from ponder.inference.sampling.estimates import distinct_rows, estimate, require_mean
from ponder.inference.sampling.forward import Worlds
from ponder.inference.sampling.sampler import Drawn, draw_worlds
from ponder.limits import MAX_SAMPLED_OUTCOMES
from ponder.toolbox.moves import Context, Move

_MOST_BY_DEFAULT, _FEWEST_BY_DEFAULT, _CELLS_BY_DEFAULT = 100_000, 2_000, 20_000_000
_SHOWN = 300


def propose(goal: Question, context: Context) -> Iterator[Move]:
    require_mean(goal)
    yield Move("sample-complete.worlds", 30, work=lambda: _sample(goal, context))


def _sample(goal: Question, context: Context) -> Step:
    spec, asked = context.spec, names_in(*goal.targets)
    needed = ancestry(spec, goal.premise, asked)
    usual = min(max(_CELLS_BY_DEFAULT // (len(needed) + 1), _FEWEST_BY_DEFAULT), _MOST_BY_DEFAULT)
    points = [v.name for v in spec.variables if v.kind == "point" and v.name in needed]

    def read(worlds: Worlds) -> list[np.ndarray]:
        values = (worlds.value(target, in_floats=goal.kind == "expectation") for target in goal.targets)
        return [*values, *(worlds[name] for name in points)]

    drawn = draw_worlds(
        context.solver, goal.premise, asked, context.samples or usual, context.rng, read, goal.targets
    )
    places = {name: column[:_SHOWN] for name, column in zip(points, drawn.columns[len(goal.targets) :])}
    first = drawn.columns[0].astype(bool) if goal.kind == "probability" else drawn.columns[0]
    said = _indicators(goal, spec, drawn) if goal.kind == "distribution" else first
    shown = {"worlds": places, "outcomes": first[:_SHOWN]}
    return estimate("sample-complete.worlds", goal, spec, drawn, said, shown)


def _indicators(goal: Question, spec: Spec, drawn: Drawn) -> Iterator[tuple[Any, np.ndarray]]:
    """For each outcome, seen or only listed, whether each sample had it."""
    seen, places = distinct_rows(drawn.columns[: len(goal.targets)])
    listed = [spec[target.name].states if isinstance(target, Var) else () for target in goal.targets]
    if max(len(seen), math.prod(map(len, listed))) > MAX_SAMPLED_OUTCOMES:
        raise NotApplicable(f"the table would have more than {MAX_SAMPLED_OUTCOMES:,} rows to estimate")
    place = {row: index for index, row in enumerate(seen)}
    for row in list(product(*listed)) or sorted(seen, key=lambda row: [(type(v) is str, v) for v in row]):
        yield row if len(row) > 1 else row[0], places == place.get(row, -1)
