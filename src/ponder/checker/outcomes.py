"""The rows of a distribution, as a derivation saves them."""

from __future__ import annotations

import re

from ponder.checker.bounds import ZERO, BoundedAnswer, BoundedRows, Operand, bounds_of
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import outcome_key
from ponder.core.expressions import Call, Const, Expr, Question, Var, names_in, show_value
from ponder.core.model import Spec
from ponder.core.numbers.decimals import number_named

_COLUMN = re.compile(r'"(?:\\.|[^"\\])*"|\([^)]*\)|[^, ]+')
_WHOLE_DECIMAL = re.compile(r"(?<=\d)\.0(?=, |$)")  # a saved table may have 2.0 for the root of 4
_TAIL = re.compile(r'"([<>]) (.*)"')


def labelled(value: BoundedAnswer | Operand, step: SavedStep) -> BoundedRows:
    """Bounds by the label of each outcome, as the step writes it. A number is a table of one row."""
    if not isinstance(value, dict):
        return {"": bounds_of(value)}
    written = {_WHOLE_DECIMAL.sub("", label): label for label in step.rows}
    table: BoundedRows = {}
    for outcome, chance in value.items():
        label = written.get(label := outcome_key(outcome), label)
        table[label] = table.get(label, ZERO) + chance
    return table


def as_tabled(step: SavedStep) -> Question:
    """The step's question. The values of a count beyond the rows of its table make one row on each side."""
    question = step.question
    if question.kind != "distribution" or not step.is_table:
        return question
    cells = [_COLUMN.findall(label) for label in step.rows]
    if not cells or any(len(row) != len(question.targets) for row in cells):
        return question
    targets = (_row(target, column, step.spec) for target, column in zip(question.targets, zip(*cells)))
    return question._replace(targets=tuple(targets))


def _row(count: Expr, labels: tuple[str, ...], spec: Spec) -> Expr:
    """An expression whose values are the rows that the labels list."""
    row: Expr
    match count:
        case _ if all(spec[name].states for name in names_in(count)):
            return count
        case Call("%", (Var(name), Const(int(size)))) if 0 < size <= len(labels):
            if spec[name].kind == "count" and name not in spec.definitions:  # whole, so it has few remainders
                row = Const(0)
                for left in range(1, size):
                    row = Call("if", (Call(">=", (count, Const(left))), Const(left), row))
                return row
    numbers = [number for label in labels if (number := number_named(label)) is not None]
    if not numbers:
        return count
    ends = {"<": min(numbers), ">": max(numbers)}
    for tail in filter(None, map(_TAIL.fullmatch, labels)):
        if (number := number_named(tail[2])) is not None:
            ends[tail[1]] = number
    row = count
    for side, end in ends.items():
        row = Call("if", (Call(side, (count, Const(end))), Const(f"{side} {show_value(end)}"), row))
    return row
