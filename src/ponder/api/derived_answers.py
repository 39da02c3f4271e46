"""The answers to questions that are made of others, where they are not plain numbers: truths and tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING, Any, NoReturn

from ponder.api.answers import Answer, Distribution, Outcome, find_outcome
from ponder.core.documents.labels import number_text, outcome_label
from ponder.core.expressions import Question, State, Var, show, state_label
from ponder.core.expressions.spellings import spelled
from ponder.errors import QuestionError
from ponder.inference.solutions import Solution

if TYPE_CHECKING:
    from ponder.api.explanation import Explanation
    from ponder.core.derivations import Step
    from ponder.core.model import Spec


class TruthAnswer(Answer):
    """The answer to a comparison. Its `value` is True or False, and it is true or false itself."""

    def __bool__(self) -> bool:
        return bool(self.value)

    def __str__(self) -> str:
        return f"{spelled(self.question)} is {state_label(self.value)}{self.remark}"

    @property
    def remark(self) -> str:
        return " (by estimates)" if self.kind == "estimate" else ""

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"value": self.value}


class ConditionalTable(dict[Outcome, Any]):
    """A dictionary from each state of the variable right of the bar, or each tuple of states if there are
    several, to a number or a `Distribution`. A row that is impossible has None.

    A state can be looked up as a question would name it.
    """

    def __missing__(self, wanted: Outcome) -> object:
        return self[find_outcome("", self, wanted)]


class TableAnswer(Answer):
    """The answer to a question such as `P(cavity | weather)`. `rows` has the answer for each row, and
    `value`, `fraction` and `interval` are tables of theirs."""

    value: Any
    fraction: Any
    interval: Any

    def __init__(
        self,
        question: Question,
        rows: dict[Outcome, Answer | None],
        solution: Solution,
        derive: Callable[[], Explanation],
    ) -> None:
        super().__init__(question, solution, derive)
        self.rows = ConditionalTable(rows)
        self.value = self._of_rows(lambda row: row.value)
        if all(row is None or row.fraction is not None for row in rows.values()):
            self.fraction = self._of_rows(lambda row: row.fraction)
        if self.kind != "exact":
            self.interval = self._of_rows(_interval)

    def _of_rows(self, read: Callable[[Answer], object]) -> ConditionalTable:
        return ConditionalTable({key: None if row is None else read(row) for key, row in self.rows.items()})

    def __getitem__(self, row: Outcome) -> Any:
        return (self.fraction or self.value)[row]

    @property
    def distribution(self) -> NoReturn:
        raise QuestionError(f"the answer to {self.question} is a table", hint="read its value, or pick a row")

    def __float__(self) -> NoReturn:
        raise TypeError("this is a table, not a number; pick a row of it, as in answer[state]")

    def __eq__(self, other: Any) -> bool:
        return bool(self.value == (other.value if isinstance(other, Answer) else other))

    def __format__(self, style: str) -> str:
        if not style:
            return str(self)
        rows = ((key, "impossible" if row is None else format(row, style)) for key, row in self.rows.items())
        return f"{{{', '.join(f'{outcome_label(key)}: {text}' for key, text in rows)}}}"

    def __hash__(self) -> int:
        return hash(tuple(self.value))

    def grid(self) -> tuple[list[str], list[list[str]]]:
        """Return the headings and the rows as text. A distribution has a column for each outcome."""
        table = self.question.rows
        found = [row for row in self.rows.values() if row is not None]
        is_wide = table.asked.kind == "distribution"
        outcomes = list(dict.fromkeys(outcome for row in found if is_wide for outcome in row.distribution))
        asked = ", ".join(map(show, table.asked.targets)) if is_wide else ""
        columns = [f"{asked} = {outcome_label(outcome)}" for outcome in outcomes] or [spelled(self.question)]
        lines = []
        for key, row in self.rows.items():
            cells = ["impossible"] if row is None else [_cell(row, outcome) for outcome in outcomes or [None]]
            lines.append([*map(state_label, key if isinstance(key, tuple) else (key,)), *cells])
        return [*map(show, table.axes), *columns], lines

    def __str__(self) -> str:
        def written(row: Answer | None) -> str:
            if row is None or not isinstance(row.value, Distribution):
                return "impossible" if row is None else _cell(row, None)
            return f"{{{', '.join(f'{outcome_label(o)}: {_cell(row, o)}' for o in row.value)}}}"

        keys = (
            f"({outcome_label(key)})" if isinstance(key, tuple) else outcome_label(key) for key in self.rows
        )
        rows = ", ".join(f"{key}: {written(row)}" for key, row in zip(keys, self.rows.values()))
        return f"{spelled(self.question)} {'=' if self.kind == 'exact' else '≈'} {{{rows}}}{self.remark}"

    def as_json(self) -> dict[str, Any]:
        rows = {outcome_label(key): row and row.as_json() for key, row in self.rows.items()}
        content = {"question": spelled(self.question), "value": None, "fraction": None, "kind": self.kind}
        content |= {"log_value": None, "interval": None}
        tables: dict[str, object] = {
            name: {label: row and row[name] for label, row in rows.items()}
            for name in ("value", "fraction")
            if getattr(self, name) is not None
        }
        if self.interval is not None:
            tables["interval"] = {
                outcome_label(key): {outcome_label(o): list(e) for o, e in ends.items()}
                if isinstance(ends, Mapping)
                else ends and list(ends)
                for key, ends in self.interval.items()
            }
        return content | tables


def _interval(row: Answer) -> object:
    """An exact row of a table that is not exact has bounds too."""
    if isinstance(row.value, Distribution):
        return row.interval or {outcome: (chance, chance) for outcome, chance in row.value.items()}
    return row.interval or (row.value, row.value)


def _cell(row: Answer, outcome: Outcome | None) -> str:
    if outcome is None:
        text = (
            number_text(row.fraction)
            if isinstance(row.fraction, Fraction)
            else number_text(float(row), row.log_value)
        )
    else:
        text = number_text(row.distribution.get(outcome, 0))
    ends = (
        row.interval.get(outcome)
        if isinstance(row.interval, Mapping) and outcome is not None
        else row.interval
    )
    return text + (
        " ({} to {})".format(*map(number_text, ends))
        if isinstance(ends, tuple) and row.kind == "estimate"
        else ""
    )


def answer_of(step: Step, spec: Spec, exact: bool, derive: Callable[[], Explanation]) -> Answer:
    """What a step says, as an answer. It has fractions only if they were asked for, and then it must."""
    from ponder.toolbox.calculations.tables import RowByRow

    question, value = step.question, step.value
    if isinstance(step.rule, RowByRow):
        rows: dict[Any, Answer | None] = {
            states if states[1:] else states[0]: None if row is None else answer_of(row, spec, exact, derive)
            for states, row in step.rule.rows.items()
        }
        return TableAnswer(question, rows, Solution(kind=step.kind), derive)
    if type(value) is bool:
        return TruthAnswer(question, Solution(value, kind=step.kind), derive)
    numbers = value.values() if isinstance(value, Mapping) else [value]
    is_exact = (
        exact and step.kind == "exact" and all(isinstance(number, (int, Fraction)) for number in numbers)
    )
    if exact and not is_exact and step.kind != "estimate":
        raise QuestionError(
            f"{spelled(question)} is not rational, as far as can be shown", hint="leave out exact"
        )
    if isinstance(value, Mapping):
        axes: list[tuple[State, ...]] = [
            spec[t.name].states if isinstance(t, Var) else () for t in question.targets
        ]
        table = dict.fromkeys((row if row[1:] else row[0] for row in product(*axes)), Fraction(0)) | dict(
            value
        )
        table = table if is_exact else {outcome: float(chance) for outcome, chance in table.items()}
        return Answer(question, Solution(table=table, kind=step.kind, interval=step.interval), derive)
    solution = Solution.of(Fraction(value))
    if not is_exact and math.isinf(solution.value or 0):
        raise QuestionError(
            f"{spelled(question)} is too large for floating point", hint="ask for it with exact"
        )
    solution = solution._replace(
        fraction=solution.fraction if is_exact else None, kind=step.kind, interval=step.interval
    )
    return Answer(question, solution, derive)
