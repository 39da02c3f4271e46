"""The exact integral of polynomials times exponentials, over the region where some polynomials are
positive."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import product

from ponder.checker.integrals.polynomials import (
    Exponents,
    NotPolynomial,
    Polynomial,
    Ring,
    axes_in,
    less,
    plus,
    scaled,
    with_exponent,
)
from ponder.core.expressions import Call, Const, Expr, Rational
from ponder.core.expressions.rewriting import parts_of

Exponent = frozenset[tuple[Exponents, Rational]]  # the terms of a linear form
Integrand = dict[Exponent, Polynomial]  # the sum of each polynomial times e to its exponent
End = Polynomial | None  # None is endless


def gathered(terms: Iterable[tuple[Exponent, Polynomial]]) -> Integrand:
    found: dict[Exponent, list[Polynomial]] = {}
    for exponent, polynomial in terms:
        found.setdefault(exponent, []).append(polynomial)
    return {key: own for key, parts in found.items() if (own := plus(*(part.items() for part in parts)))}


def multiplied(ring: Ring, one: Integrand, other: Integrand) -> Integrand:
    pairs = product(one.items(), other.items())
    return gathered((frozenset(plus(a, b).items()), ring.times(p, q)) for (a, p), (b, q) in pairs)


def integrand_of(ring: Ring, formula: Expr) -> Integrand:
    if not any(isinstance(part, Call) and part.op == "exp" for part in parts_of(formula)):
        return gathered([(frozenset(), ring.read(formula))])
    match formula:
        case Call("exp", (power,)):
            if all(
                min(e, default=0) >= 0 and sorted(e)[-1:] in ([], [sum(e)]) and sum(e) in (0, 1)
                for e in ring.read(power)
            ):
                return {frozenset(ring.read(power).items()): ring.constant(1)}
        case Call("+", terms):
            return gathered(pair for term in terms for pair in integrand_of(ring, term).items())
        case Call("^", (base, Const(int(power)))) if power > 0:
            ring.spend(power)
            return integrand_of(ring, Call("*", (base,) * power))
        case Call("*" | "chance", factors):
            found: Integrand = {frozenset(): ring.constant(1)}
            for factor in factors:
                found = multiplied(ring, found, integrand_of(ring, factor))
            return found
    raise NotPolynomial


def integral(ring: Ring, integrand: Integrand, positives: list[Polynomial]) -> Integrand:
    """It has no variables left. A positive variable may have any rational exponents, which are made whole."""
    for axis in range(len(ring.names)):
        used = [exponents[axis] for each in (*integrand.values(), *positives) for exponents in each]
        root = math.lcm(*(exponent.denominator for exponent in used))
        is_signed = ring.span(positives, axis)[0] < 0
        if is_signed and root == 1 and min(used, default=0) >= 0:
            continue
        if is_signed or (root > 1 and any(axis in axes_in(dict(key)) for key in integrand)):
            raise NotPolynomial
        # With x = w ^ root, dx is root × w ^ (root - 1) dw.
        integrand = {
            key: scaled(_stretched(own, axis, root, root - 1), root) for key, own in integrand.items()
        }
        lowest = [min((exponents[axis] for exponents in each), default=0) for each in positives]
        positives = [_stretched(each, axis, root, -low * root) for each, low in zip(positives, lowest)]
        positives.append(ring.variable(axis))
    return _eliminated(ring, integrand, positives, frozenset(range(len(ring.names))))


def _stretched(polynomial: Polynomial, axis: int, root: int, shift: Rational) -> Polynomial:
    return {with_exponent(e, axis, int(e[axis] * root + shift)): share for e, share in polynomial.items()}


def _eliminated(ring: Ring, integrand: Integrand, given: list[Polynomial], axes: frozenset[int]) -> Integrand:
    """One variable at a time, between each floor and each ceiling, where those are the tightest."""
    if not integrand or (positives := ring.simplified(given)) is None:
        return {}
    if not axes:
        return integrand
    signs = [ring.sign_within(each, positives) if max(map(sum, each)) > 1 else None for each in positives]
    if -1 in signs:
        return {}
    positives = [positive for positive, sign in zip(positives, signs) if sign is None]
    options = {axis: ends for axis in sorted(axes) if (ends := _ends(ring, positives, axis))}
    if not options:
        curved = next(
            (each for each in positives if len(axes_in(each)) == 1 and max(map(sum, each)) > 1), None
        )
        if curved is None:
            raise NotPolynomial
        others = [positive for positive in positives if positive is not curved]
        parts = [_eliminated(ring, integrand, others + ends, axes) for ends in ring.stretches(curved, others)]
        return gathered(pair for part in parts for pair in part.items())

    def awkwardness(axis: int) -> tuple[bool, bool, int]:
        has_pole = any(exponents[axis] < 0 for each in integrand.values() for exponents in each)
        floors, ceilings = options[axis]
        return has_pole, None in (*floors, *ceilings), len(floors) * len(ceilings)

    axis = min(options, key=awkwardness)
    (floors, ceilings), primitive = options[axis], _antiderivative(ring, integrand, axis)
    parts, rest = [], [positive for positive in positives if axis not in axes_in(positive)]
    for floor, ceiling in product(floors, ceilings):
        rising = [(other, floor) for other in floors if other is not floor] + [(floor, ceiling)]
        rising += [(ceiling, other) for other in ceilings if other is not ceiling]
        gaps = (less(high, low) for low, high in rising if low is not None and high is not None)
        if (left := ring.simplified([*rest, *gaps])) is not None:
            sides = (_at(ring, primitive, axis, end, side) for end, side in ((ceiling, 1), (floor, -1)))
            parts.append(
                _eliminated(ring, gathered(pair for side in sides for pair in side), left, axes - {axis})
            )
    return gathered(pair for part in parts for pair in part.items())


def _ends(ring: Ring, positives: list[Polynomial], axis: int) -> tuple[list[End], list[End]] | None:
    """A variable's floors and ceilings, if it is a term of its own wherever it appears."""
    floors, ceilings, (own,) = list[End](), list[End](), ring.variable(axis)
    for positive in positives:
        if axis in axes_in(rest := {e: share for e, share in positive.items() if e != own}):
            return None
        if own in positive:
            (floors if positive[own] > 0 else ceilings).append(scaled(rest, -1 / Fraction(positive[own])))
    return floors or [None], ceilings or [None]


def _antiderivative(ring: Ring, integrand: Integrand, axis: int) -> Integrand:
    """That of p(x) exp(k x) is (p / k - p' / k² + p'' / k³ - ...) exp(k x)."""
    (own,), found = ring.variable(axis), []
    for key, polynomial in integrand.items():
        if not (rate := Fraction(dict(key).get(own, 0))):
            found.append((key, ring.antiderivative(polynomial, axis)))
        elif any(exponents[axis] < 0 for exponents in polynomial):
            raise NotPolynomial
        while rate and polynomial:
            ring.spend(10 * len(polynomial))
            found.append((key, scaled(polynomial, 1 / rate)))
            polynomial = plus(
                (with_exponent(e, axis, e[axis] - 1), -share * e[axis] / rate)
                for e, share in polynomial.items()
            )
    return gathered(found)


def _at(
    ring: Ring, function: Integrand, axis: int, end: End, side: int
) -> Iterable[tuple[Exponent, Polynomial]]:
    """Its value at the upper end, or minus that at the lower. At an endless one, every term must fade."""
    (own,) = ring.variable(axis)
    for key, polynomial in function.items():
        if end is not None:
            exponent = ring.put(dict(key), axis, end)
            if max(map(sum, exponent), default=0) > 1:
                raise NotPolynomial
            yield frozenset(exponent.items()), scaled(ring.put(polynomial, axis, end), side)
        elif (side * dict(key).get(own, 0) or max(exponents[axis] for exponents in polynomial)) >= 0:
            raise NotPolynomial
