"""The registry of backends, and the solver that gives each task to the cheapest of them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TypeVar

from ponder.core.expressions import Expr, Premise, Question
from ponder.core.model import Spec, Variable
from ponder.core.model.likeness import has_pools
from ponder.core.model.logic import is_mostly_logic
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.backend import UNPLANNED, Backend, SolverTask
from ponder.inference.seeds import Seed
from ponder.inference.solutions import Marginal, Solution, Weight

if TYPE_CHECKING:
    from ponder.inference.discrete.compiled_query import CompiledQuery

Found = TypeVar("Found")


class Registration(NamedTuple):
    """A backend's class, or its place as "module:Class", and what is known of it without importing it.

    It is only imported for a model that it `suits`, and only once no other backend has offered to do a task
    for its `least_cost`. One that is not `automatic`, which may depend on the model, is used only when it is
    asked for by name.
    """

    backend: str | type[Backend]
    suits: Callable[[Spec], bool] = lambda spec: True
    least_cost: float = 0
    automatic: bool | Callable[[Spec], bool] = True

    def is_automatic(self, spec: Spec) -> bool:
        return self.automatic(spec) if callable(self.automatic) else self.automatic

    def load(self) -> type[Backend]:
        if not isinstance(self.backend, str):
            return self.backend
        module, _, name = self.backend.partition(":")
        return getattr(import_module(module), name)


BACKENDS = {
    "chains": Registration("ponder.inference.chains.backend:ChainBackend", lambda spec: bool(spec.process)),
    "geometry": Registration(
        "ponder.inference.geometry.backend:GeometryBackend",
        lambda spec: not spec.has_finite_draws and any(v.kind == "point" for v in spec.variables),
    ),
    "logic": Registration(
        "ponder.inference.logic.backend:LogicBackend", lambda spec: spec.has_finite_draws, -1, is_mostly_logic
    ),
    "counting": Registration("ponder.inference.counting.backend:CountingBackend", has_pools),
    "discrete": Registration(
        "ponder.inference.discrete.backend:DiscreteBackend", lambda spec: spec.has_finite_draws, UNPLANNED
    ),
    "continuous": Registration(
        "ponder.inference.continuous.backend:ContinuousBackend",
        lambda spec: not spec.has_finite_draws,
        UNPLANNED,
    ),
    "sampling": Registration("ponder.inference.sampling.backend:SamplingBackend", automatic=False),
}


class Solver:
    """Inference on one model. The model's observations hold in every call, and threads may share a solver.

    Each method takes the name of a `backend` to use that one alone.
    """

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._backends: dict[str, Backend] = {}

    def __reduce__(self) -> tuple[type[Solver], tuple[Spec]]:
        return Solver, (self.spec,)

    def solve(
        self,
        question: Question,
        numbers: NumberType = FLOATS,
        samples: int | None = None,
        seed: Seed = None,
        backend: str | None = None,
    ) -> Solution:
        """`samples` and `seed` matter only to an answer that is estimated."""
        task = SolverTask(*question, self, numbers, samples, seed)
        return self._first(task, backend, lambda chosen: chosen.solve(task))

    def weight(self, premise: Premise, numbers: NumberType = FLOATS, backend: str | None = None) -> Weight:
        task = SolverTask("weight", (), premise, self, numbers)
        return self._first(task, backend, lambda chosen: chosen.weight(task))

    def marginals(
        self, premise: Premise, numbers: NumberType = FLOATS, backend: str | None = None
    ) -> dict[str, Marginal]:
        task = SolverTask("marginals", (), premise, self, numbers)
        return self._first(task, backend, lambda chosen: chosen.marginals(task))

    def refuse(self, premise: Premise, backend: str | None = None) -> NoReturn:
        """Raise `ImpossibleEvidence`, with a minimal conflict, for a premise of weight 0."""
        task = SolverTask("conflict", (), premise, self)
        raise self._first(task, backend, lambda chosen: chosen.refuse(task))

    def compile(
        self,
        premise: Premise,
        targets: Sequence[Expr] = (),
        numbers: NumberType = FLOATS,
        free_choices: bool = False,
        backend: str | None = None,
    ) -> CompiledQuery:
        """The question as factors. With `free_choices`, each option of an open choice weighs 1."""
        task = SolverTask("factors", tuple(targets), premise, self, numbers)
        return self._first(task, backend, lambda chosen: chosen.compile(task, free_choices))

    def identify(self, names: Collection[str], premise: Premise) -> object:
        """Raise `NotIdentifiable` unless the data determine this effect. See `causes.CausalSolver`."""

    def reported(self, premise: Premise) -> Sequence[Variable]:
        """The variables that a result about all of them has."""
        return self.spec.visible

    @cached_property
    def trusting(self) -> Solver:
        """A solver that takes every table at its word."""
        return self

    @cached_property
    def without_observations(self) -> Solver:
        return Solver(replace(self.spec, observations=()))

    def backend(self, name: str) -> Backend:
        """This model's instance of a backend, which keeps whatever it has compiled."""
        if name not in self._backends:
            self._backends[name] = BACKENDS[name].load()(self.spec)
        return self._backends[name]

    def offers(self, task: SolverTask, only: str | None = None) -> Iterable[Backend]:
        """The backends that apply to a task, the cheapest first."""
        candidates = self._candidates if only is None else self._suited([only])
        if len(candidates) != 1:
            return self._by_cost(task, candidates)
        backend = self.backend(candidates[0][1])  # a small question would notice the time that ranking takes
        return () if backend.cost(task) is None else (backend,)

    def _by_cost(self, task: SolverTask, candidates: list[tuple[float, str]]) -> Iterator[Backend]:
        quotes: list[tuple[float, str, Backend]] = []
        for least_cost, name in candidates:
            while quotes and quotes[0][0] <= least_cost:
                yield heappop(quotes)[2]
            if (cost := (backend := self.backend(name)).cost(task)) is not None:
                heappush(quotes, (cost, name, backend))
        while quotes:
            yield heappop(quotes)[2]

    @cached_property
    def _candidates(self) -> list[tuple[float, str]]:
        if self.spec.process:  # the others would take its first steps for all of it
            return self._suited(["chains"])
        return self._suited([name for name, entry in BACKENDS.items() if entry.is_automatic(self.spec)])

    def _suited(self, names: list[str]) -> list[tuple[float, str]]:
        return sorted((BACKENDS[name].least_cost, name) for name in names if BACKENDS[name].suits(self.spec))

    def _first(self, task: SolverTask, only: str | None, work: Callable[[Backend], Found]) -> Found:
        """If no backend succeeds, the first `TooLarge` is raised, or else the last reason for declining."""
        refusal: NotApplicable | TooLarge | None = None
        for backend in self.offers(task, only):
            try:
                return work(backend)
            except (NotApplicable, TooLarge) as error:
                if not isinstance(refusal, TooLarge):
                    refusal = error.with_traceback(None)  # or its tables would stay in memory
        raise refusal or NotApplicable(f"{only or 'inference'} does not apply to this question")
