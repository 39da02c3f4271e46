"""Follow a table of readings, whose rows are the steps of one sequence or of several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import NamedTuple, NoReturn

import numpy as np

from ponder.analysis.score.job import refuse_clashes
from ponder.analysis.streams.blocks import Filter, Job
from ponder.analysis.streams.targets import Readout, questions_in
from ponder.analysis.streams.timeline import ReadingError, Readings, Timeline, heading_of, is_blank
from ponder.core.expressions import show_name
from ponder.errors import DataError, PonderError, QuestionError
from ponder.formats.datasets.cells import BLANK, is_empty
from ponder.formats.datasets.evidence import EvidenceReader, place_of
from ponder.formats.datasets.survey import label_of
from ponder.formats.datasets.tables import Chunk, Dataset
from ponder.runtime.progress import progress


class FollowRequest(NamedTuple):
    """The arguments of `Model.follow`."""

    targets: Sequence[str]
    smooth: bool = False
    likeliest: bool = False
    sequence: str | None = None
    log_probability: bool = False
    keep: Sequence[str] = ()
    fill_blanks: bool = False
    missing: Sequence[str] = ()


class FollowJob:
    """As `ScoreJob`. Filtering a file holds one chunk of it at a time; anything else holds them all."""

    def __init__(self, timeline: Timeline, table: Dataset, request: FollowRequest) -> None:
        if not request.targets and not request.log_probability:
            raise QuestionError(
                "there is nothing to follow", hint="name a target, or ask for the log-probability"
            )
        if request.likeliest and request.log_probability:
            raise QuestionError("the likeliest path and the log-probability take a run each")
        self.table, self.request, self.key_of = table, request, timeline.key_of
        questions = [question for text in request.targets for question in questions_in(text, timeline)]
        self.readout = Readout(timeline, questions, request.likeliest)
        keep = [*request.keep, *([] if request.sequence is None else [request.sequence])]
        self.reader = EvidenceReader(timeline.columns, table, keep, missing=request.missing)
        if not request.fill_blanks:
            present = {column.variable.name for column in self.reader.columns}
            self.reader.set_aside({n for names in self.readout.names if present >= set(names) for n in names})
        self.passed = self.reader.others
        self.headings = [*self.readout.headings, *["log_probability"] * request.log_probability, "impossible"]
        self.header = [*(table.header[place] for place in self.passed), *self.headings]
        refuse_clashes(self.header, table)
        self._filter = Filter(Job(timeline, self.readout.targets, request.likeliest))
        self._sequences: dict[str, int] = {}
        self._latest = -1
        self._is_whole = request.smooth or request.likeliest or not table.name

    def run(self) -> Iterator[tuple[Chunk, list[np.ndarray]]]:
        """Each chunk with its new columns, in order."""
        chunks = iter(self.table.chunks)
        if self.table.frame is not None:  # it is in memory anyway, and is read quickest at once
            from ponder.formats.datasets.frames import FrameChunk

            chunks = iter([FrameChunk(self.table.frame, "", 0)])
        first = next(chunks)
        self.reader.check_header(first)
        chunks, earlier = chain([first], chunks), list[Chunk]()
        # A bar would be drawn over the answers to a live stream, whose length is not known.
        bar = progress("Following", self.table.extent) if self.table.extent else nullcontext(lambda _: None)
        with bar as advance:
            for part in [list(chunks)] if self._is_whole else ([chunk] for chunk in chunks):
                columns, start = self._columns(part, earlier), 0
                for chunk in part:
                    yield chunk, [column[start : start + len(chunk)] for column in columns]
                    start += len(chunk)
                    advance(chunk.share)
                earlier = part

    def _readings(self, chunks: list[Chunk]) -> Readings:
        listed = [column for column in self.reader.columns if column.variable.states]
        states = _joined([self.reader.states(chunk, listed).T for chunk in chunks])
        return {
            self.key_of[column.variable.name]: states[listed.index(column)]
            if column in listed
            else _joined([self.reader.floats(chunk, column) for chunk in chunks])
            for column in self.reader.columns
        }

    def _numbers(self, chunk: Chunk, heading: str) -> np.ndarray:
        """The number of each row's sequence, which is higher for one that starts later; or else BLANK."""
        cells, codes = chunk.coded(place_of(heading, self.table))
        numbers = np.full(len(cells) + 1, BLANK)
        for code in codes[np.sort(np.unique(codes, return_index=True)[1])].tolist():
            if code >= 0 and not is_empty(cells[code]):
                numbers[code] = self._sequences.setdefault(label_of(str(cells[code])), len(self._sequences))
        return numbers[codes]

    def _order(self, chunks: list[Chunk], readings: Readings, heading: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows with each sequence together, and which of them start one. An empty row is in none."""

        def refuse(row: int, message: str, hint: str = "") -> NoReturn:
            raise _placed(DataError(message, hint=hint), chunks[0].before + row, heading, chunks)

        numbers = _joined([self._numbers(chunk, heading) for chunk in chunks])
        for cells in readings.values():
            if (is_stray := (numbers == BLANK) & ~is_blank(cells)).any():
                refuse(int(is_stray.argmax()), "the sequence is not named")
        order = np.flatnonzero(numbers != BLANK)
        if (is_back := np.diff(numbers[order], prepend=self._latest) < 0).any():
            if not self._is_whole:
                hint = f"a file is filtered as it is read, so sort its rows by {heading} and then by step"
                refuse(order[is_back.argmax()], "this sequence resumes after another", hint)
            order = order[np.argsort(numbers[order], kind="stable")]
        firsts = np.diff(numbers[order], prepend=self._latest) != 0
        self._latest = numbers.max(initial=self._latest)
        return order, firsts

    def _columns(self, chunks: list[Chunk], earlier: list[Chunk]) -> list[np.ndarray]:
        request, before, count = self.request, self._filter.rows, sum(map(len, chunks))
        readings, order, firsts = self._readings(chunks), None, np.zeros(count, bool)
        firsts[:1] = not before
        tables = self.readout.blank(count) + [np.empty((count, 1))] * request.log_probability
        if request.sequence is not None:
            order, firsts = self._order(chunks, readings, request.sequence)
            readings = {key: cells[order] for key, cells in readings.items()}
            for table in tables if len(order) < count else ():
                table.fill(np.nan)
        run = self._filter.smoothed if request.smooth or request.likeliest else self._filter.filtered
        try:
            for block in run(readings, firsts):
                rows = slice(block.span.start - before, block.span.stop - before)
                logs = [block.log_totals[:, None]] if request.log_probability else []
                for table, cells in zip(tables, chain(self.readout.tables(block), logs)):
                    table[rows if order is None else order[rows]] = cells
        except ReadingError as fault:
            row = fault.row - before
            row = chunks[0].before + (row if order is None or row < 0 else int(order[row]))
            raise _placed(fault.error, row, heading_of(fault.name), [*earlier, *chunks]) from None
        logs = [tables[-1][:, 0]] if request.log_probability else []
        return [*self.readout.columns(tables), *logs, np.zeros(count, bool)]


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]


def _placed(error: PonderError, row: int, heading: str, chunks: list[Chunk]) -> PonderError:
    """The error, with its row and its column."""
    column = f"column {show_name(heading)}: " if heading else ""
    error.message = f"row {row + 1}, {column}{error.message}"
    for chunk in chunks:
        if 0 <= row - chunk.before < len(chunk):
            error.place = chunk.error(row - chunk.before, "").place
    return error
