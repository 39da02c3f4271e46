"""The rows of a table as steps: the readings in each, and the sequence that it belongs to."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ponder.analysis.streams.timeline import Timeline, is_blank
from ponder.core.expressions import show_name
from ponder.formats.datasets.cells import BLANK, is_empty
from ponder.formats.datasets.evidence import EvidenceReader, place_of
from ponder.formats.datasets.survey import label_of
from ponder.formats.datasets.tables import Chunk
from ponder.formats.spreadsheet.cells import says_total


class StepReader:
    """Sequences are numbered as they first appear in the column `sequence`. Without one, all is number 0."""

    def __init__(self, timeline: Timeline, reader: EvidenceReader, sequence: str | None) -> None:
        self._reader, self._keys = reader, [timeline.key_of[c.variable.name] for c in reader.columns]
        self._place = None if sequence is None else place_of(sequence, reader.table)
        self._sequences: dict[str, tuple[int, str]] = {}

    def read(self, chunks: Iterable[Chunk]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The number of each row's sequence, or BLANK for an empty row; and the readings."""
        parts = zip(*map(self._columns, chunks))
        numbers, *readings = (np.concatenate(part) if len(part) > 1 else part[0] for part in parts)
        return numbers, dict(zip(self._keys, readings))

    def _columns(self, chunk: Chunk) -> list[np.ndarray]:
        reader = self._reader
        if not chunk.before:
            reader.check_header(chunk)
        self._refuse_total(chunk)
        states = iter(reader.states(chunk, [column for column in reader.columns if column.variable.states]).T)
        readings = [next(states) if c.variable.states else reader.floats(chunk, c) for c in reader.columns]
        if self._place is None:
            return [np.zeros(len(chunk), np.int8), *readings]
        cells, codes = chunk.coded(self._place)
        known, starts = np.full(len(cells) + 1, BLANK), np.flatnonzero(np.diff(codes, prepend=-2))
        for row in np.sort(starts[np.unique(codes[starts], return_index=True)[1]]).tolist():
            if (code := codes[row]) >= 0 and not is_empty(cells[code]):
                known[code] = self._number(label_of(str(cells[code])), chunk, row)
        numbers = known[codes]
        for column in readings:
            if (is_stray := (numbers == BLANK) & ~is_blank(column)).any():
                raise chunk.error(int(is_stray.argmax()), "the sequence is not named")
        return [numbers, *readings]

    def _number(self, label: str, chunk: Chunk, row: int) -> int:
        number, spelt = self._sequences.setdefault(label.casefold(), (len(self._sequences), label))
        if spelt != label:
            message = f"the sequences {spelt} and {label} differ only in letter case"
            raise chunk.error(row, message, "spell them alike if they are one, or rename one")
        return number

    def _refuse_total(self, chunk: Chunk) -> None:
        """A last row of totals would pass for a step, and change what is believed of all the others."""
        reader, last = self._reader, len(chunk) - 1
        for place in sorted({*reader.others} - (reader.kept - {self._place})) if len(chunk) else ():
            cells, heading = chunk.cells(place), show_name(reader.table.header[place])
            if says_total(str(cells[last])) and list(cells).count(cells[last]) == 1:
                way = "rename it" if place == self._place else f"pass --{reader.option} {heading}"
                message = f"column {heading}: {cells[last]} looks like a row of totals"
                raise chunk.error(last, message, f"delete the row; if it is a step, {way}")


def in_sequences(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows with each sequence together, and which of those start one. An empty row is in none."""
    rows = np.argsort(numbers, kind="stable")[np.count_nonzero(numbers == BLANK) :]
    return rows, np.diff(numbers[rows], prepend=BLANK) != 0
