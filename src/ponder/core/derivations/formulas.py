"""A step's arithmetic, as an expression over the values of the steps that it uses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction

from ponder.core.derivations.estimates import spread
from ponder.core.derivations.steps import Formulas, Rule, Step
from ponder.core.derivations.values import Amount, Interval, rounded
from ponder.core.documents.labels import Outcome
from ponder.core.expressions import Call, Const, Expr, Question, Var, evaluate_number, least_exact
from ponder.core.numbers.decimals import exactly


def use(position: int) -> Expr:
    return Var(str(position))


def add(*terms: Expr) -> Expr:
    return Call("+", terms) if len(terms) > 1 else terms[0] if terms else Const(0)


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


def _work_out(formula: Expr, uses: Sequence[Step], outcome: Outcome = ()) -> tuple[Amount, Interval]:
    """The value and its interval. Of each distribution that it uses, it takes the row of the outcome."""
    values = [s.value.get(outcome, Fraction(0)) if isinstance(s.value, Mapping) else s.value for s in uses]
    if all(step.kind == "exact" for step in uses):
        return apply(formula, values), (0, 0)
    intervals = [s.interval.get(outcome) if isinstance(s.interval, Mapping) else s.interval for s in uses]
    return apply(formula, values), spread(lambda *moved: apply(formula, moved), values, intervals)


def conclude(rule: Rule, claim: Question | str, formula: Formulas, uses: Sequence[Step]) -> Step:
    """The step whose value is the formula's. One formula serves every row of the distributions it uses."""
    kind = least_exact(step.kind for step in uses)
    tables = [step.value for step in uses if isinstance(step.value, Mapping)]
    if isinstance(formula, Expr) and not tables:
        value, interval = _work_out(formula, uses)
        return Step(rule, claim, value, tuple(uses), formula, kind, None if kind == "exact" else interval)
    by_row = formula if isinstance(formula, Mapping) else {row: formula for table in tables for row in table}
    rows = {outcome: _work_out(part, uses, outcome) for outcome, part in by_row.items()}
    intervals = None if kind == "exact" else {outcome: row[1] for outcome, row in rows.items()}
    return Step(rule, claim, {o: row[0] for o, row in rows.items()}, tuple(uses), formula, kind, intervals)
