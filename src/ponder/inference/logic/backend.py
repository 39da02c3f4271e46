"""The backend for logic. It chooses a method, and turns to elimination where that would be quicker."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import localcontext
from functools import cache, cached_property, partial
from heapq import nlargest
from typing import TypeVar

from ponder.core.expressions import Var, names_in
from ponder.core.model import Dealt, Free, Joint, NoisyMax, Spec
from ponder.core.model.logic import MANY_FINDINGS, MANY_GATES, is_mostly_clauses, nested_gates, wide_findings
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.backend import UNPLANNED, Backend, SolverTask
from ponder.inference.logic.diagnosis import TwoLayers
from ponder.inference.logic.diagnosis_backend import DiagnosisBackend
from ponder.inference.logic.gate_backend import GateBackend, warm_up
from ponder.inference.logic.weights import WIDE
from ponder.inference.relevance import ancestry
from ponder.inference.solutions import Marginal, Solution, Weight
from ponder.runtime.collector import collector_paused

__all__ = ["LogicBackend", "warm_up"]

Found = TypeVar("Found")

_FIRST, _LAST = -1, 3 * UNPLANNED
_WORTH_PLANNING = 4e8  # operations, which take about twice as long as it does to plan an elimination
_GAIN_OF_PLANNING = 10  # how many times cheaper than a greedy order a plan may well be
_PASSES = 10


class _CheaperByEliminationError(Exception):
    """A method has taken, or is about to take, longer than elimination would."""


class LogicBackend(Backend):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._layers = cache(partial(TwoLayers, spec))

    @cached_property
    def _parts(self) -> tuple[set[str], set[str]]:
        return nested_gates(self.spec), wide_findings(self.spec)

    def cost(self, task: SolverTask) -> float | None:
        if task.kind in ("density", "factors") or task.numbers not in (FLOATS, FRACTIONS):
            return None
        if any(isinstance(self.spec[name].cpd, (Joint, Dealt, Free)) for name in task.premise.intervened):
            return None  # elimination says why these cannot be set
        if self.spec.potentials:
            return _FIRST if is_mostly_clauses(self.spec) else _LAST
        gates, findings = map(self._relevant(task).intersection, self._parts)
        return _FIRST if len(gates) >= MANY_GATES or len(findings) >= MANY_FINDINGS else _LAST

    def solve(self, task: SolverTask) -> Solution:
        return self._by_the_best(task, lambda backend: backend.solve(task))

    def weight(self, task: SolverTask) -> Weight:
        return self._by_the_best(task, lambda backend: backend.weight(task))

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        return self._by_the_best(task, lambda backend: backend.marginals(task))

    def _relevant(self, task: SolverTask) -> set[str]:
        return ancestry(self.spec, task.premise, _asked(task))

    def _by_the_best(self, task: SolverTask, work: Callable[[Backend], Found]) -> Found:
        by_elimination = cache(partial(_elimination_operations, task))

        def compare(operations: float, estimate: Callable[[], float] | None = None) -> None:
            may_pay = operations > _WORTH_PLANNING or (
                estimate and estimate() < _GAIN_OF_PLANNING * operations
            )
            if may_pay and by_elimination() < operations:
                raise _CheaperByEliminationError

        if self.cost(task) == _FIRST:
            with suppress(_CheaperByEliminationError):
                return self._by_logic(task, work, compare)
            with suppress(TooLarge):
                return work(task.solver.backend("discrete"))
        return self._by_logic(task, work, lambda *_: None)

    def _by_logic(
        self, task: SolverTask, work: Callable[[Backend], Found], compare: Callable[..., None]
    ) -> Found:
        relevant = self._relevant(task)
        with localcontext(WIDE), collector_paused():
            if not self.spec.potentials and any(type(self.spec[name].cpd) is NoisyMax for name in relevant):
                try:
                    return work(DiagnosisBackend(self._layers(task.numbers), compare))
                except NotApplicable:
                    gates, findings = map(relevant.intersection, self._parts)
                    if len(findings) > len(gates):  # a diagram would take long, and then give up too
                        raise
            return work(GateBackend(self.spec, compare))


def _asked(task: SolverTask) -> Sequence[str]:
    if task.kind == "marginals":
        return [variable.name for variable in task.solver.spec.visible if variable.states]
    return names_in(*task.targets)


def _elimination_operations(task: SolverTask) -> float:
    """Marginals and the terms of a mean take several passes, for which that of the largest variable
    stands."""
    targets, passes = task.targets, 1
    if task.kind in ("marginals", "expectation"):
        sizes = dict[str, float]()
        for variable in task.solver.spec.parents_first:
            sizes[variable.name] = 1.0 + sum(map(sizes.__getitem__, variable.parents))
        targets, passes = tuple(map(Var, nlargest(1, _asked(task), sizes.__getitem__))), _PASSES
    try:
        return passes * task.solver.compile(task.premise, targets).plan().operations
    except TooLarge:
        return math.inf
