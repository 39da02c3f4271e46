"""The value of a claim, from the law of the quantity that it is about."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from fractions import Fraction

from ponder.checker.bounds import ZERO, Bounds, total
from ponder.checker.families import laws
from ponder.checker.families.claims import (
    QUANTITY,
    Claim,
    Unsolved,
    linear_pieces,
    number,
    ranges,
)
from ponder.checker.families.laws import Exact, Law, combined
from ponder.checker.families.special_functions import Value, enclosed
from ponder.checker.objections import Rejected, require
from ponder.core.expressions import Call, Const, Expr, Var, conjoin, evaluate, names_in
from ponder.core.expressions.polynomials import as_polynomial, linear, shares_of
from ponder.core.expressions.rewriting import call, parts_of, substitute
from ponder.core.numbers.reals import exp

_LONGEST_PERIOD = 1_000
_NEAR = Fraction(1, 10**10)


def value_from(claim: Claim, law: Law, target: Expr, given: Expr) -> Value:
    kept, whole = ranges(given, law), [(law.low, law.high)]
    require(kept, "the premise has probability 0")
    if len(kept) == 1 and kept != whole:
        start, end = kept[0]
        if law.family == "uniform":
            law, kept = (
                laws.named("uniform", (Fraction(1) * start, Fraction(1) * end), claim.audit.spend),
                whole,
            )
        elif law.family in ("exponential", "geometric") and end == math.inf:
            target, kept = (
                substitute(target, {QUANTITY: call("+", Var(QUANTITY), Const(start - law.low))}),
                whole,
            )
    if claim.kind == "probability" and kept != whole:
        both = ranges(conjoin([target, given]), law)
        return combined(lambda top, bottom: Fraction(1) * top / bottom, _mass(both, law), _mass(kept, law))
    if claim.kind == "probability":
        is_periodic = any(type(part) is Call and part.op == "%" for part in parts_of(target))
        return _periodic(target, law) if is_periodic else _mass(ranges(target, law), law)
    if claim.kind == "expectation" and (kept != whole or as_polynomial(target, 2) is None):
        partial = _partial_mean(law, target, kept, claim)
        return partial if kept == whole else enclosed(partial) / enclosed(_mass(kept, law))
    if kept != whole:
        raise Unsolved
    if claim.kind == "density":
        form = linear(Call("-", target.operands)) or {}
        if law.density is None or not (slope := Fraction(1) * form.get((QUANTITY,), 0)):
            raise Rejected("the quantity has no density")
        place = -form.get((), 0) / slope
        return enclosed(law.density(place)) / enclosed(abs(slope)) if law.low <= place <= law.high else 0
    if claim.kind == "quantile":
        return _quantile(claim, law, target)
    if claim.kind == "variance":
        slope, _ = _slope_and_start(target)
        return combined(
            lambda a, mean, square: a * a * (square - mean * mean), slope, *map(law.moments, (1, 2))
        )
    powers = as_polynomial(target, 2) or {}
    moments = [law.moments(len(order)) if order else 1 for order in powers]
    exact = combined(
        lambda *all_: sum(a * b for a, b in zip(all_[::2], all_[1::2])),
        *(x for pair in zip(powers.values(), moments) for x in pair),
    )
    scale = total(enclosed(c) * enclosed(moment) for c, moment in zip(powers.values(), moments)).scale
    return Bounds(enclosed(exact).low, enclosed(exact).high, scale)


def _partial_mean(law: Law, target: Expr, kept: Sequence[tuple[Exact, Exact]], claim: Claim) -> Bounds:
    """The mean of what is asked, with 0 outside the ranges that are kept."""

    def beyond(x: Exact) -> Bounds:
        """The mean of the quantity, with 0 wherever it is below x."""
        mean, share = enclosed(law.moments(1)), enclosed(law.split(x)[1])
        if x in (law.low, law.high):
            return mean * share
        if law.is_count:
            claim.audit.spend(300 * (x - law.low))
            return mean - total(enclosed(law.mass(k, k + 1)) * k for k in range(int(law.low), int(x)))
        if law.density and law.family == "normal":
            return mean * share + enclosed(law.parameters[1] ** 2) * enclosed(law.density(x))
        if law.family == "exponential":
            return (mean + enclosed(x)) * share
        raise Unsolved

    return total(
        enclosed(constant) * enclosed(law.mass(start, end))
        + (slope and enclosed(slope) * (beyond(start) - beyond(end)))
        for low, high in kept
        for start, end, constant, slope in linear_pieces(target, law._replace(low=low, high=high))
    )


def _slope_and_start(target: Expr) -> tuple[Exact, Exact]:
    if (form := linear(target)) is None:
        raise Unsolved
    return Fraction(1) * form.get((QUANTITY,), 0), form.get((), 0)


def _quantile(claim: Claim, law: Law, target: Expr) -> Value:
    """The distribution function rises strictly, so it is enough to try it at the stated value, or beside
    it."""
    (slope, start), level = _slope_and_start(target), number(claim.step.question.targets[1])
    require(
        slope > 0 and 0 < level < 1 and not law.is_count, "the distribution function has no inverse there"
    )

    def excess(x: Fraction) -> Bounds:
        return enclosed(combined(operator.sub, law.split((x - start) / slope)[0], level))

    if not excess(value := claim.step.value).size:
        return value
    near = Bounds.around(value, _NEAR)
    require(
        excess(near.low).high < 0 < excess(near.high).low,
        "the distribution function is not at the level there",
    )
    require(not claim.step.is_exact or excess(value).meets(ZERO), "the quantile is not exactly that fraction")
    return near


def _mass(spans: Sequence[tuple[Exact, Exact]], law: Law) -> Value:
    return combined(lambda *masses: sum(masses), *(law.mass(*span) for span in spans))


def _periodic(event: Expr, law: Law) -> Value:
    """After a whole period of failures, a geometric count starts afresh with the same remainders."""
    period, remainders = 1, {}
    for part in parts_of(event):
        match part:
            case Call("%", (inner, Const(int(size)))) if size > 0 and shares_of(linear(inner) or {}) == {
                QUANTITY: 1
            }:
                period, remainders[part] = math.lcm(period, size), Var("")
    if law.family == "poisson" and period == 2 and QUANTITY not in names_in(substitute(event, remainders)):
        swing: Exact = exp(-2 * law.parameters[0])
        return sum(
            (1 + sign * swing) * Fraction(1, 2)
            for k, sign in enumerate((1, -1))
            if evaluate(event, {QUANTITY: k})
        )
    if (
        law.family != "geometric"
        or QUANTITY in names_in(substitute(event, remainders))
        or period > _LONGEST_PERIOD
    ):
        raise Unsolved
    firsts = [(k, k + 1) for k in range(1, period + 1) if evaluate(event, {QUANTITY: k})]
    return enclosed(_mass(firsts, law)) / enclosed(law.mass(1, period + 1))
