"""The rules for questions that are made of other questions: calculations and conditional tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from ponder.checker.agreement import TOLERANCE
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ROUNDING, BoundedRows, Bounds
from ponder.checker.objections import BoundsTooWide, Rejected, Unchecked, require
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import outcome_key
from ponder.core.expressions import ORDERS, Call, Const, ExactNumber, Expr, Real, Var, least_exact
from ponder.core.expressions.evaluation import calculate
from ponder.core.expressions.rewriting import is_truth
from ponder.core.numbers.decimals import exactly
from ponder.errors import PonderError

Known = ExactNumber | Bounds  # a truth is 0 or 1

_RISING_OR_FALLING = frozenset({"sqrt", "exp", "log", "atan", "asin", "acos", "abs", "^"})


def enclosed(number: Known) -> Bounds:
    if isinstance(number, Bounds):
        return number
    return (
        Bounds.around(exactly(number), ROUNDING) if type(number) is Real else Bounds.around(Fraction(number))
    )


def _unsure(what: str) -> BoundsTooWide:
    return BoundsTooWide(f"the checker's own bounds do not settle {what}")


def _operate(op: str, operands: Sequence[Known]) -> Known:
    if not any(isinstance(operand, Bounds) for operand in operands):
        if op not in ("+", "-", "*", "/") or Real in map(type, operands):
            return calculate(op, operands)
        return enclosed(_operate(op, list(map(enclosed, operands)))).low  # with no limit on its digits
    first, *rest = bounds = list(map(enclosed, operands))
    match op:
        case "+":
            return sum(rest, first)
        case "*":
            return math.prod(rest, start=first)
        case "-" | "/" | "neg":
            return -first if op == "neg" else first - rest[0] if op == "-" else first / rest[0]
        case "%":
            return first - rest[0] * enclosed(_operate("floor", [first / rest[0]]))
        case "min" | "max":
            return Bounds.between(
                *(Fraction(calculate(op, e)) for e in zip(*((b.low, b.high) for b in bounds)))
            )
        case "=" | "!=" | "in":
            if any(first.meets(other) for other in rest):
                raise _unsure("an equality")
            return op == "!="
        case "sin" | "cos":
            return enclosed(calculate(op, [first.low])).widened(first.high - first.low)
        case "tan":
            return enclosed(_operate("sin", bounds)) / enclosed(_operate("cos", bounds))
    if op not in ORDERS | _RISING_OR_FALLING | {"floor"}:
        raise Unchecked(f"the checker has no bounds for {op}")
    try:
        corners = itertools.product(*({b.low, b.high, min(max(b.low, 0), b.high)} for b in bounds))
        values = [calculate(op, corner) for corner in corners]
    except PonderError:
        raise _unsure(f"whether {op} has a value") from None
    if op in _RISING_OR_FALLING:
        ends = list(map(enclosed, values))
        return Bounds.between(min(end.low for end in ends), max(end.high for end in ends))
    if len(set(values)) > 1:
        raise _unsure("a comparison")
    return values[0]


class Formula:
    """Works out a calculation's formula from bounds on the answers, by their place among its parts."""

    def __init__(self, answers: Mapping[int, Bounds], spend: Callable[[float], None]) -> None:
        self.answers, self.spend = answers, spend

    def value(self, formula: Expr) -> Known:
        self.spend(20)
        match formula:
            case Const(int() | Fraction() | Real() as number):
                return number
            case Var(place):
                require(int(place) in self.answers, "it needs an answer that no step gives")
                answer = self.answers[int(place)]
                return answer.low if answer.is_exact else answer
            case Call("if", (test, then, otherwise)):
                return self.value(then if self.value(test) else otherwise)
            case Call("implies", (test, then)):
                return not self.value(test) or self.value(then)
            case Call("and" | "or" as op, tests):
                return (all if op == "and" else any)(map(self.value, tests))
            case Call("first", operands):
                for test, result in zip(operands[::2], operands[1::2]):
                    if self.value(test):
                        return self.value(result)
                raise Rejected("no value meets the condition")
            case Call("correlation", (covariance, one, other)):
                spread = _operate("sqrt", [_operate("*", [self.value(one), self.value(other)])])
                return (
                    _operate("/", [spread, spread])
                    if one == other and not isinstance(spread, Bounds)
                    else _operate("/", [self.value(one if one == other else covariance), spread])
                )
            case Call(op, (left, right)) if left == right and op in ORDERS | {"=", "!=", "-"}:
                self.value(left)
                return calculate(op, (0, 0))
            case Call(op, operands):
                return _operate(op, list(map(self.value, operands)))
        raise Rejected("its formula has no value")


def stated(step: SavedStep) -> Bounds:
    """What a step says of its own value, within rounding."""
    return Bounds.around(step.value, 0 if step.is_exact else TOLERANCE)


def conclude(step: SavedStep, audit: Audit, function: Callable[[list[Bounds]], Known]) -> None:
    """As `Audit.follows`, for a value that may be more or less exact than the steps that it uses: a
    comparison of rounded numbers is exact, and their difference may not be."""
    is_sampled = any(used.kind == "estimate" for used in step.uses)
    require(step.kind != "estimate" or is_sampled, "it uses no estimate")
    truths = [used.truth[""] for used in step.uses if used.truth is not None]
    if len(truths) == len(step.uses):
        audit.agrees(step, enclosed(function(truths)))
    said = enclosed(function(list(map(stated, step.uses)))) if is_sampled or step.truth is None else None
    if said is not None:
        require(
            said.meets(stated(step).widened(TOLERANCE * said.scale)),
            "it does not follow from the steps that it uses",
        )
        require(step.kind == "estimate" or said.is_exact or not is_sampled, "its kind should be estimate")


@rule("calculate.formula")
def calculation(step: SavedStep, audit: Audit) -> None:
    question, places = step.question, step.field("parts", list)
    require(question.kind == "calculation", "it is not a calculation on answers")
    formula, parts = question.calculation.formula, question.calculation.parts
    require(all(type(place) is int and 0 <= place < len(parts) for place in places), "it has no such part")
    require(step.is_truth == is_truth(formula), "its value has the wrong type")
    audit.expect_goals(step, [parts[place].under(question.premise) for place in places])

    def value(answers: list[Bounds]) -> Known:
        for place, used in enumerate(step.uses):
            if used.question.kind == "variance" and answers[place].low < 0 <= answers[place].high:
                answers[place] = Bounds(Fraction(0), answers[place].high, answers[place].scale)
        return Formula(dict(zip(places, answers)), audit.spend).value(formula)

    conclude(step, audit, value)


@rule("calculate.table")
def table(step: SavedStep, audit: Audit) -> None:
    question, impossible = step.question, step.field("impossible", list)
    require(question.kind == "table" and step.is_table and not step.is_truth, "it is not a conditional table")
    rows = question.rows
    axes = [audit.spec[name].states for name in rows.names]
    require(math.prod(map(len, axes)) == len(step.uses) + len(impossible), "it has other rows than the table")
    goals, labels, left_out = [], [], set(impossible)
    for place, states in enumerate(itertools.product(*axes)):
        goal = rows.asked.under(rows.premise(states)).under(question.premise)
        if place not in left_out:
            goals.append(goal)
            labels.append(outcome_key(states))
        else:
            parts = (
                [p.under(goal.premise) for p in goal.calculation.parts]
                if goal.kind == "calculation"
                else [goal]
            )
            require(
                not all(audit.possible(p.premise) for p in parts),
                f"the row {outcome_key(states)} is possible",
            )
    audit.expect_goals(step, goals)
    require(step.kind == least_exact(used.kind for used in step.uses), "its kind is not that of its rows")

    def cells(of: Callable[[SavedStep], Mapping[str, object]]) -> dict[str, object]:
        return {
            f"{label}, {outcome}" if used.is_table else label: cell
            for label, used in zip(labels, step.uses)
            for outcome, cell in of(used).items()
        }

    require(cells(lambda used: used.rows) == step.rows, "its numbers are not those of its rows")
    require(
        cells(lambda used: used.intervals).items() <= step.intervals.items(),
        "its intervals are not those of its rows",
    )
    if all(used.truth is not None for used in step.uses):
        truth: BoundedRows = {
            k: v for k, v in cells(lambda used: used.truth or {}).items() if isinstance(v, Bounds)
        }
        step.truth = truth  # each row has been held against its own truth already
