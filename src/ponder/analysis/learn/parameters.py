"""Parameter learning, and the record of how it went."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.learn.em import EMResult, estimate, fit_by_em
from ponder.analysis.learn.families import (
    LearntTable,
    complete_counts,
    find_families,
    informative_rows,
    learnt_cpds,
    members_of,
    rows_reached,
    with_experience,
    with_tables,
)
from ponder.analysis.learn.rules import Rule
from ponder.analysis.learn.settings import Settings
from ponder.analysis.learn.unseen import marked
from ponder.core.expressions import Premise, State, names_in, show_name, state_label
from ponder.core.model import Spec
from ponder.errors import ModelError
from ponder.formats.datasets.cells import BLANK


class Gap(NamedTuple):
    """A row of a variable's table that no case says anything about."""

    variable: str
    parents: dict[str, State]


@dataclass(frozen=True)
class LearningRecord:
    """`method` is "counting" or "EM"; `history` has the log-likelihood before and after each iteration.

    `blank` is the share of blank cells. `unseen` variables have no column, and `ignored` columns were not
    used. A row in `unestimated` is what the `prior` and the `experience` alone make it. `shared` has
    the members of a family that each table such as `x[t]` stands for. If the `cases` are steps,
    `sequences` says of how many.
    """

    cases: int
    blank: float
    method: str
    prior: float
    iterations: int
    converged: bool
    log_likelihood: float
    history: list[float]
    learnt: list[str]
    unseen: list[str]
    ignored: list[str]
    unestimated: list[Gap]
    experience: float = field(default=0.0, kw_only=True)
    sequences: int = field(default=0, kw_only=True)
    shared: dict[str, list[str]] = field(default_factory=dict, kw_only=True)

    def to_json(self) -> dict[str, object]:
        gaps = [
            {"variable": gap.variable, "parents": {name: state_label(s) for name, s in gap.parents.items()}}
            for gap in self.unestimated
        ]
        return asdict(replace(self, unestimated=[])) | {"unestimated": gaps}


def _refuse_unknown_choices(spec: Spec, data: DistinctRows, premise: Premise) -> None:
    for variable in spec.variables:
        is_open = variable.is_choice and variable.name not in premise.names()
        if is_open and (blank := data.column(variable.name) == BLANK).any():
            hint = "a choice has no distribution by which to fill it in"
            raise data.error(
                blank, f"does not say which option of {show_name(variable.name)} was chosen", hint
            )


def _is_complete(spec: Spec, families: list[LearntTable], data: DistinctRows, premise: Premise) -> bool:
    """Whether the cases show every learnt variable and nothing else, so that counting is all there is."""
    families = members_of(families)
    learnt, needed = {f.names[-1] for f in families}, {name for f in families for name in f.names}
    is_plain = not premise.names() and not spec.observations
    return is_plain and learnt == needed == set(data.names) and bool((data.states != BLANK).all())


def fit_by_counting(families: list[LearntTable], counts: list[np.ndarray], prior: float) -> EMResult:
    tables = estimate(families, counts, prior)
    log_likelihood = math.fsum(c[c > 0] @ np.log(table[c > 0]) for c, table in zip(counts, tables))
    return EMResult(tables, counts, [log_likelihood], True)


def _informative(
    spec: Spec, families: list[LearntTable], data: DistinctRows, premise: Premise
) -> dict[str, np.ndarray]:
    soft = (likelihood.name for likelihood in premise.likelihoods)
    given = {*names_in(*premise.findings, *spec.observations), *soft}
    return informative_rows(with_tables(spec, families), data, given)


def _reached(family: LearntTable, data: DistinctRows, informative: Mapping[str, np.ndarray]) -> np.ndarray:
    return family.pooled(
        np.broadcast_to(
            rows_reached(member, data, informative[member.names[-1]])[..., None], member.table.shape
        )
        for member in family.members()
    )


def labels_of(families: list[LearntTable], rules: Sequence[Rule]) -> list[list[str]]:
    labels = {variable.name: rule.labels for rule in rules for variable in rule.variables}
    return [[labels.get(f.names[-1], {}).get(name, name) for name in f.names] for f in families]


def users_of(spec: Spec, families: list[LearntTable], labels: list[list[str]]) -> dict[str, list[str]]:
    """The variables that use each table, in the model's order."""
    place = {name: at for at, name in enumerate(spec.by_name)}
    return {
        shown[-1]: sorted((member.names[-1] for member in family.members()), key=place.__getitem__)
        for family, shown in zip(families, labels)
    }


def settled(
    spec: Spec, families: list[LearntTable], fit: EMResult, prior: float, labels: Sequence[Sequence[str]]
) -> tuple[list[LearntTable], list[Gap]]:
    """The fitted tables, and their rows that have no counts. `labels` stand for each table's `names`."""
    learnt, gaps = list[LearntTable](), list[Gap]()
    for family, table, counts, shown in zip(families, fit.tables, fit.counts, labels):
        rows = counts.sum(axis=-1) == 0
        # EM only drifts towards these values, from wherever it started.
        (default,) = estimate([family], [np.zeros(table.shape)], prior)
        learnt.append(family._replace(table=np.where(rows[..., None], default, table)))
        for row in np.argwhere(rows).tolist():
            states = (spec[name].states[at] for name, at in zip(family.names, row))
            gaps.append(Gap(shown[-1], dict(zip(shown, states))))
    return learnt, gaps


def learn(
    spec: Spec,
    data: DistinctRows,
    premise: Premise,
    settings: Settings,
    only: Collection[str] | None = None,
    experience: float = 0.0,
    rules: Sequence[Rule] = (),
) -> tuple[Spec, LearningRecord]:
    """`premise` holds in every case. Each row of the model's own tables is worth `experience` cases."""
    families = find_families(spec, only, premise.intervened, rules)
    if not families:
        raise ModelError("the model has no table to learn")
    if experience:
        families = with_experience(spec, families, float(experience))
    data = replace(data, states=np.asfortranarray(data.states))  # all but the E step read it by columns
    _refuse_unknown_choices(spec, data, premise)
    is_complete = _is_complete(spec, families, data, premise)
    if is_complete:
        fit = fit_by_counting(families, [complete_counts(f, data) for f in families], settings.prior)
    else:
        informative = _informative(spec, families, data, premise)
        fit = fit_by_em(spec, families, data, premise, settings, informative)
        reached = (_reached(family, data, informative) > 0 for family in families)
        fit = fit._replace(counts=list(map(np.multiply, fit.counts, reached)))

    labels = labels_of(families, rules)
    learnt, unestimated = settled(spec, families, fit, settings.prior, labels)
    users = users_of(spec, families, labels)
    known = {*compress(data.names, (data.states != BLANK).any(axis=0)), *premise.names()}
    blanks = (data.states == BLANK).sum(axis=1) / max(1, len(data.names))
    report = LearningRecord(
        cases=data.cases,
        blank=float(np.average(blanks, weights=data.weights)),
        method="counting" if is_complete else "EM",
        prior=settings.prior,
        iterations=len(fit.history) - 1,
        converged=fit.converged,
        log_likelihood=fit.history[-1],
        history=fit.history,
        learnt=list(users),
        unseen=[label for label, names in users.items() if known.isdisjoint(names)],
        ignored=data.ignored,
        unestimated=unestimated,
        experience=float(experience),
        shared={label: names for label, names in users.items() if len(names) > 1},
    )
    cpds = learnt_cpds(spec, learnt)
    pooled = [name for names in users.values() if len(names) > 1 for name in names]
    return marked(spec.with_cpds(cpds, notices=()), data, premise, cpds, pooled), report
