"""A conditional table: one question, asked for each combination of the states of some variables."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations import narration as tell
from ponder.core.derivations.values import Amount, Interval
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.labels import Outcome, outcome_label
from ponder.core.expressions import Question, State, least_exact, state_label
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Spec
from ponder.errors import ImpossibleEvidence, TooLarge
from ponder.toolbox.calculations.answerer import Answerer

MAX_ROWS = 10_000


def derive(question: Question, answerer: Answerer) -> Step:
    rows, spec = question.rows, answerer.spec
    axes = [spec[name].states for name in rows.names]
    if (count := math.prod(map(len, axes))) > MAX_ROWS:
        message = f"this table would have {count:,} rows; the limit is {MAX_ROWS:,}"
        raise TooLarge(message, hint="fix the states of some of the variables right of the bar")
    found: dict[tuple[State, ...], Step | None] = dict.fromkeys(product(*axes))
    for states in found:
        with suppress(ImpossibleEvidence):
            found[states] = answerer.step(rows.asked.under(rows.premise(states)).under(question.premise))
    if not (uses := tuple(filter(None, found.values()))):
        first = rows.premise(next(iter(found)))
        if is_counterfactual(question):  # only its twin network can find the conflict
            answerer.step(rows.asked.under(first).under(question.premise))
        answerer.solver.refuse(question.premise.joined(first._replace(findings=())))
    cells = [cell for states, step in found.items() if step for cell in _cells(states, step)]
    kind = least_exact(step.kind for step in uses)
    intervals = None if kind == "exact" else {key: interval for key, _, interval in cells}
    return Step(
        RowByRow(found), question, {key: value for key, value, _ in cells}, uses, None, kind, intervals
    )


def _cells(states: tuple[State, ...], step: Step) -> Iterator[tuple[Outcome, Amount, Interval]]:
    """Each number of a row, under the row's states followed by its own outcome if it has one."""
    if not isinstance(step.value, Mapping):
        ends = step.interval if isinstance(step.interval, tuple) else (float(step.value),) * 2
        yield states if states[1:] else states[0], step.value, ends
        return
    for outcome, chance in step.value.items():
        ends = step.interval[outcome] if isinstance(step.interval, Mapping) else (float(chance),) * 2
        yield (*states, *(outcome if isinstance(outcome, tuple) else (outcome,))), chance, ends


@dataclass
class RowByRow(Rule):
    """Each row is the answer given that row's states. A row whose premise is impossible has no step."""

    name = "calculate.table"
    rows: dict[tuple[State, ...], Step | None]

    def witness(self) -> Witness:
        return {"impossible": [place for place, step in enumerate(self.rows.values()) if step is None]}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        rows = step.question.rows
        answers: list[Mapping[Outcome, Amount]] = [
            used.value if isinstance(used.value, Mapping) else {(): used.value} for used in step.uses
        ]
        columns = list(dict.fromkeys(outcome for answer in answers for outcome in answer))
        headings: list[Inline] = [*map(tell.phrase, rows.axes)]
        headings += [tell.claim(step.claim)] if columns == [()] else map(outcome_label, columns)
        filled = ([tell.numeral(answer.get(column, 0.0)) for column in columns] for answer in answers)
        lines: list[list[Inline]] = [
            [*map(state_label, states), *(next(filled) if row else ["impossible"])]
            for states, row in self.rows.items()
        ]
        return Narration("Conditional table", "Ask the question once for each row.", Grid(headings, lines))
