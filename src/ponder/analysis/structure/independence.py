"""Independence: by the graph where that settles it, and otherwise by the numbers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import MIN_EMIN, Context
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from ponder.analysis.structure.factorisation import ROUNDING, is_machine_rounded
from ponder.core.expressions import Call, Const, Expr, Premise, Question, Var, conjoin, names_in
from ponder.core.expressions.columns import evaluate_columns
from ponder.core.expressions.rewriting import equation
from ponder.core.model import Joint, Spec, exactly
from ponder.core.model.separation import are_connected
from ponder.core.numbers.number_types import FRACTIONS, Scalar
from ponder.errors import ImpossibleEvidence, NotApplicable, QuestionError, TooLarge, listing
from ponder.inference.solutions import Outcome
from ponder.inference.solver import Solver

Worlds = Callable[[int], Mapping[str, np.ndarray]]

_BEYOND_ROUNDING = 1e-9
_MOST_EXACT_OPERATIONS = 3e6
_WORLDS_TRIED = 12


class Sides(NamedTuple):
    left: tuple[Expr, ...]
    right: tuple[Expr, ...]
    given: tuple[Expr, ...]


class Counterexample(NamedTuple):
    """Two questions that independence would give one answer."""

    question: Question
    value: Scalar
    informed: Question
    informed_value: Scalar

    def __str__(self) -> str:
        values = [self.value, self.informed_value]
        digits = next((d for d in range(4, 17) if len({f"{float(v):.{d}g}" for v in values}) > 1), None)
        before, after = (f"{float(v):.{digits or 4}g}" for v in values)
        if digits is None:  # the fractions may have thousands of digits
            top, bottom = abs(Fraction(self.value - self.informed_value)).as_integer_ratio()
            gap = Context(prec=1, Emin=MIN_EMIN).divide(top, bottom)
            return f"{self.question} = {before}, but {self.informed} differs from it by {gap:e}"
        return f"{self.question} = {before}, but {self.informed} = {after}"


@dataclass(frozen=True)
class Independence:
    """True or false, with the reason."""

    independent: bool
    by: Literal["graph", "numbers"]
    reason: str
    counterexample: Counterexample | None = None

    def __bool__(self) -> bool:
        return self.independent

    def __eq__(self, other: object) -> bool:
        return self.independent == (other.independent if isinstance(other, Independence) else other)

    def __str__(self) -> str:
        return f"{'independent' if self.independent else 'not independent'}: {self.reason}"

    def __repr__(self) -> str:
        return f"<{self}>"


def judge(solver: Solver, sides: Sides, premise: Premise, worlds: Worlds) -> Independence:
    """`worlds` samples so many worlds, which are used only if the values are too many to list."""
    if not sides.left or not sides.right:
        raise QuestionError("independence takes a variable or a proposition on each side")
    if (premise.names() or solver.spec.observations) and solver.weight(premise).log == -np.inf:
        solver.refuse(premise)
    if reason := _graph_reason(solver.spec, sides, premise):
        return Independence(True, "graph", reason)
    if all(solver.spec[name].states for name in names_in(*sides.left, *sides.right, *sides.given)):
        with suppress(TooLarge):
            return _by_numbers(solver, sides, premise)
    for found in _tried(solver, sides, premise, worlds(_WORLDS_TRIED)):
        return Independence(False, "numbers", str(found), found)
    raise NotApplicable(
        f"the graph does not separate them, and {_WORLDS_TRIED} sampled worlds showed no dependence",
        hint="there are too many values to try them all; ask about propositions, such as thresholds",
    )


def _graph_reason(spec: Spec, sides: Sides, premise: Premise) -> str | None:
    given, left, right = names_in(*sides.given), names_in(*sides.left), names_in(*sides.right)
    if are_connected(spec, left, right, premise, given):
        return None
    between = f"every path between {listing(left, 4)} and {listing(right, 4)}"
    if are_connected(spec, left, right, premise, given, blocks=False):
        known = dict.fromkeys([*given, *spec.known_values(premise)])
        return f"{between} is blocked once we know {listing(known, 6)}"
    return f"{between}, if there is one, meets head to head at a variable about which nothing is known"


def _by_numbers(solver: Solver, sides: Sides, premise: Premise) -> Independence:
    question = Question("distribution", (*sides.left, *sides.right, *sides.given), premise)
    solution = solver.solve(question)
    widths = [high - low for low, high in solution.interval.values()] if solution.interval else [0.0]
    tolerance = _BEYOND_ROUNDING
    found = _widest_gap(solution.table or {}, sides, premise, tolerance, 4 * sum(widths))
    if found is None and solution.kind != "exact":
        raise NotApplicable("the graph does not separate them, and the numbers are too imprecise to tell")
    if found is None and (table := _exact_table(solver, question)) is not None:
        joints = {variable.cpd for variable in solver.spec.variables if isinstance(variable.cpd, Joint)}
        tolerance = ROUNDING if any(map(is_machine_rounded, joints)) else 0
        found = _widest_gap(table, sides, premise, tolerance, 0)
    if found is not None:
        return Independence(False, "numbers", str(found), found)
    left, right, given = (", ".join(map(str, side)) for side in sides)
    known = ", ".join(filter(None, (given, str(premise))))
    bar = f" | {known}" if known else ""
    precision = f", to within {tolerance:.0e}" if tolerance else ""
    reason = f"P({left}, {right}{bar}) = P({left}{bar}) P({right}{bar}) for all their values{precision}"
    return Independence(True, "numbers", reason)


def _exact_table(solver: Solver, question: Question) -> Mapping[Outcome, Fraction] | None:
    if solver.compile(question.premise, question.targets).plan().operations > _MOST_EXACT_OPERATIONS:
        return None
    try:
        return solver.solve(question, FRACTIONS).table
    except QuestionError:  # the numbers are not rational
        return None


def _widest_gap(
    table: Mapping[Outcome, Scalar], sides: Sides, premise: Premise, tolerance: float, error: float
) -> Counterexample | None:
    """The values on which knowing the right side moves the left side most, beyond what error explains."""
    first, second = len(sides.left), len(sides.left) + len(sides.right)
    lefts, rights, totals = (defaultdict[Outcome, Scalar](int) for _ in range(3))
    for outcome, chance in table.items():
        lefts[outcome[:first], outcome[second:]] += chance
        rights[outcome[first:]] += chance
        totals[outcome[second:]] += chance
    widest, best = 0, None
    for outcome, chance in table.items():
        if context := rights[outcome[first:]]:
            before = lefts[outcome[:first], outcome[second:]] / totals[outcome[second:]]
            after = chance / context
            gap = abs(after - before)
            slack = (tolerance * max(before, after) if tolerance else 0) + (error / context if error else 0)
            if gap > slack and gap > widest * (1 + _BEYOND_ROUNDING):
                widest, best = gap, (outcome, before, after)
    if best is None:
        return None
    outcome, before, after = best
    events = list(map(equation, (*sides.left, *sides.right, *sides.given), outcome))
    question, informed = _questions(events[:first], events[first:second], premise.assuming(*events[second:]))
    return Counterexample(question, before, informed, after)


def _questions(left: list[Expr], right: list[Expr], premise: Premise) -> tuple[Question, Question]:
    question = Question("probability", (conjoin(left),), premise)
    return question, question._replace(premise=premise.assuming(*right))


def _tried(
    solver: Solver, sides: Sides, premise: Premise, worlds: Mapping[str, np.ndarray]
) -> Iterator[Counterexample]:
    """Counterexamples among events that sampled worlds suggest: the states drawn, and thresholds."""

    def event(expression: Expr, row: int, op: str) -> Expr:
        value = np.asarray(evaluate_columns(expression, worlds))[row : row + 1].tolist()[0]
        if isinstance(value, list):
            x, y = (exactly(float(f"{part:.4g}")) for part in value)
            if op == "=":
                return Call(op, (expression, Const((x, y))))
            return Call(op, (Call("xy"[row % 2], (expression,)), Const((x, y)[row % 2])))
        if isinstance(value, float):
            return Call(op, (expression, Const(exactly(float(f"{value:.4g}")))))
        is_listed = not isinstance(expression, Var) or solver.spec[expression.name].states
        return equation(expression, value) if is_listed else Call(op, (expression, Const(value)))

    for row in range(_WORLDS_TRIED):
        left, right, given = ([event(e, row, op) for e in side] for side, op in zip(sides, ("<=", "<=", "=")))
        question, informed = _questions(left, right, premise.assuming(*given))
        try:
            before, after = (solver.solve(asked, seed=0) for asked in (question, informed))
        except ImpossibleEvidence:
            continue
        error = sum(s.interval[1] - s.interval[0] for s in (before, after) if s.interval)
        if abs((before.value or 0) - (after.value or 0)) > 2 * error + _BEYOND_ROUNDING:
            yield Counterexample(question, before.value, informed, after.value)
