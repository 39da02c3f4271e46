"""The factors of one step, as logarithms over its hidden variables for each row of readings."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ponder.analysis.streams.timeline import Names, Rows, Source, is_blank, linked_to
from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Call, Expr, Var, names_in
from ponder.core.expressions.columns import as_column, evaluate_columns
from ponder.core.model import Branch, Dealt, Defined, Draw, Joint, NoisyMax, Table, Variable
from ponder.errors import TooLarge
from ponder.limits import MAX_BELIEF_CELLS

_MOST_VARIANTS = 4096  # of a formula's table that is worked out beforehand

_Leaf = tuple[np.ndarray, str, list[np.ndarray]]  # the cells that draw from a family, and its parameters


def require_room(cells: int) -> None:
    if cells > MAX_BELIEF_CELLS:
        hint = "it grows with the hidden variables that one step hands to the next, and with their states"
        raise TooLarge(
            f"one step needs a table of {cells:,} cells, more than {MAX_BELIEF_CELLS:,}", hint=hint
        )


def values_of(variable: Variable, cells: np.ndarray) -> np.ndarray:
    """A column of readings, as expressions take it."""
    return as_column(variable.states)[cells] if variable.states else cells


def grid(variables: Sequence[Variable]) -> dict[str, np.ndarray]:
    """The index of each variable's state, in every combination."""
    sizes = [len(variable.states) for variable in variables]
    require_room(math.prod(sizes))
    indices = np.indices(sizes, np.int32).reshape(len(sizes), math.prod(sizes))
    return {variable.name: cells for variable, cells in zip(variables, indices)}


def log_of(weights: np.ndarray) -> np.ndarray:
    return np.log(weights, out=np.full(weights.shape, -np.inf), where=weights > 0, dtype=float)


class StepFactor:
    """A factor over the `hidden` variables, which may also vary with some `known` ones.

    If those have few enough states, `table[variant]` is the factor for each combination of them. Else it is
    worked out for each row. This base class is 1 throughout: its posterior shows that of its variables.
    """

    table: np.ndarray | None = None

    def __init__(self, variables: Sequence[Variable], sources: Mapping[str, Source]) -> None:
        self.hidden = [variable for variable in variables if variable.name not in sources]
        self.known = [variable for variable in variables if variable.name in sources]
        self.sources = sources
        self.names: Names = tuple(variable.name for variable in self.hidden)
        self.shape = tuple(len(variable.states) for variable in self.hidden)
        # A blank, whose index is -1, takes the place after the last state.
        self.choices = tuple(len(v.states) + (v is variables[-1]) for v in self.known if v.states)

    def variants(self, rows: Rows) -> np.ndarray | int:
        variants: np.ndarray | int = 0
        for variable, size in zip((v for v in self.known if v.states), self.choices):
            cells = rows.column(self.sources[variable.name])
            cells = np.where(cells < 0, size - 1, cells) if cells.min() < 0 else cells
            variants = cells if isinstance(variants, int) else variants * size + cells
        return variants

    def logs(self, rows: Rows) -> np.ndarray:
        """With an axis for each hidden variable, and then one for the rows."""
        if self.table is None:
            return np.zeros((*self.shape, 1))
        return np.moveaxis(self.table, 0, -1).take(np.atleast_1d(self.variants(rows)), axis=-1)

    def _tabulate(self, variables: Sequence[Variable], logs: np.ndarray) -> None:
        """From logarithms with an axis for each variable."""
        if variables and variables[-1] in self.known:
            logs = np.concatenate([logs, np.zeros((*logs.shape[:-1], 1))], axis=-1)
        order = [variables.index(variable) for variable in (*self.known, *self.hidden)]
        self.table = logs.transpose(order).reshape(-1, *self.shape)


class Indicator(StepFactor):
    """Holds a hidden variable to its reading, in the rows that have one."""

    def __init__(self, variable: Variable, source: Source) -> None:
        super().__init__([variable], {})
        self.known, self.sources, self.choices = [variable], {variable.name: source}, (self.shape[0] + 1,)
        self.table = log_of(np.vstack([np.eye(self.shape[0]), np.ones(self.shape)]))


class Rule(StepFactor):
    """The distribution of a variable, which is 1 where that is blank; or an observed proposition."""

    def __init__(
        self, rule: Variable | Expr, network: Mapping[str, Variable], sources: Mapping[str, Source]
    ) -> None:
        named = names_in(rule) if isinstance(rule, Expr) else (*linked_to(rule), rule.name)
        names = list(dict.fromkeys(named))
        self._axes = list(map(names.index, named))
        self.rule, self.variables = rule, [network[name] for name in names]
        super().__init__(self.variables, sources)
        sizes = [len(variable.states) for variable in self.variables]
        is_formula = isinstance(rule, Expr) or isinstance(rule.cpd, (Defined, Draw, Branch))
        if isinstance(rule, Variable) and not is_formula:
            require_room(math.prod(sizes))
            self._tabulate(self.variables, log_of(self._diagonal(_weights(rule, sizes))))
        elif all(sizes) and math.prod(self.choices) <= _MOST_VARIANTS:
            logs = self._worked(grid(self.variables), math.prod(sizes))
            self._tabulate(self.variables, logs.reshape(sizes))

    def untabulated(self, counts: np.ndarray, rows: Rows | None) -> np.ndarray:
        """Counts for each variant, or else for each of the `rows`, in the shape of the variable's table."""
        if rows is not None:
            by_row, counts = counts, np.zeros((math.prod(self.choices), *self.shape))
            np.add.at(counts, np.broadcast_to(self.variants(rows), rows.length), by_row)
        axes = [*self.known, *self.hidden]
        counts = counts.reshape((*self.choices, *self.shape)).transpose(list(map(axes.index, self.variables)))
        whole = np.zeros([len(self.variables[axis].states) for axis in self._axes])
        self._diagonal(whole)[:] = counts[..., : whole.shape[-1]]
        return whole

    def _diagonal(self, table: np.ndarray) -> np.ndarray:
        """A view with one axis for each variable: at some step, x[t-2] may be the x[1] that a rule reads
        too."""
        is_plain = table.ndim == len(self.variables)
        return table if is_plain else np.einsum(table, self._axes, sorted(set(self._axes)))

    @cached_property
    def _grid(self) -> dict[str, np.ndarray]:
        return grid(self.hidden)

    @cached_property
    def _draws(self) -> list[_Leaf]:
        """Those of the usual reading, whose parameters depend on hidden variables alone."""
        own = self.variables[-1]
        if own is not self.rule or self.known != [own] or own.states or isinstance(own.cpd, Defined):
            return []
        assert isinstance(own.cpd, (Draw, Branch))
        parents = {v.name: values_of(v, self._grid[v.name]) for v in self.hidden}
        return _leaves(own.cpd, parents, math.prod(self.shape))

    def _worked(self, cells: Mapping[str, np.ndarray], count: int) -> np.ndarray:
        rule, columns = self.rule, {v.name: values_of(v, cells[v.name]) for v in self.variables}
        if isinstance(rule, Variable) and isinstance(rule.cpd, (Draw, Branch)):
            # A choice among states takes their indices, and any other family their values.
            logs = np.empty(count)
            for chosen, family, parameters in _leaves(rule.cpd, columns, count):
                values = (cells if family == "choice" else columns)[rule.name][chosen]
                logs[chosen] = _log_density(family, values.astype(float), parameters)
            return logs
        if isinstance(rule, Variable):
            assert isinstance(rule.cpd, Defined)
            rule = Call("=", (rule.cpd.expression, Var(rule.name)))
        return log_of(np.broadcast_to(evaluate_columns(rule, columns).astype(bool), count))

    def logs(self, rows: Rows) -> np.ndarray:
        if self.table is not None:
            return super().logs(rows)
        cells, size = {v.name: rows.column(self.sources[v.name]) for v in self.known}, math.prod(self.shape)
        own = self.variables[-1]
        skipped = is_blank(cells[own.name]) if own.name in cells else np.zeros(rows.length, bool)
        cells = {name: column[~skipped] for name, column in cells.items()} if skipped.any() else cells
        count = rows.length - int(np.count_nonzero(skipped))
        if self._draws:
            logs = np.empty((size, count))
            for chosen, family, parameters in self._draws:
                found = _log_density(family, cells[own.name], [np.reshape(p, (-1, 1)) for p in parameters])
                if found.shape == logs.shape:
                    logs = found
                else:
                    logs[chosen] = found
        else:
            cells = {name: np.tile(column, size) for name, column in cells.items()}
            cells |= {name: np.repeat(column, count) for name, column in self._grid.items()}
            logs = self._worked(cells, size * count).reshape(size, count) if count else np.zeros((size, 0))
        if count < rows.length:
            logs, found = np.zeros((size, rows.length)), logs
            logs[:, ~skipped] = found
        return logs.reshape(*self.shape, rows.length)


def _leaves(cpd: Draw | Branch, columns: Mapping[str, np.ndarray], count: int) -> list[_Leaf]:
    from ponder.inference.continuous.worlds import leaves

    return list(leaves(cpd, columns, np.ones(count, bool)))


def _log_density(family: str, values: np.ndarray, parameters: Sequence[np.ndarray]) -> np.ndarray:
    with np.errstate(all="ignore"):
        return FAMILIES[family].log_density(values, *parameters)


def _weights(variable: Variable, sizes: Sequence[int]) -> np.ndarray:
    match cpd := variable.cpd:
        case Table():
            return cpd.probabilities
        case NoisyMax():
            return cpd.expanded()
        case Dealt():
            copies = cpd.expanded()
            return copies / np.maximum(copies.sum(axis=-1, keepdims=True), 1)
        case Joint() if variable.name == cpd.names[0]:
            weights = np.zeros(sizes)
            weights[tuple(cpd.rows.T)] = cpd.probabilities
            return weights
    return np.ones(sizes)
