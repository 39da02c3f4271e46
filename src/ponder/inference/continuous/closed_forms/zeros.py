"""Where an elementary function is 0: the equation solved for one of its variables."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np

from ponder.core.expressions import Expr, Number, Rational, Var
from ponder.core.expressions.rewriting import mentions
from ponder.core.numbers.reals import PI
from ponder.inference.continuous.closed_forms.elementary import (
    HALF,
    Sum,
    applied,
    function_of,
    inside,
    term,
    total,
)
from ponder.inference.continuous.problems import Declined

Span = tuple[Number, Number]

_MOST_TURNS, _HIGHEST_DEGREE, _DEEPEST = 8, 24, 8
_INVERSES = {"log": "exp", "exp": "log", "asin": "sin", "acos": "cos", "atan": "tan"}


class Zeros:
    """Every place within `span` where some functions of a variable may change sign, and perhaps others.

    The `places` are functions of the other variables. They keep their number and have values for as long as
    none of the `conditions`, which do not mention the variable, changes sign.
    """

    def __init__(self, name: str, span: Span) -> None:
        self.name, self.span = name, span
        self.places: dict[Sum, None] = {}
        self.conditions: dict[Sum, None] = {}
        self._seen: set[Sum] = set()

    def add(self, function: Sum, depth: int = 0) -> None:
        """It declines if it cannot solve the equation."""
        if not function.names or function in self._seen:
            return
        self._seen.update((function, -function))
        if self.name not in function.names:
            self.conditions[function] = None
        elif depth > _DEEPEST:
            raise Declined
        else:
            for simpler in self._simpler(function):
                self.add(simpler, depth + 1)

    def _simpler(self, function: Sum) -> Iterator[Sum]:
        """Functions that are 0 wherever this one is, or has no value."""
        if (line := function.as_polynomial(self.name, 1)) is not None:
            self.places[-line[0] / line[1]] = None
            yield line[1]
            return
        atoms = [atom for atom in function.atoms if mentions(atom, self.name)]
        for atom in atoms:
            shares = function.in_powers_of(atom)
            if function_of(atom) == "log" or any(power.denominator > 1 for power in shares):
                yield from [inside(atom)] * (function_of(atom) != "exp")
            if lowest := min(shares):  # a common factor, or a denominator
                yield from self._inverted(atom, Sum())
                yield total(share * term(1, {atom: power - lowest}) for power, share in shares.items())
                return
        if len(atoms) == 1:
            for value in (yield from self._values_of(function.in_powers_of(atoms[0]), atoms[0])):
                yield from self._inverted(atoms[0], value)
            return
        for atom in atoms:
            shares = function.in_powers_of(atom)
            if {power % 1 for power in shares} == {0, HALF}:
                plain, root = (
                    total(share * term(1, {atom: p - part}) for p, share in shares.items() if p % 1 == part)
                    for part in (0, HALF)
                )
                yield plain**2 - root**2 * atom
                return
        raise Declined

    def _values_of(self, shares: dict[Rational, Sum], atom: Expr) -> Generator[Sum, None, list[Sum]]:
        """The values of an atom at which a sum of its powers is 0. It yields the conditions for them."""
        scale = math.lcm(*(power.denominator for power in shares))
        step = Fraction(math.gcd(*(int(power * scale) for power in shares)), scale)
        if (degree := int(max(shares) / step)) > _HIGHEST_DEGREE:
            raise Declined
        coefficients = [shares.get(step * power, Sum()) for power in range(degree + 1)]
        roots: list[Sum] = []
        if degree > 2:
            is_plain = atom == Var(self.name) and step == 1
            roots, coefficients = _rational_roots(
                coefficients, self.span if is_plain else (-math.inf, math.inf)
            )
        yield from (coefficients[0], coefficients[-1])
        if len(coefficients) == 2:
            roots.append(-coefficients[0] / coefficients[1])
        elif len(coefficients) == 3:
            c, b, a = coefficients
            yield from (b, square := b * b - 4 * a * c)
            if square.names or square.number >= 0:
                roots += [-b / a / 2 + side * (square / 4) ** HALF / a for side in (1, -1)]
        values = []
        for root in roots:
            for side in (1, -1) if step.denominator == 1 else (1,):
                if step == 1:
                    values.append(root)
                elif (signed := root * side if step % 2 else root).names or signed.number >= 0:
                    values.append(signed ** (1 / step) * side)
        return values

    def _inverted(self, atom: Expr, value: Sum) -> Iterator[Sum]:
        function, argument = function_of(atom), inside(atom)
        if not function:
            yield argument - value
        elif function in _INVERSES:
            if function != "exp" or value.names or value.number > 0:
                yield argument - applied(_INVERSES[function], value)
        else:
            line = argument.as_polynomial(self.name, 1)
            if line is None or value.names or argument.names != {self.name}:
                raise Declined
            ends = [
                (float(line[0].number) + float(line[1].number) * float(end)) / math.pi for end in self.span
            ]
            if not max(ends) - min(ends) < 2 * _MOST_TURNS:
                raise Declined
            if function == "tan" or -1 <= value.number <= 1:
                angle, pi = applied(f"a{function}", value), Sum.of(PI)
                angles = (angle, pi / 2) if function == "tan" else (angle, -angle)
                for turn in range(math.floor(min(ends)) - 1, math.ceil(max(ends)) + 2):
                    yield from (argument - turn * pi - each for each in angles)


def _rational_roots(shares: list[Sum], span: Span) -> tuple[list[Sum], list[Sum]]:
    """A polynomial's rational roots, and the factor that is left: at most quadratic, or 1 if it has none."""
    if any(share.rational is None for share in shares):
        raise Declined
    left, roots = [Fraction(share.rational or 0) for share in reversed(shares)], list[Sum]()
    for near in np.roots([float(share / max(map(abs, left))) for share in left]).real:
        for guess in (Fraction(near).limit_denominator(10**digits) for digits in (1, 2, 4, 6)):
            while len(left) > 1 and not (divided := _divided(left, [Fraction(1), -guess]))[1]:
                left, roots = divided[0], [*roots, Sum.of(guess)]
    if len(left) > 3:
        if _count_roots(left, span):
            raise Declined
        left = [Fraction(1)]
    return roots, [Sum.of(share) for share in reversed(left)]


def _divided(top: list[Fraction], bottom: list[Fraction]) -> tuple[list[Fraction], list[Fraction]]:
    """The quotient and the remainder. The highest power comes first."""
    quotient, rest = [], list(top)
    while len(rest) >= len(bottom):
        quotient.append(rest[0] / bottom[0])
        rest = [a - quotient[-1] * b for a, b in zip(rest, bottom + [Fraction(0)] * len(rest))][1:]
    while rest and not rest[0]:
        del rest[0]
    return quotient, rest


def _count_roots(polynomial: list[Fraction], span: Span) -> int:
    """By Sturm's theorem."""
    chain = [polynomial, [share * (len(polynomial) - 1 - at) for at, share in enumerate(polynomial[:-1])]]
    while rest := _divided(*chain[-2:])[1]:
        chain.append([-share for share in rest])
    farthest = 1 + max(abs(share / polynomial[0]) for share in polynomial)

    def changes(end: float) -> int:
        x = Fraction(end) if math.isfinite(end) else farthest * (1 if end > 0 else -1)
        values = (sum(share * x**power for power, share in enumerate(reversed(each))) for each in chain)
        return sum(one * other < 0 for one, other in pairwise(filter(None, values)))

    return changes(math.nextafter(float(span[0]), -math.inf)) - changes(
        math.nextafter(float(span[1]), math.inf)
    )
