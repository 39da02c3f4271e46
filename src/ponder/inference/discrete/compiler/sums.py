"""The partial results of a long sum, as whole numbers.

A rational sum is counted in a common unit, cut off where the question stops telling totals apart, and held as
digits if it has many values. An irrational sum or product is tracked by its `coordinates`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import accumulate, takewhile
from operator import mul
from typing import cast

from ponder.core.expressions import ExactNumber, Rational, Real
from ponder.core.expressions.ball_columns import BallColumn
from ponder.core.numbers.rationals import magnitude
from ponder.core.numbers.reals import log
from ponder.inference.discrete.compiler.circuit import Circuit
from ponder.inference.discrete.compiler.terms import Entry, Term, brief, constant, tabulate, too_large
from ponder.limits import MAX_TERM_CELLS

_MOST_TOTALS_TRIED = 200_000
_BASE = 16
_FEW_STATES = 200
_MOST_BITS = 4_000


class Sum:
    """Each operand as a whole number of units above its least value. The question treats alike all
    totals up to `low` units, and all from `high` up."""

    def __init__(self, operands: list[Sequence[Entry]], unit: Rational) -> None:
        leasts = list(map(min, operands))
        self.least, self.unit = sum(leasts), unit
        self.operands = [
            [(value - least) // unit for value in values] for values, least in zip(operands, leasts)
        ]
        self.span = sum(map(max, self.operands))
        self.low, self.high = 0, self.span

    @classmethod
    def read_by(cls, read: Callable[[list[Entry]], Sequence[Entry]], operands: list[Sequence[Entry]]) -> Sum:
        rises = {value - values[0] for values in operands for value in values}
        top, bottom = math.gcd(*(r.numerator for r in rises)) or 1, math.lcm(*(r.denominator for r in rises))
        made = cls(operands, Fraction(top, bottom) if bottom > 1 else top)
        results = read(made.totals(range(made.span + 1))) if made.span <= _MOST_TOTALS_TRIED else None
        if results is not None and type(results) is not BallColumn:
            index: dict[Entry, int] = {}
            verdicts = [index.setdefault(v, len(index)) for v in results]
            made.high -= _run(verdicts[::-1]) - 1
            made.low = min(_run(verdicts) - 1, made.high)
        return made

    def part(self, operands: list[Sequence[Entry]]) -> Sum:
        """The sum of some of the operands, which matters only as far as the whole does."""
        made = Sum(operands, self.unit)
        made.high = min(made.span, self.high)
        made.low = min(max(0, self.low - (self.span - made.span)), made.high)
        return made

    def regrouped(self, operands: list[Sequence[Entry]]) -> Sum:
        """The same sum, with some operands added up already."""
        made = Sum(operands, self.unit)
        shift = (made.least - self.least) // self.unit
        made.low, made.high = self.low - shift, max(0, min(self.high - shift, made.span))
        made.low = min(made.low, made.high)
        return made

    def totals(self, units: Sequence[int]) -> list[Entry]:
        return [self.least + count * self.unit for count in units]

    def floors(self) -> list[int]:
        """After each operand, the greatest partial sum that cannot rise above `low` any more."""
        to_come = list(accumulate(map(max, reversed(self.operands)), initial=0))[-2::-1]
        return [self.low - units for units in to_come]

    def most_states(self) -> float:
        """A step from k states to k takes k * k cells, so beyond this many, digits are cheaper."""
        return max(_FEW_STATES, math.isqrt(4 * _BASE * self.high))

    def in_digits(self, circuit: Circuit, scopes: list[tuple[int, ...]], origin: object) -> Term:
        """The total in units, up to `high`, added up with carries as on an odometer."""

        def combine(function: Callable[..., int], *terms: Term) -> Term:
            return tabulate(function, terms, circuit.size_of, origin)

        def digit_of(function: Callable[[int], int], term: Term) -> Term:
            made = combine(function, term)
            return circuit.gate(made, sorted(set(made.values))) if made.scope else made

        if self.high > MAX_TERM_CELLS:
            raise too_large(brief(origin))
        top, places = self.high, 1
        while top >= 2 * _BASE:
            top, places = -(-top // _BASE), places + 1
        digits = [constant(0)] * places
        for scope, values in zip(scopes, self.operands):
            carry = Term(scope, values)
            for place in range(places - 1):
                if carry.scope or carry.values[0]:
                    total = combine(int.__add__, digits[place], carry)
                    digits[place], carry = digit_of(_last_digit, total), digit_of(_carried, total)
            if carry.scope or carry.values[0]:
                digits[-1] = digit_of(lambda total: min(total, top), combine(int.__add__, digits[-1], carry))
        weights = [_BASE**place for place in range(places)]
        return combine(lambda *row: min(sum(map(int.__mul__, row, weights)), self.high), *digits)


def is_rational(operands: list[Sequence[Entry]]) -> bool:
    return all(isinstance(value, (int, Fraction)) for values in operands for value in values)


def _run(verdicts: list[int]) -> int:
    return sum(1 for _ in takewhile(verdicts[0].__eq__, verdicts))


def _last_digit(total: int) -> int:
    return total % _BASE


def _carried(total: int) -> int:
    return total // _BASE


def _form(op: str, value: object) -> dict[Entry, Entry]:
    """What the algebra cannot take apart is a monomial of its own."""
    from ponder.core.numbers.normal_forms import form_of

    if not isinstance(value, (int, Fraction, Real)):
        return {id(value): 1}
    if op == "*" and not value:
        return {"zero": 1}
    form = form_of(value if op == "+" else cast(ExactNumber, log(magnitude(value))))
    return {id(value): 1} if form is None else {**form, "minus": 1} if op == "*" and value < 0 else form


def coordinates(op: str, operands: list[Sequence[Entry]]) -> list[list[int]]:
    """An integer for each value of each operand, such that partial results are equal if their integers are.

    A value, or for a product its logarithm, is a rational combination of a few monomials, and the
    coefficients go side by side into one long integer. Where that would be too long, no two results count as
    equal.
    """
    numbers = {id(value): value for values in operands for value in values}
    forms = {key: _form(op, value) for key, value in numbers.items()}
    coefficients = [coefficient for form in forms.values() for coefficient in form.values()]
    unit = math.lcm(*{coefficient.denominator for coefficient in coefficients})
    width = int(2 * len(operands) * unit * max(map(abs, coefficients), default=0)).bit_length()
    shifts = {m: width * place for place, m in enumerate({m for form in forms.values() for m in form})}
    if width * len(shifts) > _MOST_BITS:
        strides = accumulate(map(len, operands), mul, initial=1)
        return [list(range(0, stride * len(values), stride)) for values, stride in zip(operands, strides)]
    packed = {key: sum(int(c * unit) << shifts[m] for m, c in form.items()) for key, form in forms.items()}
    return [[packed[id(value)] for value in values] for values in operands]
