"""Cases held as their distinct rows, each with its weight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ponder.core.expressions import show_name
from ponder.core.model import Spec
from ponder.errors import DataError, Place
from ponder.formats.datasets.cells import BLANK
from ponder.formats.datasets.evidence import EvidenceReader, place_of
from ponder.formats.datasets.tables import Dataset
from ponder.formats.datasets.weights import row_weights, weight_column
from ponder.runtime.progress import progress


@dataclass(frozen=True)
class DistinctRows:
    """`states[row, column]` is a state's index or BLANK. `first[row]` is where the table first has it."""

    names: list[str]
    states: np.ndarray
    weights: np.ndarray
    first: np.ndarray
    cases: int
    source: str
    ignored: list[str]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def column(self, name: str) -> np.ndarray:
        if name in self._places:
            return self.states[:, self._places[name]]
        return np.full(len(self.states), BLANK, dtype=self.states.dtype)

    def error(self, rows: np.ndarray, message: str, hint: str = "") -> DataError:
        """An error about the earliest of the rows that a mask picks."""
        return DataError(f"row {self.first[rows].min() + 1} {message}", Place(file=self.source), hint)


def _merged(parts: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    states, weights, first = map(np.concatenate, zip(*parts))
    padded = np.hstack([states, np.zeros((len(states), 1), states.dtype)])  # a row of no bytes has no type
    keys = np.ascontiguousarray(padded).view(f"V{padded.shape[1] * padded.itemsize}").ravel()
    _, examples, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return states[examples], np.bincount(inverse, weights, len(examples)), first[examples]


def read_data(
    spec: Spec, table: Dataset, weight: str | None, ignore: Sequence[str], missing: Sequence[str]
) -> DistinctRows:
    weight = weight_column(table, weight, [*ignore, *spec.by_name])
    reader = EvidenceReader(spec, table, ignore if weight is None else [*ignore, weight], "ignore", missing)
    for column in reader.columns:
        if column.variable.kind != "finite":
            hint = f"leave it out with --ignore {column.heading} (ignore= in Python)"
            raise DataError(
                f"column {show_name(column.heading)} has no list of states, which learning needs",
                hint=hint,
            )
    kind = np.min_scalar_type(-max((len(c.variable.states) for c in reader.columns), default=1))
    place = None if weight is None else place_of(weight, table)
    parts: list[tuple[np.ndarray, ...]] = []
    cases = 0
    with progress("Reading the cases", table.extent) as advance:
        for chunk in table.chunks:
            if not parts:
                reader.check_header(chunk)
            states = reader.states(chunk, reader.columns).astype(kind)
            parts.append((states, row_weights(chunk, place), cases + np.arange(len(chunk))))
            # Merging whenever the new rows outnumber the old keeps the work near linear.
            if sum(len(part[0]) for part in parts) > 2 * len(parts[0][0]):
                parts = [_merged(parts)]
            cases += len(chunk)
            advance(chunk.share)
    states, weights, first = _merged(parts)
    if not weights.any():
        raise DataError("there are no cases to learn from", Place(file=table.name))
    names, counted = [column.variable.name for column in reader.columns], weights > 0
    ignored = [table.header[other] for other in reader.others if other != place]
    return DistinctRows(names, states[counted], weights[counted], first[counted], cases, table.name, ignored)
