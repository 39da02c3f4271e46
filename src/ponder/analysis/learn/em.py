"""Expectation-maximisation: count what the blanks are expected to hide, estimate again, and repeat."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.learn.families import (
    LearntTable,
    complete_counts,
    is_counted,
    members_of,
    normalised,
    with_tables,
)
from ponder.analysis.learn.settings import Settings
from ponder.core.expressions import Premise, Var, show_name
from ponder.core.model import Spec
from ponder.errors import ModelError
from ponder.inference.discrete.elimination.batches import Plans
from ponder.inference.solver import Solver
from ponder.runtime.progress import progress

_JITTER = 0.1


class EMResult(NamedTuple):
    """`history` has the log-likelihood at the start and after each iteration."""

    tables: list[np.ndarray]
    counts: list[np.ndarray]
    history: list[float]
    converged: bool


def estimate(families: Sequence[LearntTable], counts: Sequence[np.ndarray], prior: float) -> list[np.ndarray]:
    return [normalised(count + f.seen + prior * f.span, f.table) for f, count in zip(families, counts)]


def start_of(family: LearntTable, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The complete cases' counts, and one more case shaped like the model's row. Noise keeps every cell
    above zero, and tells apart the states of a variable that is never seen."""
    noise = rng.dirichlet(np.ones(family.table.shape[-1]), family.table.shape[:-1])
    guess = (1 - _JITTER) * family.table + _JITTER * noise
    return normalised(counts + guess, guess)


class _Expectation:
    """The expected counts of the cases under any tables for the families."""

    def __init__(
        self,
        spec: Spec,
        shared: list[LearntTable],
        data: DistinctRows,
        premise: Premise,
        informative: Mapping[str, np.ndarray],
    ) -> None:
        solver, families = Solver(with_tables(spec, shared)), members_of(shared)
        # A member that is shown or says nothing would only drag its rule's table towards the last estimate.
        self.counted = {
            member.names[-1]: complete_counts(member, data)
            for member in members_of(family for family in shared if family.uses)
            if is_counted(member, data, informative[member.names[-1]])
        }
        self.shared, self.names = shared, [family.names[-1] for family in families]
        names = [*data.names, *self.names]
        compiled = solver.compile(premise, list(map(Var, names)), free_choices=True)
        if compiled.log_weight() == -math.inf:
            solver.refuse(premise)
        if compiled.kind == "estimate":
            raise ModelError("learning needs exact inference, and this model can only be sampled")
        self.compiled, factors = compiled, compiled.factors
        place_of = {factor.child: place for place, factor in enumerate(factors)}
        self.places = [place_of.get(compiled.number[family.names[-1]], -1) for family in families]
        for family, place in zip(families, self.places):
            if place < 0 or factors[place].table.shape != family.table.shape:
                raise ModelError(f"the table of {show_name(family.names[-1])} cannot be learnt")
        self.data, self.columns = data, [compiled.number[name] for name in data.names]
        self.states = data.states.astype(np.int32, order="C")
        self.plans: Plans = {}

    def __call__(self, tables: list[np.ndarray]) -> tuple[list[np.ndarray], float]:
        members = members_of(family._replace(table=table) for family, table in zip(self.shared, tables))
        compiled = self.compiled.with_tables({at: member.table for at, member in zip(self.places, members)})
        batch = compiled.expected_counts(self.columns, self.states, self.data.weights, self.plans)
        if (impossible := batch.log_totals == -math.inf).any():
            hint = "it contradicts a definition, a distribution that is kept, or what is given"
            raise self.data.error(impossible, "cannot happen, whatever is learnt", hint)
        assert batch.counts is not None
        counts = (self.counted.get(name, batch.counts[at]) for name, at in zip(self.names, self.places))
        return [family.pooled(counts) for family in self.shared], float(batch.log_totals @ self.data.weights)


def fit_by_em(
    spec: Spec,
    families: list[LearntTable],
    data: DistinctRows,
    premise: Premise,
    settings: Settings,
    informative: Mapping[str, np.ndarray],
) -> EMResult:
    rng = np.random.default_rng(settings.seed)
    tables = [start_of(family, complete_counts(family, data), rng) for family in families]
    started = [family._replace(table=table) for family, table in zip(families, tables)]
    expect = _Expectation(spec, started, data, premise, informative)
    return iterate(families, tables, expect, settings, data.weights.sum())


def iterate(
    families: list[LearntTable],
    tables: list[np.ndarray],
    expect: Callable[[list[np.ndarray]], tuple[list[np.ndarray], float]],
    settings: Settings,
    cases: float,
) -> EMResult:
    """From these `tables` on. `expect` gives the expected counts and the log-likelihood under some tables."""
    counts, log_likelihood = expect(tables)
    history, converged = [log_likelihood], False
    with progress("Learning by EM", None) as advance:
        while not converged and len(history) <= settings.iterations:
            before, tables = counts, estimate(families, counts, settings.prior)
            counts, log_likelihood = expect(tables)
            history.append(log_likelihood)
            moved = max(np.abs(new - old).max() for new, old in zip(counts, before))
            converged = bool(moved <= settings.tolerance * cases)
            advance(1)
    return EMResult(tables, counts, history, converged)
