"""Score a table chunk by chunk."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ponder.analysis.score.scorer import EncodedRows, RowGroup, Scorer, Scores, Target, target_of
from ponder.core.expressions import (
    NOTHING,
    Call,
    Const,
    Intervention,
    Premise,
    Question,
    Rational,
    Var,
    names_in,
)
from ponder.errors import DataError, Place, QuestionError
from ponder.formats.datasets.cells import BLANK
from ponder.formats.datasets.evidence import EvidenceReader
from ponder.formats.datasets.tables import Chunk, Dataset
from ponder.inference.solver import Solver
from ponder.runtime.budget import Scheduler
from ponder.runtime.cluster import ordered_map
from ponder.runtime.progress import progress


class ScoreRequest(NamedTuple):
    """What to add to each case. `keep` names columns to pass through whatever they are called.

    So do a target's own columns, which hold the truth, unless `fill_blanks` makes them evidence.
    """

    questions: Sequence[Question]
    premise: Premise = NOTHING
    log_probability: bool = False
    keep: Sequence[str] = ()
    scheduler: Scheduler = None
    fill_blanks: bool = False
    missing: Sequence[str] = ()


def refuse_clashes(header: Sequence[str], table: Dataset) -> None:
    seen: set[str] = set()
    for heading in header:
        if heading in seen:
            message = f"the result would have two columns called {heading or 'nothing'}"
            raise DataError(message, Place(file=table.name), "rename or drop the column")
        seen.add(heading)


class ScoreJob:
    """`passed` are the places of the columns that pass through, `headings` name the new ones, and `header`
    all."""

    is_written = True

    def __init__(self, solver: Solver, table: Dataset, request: ScoreRequest) -> None:
        if not request.questions and not request.log_probability:
            hint = "name a target, or ask for the log-probability"
            raise QuestionError("there is nothing to score", hint=hint)
        self.table, self.request, spec = table, request, solver.spec
        targets = list(dict.fromkeys(target_of(question, spec) for question in request.questions))
        self.reader = EvidenceReader(spec, table, request.keep, missing=request.missing)
        if not request.fill_blanks:
            self.reader.set_aside(self._truths(targets))
        if request.log_probability:
            solver.identify([column.variable.name for column in self.reader.columns], request.premise)
        self.passed = self.reader.others
        self.headings = [heading for target in targets for heading in target.headings]
        self.headings += ["log_probability"] if request.log_probability else []
        self.headings += ["impossible"] if spec.has_finite_draws else ["kind", "impossible"]
        self.header = [*(table.header[place] for place in self.passed), *self.headings]
        if self.is_written:
            refuse_clashes(self.header, table)
        columns = self.reader.columns
        self.choices = [column for column in columns if column.variable.is_choice]
        self.measured = [column for column in columns if column.variable.kind != "finite"]
        self.listed = [c for c in columns if c.variable.kind == "finite" and c not in self.choices]
        self.scorer = Scorer(solver, request.premise, targets, [c.variable.name for c in self.listed])

    def _truths(self, targets: Sequence[Target]) -> set[str]:
        """The variables of each target whose true value the table holds. Choices are not among them."""
        spec, present = self.reader.spec, {column.variable.name for column in self.reader.columns}
        own = ({n for n in names_in(t.expression) if not spec[n].is_choice} for t in targets)
        return {name for names in own if names <= present for name in names}

    def run(self) -> Iterator[tuple[Chunk, list[np.ndarray]]]:
        """Each chunk with its new columns, in order."""
        chunks = iter(self.table.chunks)
        first = next(chunks)
        self.reader.check_header(first)
        waiting: deque[Chunk] = deque()

        def read() -> Iterator[EncodedRows]:
            for chunk in chain([first], chunks):
                waiting.append(chunk)
                yield EncodedRows(self.reader.states(chunk, self.listed), self._groups(chunk))

        with progress("Scoring", self.table.extent) as advance:
            for scores in ordered_map(Scorer.score, self.scorer, read(), self.request.scheduler):
                chunk = waiting.popleft()
                yield chunk, self._columns(scores)
                advance(chunk.share)

    def _columns(self, scores: Scores) -> list[np.ndarray]:
        columns = list(scores.values.T)
        columns += [scores.log_probabilities] if self.request.log_probability else []
        columns += [] if scores.kinds is None else [scores.kinds]
        return [*columns, scores.log_probabilities == -np.inf]

    def _groups(self, chunk: Chunk) -> list[RowGroup]:
        if not self.choices and not self.measured:
            return [RowGroup(slice(None), NOTHING)]
        chosen = map(tuple, self.reader.states(chunk, self.choices).tolist())
        numbers = [self.reader.numbers(chunk, column) for column in self.measured]
        rows = defaultdict(list)
        for row, key in enumerate(zip(chosen, *numbers)):
            rows[key].append(row)
        return [RowGroup(np.array(members), self._premise(key[0], key[1:])) for key, members in rows.items()]

    def _premise(self, chosen: Sequence[int], numbers: Sequence[Rational | None]) -> Premise:
        measured = [(c.variable.name, n) for c, n in zip(self.measured, numbers) if n is not None]
        made = [(column.variable, state) for column, state in zip(self.choices, chosen) if state != BLANK]
        return Premise(
            tuple(Call("=", (Var(name), Const(number))) for name, number in measured),
            interventions=tuple(Intervention(choice.name, choice.states[state]) for choice, state in made),
        )
