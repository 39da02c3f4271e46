"""What the cases show of a table without any inference."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ponder.analysis.learn.data import Data
from ponder.analysis.learn.families import LearntTable
from ponder.core.model import Spec
from ponder.formats.datasets.cells import BLANK


def _cells(family: LearntTable, data: Data) -> np.ndarray:
    return np.array([data.column(name) for name in family.names])


def complete_counts(family: LearntTable, data: Data) -> np.ndarray:
    """The weight in each cell, of the cases that show the whole family."""
    cells = _cells(family, data)
    whole = (cells != BLANK).all(axis=0)
    flat = np.ravel_multi_index(tuple(cells[:, whole]), family.table.shape)
    return np.bincount(flat, data.weights[whole], family.table.size).reshape(family.table.shape)


def telling_cases(spec: Spec, data: Data, given: Collection[str]) -> dict[str, np.ndarray]:
    """For each variable, which cases show it or something that it affects. Others say nothing of its
    distribution."""
    telling: dict[str, np.ndarray] = {}
    for variable in reversed(spec.parents_first):
        seen = (data.column(variable.name) != BLANK) | (variable.name in given)
        for child in spec.children[variable.name]:
            seen |= telling[child]
        telling[variable.name] = seen
    return telling


def rows_reached(family: LearntTable, data: Data, telling: np.ndarray) -> np.ndarray:
    """Which rows of a table some telling case may fall in, whatever its blanks hide."""
    reached = np.zeros(family.table.shape[:-1], dtype=bool)
    cells = _cells(family, data)[:-1, telling]
    blanks = cells == BLANK
    while cells.shape[1] and not reached.all():
        pattern = blanks[:, blanks.sum(axis=0).argmax()]
        alike = (blanks == pattern[:, None]).all(axis=0)
        reached[tuple(slice(None) if blank else row[alike] for blank, row in zip(pattern, cells))] = True
        cells, blanks = cells[:, ~alike], blanks[:, ~alike]
    return reached
