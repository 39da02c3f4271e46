"""The backend for a model with a range to `inf`."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, TypeVar

from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.core.model.early_steps import named_in, near_horizon
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.backend import Backend, SolverTask
from ponder.inference.solutions import Solution, Weight
from ponder.inference.solver import Solver

if TYPE_CHECKING:
    from ponder.inference.chains.queries import ChainQuery
    from ponder.inference.discrete.compiled_query import CompiledQuery

Found = TypeVar("Found")

_MOST_VARIABLES = 50_000  # in the steps that are written out as a last resort


class ChainBackend(Backend):
    """A question about a few early steps goes to the other backends, on those steps written out."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        assert spec.process
        self.process = spec.process
        self._unrolled = lru_cache(2)(lambda horizon: Solver(spec.unrolled(horizon)))

    def cost(self, task: SolverTask) -> float | None:
        return 0

    def solve(self, task: SolverTask) -> Solution:
        return self._either(
            task,
            lambda solver: solver.solve(task.question, task.numbers, task.samples, task.seed),
            lambda query: query.solution(),
        )

    def weight(self, task: SolverTask) -> Weight:
        return self._either(
            task, lambda solver: solver.weight(task.premise, task.numbers), lambda query: query.weight()
        )

    def compile(self, task: SolverTask, free_choices: bool) -> CompiledQuery:
        if (horizon := self._horizon(task)) is None:
            raise NotApplicable("this needs a last step, and the question depends on the whole run")
        return self._unrolled(horizon).compile(task.premise, task.targets, task.numbers, free_choices)

    def _horizon(self, task: SolverTask) -> int | None:
        horizon = self.process.horizon(*task.targets, *self.spec.observations, *named_in(task.premise))
        return None if horizon is None else max(horizon, self.process.written)

    def _either(
        self, task: SolverTask, unrolled: Callable[[Solver], Found], chained: Callable[[ChainQuery], Found]
    ) -> Found:
        """If both ways fail, the chain's reason is given, since it names the state that is too large."""
        horizon = self._horizon(task)
        size = math.inf if horizon is None else (horizon - self.process.written) * len(self.process.template)
        is_early = near_horizon(self.spec, Question("probability", task.targets, task.premise)) is not None
        if is_early:
            with suppress(TooLarge):
                return unrolled(self._unrolled(horizon))
        from ponder.inference.chains.queries import ChainQuery

        try:
            return chained(ChainQuery(self, task))
        except (NotApplicable, TooLarge):
            if size <= _MOST_VARIABLES and not is_early:
                with suppress(NotApplicable, TooLarge):
                    return unrolled(self._unrolled(horizon))
            raise

    @cached_property
    def static(self) -> Solver:
        """For what is settled before the first step."""
        return Solver(replace(self.spec, process=None, observations=()))
