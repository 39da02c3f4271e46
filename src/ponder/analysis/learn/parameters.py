"""Parameter learning, and the record of how it went."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.learn.em import EMResult, estimate, fit_by_em
from ponder.analysis.learn.families import (
    LearntTable,
    complete_counts,
    find_families,
    informative_rows,
    rows_reached,
    with_experience,
    with_learnt,
    with_tables,
)
from ponder.analysis.learn.settings import Settings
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
    used. A row in `unestimated` is what the `prior` and the `experience` alone make it.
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
    learnt, needed = {f.names[-1] for f in families}, {name for f in families for name in f.names}
    is_plain = not premise.names() and not spec.observations
    return is_plain and learnt == needed == set(data.names) and bool((data.states != BLANK).all())


def _fit_by_counting(families: list[LearntTable], data: DistinctRows, prior: float) -> EMResult:
    counts = [complete_counts(family, data) for family in families]
    tables = estimate(families, counts, prior)
    log_likelihood = math.fsum(c[c > 0] @ np.log(table[c > 0]) for c, table in zip(counts, tables))
    return EMResult(tables, counts, [log_likelihood], True)


def _unreached(
    spec: Spec, families: list[LearntTable], data: DistinctRows, premise: Premise
) -> list[np.ndarray]:
    soft = (likelihood.name for likelihood in premise.likelihoods)
    given = {*names_in(*premise.findings, *spec.observations), *soft}
    informative = informative_rows(with_tables(spec, families), data, given)
    return [~rows_reached(family, data, informative[family.names[-1]]) for family in families]


def _named(spec: Spec, family: LearntTable, rows: np.ndarray) -> Iterator[Gap]:
    for row in np.argwhere(rows).tolist():
        yield Gap(family.names[-1], {name: spec[name].states[s] for name, s in zip(family.names, row)})


def learn(
    spec: Spec,
    data: DistinctRows,
    premise: Premise,
    settings: Settings,
    only: Collection[str] | None = None,
    experience: float = 0.0,
) -> tuple[Spec, LearningRecord]:
    """`premise` holds in every case. Each row of the model's own tables is worth `experience` cases."""
    families = find_families(spec, only, premise.intervened)
    if not families:
        raise ModelError("the model has no table to learn")
    if experience:
        families = with_experience(spec, families, float(experience))
    data = data._replace(states=np.asfortranarray(data.states))  # all but the E step read it by columns
    _refuse_unknown_choices(spec, data, premise)
    is_complete = _is_complete(spec, families, data, premise)
    if is_complete:
        fit = _fit_by_counting(families, data, settings.prior)
    else:
        fit = fit_by_em(spec, families, data, premise, settings)

    learnt, unestimated = list[LearntTable](), list[Gap]()
    unreached = [np.False_] * len(families) if is_complete else _unreached(spec, families, data, premise)
    for family, table, counts, rows in zip(families, fit.tables, fit.counts, unreached):
        rows = rows | (counts.sum(axis=-1) == 0)
        # EM only drifts towards these values, from wherever it started.
        (default,) = estimate([family], [np.zeros(table.shape)], settings.prior)
        learnt.append(family._replace(table=np.where(rows[..., None], default, table)))
        unestimated += _named(spec, family, rows)
    names = [family.names[-1] for family in families]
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
        learnt=names,
        unseen=[name for name in names if name not in data.names and name not in premise.names()],
        ignored=data.ignored,
        unestimated=unestimated,
        experience=float(experience),
    )
    return with_learnt(spec, learnt), report
