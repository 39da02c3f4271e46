"""The column that says how many cases each row stands for."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ponder.formats.datasets.cells import is_empty, written_number
from ponder.formats.datasets.tables import Chunk, Dataset

_HEAVIEST = 10**100
_NETICA_WEIGHT = "NumCases"


def _weight_in(cell: object) -> float:
    """The weight that a cell holds, or NaN if it holds none."""
    weight = None if is_empty(cell) else written_number(cell)
    return float(weight) if weight is not None and 0 <= weight < _HEAVIEST else np.nan


def row_weights(chunk: Chunk, place: int | None) -> np.ndarray:
    if place is None:
        return np.ones(len(chunk))
    cells, codes = chunk.coded(place)
    weights = np.array([*map(_weight_in, cells), np.nan])[codes]
    if np.isnan(weights).any():
        row = int(np.isnan(weights).argmax())
        raise chunk.error(row, f"the weight {[*cells, ''][codes[row]]!r} is not a number that is 0 or more")
    return weights


def weight_column(table: Dataset, weight: str | None, taken: Collection[str]) -> str | None:
    """The column of weights: the one that was named, or else Netica's unless that has another use."""
    if weight is None and _NETICA_WEIGHT.casefold() not in map(str.casefold, taken):
        return next((name for name in table.header if name.casefold() == _NETICA_WEIGHT.casefold()), None)
    return weight
