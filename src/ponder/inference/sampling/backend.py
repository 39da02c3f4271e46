"""Estimates from complete worlds that are drawn given the premise. It is used only when asked for."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from ponder.core.expressions import Var, names_in
from ponder.errors import NotApplicable
from ponder.inference.backend import UNPLANNED, Backend, SolverTask
from ponder.inference.relevance import ancestry
from ponder.inference.sampling.estimates import distinct_rows, estimate_mean, estimate_table
from ponder.inference.sampling.forward import Worlds
from ponder.inference.sampling.sampler import Drawn, draw_worlds
from ponder.inference.seeds import generator
from ponder.inference.solutions import Outcome, Solution
from ponder.limits import MAX_SAMPLED_OUTCOMES

_MOST_BY_DEFAULT, _FEWEST_BY_DEFAULT, _CELLS_BY_DEFAULT = 100_000, 2_000, 20_000_000


class SamplingBackend(Backend):
    def cost(self, task: SolverTask) -> float | None:
        applies = task.kind in ("probability", "distribution", "expectation", "marginals")
        return UNPLANNED if applies and not task.numbers.is_exact else None

    def solve(self, task: SolverTask) -> Solution:
        """Its `working` is an `Estimate`, whose columns are the targets and then the points that were
        drawn."""
        targets, asked = task.targets, names_in(*task.targets)
        needed = ancestry(self.spec, task.premise, asked)
        points = [v.name for v in self.spec.variables if v.kind == "point" and v.name in needed]
        usual = min(max(_CELLS_BY_DEFAULT // (len(needed) + 1), _FEWEST_BY_DEFAULT), _MOST_BY_DEFAULT)

        def read(worlds: Worlds) -> list[np.ndarray]:
            values = [worlds.value(target, in_floats=task.kind == "expectation") for target in targets]
            return [*values, *(worlds[name] for name in points)]

        rng = generator(task.seed, requested=True)
        drawn = draw_worlds(task.solver, task.premise, asked, task.samples or usual, rng, read, targets)
        if task.kind == "distribution":
            return estimate_table(drawn, self._indicators(task, drawn)).solution()
        values = drawn.columns[0].astype(bool) if task.kind == "probability" else drawn.columns[0]
        return estimate_mean(task.question, drawn, values).solution()

    def _indicators(self, task: SolverTask, drawn: Drawn) -> Iterator[tuple[Outcome, np.ndarray]]:
        """For each outcome that was seen, or that the targets list, whether each sample had it."""
        seen, places = distinct_rows(drawn.columns[: len(task.targets)])
        listed = [self.spec[target.name].states if isinstance(target, Var) else () for target in task.targets]
        if max(len(seen), math.prod(map(len, listed))) > MAX_SAMPLED_OUTCOMES:
            raise NotApplicable(f"the table would have more than {MAX_SAMPLED_OUTCOMES:,} rows to estimate")
        place = {row: index for index, row in enumerate(seen)}
        for row in list(product(*listed)) or sorted(seen, key=lambda row: [(type(v) is str, v) for v in row]):
            yield row if len(row) > 1 else row[0], places == place.get(row, -1)
