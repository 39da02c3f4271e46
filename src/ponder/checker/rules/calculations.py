"""The rules for questions that are made of other questions: calculations and conditional tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from ponder.checker.agreement import TOLERANCE
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ROUNDING, BoundedRows, Bounds
from ponder.checker.objections import BoundsTooWide, Rejected, Spend, Unchecked, require
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import outcome_key
from ponder.core.expressions import (
    ORDERS,
    Call,
    Const,
    ExactNumber,
    Expr,
    Question,
    Real,
    Var,
    least_exact,
    names_in,
)
from ponder.core.expressions.containment import is_no_likelier
from ponder.core.expressions.evaluation import calculate
from ponder.core.expressions.rewriting import is_truth
from ponder.core.numbers.decimals import exactly
from ponder.errors import PonderError
from ponder.language.questions import with_answers

Known = ExactNumber | Bounds  # a truth is 0 or 1

_RISING_OR_FALLING = frozenset({"sqrt", "exp", "log", "atan", "asin", "acos", "abs", "^"})


def enclosed(number: Known) -> Bounds:
    if isinstance(number, Bounds):
        return number
    return Bounds.around(exactly(number), ROUNDING if type(number) is Real else 0)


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
            lows, highs = zip(*((each.low, each.high) for each in bounds))
            return Bounds.between(Fraction(calculate(op, lows)), Fraction(calculate(op, highs)))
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

    def __init__(self, answers: Mapping[int, Bounds], spend: Spend, parts: Sequence[Question] = ()) -> None:
        self.answers, self.spend, self.parts = answers, spend, parts

    def _is_at_most(self, one: Expr, other: Expr) -> bool:
        """Whether their form shows it, for two numbers or two answers."""
        if not (isinstance(one, Var) and isinstance(other, Var) and self.parts):
            return one == other
        small, large = (self.parts[int(side.name)] for side in (one, other))
        self.spend(20 + sum(len(target.operands) for target in large.targets))
        return is_no_likelier(small, large)

    def _implies(self, one: Expr, other: Expr) -> bool:
        match one, other:
            case Call(op, (left, right)), Call(same, (next_left, next_right)) if op == same in ORDERS:
                if op in ("<", "<="):
                    return self._is_at_most(next_left, left) and self._is_at_most(right, next_right)
                return self._is_at_most(left, next_left) and self._is_at_most(next_right, right)
        return False

    def _first(self, tests: Sequence[Expr], results: Sequence[Expr]) -> Known:
        """A test that has no answer must fail because the next one does."""
        is_waiting = False
        for place, test in enumerate(tests):
            if all(int(name) in self.answers for name in names_in(test)) or not (
                place + 1 < len(tests) and self._implies(test, tests[place + 1])
            ):
                if self.value(test):
                    require(not is_waiting, "it does not show that the value before fails")
                    return self.value(results[place])
                is_waiting = False
            else:
                is_waiting = True
        raise Rejected("no value meets the condition")

    def exact_value(self, formula: Expr) -> ExactNumber:
        if isinstance(found := self.value(formula), Bounds):
            raise _unsure("an answer that stands inside another question")
        return found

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
                return self._first(operands[::2], operands[1::2])
            case Call(">" | "<=" as op, (Var() as small, Var() as large)) | Call(
                "<" | ">=" as op, (Var() as large, Var() as small)
            ) if self._is_at_most(small, large):
                for side in (small, large):
                    self.value(side)  # each must have a value
                return op in ("<=", ">=")
            case Call("correlation", (covariance, one, other)):
                if one == other:
                    require(not enclosed(self.value(one)).is_zero(), "the quantity does not vary")
                    return 1
                spread = _operate("sqrt", [_operate("*", [self.value(one), self.value(other)])])
                return _operate("/", [self.value(covariance), spread])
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
        does_follow = said.meets(stated(step).widened(TOLERANCE * said.scale))
        require(does_follow, "it does not follow from the steps that it uses")
        require(step.kind == "estimate" or said.is_exact or not is_sampled, "its kind should be estimate")


@rule("calculate.formula")
def calculation(step: SavedStep, audit: Audit) -> None:
    question, places = step.question, step.field("parts", list)
    require(question.kind == "calculation", "it is not a calculation on answers")
    formula, parts = question.calculation.formula, question.calculation.parts
    require(all(type(place) is int and 0 <= place < len(parts) for place in places), "it has no such part")
    require(step.is_truth == is_truth(formula), "its value has the wrong type")
    require(len(places) == len(step.uses), "it does not use a step for each of those parts")

    def value(answers: list[Bounds]) -> Known:
        for place, used in enumerate(step.uses):
            if used.question.kind == "variance" and answers[place].low < 0 <= answers[place].high:
                answers[place] = Bounds(Fraction(0), answers[place].high, answers[place].scale)
        worked = Formula(dict(zip(places, answers)), audit.spend, parts)
        goals = (
            with_answers(parts[place].under(question.premise), audit.spec, worked.exact_value)
            for place in places
        )
        audit.expect_goals(step, list(goals))
        return worked.value(formula)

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
            premises = [goal.premise]
            if goal.kind == "calculation":
                premises = [part.under(goal.premise).premise for part in goal.calculation.parts]
            require(not all(map(audit.possible, premises)), f"the row {outcome_key(states)} is possible")
    audit.expect_goals(step, goals)
    require(step.kind == least_exact(used.kind for used in step.uses), "its kind is not that of its rows")

    def cells(of: Callable[[SavedStep], Mapping[str, object]]) -> dict[str, object]:
        return {
            f"{label}, {outcome}" if used.is_table else label: cell
            for label, used in zip(labels, step.uses)
            for outcome, cell in of(used).items()
        }

    require(cells(lambda used: used.rows) == step.rows, "its numbers are not those of its rows")
    intervals = cells(lambda used: used.intervals)
    require(intervals.items() <= step.intervals.items(), "its intervals are not those of its rows")
    if all(used.truth is not None for used in step.uses):
        truth: BoundedRows = {
            k: v for k, v in cells(lambda used: used.truth or {}).items() if isinstance(v, Bounds)
        }
        step.truth = truth  # each row has been held against its own truth already
