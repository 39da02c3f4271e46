"""The one place that decides whether a model with unseen variables may answer a question about an effect."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ponder.core.expressions import FALSE, Expr, Premise, Question, Value, World, names_in, show_name
from ponder.core.model import Choice, Defined, Spec, Table, Variable
from ponder.core.model.horizons import bounded
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.errors import NotIdentifiable, listing
from ponder.inference.causes.estimands import Effect, Estimand, estimands
from ponder.inference.causes.graph import CausalGraph
from ponder.inference.causes.positivity import Positivity
from ponder.inference.relevance import intervened
from ponder.inference.seeds import Seed
from ponder.inference.solutions import Marginal, Solution
from ponder.inference.solver import Solver

if TYPE_CHECKING:
    from ponder.inference.discrete.compiled_query import CompiledQuery

_REMEMBERED = 4_096  # the rows of a data set ask about few effects, many times


class Identification(NamedTuple):
    """`spare` has states for the variables that the formula mentions and that make no difference to it."""

    graph: CausalGraph
    effect: Effect
    estimand: Estimand
    spare: World


class CausalSolver(Solver):
    """Every set of tables that fits the data gives the same answer to an effect that is identified. So this
    answers as any solver does, or not at all."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.trusting = Solver(spec)
        self._choices = {variable.name for variable in spec.variables if variable.is_choice}
        self._pruned = lru_cache(_REMEMBERED)(self._prune)
        self._identified = lru_cache(_REMEMBERED)(self._find_formula)

    def __reduce__(self) -> tuple[type[Solver], tuple[Spec]]:
        return CausalSolver, (self.spec,)

    @cached_property
    def _positivity(self) -> Positivity:
        return Positivity(self.spec)

    def solve(
        self,
        question: Question,
        numbers: NumberType = FLOATS,
        samples: int | None = None,
        seed: Seed = None,
        backend: str | None = None,
    ) -> Solution:
        self.identify(names_in(*question.targets), question.premise)
        return self.trusting.solve(question, numbers, samples, seed, backend)

    def marginals(
        self, premise: Premise, numbers: NumberType = FLOATS, backend: str | None = None
    ) -> dict[str, Marginal]:
        tables = self.trusting.marginals(premise, numbers, backend)
        names = [variable.name for variable in self.reported(premise) if variable.name in tables]
        for name in names:
            self.identify([name], premise)
        return {name: tables[name] for name in names}

    def compile(
        self,
        premise: Premise,
        targets: Sequence[Expr] = (),
        numbers: NumberType = FLOATS,
        free_choices: bool = False,
        backend: str | None = None,
    ) -> CompiledQuery:
        self.identify(names_in(*targets), premise)
        return self.trusting.compile(premise, targets, numbers, free_choices, backend)

    def reported(self, premise: Premise) -> Sequence[Variable]:
        is_effect = self._is_effect(premise)
        return [variable for variable in self.spec.visible if not (is_effect and variable.unseen)]

    def _is_effect(self, premise: Premise) -> bool:
        """A choice that was made knowing only what the data showed is as good as an observation."""
        done = [self.spec[name] for name in intervened(self.spec, premise)]
        return any(not v.is_choice or any(self.spec[known].unseen for known in v.parents) for v in done)

    def identify(self, names: Collection[str], premise: Premise) -> Identification | None:
        """None if the answer needs no formula, as when it rests only on tables that are taken at their
        word."""
        if not (outside := self._choices.union(premise.intervened)):
            return None
        spec, known = self.spec, self.spec.known_values(premise)
        if spec.process:
            if self._is_effect(premise):
                CausalSolver(bounded(spec, names, premise)).identify(names, premise)
            return None
        weighed = (name for potential in spec.potentials for name in potential.names)
        named = dict.fromkeys((*names, *premise.names(), *names_in(*spec.observations), *weighed))
        # Evidence that fixes no one variable can be read off the joint distribution of those that it names.
        outcomes = tuple(name for name in named if name not in known and name not in outside)
        conditions = tuple(name for name in named if name in known and name not in outside)
        relevant = spec.ancestors(outcomes + conditions, outside)
        causes = tuple(v.name for v in spec.parents_first if v.name in relevant and v.name in outside)
        if known.keys() >= set(names) or (known.keys() >= set(causes) and not self._is_effect(premise)):
            return None
        if tried := [n for n in causes if spec[n].stated and spec[n].gaps != FALSE and spec[n].parents]:
            # These were set in every case, so in the data they had no causes.
            cut = spec.with_cpds({name: Table((), np.ones(len(spec[name].states))) for name in tried})
            CausalSolver(cut).identify(names, premise)
            return None
        _, effect = self._pruned(Effect(outcomes, causes, conditions))
        try:
            return self._identified(effect, tuple((n, known[n]) for n in chain(*effect) if n in known))
        except NotIdentifiable:
            if self.is_stated(relevant - outside):
                return None
            if known.keys() >= set(causes) and self.weight(premise).log == -math.inf:
                self.refuse(premise)
            raise

    def is_stated(self, names: Collection[str]) -> bool:
        """Whether none of their tables was learnt with an unseen variable in it, or with gaps."""
        spec = self.spec
        return all(
            variable.gaps == FALSE
            and (
                variable.stated
                or isinstance(variable.cpd, (Defined, Choice))
                or not any(spec[n].unseen for n in (variable.name, *spec.visible_sources(variable.parents)))
            )
            for variable in map(spec.__getitem__, names)
        )

    def _prune(self, effect: Effect) -> tuple[CausalGraph, Effect]:
        """Without the conditions that have no bearing on the outcomes, and the causes of those alone."""
        outcomes, causes, conditions = effect
        graph = CausalGraph(self.spec, outcomes + causes + conditions)
        for name in effect.conditions:
            others = tuple(other for other in conditions if other != name)
            conditions = conditions if graph.open_path([name], outcomes, causes + others, causes) else others
        relevant = self.spec.ancestors(outcomes + conditions, causes)
        pruned = Effect(outcomes, tuple(name for name in causes if name in relevant), conditions)
        return (graph, effect) if pruned == effect else self._pruned(pruned)

    def _find_formula(self, effect: Effect, values: tuple[tuple[str, Value], ...]) -> Identification:
        (graph, (outcomes, causes, conditions)), known = self._pruned(effect), dict(values)
        if unseen := [show_name(n) for n in outcomes + causes + conditions if self.spec[n].unseen]:
            raise NotIdentifiable(
                f"the data do not determine an effect that involves {listing(unseen)}, which no case showed",
                hint=f"learn from cases that show {listing(unseen)}, or ask about the other variables",
            )
        ranging, refusals = tuple(name for name in causes + outcomes if name not in known), []
        for estimand in estimands(graph, effect):
            try:
                spare = self._positivity.require(estimand.formula, known, ranging)
                return Identification(graph, effect, estimand, spare)
            except NotIdentifiable as refusal:
                refusals.append(refusal)
        raise refusals[0]
