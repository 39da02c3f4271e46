"""Any variable's distribution as one conditional table, and that table as a frame."""

from __future__ import annotations

from itertools import product
from math import prod

import numpy as np

from ponder.core.expressions import show_name, state_label
from ponder.core.model import Choice, Defined, Free, Spec, Table, Variable
from ponder.errors import ModelError, TooLarge, one_of
from ponder.formats.plain_tables import plain_table
from ponder.formats.tables import WEIGHT_COLUMNS
from ponder.limits import MAX_TABULATED_CELLS
from ponder.runtime.extras import require


def require_states(variable: Variable) -> Variable:
    if variable.kind != "finite":
        raise ModelError(
            f"{show_name(variable.name)} has no list of states, so it cannot be part of a table",
            hint="change the model's text",
        )
    return variable


def table_of(spec: Spec, name: str) -> Table:
    """Hidden variables that serve only this one are summed out. A joint table is read by the chain rule."""
    variable = require_states(spec[name])
    if isinstance(variable.cpd, (Choice, Free)):
        kind = "a decision" if variable.is_choice else "undirected"
        raise ModelError(f"{show_name(name)} is {kind}, and has no conditional table")
    for parent in variable.parents:
        require_states(spec[parent])
    table = plain_table(spec, name)
    while hidden := next((parent for parent in table.parents if is_auxiliary(spec, parent)), None):
        inner, at = table_of(spec, hidden), table.parents.index(hidden)
        parents = tuple(dict.fromkeys((*table.parents[:at], *inner.parents, *table.parents[at + 1 :])))
        check_size(spec, (*parents, hidden, name))
        axes = (*parents, hidden, name)
        outer = spread(table.fractions, (*table.parents, name), axes)
        table = Table(parents, (outer * spread(inner.fractions, (*inner.parents, hidden), axes)).sum(axis=-2))
    return table


def is_auxiliary(spec: Spec, name: str) -> bool:
    return spec[name].hidden and (isinstance(spec[name].cpd, Defined) or len(spec.children[name]) == 1)


def check_size(spec: Spec, names: tuple[str, ...]) -> tuple[int, ...]:
    shape = tuple(len(spec[name].states) for name in names)
    if prod(shape) > MAX_TABULATED_CELLS:
        raise TooLarge(f"the table of {show_name(names[-1])} would have over {MAX_TABULATED_CELLS:,} cells")
    return shape


def spread(values: np.ndarray, names: tuple[str, ...], axes: tuple[str, ...]) -> np.ndarray:
    """An array over `names`, laid along `axes`, with a length of 1 on the others."""
    padded = values.reshape(values.shape + (1,) * (len(axes) - len(names)))
    return np.moveaxis(padded, range(len(names)), [axes.index(name) for name in names])


def table_frame(spec: Spec, name: str, frame: str) -> object:
    """A row for each cell. No other layout leaves clear which columns are parents, whatever the states
    are."""
    one_of(frame, ("pandas", "polars", "dict"), "frame")
    table = table_of(spec, name)
    names = (*table.parents, name)
    cells = list(product(*(spec[one].states for one in names)))
    if frame == "dict":
        exact = table.weights.dtype == object
        numbers = (table.fractions if exact else table.probabilities).ravel().tolist()
        return dict(zip(cells if table.parents else spec[name].states, numbers))
    columns = dict(zip(names, map(list, zip(*cells))))
    if frame == "polars":  # whose columns hold neither fractions nor a mixture
        columns = {one: _plain(column) for one, column in columns.items()}
    columns[next(word for word in WEIGHT_COLUMNS if word not in names)] = table.probabilities.ravel().tolist()
    return require(frame, "frames").DataFrame(columns)


def _plain(column: list[object]) -> list[object]:
    return column if set(map(type, column)) in ({bool}, {int}) else list(map(state_label, column))
