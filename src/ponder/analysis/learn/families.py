"""The distributions to be learnt, each as one conditional table, and what the rows show of each."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.learn.rules import Rule
from ponder.core.expressions import show_name
from ponder.core.model import CPD, Free, Joint, NoisyMax, Spec, Table, Variable
from ponder.errors import ModelError, TooLarge
from ponder.formats.datasets.cells import BLANK
from ponder.limits import MAX_LEARNT_CELLS
from ponder.runtime.frozen import frozen_array


class LearntTable(NamedTuple):
    """`names` are the parents, then the variable. One cell stands for `span` cells of the model's table.

    `seen` has the counts that the model's own table stands for, before any case. A table that the members
    of a family share has the `names` of each in `uses`, with its `cells` as in `rules.Use`.
    """

    names: tuple[str, ...]
    table: np.ndarray
    span: int = 1
    seen: np.ndarray | float = 0.0
    uses: Sequence[tuple[tuple[str, ...], np.ndarray | None]] = ()

    def members(self) -> list[LearntTable]:
        """The table of each variable that uses this one."""
        table = frozen_array(self.table)
        uses = self.uses or [(self.names, None)]
        return [LearntTable(names, table if cells is None else table.ravel()[cells]) for names, cells in uses]

    def pooled(self, counts: Iterable[np.ndarray]) -> np.ndarray:
        """The sum of the counts of the `members`."""
        total = np.zeros(self.table.shape)
        for (_, cells), count in zip(self.uses or [((), None)], counts):
            total.ravel()[slice(None) if cells is None else cells.ravel()] += count.ravel()
        return total


def members_of(families: Iterable[LearntTable]) -> list[LearntTable]:
    return [member for family in families for member in family.members()]


def _refuse_large(spec: Spec, names: tuple[str, ...]) -> tuple[int, ...]:
    shape = tuple(len(spec[name].states) for name in names)
    if math.prod(shape) > MAX_LEARNT_CELLS:
        raise TooLarge(
            f"the full table of {show_name(names[-1])} would have over {MAX_LEARNT_CELLS:,} cells",
            hint="name the variables to learn with --only (only= in Python)",
        )
    return shape


def _chain(spec: Spec, joint: Joint) -> list[LearntTable]:
    """A joint table as each member given those before it. With the prior scaled by `span`, the product of
    the estimates is the estimate of the joint table."""
    dense = np.zeros(_refuse_large(spec, joint.names))
    dense[tuple(joint.rows.T)] = joint.probabilities
    families = []
    for count in range(1, dense.ndim + 1):
        margin = dense.sum(axis=tuple(range(count, dense.ndim)))
        table = normalised(margin, np.full(margin.shape, 1 / margin.shape[-1]))
        families.append(LearntTable(joint.names[:count], table, dense.size // margin.size))
    return families


def normalised(weights: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, taken from `otherwise` where they have no weight."""
    totals = weights.sum(axis=-1, keepdims=True)
    return np.divide(weights, totals, out=otherwise.copy(), where=totals > 0)


def _families_of(variable: Variable, spec: Spec) -> list[LearntTable]:
    cpd, names = variable.cpd, (*variable.parents, variable.name)
    if isinstance(cpd, Table):
        return [LearntTable(names, cpd.probabilities)]
    if isinstance(cpd, NoisyMax):
        _refuse_large(spec, names)
        return [LearntTable(names, cpd.expanded())]
    return _chain(spec, cpd) if isinstance(cpd, Joint) else []


def _shared(spec: Spec, family: LearntTable, rule: Rule) -> LearntTable:
    places = list(map(rule.uses[0].names.index, family.names))
    uses = [
        (tuple(names[at] for at in places) if cells is None else (*spec[names[0]].parents, names[0]), cells)
        for _, names, cells in rule.uses
    ]
    return family._replace(uses=uses)


def find_families(
    spec: Spec, only: Collection[str] | None, forced: Collection[str], rules: Sequence[Rule] = ()
) -> list[LearntTable]:
    """Those of the variables in `only`, or of all. The table of a variable that `do` sets is kept."""
    if spec.potentials or any(isinstance(variable.cpd, Free) for variable in spec.variables):
        raise ModelError("an undirected model has no conditional tables to learn")
    rule_of = {variable.name: rule for rule in rules for variable in rule.variables}
    followers = {member for name, rule in rule_of.items() for member in rule.members(name)[1:]}
    families: dict[str, LearntTable] = {}
    for variable in spec.variables if only is None else map(spec.variable, only):
        if variable.name in forced and isinstance(variable.cpd, Joint):
            raise ModelError(f"{show_name(variable.name)} is drawn by a joint table, so do cannot set it")
        if variable.name not in families and variable.name not in followers:
            found = _families_of(variable, spec)
            if not found and only is not None:
                raise ModelError(f"{show_name(variable.name)} has no table to learn")
            families |= {family.names[-1]: family for family in found}
    return [
        _shared(spec, family, rule_of[name]) if name in rule_of else family
        for name, family in families.items()
        if name not in forced
    ]


def with_experience(spec: Spec, families: list[LearntTable], experience: float) -> list[LearntTable]:
    """Each row as that many cases. A joint table is one row, and a table with no numbers has one case a
    cell."""
    seen: dict[str, np.ndarray] = {}
    for names, table, *_ in families:
        is_later = isinstance(spec[names[-1]].cpd, Joint) and len(names) > 1
        seen[names[-1]] = table * (seen[names[-2]][..., None] if is_later else experience)
    return [f._replace(seen=1.0 if f.names[-1] in spec.unfilled else seen[f.names[-1]]) for f in families]


def with_tables(spec: Spec, families: list[LearntTable]) -> Spec:
    return spec.with_cpds(
        {f.names[-1]: Table(f.names[:-1], f.table) for f in members_of(families)}, notices=()
    )


def learnt_cpds(spec: Spec, families: list[LearntTable]) -> dict[str, CPD]:
    """The distribution of each variable that uses one of the tables. A joint table is one again."""
    families = members_of(families)
    cpds: dict[str, CPD] = {f.names[-1]: Table(f.names[:-1], f.table) for f in families}
    tables = {family.names[-1]: family.table for family in families}
    for joint in {cpd for name in tables if isinstance(cpd := spec[name].cpd, Joint)}:
        dense = np.ones(())
        for name in joint.names:
            dense = dense[..., None] * tables[name]
        cpds |= dict.fromkeys(joint.names, Joint(joint.names, np.argwhere(dense), dense[dense > 0]))
    return cpds


def _cells(family: LearntTable, data: DistinctRows) -> np.ndarray:
    return np.array([data.column(name) for name in family.names])


def complete_counts(family: LearntTable, data: DistinctRows) -> np.ndarray:
    """The weight in each cell, of the cases that show the whole family."""
    if family.uses:
        return family.pooled(complete_counts(member, data) for member in family.members())
    cells, flat = _cells(family, data), np.zeros(len(data.weights), np.intp)
    for column, size in zip(cells, family.table.shape):
        flat = flat * size + column
    whole = (cells != BLANK).all(axis=0)
    return np.bincount(flat * whole, data.weights * whole, family.table.size).reshape(family.table.shape)


def informative_rows(spec: Spec, data: DistinctRows, given: Collection[str]) -> dict[str, np.ndarray]:
    """For each variable, the rows that show it or a descendant. The others say nothing of its table."""
    informative: dict[str, np.ndarray] = {}
    for variable in reversed(spec.parents_first):
        seen = (data.column(variable.name) != BLANK) | (variable.name in given)
        for child in spec.children[variable.name]:
            seen |= informative[child]
        informative[variable.name] = seen
    return informative


def is_counted(family: LearntTable, data: DistinctRows, informative: np.ndarray) -> bool:
    """Whether every informative row shows the whole family."""
    return bool((_cells(family, data)[:, informative] != BLANK).all())


def rows_reached(family: LearntTable, data: DistinctRows, informative: np.ndarray) -> np.ndarray:
    """Which rows of a table some informative row of data may fall in, whatever its blanks hide."""
    reached = np.zeros(family.table.shape[:-1], dtype=bool)
    cells = _cells(family, data)[:-1, informative]
    blanks = cells == BLANK
    while cells.shape[1] and not reached.all():
        pattern = blanks[:, blanks.sum(axis=0).argmax()]
        alike = (blanks == pattern[:, None]).all(axis=0)
        reached[tuple(slice(None) if blank else row[alike] for blank, row in zip(pattern, cells))] = True
        cells, blanks = cells[:, ~alike], blanks[:, ~alike]
    return reached
