"""Long data: each row is a step of some sequence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.data import DistinctRows
from ponder.analysis.streams.steps import StepReader, in_sequences
from ponder.analysis.streams.timeline import Timeline, is_blank
from ponder.core.expressions import Const
from ponder.core.expressions.columns import as_column
from ponder.core.expressions.steps import current
from ponder.core.model import Defined
from ponder.core.model.process import Process, at_step, lag_of
from ponder.errors import DataError, Place
from ponder.formats.datasets.cells import BLANK
from ponder.formats.datasets.evidence import EvidenceReader, place_of
from ponder.formats.datasets.tables import Chunk, Dataset
from ponder.formats.datasets.weights import row_weights, weight_column
from ponder.runtime.progress import progress


class Series(NamedTuple):
    """The sequences end to end. `readings` have a state's index or a number for each relative or static
    name. `steps` count from 1 in each sequence, and `rows` say where the table has each."""

    process: Process
    readings: dict[str, np.ndarray]
    steps: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    source: str
    ignored: list[str]

    def part(self, rows: np.ndarray) -> Series:
        readings = {name: cells[rows] for name, cells in self.readings.items()}
        return self._replace(
            readings=readings, steps=self.steps[rows], weights=self.weights[rows], rows=self.rows[rows]
        )

    def error(self, row: int, message: str, hint: str = "") -> DataError:
        return DataError(f"row {self.rows[row] + 1} {message}", Place(file=self.source), hint)

    def column_of(self, name: str) -> str:
        """The key in `readings` that a variable of the process has, or would have."""
        return (self.process.locate(name) or (current(name),))[0]

    def _rows_of(self, name: str) -> np.ndarray:
        """The rows in which a variable is drawn. For one before step 1, the first rows."""
        if lag_of(name) is not None:
            return np.flatnonzero(self.steps >= self.process.start)
        return np.flatnonzero(self.steps == max(1, (self.process.locate(name) or ("", 1))[1]))

    def _cells(self, name: str, rows: np.ndarray) -> np.ndarray:
        """What the data, or a constant such as `x[0] := 3`, show of a variable as those rows name it."""
        if name in self.readings:
            return self.readings[name][rows]
        states, column, steps = self.process.by_name[name].states, self.column_of(name), self.steps[rows]
        place = self.process.locate(name)
        wanted = np.full(len(rows), place[1]) if place else steps - (lag_of(name) or 0)
        cells = np.full(len(rows), BLANK if states else np.nan)
        if column in self.readings:
            inside = (wanted >= 1) & (wanted <= steps)
            cells[inside] = self.readings[column][(rows + wanted - steps)[inside]]
        for step in range(1 - self.process.look_back, 1):
            match getattr(self.process.by_name.get(at_step(column, step)), "cpd", None):
                case Defined(Const(value)):
                    cells[wanted == step] = states.index(value) if states else value
        return cells

    def cases(self, names: Sequence[str]) -> DistinctRows:
        """The states of some variables, each time that the last of them is drawn."""
        rows = self._rows_of(names[-1])
        states = np.array([self._cells(name, rows) for name in names]).T
        return DistinctRows(list(names), states, self.weights[rows], rows, len(rows), self.source, [])

    def measurements(
        self, names: Sequence[str], posterior: tuple[np.ndarray, np.ndarray] | None
    ) -> list[np.ndarray]:
        """The values of a continuous variable and of its parents, and then the weights of these cases.

        `posterior` has some rows, and in each the weight of every combination of the parents' states.
        """
        states = {name: self.process.by_name[name].states for name in names}
        finite = [name for name in names if states[name]] if posterior else []
        rows = posterior[0] if posterior else self._rows_of(names[0])
        cells = {name: self._cells(name, rows) for name in names if name not in finite}
        shown = ~np.any(list(map(is_blank, cells.values())), axis=0)
        cells = {name: column[shown] for name, column in cells.items()}
        shares = posterior[1].reshape(len(rows), -1) if posterior else self.weights[rows, None]
        shares = shares if shown.all() else shares[shown]
        if finite and len(cells) == 1:
            cells[names[0]], places, weights = _two_points(cells[names[0]], shares)
        else:
            cases, places = np.nonzero(shares)
            cells, weights = {name: column[cases] for name, column in cells.items()}, shares[cases, places]
        cells |= zip(finite, np.unravel_index(places, [len(states[name]) for name in finite] or 1))
        return [*(as_column(states[n])[cells[n]] if states[n] else cells[n] for n in names), weights]


def _two_points(values: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column of weights, two values with the same total weight, mean and variance."""
    shares = np.ascontiguousarray(shares.T)
    totals = shares.sum(axis=1)
    places, sizes = np.flatnonzero(totals), np.where(totals > 0, totals, 1)
    means = np.einsum("ij,j->i", shares, values) / sizes
    gaps = values - means[:, None]
    spreads = np.sqrt(np.einsum("ij,ij,ij->i", gaps, gaps, shares) / sizes)
    points = np.concatenate([(means - spreads)[places], (means + spreads)[places]])
    return points, np.tile(places, 2), np.tile(totals[places] / 2, 2)


def read_series(
    timeline: Timeline,
    table: Dataset,
    sequence: str | None,
    weight: str | None,
    ignore: Sequence[str],
    missing: Sequence[str],
) -> Series:
    columns, process = timeline.columns, timeline.process
    weight = weight_column(table, weight, [*ignore, *columns.by_name])
    ids, counts = [None if heading is None else place_of(heading, table) for heading in (sequence, weight)]
    reader = EvidenceReader(columns, table, [*ignore, *filter(None, (sequence, weight))], "ignore", missing)
    shares = list[np.ndarray]()

    def chunks() -> Iterator[Chunk]:
        with progress("Reading the cases", table.extent) as advance:
            for chunk in table.chunks:
                yield chunk
                shares.append(row_weights(chunk, counts))
                advance(chunk.share)

    numbers, read = StepReader(timeline, reader, sequence).read(chunks())
    (rows, firsts), weights = in_sequences(numbers), np.concatenate(shares)
    starts = np.flatnonzero(firsts)
    lengths = np.diff(starts, append=len(rows))
    readings = {key: cells[rows] for key, cells in read.items()}
    ignored = [table.header[other] for other in reader.others if other not in (ids, counts)]
    steps = np.arange(len(rows)) - starts.repeat(lengths) + 1
    data = Series(process, readings, steps, weights[rows], rows, table.name, ignored)
    if not readings or not data.weights.any():
        raise DataError("there are no cases to learn from", Place(file=table.name))
    for name, cells in [("the weight", data.weights), *readings.items()]:
        if lag_of(name) is None:  # one cell serves its whole sequence
            whole = np.fmax.reduceat(cells, starts).repeat(lengths)
            if (differs := ~is_blank(cells) & (cells != whole)).any():
                hint = "a weight, or a variable that is not a family, has one value for a whole sequence"
                raise data.error(int(differs.argmax()), f"changes {name} within a sequence", hint)
            cells[:] = whole
    if process.last is not None and (late := data.steps > process.last).any():
        hint = "end its ranges in inf, or tell the sequences apart with --sequence (sequence= in Python)"
        raise data.error(int(late.argmax()), f"comes after the model's last step, {process.last:,}", hint)
    return data.part(data.weights > 0)
