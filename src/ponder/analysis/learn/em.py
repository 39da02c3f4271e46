"""Expectation-maximisation: count what the blanks are expected to hide, estimate again, and repeat."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.learn.families import LearntTable, complete_counts, normalised, with_tables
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


def _start(family: LearntTable, data: DistinctRows, rng: np.random.Generator) -> np.ndarray:
    """The complete cases, and one more case shaped like the model's row. Noise keeps every cell above zero,
    and tells apart the states of a variable that is never seen."""
    noise = rng.dirichlet(np.ones(family.table.shape[-1]), family.table.shape[:-1])
    guess = (1 - _JITTER) * family.table + _JITTER * noise
    return normalised(complete_counts(family, data) + guess, guess)


class _Expectation:
    """The expected counts of the cases under any tables for the families."""

    def __init__(self, spec: Spec, families: list[LearntTable], data: DistinctRows, premise: Premise) -> None:
        solver = Solver(with_tables(spec, families))
        names = [*data.names, *(family.names[-1] for family in families)]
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
        compiled = self.compiled.with_tables(dict(zip(self.places, tables)))
        batch = compiled.expected_counts(self.columns, self.states, self.data.weights, self.plans)
        if (impossible := batch.log_totals == -math.inf).any():
            hint = "it contradicts a definition, a distribution that is kept, or what is given"
            raise self.data.error(impossible, "cannot happen, whatever is learnt", hint)
        assert batch.counts is not None
        return [batch.counts[place] for place in self.places], float(batch.log_totals @ self.data.weights)


def fit_by_em(
    spec: Spec, families: list[LearntTable], data: DistinctRows, premise: Premise, settings: Settings
) -> EMResult:
    rng = np.random.default_rng(settings.seed)
    tables = [_start(family, data, rng) for family in families]
    expect = _Expectation(spec, [f._replace(table=t) for f, t in zip(families, tables)], data, premise)
    counts, log_likelihood = expect(tables)
    history, converged = [log_likelihood], False
    with progress("Learning by EM", None) as advance:
        while not converged and len(history) <= settings.iterations:
            before, tables = counts, estimate(families, counts, settings.prior)
            counts, log_likelihood = expect(tables)
            history.append(log_likelihood)
            moved = max(np.abs(new - old).max() for new, old in zip(counts, before))
            converged = bool(moved <= settings.tolerance * data.weights.sum())
            advance(1)
    return EMResult(tables, counts, history, converged)
