"""A step's arithmetic, as an expression over the values of the steps that it uses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from ponder.core.derivations.estimates import spread
from ponder.core.derivations.steps import Step
from ponder.core.derivations.values import Amount, rounded
from ponder.core.expressions import KINDS, Call, Const, Expr, Question, Var, evaluate_number
from ponder.core.numbers.decimals import exactly


def use(position: int) -> Expr:
    return Var(str(position))


def const(number: int | Fraction) -> Expr:
    return Const(number)


def add(*terms: Expr) -> Expr:
    return Call("+", terms) if len(terms) > 1 else terms[0] if terms else const(0)


def multiply(*factors: Expr) -> Expr:
    return Call("*", factors) if len(factors) > 1 else factors[0]


def subtract(left: Expr, right: Expr) -> Expr:
    return Call("-", (left, right))


def divide(top: Expr, bottom: Expr) -> Expr:
    return Call("/", (top, bottom))


def apply(formula: Expr, values: Sequence[Amount]) -> Amount:
    """Exact arithmetic, rounded once at the end if any value was rounded."""
    result = exactly(
        evaluate_number(formula, {str(place): Fraction(value) for place, value in enumerate(values)})
    )
    return result if all(isinstance(value, (int, Fraction)) for value in values) else rounded(result)


def _entry(value: Any, outcome: Any, absent: Any) -> Any:
    return value.get(outcome, absent) if isinstance(value, Mapping) else value


def _work_out(formula: Expr, uses: Sequence[Step], outcome: Any = None) -> tuple[Amount, Any]:
    values = [_entry(step.value, outcome, Fraction(0)) for step in uses]
    intervals = [_entry(step.interval, outcome, None) for step in uses]
    if all(step.kind == "exact" for step in uses):
        return apply(formula, values), None
    return apply(formula, values), spread(lambda *moved: apply(formula, moved), values, intervals)


def conclude(
    rule: str, claim: Question | str, formula: Expr | Mapping[Any, Expr], uses: Sequence[Step], **fields: Any
) -> Step:
    """The step whose value is the formula's. One formula serves every row of the distributions it uses."""
    kind = KINDS[max((KINDS.index(step.kind) for step in uses), default=0)]
    tables = [step.value for step in uses if isinstance(step.value, Mapping)]
    value: Any
    if isinstance(formula, Expr) and not tables:
        value, interval = _work_out(formula, uses)
    else:
        by_row = formula if isinstance(formula, Mapping) else {row: formula for t in tables for row in t}
        rows = {outcome: _work_out(part, uses, outcome) for outcome, part in by_row.items()}
        value = {outcome: row[0] for outcome, row in rows.items()}
        interval = None if kind == "exact" else {outcome: row[1] for outcome, row in rows.items()}
    return Step(rule, claim, value, tuple(uses), formula, kind=kind, interval=interval, **fields)
