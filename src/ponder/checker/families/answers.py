"""The value of a claim, from the law of the quantity that it is about."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction

from ponder.checker.bounds import ZERO, Bounds, total
from ponder.checker.families.claims import QUANTITY, Claim, Unsolved, linear_pieces, number, ranges, zeros
from ponder.checker.families.laws import Exact, Law, combined
from ponder.checker.families.special_functions import Value, enclosed
from ponder.checker.objections import Rejected, require
from ponder.core.expressions import Call, Const, Expr, Var, conjoin, evaluate, names_in
from ponder.core.expressions.features import is_call
from ponder.core.expressions.polynomials import as_polynomial, linear, shares_of
from ponder.core.expressions.rewriting import call, parts_of, substitute
from ponder.core.numbers.reals import exp, log, power

_LONGEST_PERIOD = 1_000
_HIGHEST_DEGREE = 8
# The moment of order k + 1, from those up to k.
_RECURRENCES: dict[str, Callable[..., Exact]] = {
    "exponential": lambda raw, k, rate: raw[k] * (k + 1) / rate,
    "gamma": lambda raw, k, shape, rate: raw[k] * (k + shape) / rate,
    "normal": lambda raw, k, mean, sd: mean * raw[k] + k * sd * sd * raw[k - 1],
    "poisson": lambda raw, k, rate: rate * sum(math.comb(k, j) * raw[j] for j in range(k + 1)),
}
_NEAR, _STEP = Fraction(1, 10**10), Fraction(1, 10**30)


def value_from(claim: Claim, law: Law, target: Expr, given: Expr) -> Value:
    kept, whole = ranges(given, law), [(law.low, law.high)]
    require(kept, "the premise has probability 0")
    if len(kept) == 1 and kept != whole:
        start, end = kept[0]
        if law.family == "uniform":
            law, kept = claim.law("uniform", Fraction(1) * start, Fraction(1) * end), whole
        elif law.family in ("exponential", "geometric") and end == math.inf:
            afresh = call("+", Var(QUANTITY), Const(start - law.low))
            target, kept = substitute(target, {QUANTITY: afresh}), whole
    if claim.kind == "probability" and kept != whole:
        both = ranges(conjoin([given, target]), law)
        return combined(lambda top, bottom: Fraction(1) * top / bottom, _mass(both, law), _mass(kept, law))
    if claim.kind == "probability":
        is_periodic = any(is_call(part, "%") for part in parts_of(target))
        return _periodic(target, law) if is_periodic else _mass(ranges(target, law), law)
    degree = _HIGHEST_DEGREE if law.family in _RECURRENCES and law.parameters else 2
    if claim.kind == "expectation" and kept == whole and (found := _generated(target, law)) is not None:
        return found
    if claim.kind == "expectation" and (kept != whole or as_polynomial(target, degree) is None):
        partial = _partial_mean(law, target, kept, claim)
        return partial if kept == whole else enclosed(partial) / enclosed(_mass(kept, law))
    if kept != whole:
        raise Unsolved
    if claim.kind == "density":
        return _density(Call("-", target.operands), law)
    if claim.kind == "quantile":
        return _quantile(claim, law, target)
    if claim.kind == "variance":
        slope, _ = _slope_and_start(target)
        return combined(
            lambda a, mean, square: a * a * (square - mean * mean), slope, *map(law.moments, (1, 2))
        )
    powers, raw = as_polynomial(target, degree) or {}, list[Exact]([1])
    for order in range(1, max(map(len, powers), default=0) + 1):
        following = (
            _RECURRENCES[law.family](raw, order - 1, *law.parameters) if order > 2 else law.moments(order)
        )
        raw.append(following)
    terms = [combined(operator.mul, share, raw[len(order)]) for order, share in powers.items()]
    exact = enclosed(combined(lambda *each: sum(each), *terms))
    return Bounds(exact.low, exact.high, total(map(enclosed, terms)).scale)


def _density(gap: Expr, law: Law) -> Bounds:
    """Of a function of the quantity, where the gap is 0. A slope is a difference quotient from each side."""
    if law.density is None:
        raise Rejected("the quantity has no density")
    terms, is_straight = [], linear(gap) is not None
    for place in zeros(gap, law):
        rises: list[Exact] = [evaluate(gap, {QUANTITY: place + step}) for step in (-_STEP, _STEP)]
        left, right = (enclosed(abs(rise) / _STEP) for rise in rises)
        slope = left if is_straight else left.widened(left.size * _NEAR**2)
        require(slope.low > 0 and slope.meets(right), "the function bends or is level at the reading")
        terms.append(enclosed(law.density(place)) / slope)
    return total(terms)


def _generated(target: Expr, law: Law) -> Exact | None:
    """The mean of a multiple of s to the power of the quantity."""
    match target:
        case Call("*", (Const() as factor, rest)):
            return (found := _generated(rest, law)) and number(factor) * found
        case Call("exp", (exponent,)) if linear(exponent):
            s, scale = map(exp, _slope_and_start(exponent))
        case Call("^", (Const() as base, exponent)) if linear(exponent):
            s, scale = (power(number(base), part) for part in _slope_and_start(exponent))
        case _:
            return None
    match law.family, law.parameters:
        case "poisson", [rate]:
            return scale * exp(rate * s - rate)
        case "geometric", [p] if abs(s - p * s) < 1:
            return scale * p * s / (1 - s + p * s)
        case "normal", [mean, sd] if s > 0:
            return scale * power(s, mean + sd * sd * log(s) / 2)
        case "exponential" | "gamma", [*shape, rate] if s > 0 and log(s) < rate:
            return scale / power(1 - log(s) / rate, *shape or [1])
    return None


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
        if law.family == "margin" and x == 0:  # the leader starts afresh
            return share * enclosed(law.overshoot)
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
    is_rising = slope > 0 and 0 < level < 1 and not law.is_count
    require(is_rising, "the distribution function has no inverse there")

    def excess(x: Fraction) -> Bounds:
        return enclosed(combined(operator.sub, law.split((x - start) / slope)[0], level))

    if not excess(value := claim.step.value).size:
        return value
    near = Bounds.around(value, _NEAR)
    is_crossed = excess(near.low).high < 0 < excess(near.high).low
    require(is_crossed, "the distribution function is not at the level there")
    require(not claim.step.is_exact or excess(value).meets(ZERO), "the quantile is not exactly that fraction")
    return near


def _mass(spans: Sequence[tuple[Exact, Exact]], law: Law) -> Value:
    return combined(lambda *masses: sum(masses), *(law.mass(*span) for span in spans))


def _periodic(event: Expr, law: Law) -> Value:
    """After a whole period of failures, a geometric count starts afresh with the same remainders."""
    period, remainders = 1, {}
    for part in parts_of(event):
        match part:
            case Call("%", (inner, Const(int(size)))) if size > 0:
                if shares_of(linear(inner) or {}) == {QUANTITY: 1}:
                    period, remainders[part] = math.lcm(period, size), Var("")
    if QUANTITY in names_in(substitute(event, remainders)):
        raise Unsolved
    if law.family == "poisson" and period == 2:
        swing: Exact = exp(-2 * law.parameters[0])
        halves = (1 + swing) * Fraction(1, 2), (1 - swing) * Fraction(1, 2)
        return sum(half for k, half in enumerate(halves) if evaluate(event, {QUANTITY: k}))
    if law.family != "geometric" or period > _LONGEST_PERIOD:
        raise Unsolved
    firsts = [(k, k + 1) for k in range(1, period + 1) if evaluate(event, {QUANTITY: k})]
    return enclosed(_mass(firsts, law)) / enclosed(law.mass(1, period + 1))
