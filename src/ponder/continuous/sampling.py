"""Drawing from a `Draw` or a `Branch`, and its density, in many worlds at once.

`columns` hold the parents' values, a row per world, as `evaluate_columns` takes them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ponder.continuous.families import FAMILIES
from ponder.logic import Const
from ponder.model import Branch, Draw
from ponder.model.columns import Columns, evaluate_columns, evaluate_floats


def draw(law: Draw | Branch, columns: Columns, count: int, rng: np.random.Generator) -> np.ndarray:
    """A value for each of `count` rows: floats, whole numbers, truths, or points of shape (count, 2)."""
    parts = [
        (rows, FAMILIES[family].draw(rng, int(rows.sum()), *parameters))
        for rows, family, parameters in leaves(law, columns, np.ones(count, bool))
    ]
    if len(parts) == 1:
        return parts[0][1]
    values = np.empty((count, *parts[0][1].shape[1:]), np.result_type(*(part for _, part in parts)))
    for rows, part in parts:
        values[rows] = part
    return values


def log_density(law: Draw | Branch, values: Any, columns: Columns, count: int) -> np.ndarray:
    """For each row, the logarithm of the density at its value; of the probability, for a count or a truth.

    `values` is a column, or one value for all rows.
    """
    logs = np.empty(count)
    for rows, family, parameters in leaves(law, columns, np.ones(count, bool)):
        shape = (count, 2) if family == "point" else (count,)
        with np.errstate(all="ignore"):
            at = np.broadcast_to(np.asarray(values, dtype=float), shape)[rows]
            logs[rows] = FAMILIES[family].log_density(at, *parameters)
    return logs


def leaves(
    law: Draw | Branch, columns: Columns, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, str, list[Any]]]:
    """Each draw of the law: the rows that it is for, its family, and its checked parameters in those rows."""
    if isinstance(law, Branch):
        holds = evaluate_columns(law.condition, columns, rows).astype(bool)
        for side, chosen in ((law.then, rows & holds), (law.otherwise, rows & ~holds)):
            if chosen.any() or not rows.any():
                yield from leaves(side, columns, chosen)
    elif law.family == "point":
        yield rows, law.family, [region.value for region in law.parameters if isinstance(region, Const)]
    else:
        found = (evaluate_floats(parameter, columns, rows) for parameter in law.parameters)
        parameters = [column[rows] if column.ndim else column for column in found]
        if rows.any():
            FAMILIES[law.family].check(*parameters)
        yield rows, law.family, parameters
