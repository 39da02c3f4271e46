"""Arithmetic on answers that keeps track of how far each result may be from the truth."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import NamedTuple

from ponder.core.derivations import Rule, Step, rounded
from ponder.core.derivations.values import Amount
from ponder.core.expressions import ORDERS, ExactNumber, Kind, Question, Real, least_exact
from ponder.core.expressions.evaluation import calculate as calculate_within_limits
from ponder.core.numbers.decimals import exactly
from ponder.errors import PonderError

_ROUNDING = Fraction(1, 10**10)  # far more than the relative error of an exact answer in floats
_CAUTION = 3  # a 95% interval is widened so many times before anything is decided by it
_CANCELLATION = 1_000  # how many times the rounding error may grow in an answer that counts as exact
_MOST_ZEROS = 5_000  # of a smaller probability, only that bound is kept
_ENDLESS = Fraction(10**400)

_FIELD = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_MONOTONE = frozenset({"neg", "sqrt", "exp", "log", "atan", "asin", "acos", "-", "/", "^", "abs"})
_STEPPED = ORDERS | {"floor"}


class Undecided(Exception):
    """The error in some answers is too large to tell what an operation on them comes to."""


class Figure(NamedTuple):
    """A number or a truth, between bounds. `kind` is the least exact of the answers that it rests on."""

    value: ExactNumber
    low: ExactNumber
    high: ExactNumber
    kind: Kind = "exact"

    @staticmethod
    def exactly(value: ExactNumber, kind: Kind = "exact") -> Figure:
        """What was decided with caution is certain, unless it rests on samples."""
        return Figure(value, value, value, "estimate" if kind == "estimate" else "exact")

    @staticmethod
    def of(step: Step) -> Figure:
        if isinstance(step.number, Decimal) and step.number.adjusted() < -_MOST_ZEROS:
            faintest = Fraction(1, 10**_MOST_ZEROS)
            return Figure(faintest / 2, Fraction(0), faintest, step.kind)
        value = Fraction(step.number)
        if step.kind == "exact" and isinstance(step.number, (int, Fraction)):
            return Figure.exactly(value)
        low, high = value - abs(value) * _ROUNDING, value + abs(value) * _ROUNDING
        if isinstance(step.interval, Sequence):
            ends = [
                Fraction(e) if math.isfinite(e) else _ENDLESS * (1 if e > 0 else -1) for e in step.interval
            ]
            low, high = min(low, ends[0]), max(high, ends[1])
        return Figure(value, low, high, step.kind)

    @property
    def is_certain(self) -> bool:
        return self.low is self.high or self.low == self.high

    @property
    def has_lost_digits(self) -> bool:
        """Whether terms that were exact but for rounding have cancelled."""
        if self.kind != "exact" or self.is_certain:
            return False
        return self.high - self.low > 2 * _CANCELLATION * _ROUNDING * abs(exactly(self.value))

    def cautious(self) -> Figure:
        if self.is_certain:
            return self
        low, high = (self.value + _CAUTION * (end - self.value) for end in (self.low, self.high))
        return self._replace(low=low, high=high)

    def step(self, rule: Rule, claim: Question, uses: Sequence[Step]) -> Step:
        """A value that has lost its digits is given with its error, as a numerical one is."""
        kind = "numerical" if self.has_lost_digits else self.kind
        value: Amount = self.value if type(self.value) is bool else exactly(self.value)
        if self.has_lost_digits and self.low < 0 < self.high:
            value = 0.0
        elif not self.is_certain or type(self.value) is Real:
            value = rounded(Fraction(value))
        interval = None if kind == "exact" else (_as_float(self.low), _as_float(self.high))
        return Step(rule, claim, value, tuple(uses), None, kind, interval)


def calculate(op: str, values: Sequence[ExactNumber]) -> ExactNumber:
    """An answer may have more digits than a number in a question may."""
    if op in _FIELD and Real not in map(type, values) and (op != "/" or values[1]):
        return reduce(_FIELD[op], values[1:], Fraction(exactly(+values[0])))
    return calculate_within_limits(op, values)


def _as_float(number: ExactNumber) -> float:
    return (
        float(number) if abs(exactly(number)) < sys.float_info.max else math.inf * (1 if number > 0 else -1)
    )


def operate(op: str, *operands: Figure) -> Figure:
    """An operation of the language. It raises `Undecided` unless the bounds settle a comparison or a
    floor."""
    kind = least_exact(operand.kind for operand in operands)
    values = [operand.value for operand in operands]
    if all(operand.is_certain for operand in operands):
        return Figure.exactly(calculate(op, values), kind)
    if op in ("=", "!=", "in"):
        for other in operands[1:]:
            if not (operands[0].is_certain and other.is_certain):
                operate("<", operands[0], other)
        return Figure.exactly(calculate(op, values), kind)
    if op == "%":
        return operate("-", operands[0], operate("*", operands[1], operate("floor", operate("/", *operands))))
    if op == "*" and len(operands) != 2:
        result = operands[0]
        for factor in operands[1:]:
            result = operate(op, result, factor)
        return result
    if op == "tan":
        return operate("/", operate("sin", *operands), operate("cos", *operands))
    reached = _reached(op, operands)
    if op in _STEPPED:
        if len(set(reached)) > 1:
            raise Undecided
        return Figure.exactly(reached[0], kind)
    value, *ends = map(exactly, (calculate(op, values), *reached))
    return Figure(value, min(ends), max(ends), kind)


def _reached(op: str, operands: Sequence[Figure]) -> list[ExactNumber]:
    """Values of an operation, among which are its least and greatest within the operands' bounds."""
    if op in ("+", "min", "max"):
        return [calculate(op, ends) for ends in zip(*((operand.low, operand.high) for operand in operands))]
    if op in ("sin", "cos"):  # their slopes are at most 1
        ((value, low, high, _),) = operands
        return [calculate(op, [value]) + side * (high - low) for side in (-1, 1)]
    if op not in _MONOTONE | _STEPPED | {"*"}:
        raise Undecided
    if op in _STEPPED:
        operands = [operand.cautious() for operand in operands]
    if op == "/" and operands[1].is_certain:
        calculate(op, [operand.value for operand in operands])  # it may divide by zero for certain
    # An operation may turn round at 0, or have no value there.
    corners = [[f.low, f.high, *[0] * (f.low < 0 < f.high)] for f in operands]
    reached, faults = [], []
    for corner in product(*corners):
        try:
            reached.append(calculate(op, corner))
        except PonderError as error:
            faults.append(error)
    if faults:
        raise Undecided if reached else faults[0]
    return reached
