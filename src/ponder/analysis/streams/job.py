"""Follow a table of readings, whose rows are the steps of one sequence or of several."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import NamedTuple

import numpy as np

from ponder.analysis.score.job import refuse_clashes
from ponder.analysis.streams.blocks import Filter, Job, filtered, smoothed
from ponder.analysis.streams.targets import Readout, questions_in
from ponder.analysis.streams.timeline import ReadingError, Readings, Timeline, heading_of
from ponder.core.expressions import show_name
from ponder.errors import PonderError, QuestionError
from ponder.formats.datasets.cells import is_empty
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
        states = np.concatenate([self.reader.states(chunk, listed).T for chunk in chunks], axis=1)
        return {
            self.key_of[column.variable.name]: states[listed.index(column)]
            if column in listed
            else np.concatenate([self.reader.floats(chunk, column) for chunk in chunks])
            for column in self.reader.columns
        }

    def _numbers(self, chunk: Chunk, heading: str) -> np.ndarray:
        """The number of each row's sequence, which is higher for one that starts later."""
        cells, codes = chunk.coded(place_of(heading, self.table))
        numbers = np.empty(len(cells) + 1, int)
        for row in np.sort(np.unique(codes, return_index=True)[1]).tolist():
            if codes[row] < 0 or is_empty(cell := cells[codes[row]]):
                raise chunk.error(row, f"column {show_name(heading)}: the sequence is not named")
            numbers[codes[row]] = self._sequences.setdefault(label_of(str(cell)), len(self._sequences))
        return numbers[codes]

    def _order(self, chunks: list[Chunk], count: int) -> tuple[np.ndarray | None, np.ndarray]:
        """The rows with each sequence together, if they are not so already; and which start a sequence."""
        if (heading := self.request.sequence) is None or not count:
            firsts = np.zeros(count, bool)
            firsts[:1] = not self._filter.rows
            return None, firsts
        numbers, order = np.concatenate([self._numbers(chunk, heading) for chunk in chunks]), None
        if (is_back := np.diff(numbers, prepend=self._latest) < 0).any():
            if not self._is_whole:
                message = f"column {show_name(heading)}: this sequence resumes after another"
                hint = f"a file is filtered as it is read, so sort its rows by {heading} and then by step"
                raise chunks[0].error(int(is_back.argmax()), message, hint)
            order = np.argsort(numbers, kind="stable")
            numbers = numbers[order]
        firsts, self._latest = np.diff(numbers, prepend=self._latest) != 0, numbers[-1]
        return order, firsts

    def _columns(self, chunks: list[Chunk], earlier: list[Chunk]) -> list[np.ndarray]:
        request, before, count = self.request, self._filter.rows, sum(map(len, chunks))
        readings, (order, firsts) = self._readings(chunks), self._order(chunks, count)
        if order is not None:
            readings = {key: cells[order] for key, cells in readings.items()}
        columns = self.readout.blank(count) + [np.empty(count)] * request.log_probability
        try:
            for block in (smoothed if request.smooth or request.likeliest else filtered)(
                self._filter.blocks(readings, firsts)
            ):
                rows = slice(block.span.start - before, block.span.stop - before)
                found = chain(
                    self.readout.columns(block), [block.log_totals] if request.log_probability else ()
                )
                for column, cells in zip(columns, found):
                    column[rows if order is None else order[rows]] = cells
        except ReadingError as fault:
            row = fault.row if order is None else int(order[fault.row])
            raise _placed(fault, row, [*earlier, *chunks]) from None
        return [*columns, np.zeros(count, bool)]


def _placed(fault: ReadingError, row: int, chunks: Iterable[Chunk]) -> PonderError:
    """The error, with its row and its column."""
    error, chunk = fault.error, max(chunks, key=lambda chunk: (chunk.before <= row, chunk.before))
    column = f"column {show_name(heading_of(fault.name))}: " if fault.name else ""
    where = chunk.error(row - chunk.before, column + error.message) if row >= chunk.before else None
    error.message = where.message if where else f"row {row + 1}, {column}{error.message}"
    error.place = where.place if where else None
    return error
