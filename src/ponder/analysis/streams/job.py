"""Follow a table of readings, whose rows are the steps of one sequence or of several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from ponder.analysis.score.job import refuse_clashes
from ponder.analysis.score.results import Scored
from ponder.analysis.streams.blocks import START, Filter, Job, State
from ponder.analysis.streams.steps import StepReader, in_sequences
from ponder.analysis.streams.targets import Readout, questions_in
from ponder.analysis.streams.timeline import ReadingError, Timeline
from ponder.errors import DataError, PonderError, QuestionError
from ponder.formats.datasets.cells import BLANK
from ponder.formats.datasets.evidence import EvidenceReader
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
    """As `ScoreJob`. Filtering a file holds a part of it at a time; anything else holds them all.

    If the table is `live`, every row before a faulty one is answered.
    """

    def __init__(
        self, timeline: Timeline, table: Dataset, request: FollowRequest, live: bool = False
    ) -> None:
        if not request.targets and not request.log_probability:
            hint = "name a target, or ask for the log-probability"
            raise QuestionError("there is nothing to follow", hint=hint)
        if request.likeliest and request.log_probability:
            raise QuestionError("the likeliest path and the log-probability take a run each")
        self.table, self.request = table, request
        questions = [question for text in request.targets for question in questions_in(text, timeline)]
        self.readout = Readout(timeline, questions, timeline.key_of, request.likeliest)
        keep = [*request.keep, *([] if request.sequence is None else [request.sequence])]
        reader = EvidenceReader(timeline.columns, table, keep, missing=request.missing)
        if not request.fill_blanks:
            present = {column.variable.name for column in reader.columns}
            reader.set_aside({n for names in self.readout.names if present >= set(names) for n in names})
        self.passed, self._has_kind = reader.others, not timeline.spec.has_finite_draws
        self.headings = [*self.readout.headings, *["log_probability"] * request.log_probability]
        self.headings += ["kind", "impossible"] if self._has_kind else ["impossible"]
        self.header = [*(table.header[place] for place in self.passed), *self.headings]
        refuse_clashes(self.header, table)
        self._steps = StepReader(timeline, reader, request.sequence)
        self._job = Job(timeline, self.readout.targets, request.likeliest)
        self._is_whole = request.smooth or request.likeliest or not table.name
        self._is_live = self._interleaves = live and not self._is_whole
        self._states: dict[int, State] = {}  # of the latest sequence, or of all once they interleave
        self._latest = 0

    def run(self) -> Scored:
        """Each chunk with its new columns, in order."""
        chunks = iter(self.table.chunks)
        if self.table.frame is not None:  # it is in memory anyway, and is read quickest at once
            from ponder.formats.datasets.frames import FrameChunk

            chunks = iter([FrameChunk(self.table.frame, "", 0)])
        # A bar would be drawn over the answers to a live stream, whose length is not known.
        bar = progress("Following", self.table.extent) if self.table.extent else nullcontext(lambda _: None)
        # Of a file, two at a time, since its last line may come alone and be the first to interleave.
        most = None if self._is_whole else 1 if self._is_live else 2
        with bar as advance:
            while part := list(islice(chunks, most)):
                for chunk, columns in self._answered(part):
                    yield chunk, columns
                    advance(chunk.share)

    def _answered(self, chunks: list[Chunk]) -> Scored:
        try:
            columns = self._columns(chunks)
        except PonderError:
            if not self._is_live or len(chunks[0]) < 2:
                raise
            for half in _halves(chunks[0], len(self.table.header)):
                yield from self._answered([half])
        else:
            for chunk in chunks:
                yield chunk, [column[chunk.before - chunks[0].before :][: len(chunk)] for column in columns]

    def _pieces(self, numbers: np.ndarray) -> Iterator[tuple[slice | np.ndarray, np.ndarray]]:
        """Rows that can be followed at once, and which of them start a sequence, unless the first does."""
        if self.request.sequence is None:
            yield from [(slice(None), np.zeros(len(numbers), bool))] if len(numbers) else []
            return
        rows, firsts = in_sequences(numbers)
        is_sorted = (rows[1:] > rows[:-1]).all()
        self._interleaves |= not (is_sorted or self._is_whole)
        for start, stop in pairwise([*np.flatnonzero(firsts)[: None if self._interleaves else 1], len(rows)]):
            is_all = is_sorted and stop - start == len(numbers)
            yield slice(None) if is_all else rows[start:stop], firsts[start:stop]

    def _columns(self, chunks: list[Chunk]) -> list[np.ndarray]:
        (numbers, readings), request = self._steps.read(chunks), self.request
        count, states = len(numbers), dict[int, State]()
        tables = [np.empty((count, width)) for width in self.readout.widths + [1] * request.log_probability]
        for table in tables if request.sequence is not None else ():
            table[numbers == BLANK] = np.nan
        for rows, firsts in self._pieces(numbers):
            first, last = numbers[rows][[0, -1]].tolist()
            steps, firsts[0] = Filter(self._job, self._states.get(first, START)), first not in self._states
            run = steps.smoothed if request.smooth or request.likeliest else steps.filtered
            try:
                if firsts[0] and first < self._latest:
                    hint = "a file is filtered as it is read, so sort its rows by sequence and then by step"
                    raise ReadingError(DataError("this sequence resumes long after others", hint=hint))
                for block in run({key: cells[rows] for key, cells in readings.items()}, firsts):
                    logs = [block.log_totals[:, None]] if request.log_probability else []
                    for table, cells in zip(tables, chain(self.readout.tables(block), logs)):
                        table[block.span if isinstance(rows, slice) else rows[block.span]] = cells
            except ReadingError as fault:
                row = int(np.arange(count)[rows][max(fault.row, 0)]) + chunks[0].before
                chunk = next(chunk for chunk in reversed(chunks) if chunk.before <= row)
                fault.error.place = chunk.error(row - chunk.before, "").place
                raise fault.placed(f"row {row + 1}", "column ") from None
            states[last] = steps.state
        if states and not self._interleaves:
            self._states.clear()
        self._states |= states
        self._latest = max([self._latest, *states])
        kinds = [np.broadcast_to(np.array(self.readout.kind, object), count)] * self._has_kind
        logs = [tables[-1][:, 0]] if request.log_probability else []
        return [*self.readout.columns(tables), *logs, *kinds, np.zeros(count, bool)]


def _halves(chunk: Chunk, width: int) -> Iterator[Chunk]:
    for start, stop in pairwise((0, len(chunk) // 2, len(chunk))):
        lists = [list(chunk.cells(place)[start:stop]) for place in range(width)]
        half = Chunk(stop - start, chunk.name, chunk.before + start, lists)
        half.lines = chunk.lines and chunk.lines[start:stop]
        yield half
