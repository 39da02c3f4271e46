"""Drawing from a `Draw` or a `Branch`, and its density, in many worlds at once.

`columns` hold the parents' values, a row per world, as `evaluate_columns` takes them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Const
from ponder.core.expressions.columns import Columns
from ponder.core.model import Branch, Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import Extended, floats
from ponder.inference.continuous.arithmetic import FLOATS, Arithmetic


def draw(
    cpd: Draw | Branch,
    columns: Columns,
    count: int,
    rng: np.random.Generator,
    arithmetic: Arithmetic = FLOATS,
) -> Numbers:
    """A value for each of `count` rows: reals, whole numbers, truths, or points of shape (count, 2)."""
    values = None
    for rows, family, parameters in leaves(cpd, columns, np.ones(count, bool), arithmetic):
        with np.errstate(all="ignore"):
            part = FAMILIES[family].draw(rng, int(rows.sum()), *parameters)
        if not rows.all():
            part = part[np.maximum(np.cumsum(rows) - 1, 0)]
        values = part if values is None else np.where(rows[:, None] if part.ndim > 1 else rows, part, values)
    return values


def log_density(
    cpd: Draw | Branch, values: Numbers, columns: Columns, count: int, arithmetic: Arithmetic = FLOATS
) -> np.ndarray:
    """For each row, the logarithm of the density at its value; of the probability, for a count or a truth.

    `values` is a column, or one value for all rows.
    """
    logs = np.empty(count)
    values = values if isinstance(values, Extended) else floats(values)
    for rows, family, parameters in leaves(cpd, columns, np.ones(count, bool), arithmetic):
        at = np.broadcast_to(values, (count, 2)) if family == "point" else values
        with np.errstate(all="ignore"):
            logs[rows if isinstance(cpd, Branch) else ...] = floats(
                FAMILIES[family].log_density(_in(rows, at), *parameters)
            )
    return logs


def leaves(
    cpd: Draw | Branch, columns: Columns, rows: np.ndarray, arithmetic: Arithmetic = FLOATS
) -> Iterator[tuple[np.ndarray, str, list[Any]]]:
    """Each draw of the distribution: the rows that it is for, its family, and its checked parameters in those
    rows."""
    if isinstance(cpd, Branch):
        holds = arithmetic.values(cpd.condition, columns, rows).astype(bool)
        for side, chosen in ((cpd.then, rows & holds), (cpd.otherwise, rows & ~holds)):
            if chosen.any() or not rows.any():
                yield from leaves(side, columns, chosen, arithmetic)
    elif cpd.family == "point":
        yield rows, cpd.family, [region.value for region in cpd.parameters if isinstance(region, Const)]
    else:
        parameters = [_in(rows, arithmetic.numbers(p, columns, rows)) for p in cpd.parameters]
        if rows.any():
            FAMILIES[cpd.family].check(*parameters)
        yield rows, cpd.family, parameters


def _in(rows: np.ndarray, column: Numbers) -> Numbers:
    return column[rows] if column.ndim and not rows.all() else column


def taken(columns: Columns, rows: np.ndarray) -> dict[str, Numbers]:
    return {name: column[rows] if column.ndim else column for name, column in columns.items()}
