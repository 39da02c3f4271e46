"""Polynomials in fractions, and where they are positive."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, product

import numpy as np

from ponder.checker.objections import Spend
from ponder.core.expressions import Call, Const, Expr, Rational, Var
from ponder.core.numbers.rationals import whole

Exponents = tuple[Rational, ...]  # one for each variable; until they are cleared, they may be fractions
Polynomial = dict[Exponents, Rational]

_HIGHEST_SOLVED, _MOST_HALVINGS = 40, 8


class NotPolynomial(Exception):
    """The integral is not one that fractions alone can work out."""


def plus(*parts: Iterable[tuple[Exponents, Rational]]) -> Polynomial:
    total: Polynomial = {}
    for part in parts:
        for exponents, share in part:
            total[exponents] = total.get(exponents, 0) + share
    return {exponents: share for exponents, share in total.items() if share}


def scaled(polynomial: Polynomial, factor: Rational) -> Polynomial:
    return {exponents: share * factor for exponents, share in polynomial.items()}


def less(one: Polynomial, other: Polynomial) -> Polynomial:
    return plus(one.items(), scaled(other, -1).items())


def with_exponent(exponents: Exponents, axis: int, exponent: Rational) -> Exponents:
    return (*exponents[:axis], exponent, *exponents[axis + 1 :])


class Ring:
    """The polynomials in some variables. All the work is paid for."""

    def __init__(self, names: Sequence[str], spend: Spend) -> None:
        self.names, self.spend, self.unit = list(names), spend, (0,) * len(names)

    def constant(self, number: Rational) -> Polynomial:
        return {self.unit: number} if number else {}

    def variable(self, axis: int) -> Polynomial:
        return {with_exponent(self.unit, axis, 1): 1}

    def read(self, formula: Expr) -> Polynomial:
        match formula:
            case Const(rational=number):
                return self.constant(+number)
            case Var(name) if name in self.names:
                return self.variable(self.names.index(name))
            case Call("+", terms):
                return plus(*(self.read(term).items() for term in terms))
            case Call("*" | "chance", factors):
                found = self.constant(1)
                for factor in factors:
                    found = self.times(found, self.read(factor))
                return found
            case Call("^", (base, Const(rational=exponent))):
                return self.power(self.read(base), exponent)
        raise NotPolynomial

    def times(self, one: Polynomial, other: Polynomial) -> Polynomial:
        self.spend(4 * len(one) * len(other))
        pairs = product(one.items(), other.items())
        return plus((tuple(i + j for i, j in zip(left, right)), a * b) for (left, a), (right, b) in pairs)

    def power(self, base: Polynomial, exponent: Rational) -> Polynomial:
        if len(base) == 1:
            ((exponents, share),) = base.items()
            is_variable = share == 1 and [own for own in exponents if own] == [1]
            if exponent.denominator == 1 or is_variable:
                self.spend(abs(exponent.numerator) / 20)
                return {
                    tuple(whole(own * exponent) for own in exponents): whole(
                        Fraction(share) ** exponent.numerator
                    )
                }
        if exponent.denominator > 1 or exponent < 0:
            raise NotPolynomial
        if len(base) < 2 or not exponent:
            return {} if exponent else self.constant(1)
        (first, *others), n = base.items(), int(exponent)
        terms = (
            scaled(
                self.times(self.power(dict([first]), n - k), self.power(dict(others), k)),
                math.comb(n, k),
            )
            for k in range(n + 1)
        )
        return plus(*(term.items() for term in terms))

    def antiderivative(self, polynomial: Polynomial, axis: int) -> Polynomial:
        if any(exponents[axis] == -1 for exponents in polynomial):
            raise NotPolynomial
        return {
            with_exponent(e, axis, e[axis] + 1): Fraction(share) / (e[axis] + 1)
            for e, share in polynomial.items()
        }

    def put(self, polynomial: Polynomial, axis: int, value: Polynomial) -> Polynomial:
        powers = {own: self.power(value, own) for own in {exponents[axis] for exponents in polynomial}}
        return plus(
            *(
                self.times({with_exponent(e, axis, 0): share}, powers[e[axis]]).items()
                for e, share in polynomial.items()
            )
        )

    def span(self, positives: Iterable[Polynomial], axis: int) -> tuple[Rational | float, Rational | float]:
        """The range that the conditions on one variable alone leave it."""
        lows, highs, (own,) = list[Rational](), list[Rational](), self.variable(axis)
        for positive in positives:
            if own in positive and positive.keys() <= {own, self.unit}:
                (lows if positive[own] > 0 else highs).append(
                    -Fraction(positive.get(self.unit, 0)) / positive[own]
                )
        return max(lows, default=-math.inf), min(highs, default=math.inf)

    def reach(self, polynomial: Polynomial, positives: list[Polynomial]) -> tuple[Rational, Rational] | None:
        """Bounds on it, term by term, over the ranges of its variables."""
        spans = {axis: self.span(positives, axis) for axis in axes_in(polynomial)}
        self.spend(20 * len(polynomial))
        least = most = Fraction(0)
        for exponents, share in polynomial.items():
            corners = [Fraction(share)]
            for axis, (low, high) in spans.items():
                if (
                    type(power := exponents[axis]) is not int
                    or power < 0
                    or isinstance(low, float)
                    or isinstance(high, float)
                ):
                    return None
                corners = [
                    corner * end**power for corner in corners for end in (low, high, *[0] * (low < 0 < high))
                ]
                corners = [min(corners), max(corners)]
            least, most = least + corners[0], most + corners[-1]
        return least, most

    def sign_within(self, polynomial: Polynomial, positives: list[Polynomial]) -> int | None:
        """Its sign, if that is plainly the same all over those ranges."""
        least, most = self.reach(polynomial, positives) or (-1, 1)
        return 1 if least >= 0 else -1 if most <= 0 else None

    def simplified(self, positives: Iterable[Polynomial]) -> list[Polynomial] | None:
        """Of conditions that differ by a constant, the strictest. None if two plainly exclude each other."""
        offsets: dict[frozenset[tuple[Exponents, Rational]], Rational] = {}
        for positive in positives:
            self.spend(15 * len(positive))
            rest = {exponents: share for exponents, share in positive.items() if exponents != self.unit}
            offset = positive.get(self.unit, 0)
            if not rest:
                if offset <= 0:
                    return None
                continue
            size = Fraction(max(max(share, -share) for share in rest.values()))
            key, offset = frozenset(scaled(rest, 1 / size).items()), offset / size
            offsets[key] = min(offset, offsets.get(key, offset))
            opposite = offsets.get(frozenset(scaled(rest, -1 / size).items()))
            if opposite is not None and offsets[key] + opposite <= 0:
                return None
        return [plus(key, self.constant(offset).items()) for key, offset in offsets.items()]

    def stretches(self, curved: Polynomial, others: list[Polynomial]) -> Iterator[list[Polynomial]]:
        """Where a polynomial in one variable is positive: each stretch by the floor and ceiling that it
        adds."""
        (axis,) = axes_in(curved)
        (low, high), degree = self.span(others, axis), int(max(map(sum, curved)))
        if degree > _HIGHEST_SOLVED:
            raise NotPolynomial
        self.spend(50 * degree**2)
        shares = [
            Fraction(curved.get(with_exponent(self.unit, axis, power), 0)) for power in range(degree + 1)
        ]
        farthest = 1 + max(abs(share / shares[-1]) for share in shares)
        start, end = (
            Fraction(own) if isinstance(own, (int, Fraction)) else side * farthest
            for own, side in ((low, -1), (high, 1))
        )
        roots = _roots(shares, start, end) if start < end else []
        x = self.variable(axis)
        for one, other in pairwise(sorted({start, end, *roots})) if start < end else ():
            if _value(shares, (one + other) / 2) > 0:
                floor, ceiling = less(x, self.constant(one)), less(self.constant(other), x)
                yield [floor] * (one > start) + [ceiling] * (other < end)


def axes_in(polynomial: Polynomial) -> set[int]:
    return {axis for exponents in polynomial for axis, exponent in enumerate(exponents) if exponent}


def _value(shares: Sequence[Fraction], x: Fraction) -> Fraction:
    return _shifted(shares, x)[0]


def _shifted(shares: Sequence[Fraction], x: Fraction) -> list[Fraction]:
    """The coefficients of Taylor's expansion around x, the constant first."""
    found = list(shares)
    for done in range(len(found)):
        for place in range(len(found) - 2, done - 1, -1):
            found[place] += x * found[place + 1]
    return found


def _roots(shares: list[Fraction], start: Fraction, end: Fraction) -> list[Fraction]:
    """Those between two ends, which must be rational. Floats only suggest them."""
    found, size = [], max(map(abs, shares))
    for near in np.roots([float(share / size) for share in reversed(shares)]).real.tolist():
        for guess in {Fraction(near).limit_denominator(10**digits) for digits in (1, 3, 6)}:
            while not (around := _shifted(shares, guess))[0]:
                shares = _shifted(around[1:], -guess)
                found.append(guess)
    if not _keeps_sign(shares, start, end, _MOST_HALVINGS):
        raise NotPolynomial
    return [root for root in found if start < root < end]


def _keeps_sign(shares: list[Fraction], start: Fraction, end: Fraction, halvings: int) -> bool:
    middle, reach = (start + end) / 2, (end - start) / 2
    value, *slopes = _shifted(shares, middle)
    if abs(value) > sum(abs(slope) * reach**power for power, slope in enumerate(slopes, 1)):
        return True
    return bool(halvings) and all(
        _keeps_sign(shares, *half, halvings - 1) for half in ((start, middle), (middle, end))
    )
