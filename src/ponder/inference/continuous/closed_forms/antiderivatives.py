"""The antiderivatives of a calculus course, and their values at a limit of integration."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from ponder.core.expressions import Call, Expr, Rational, Var
from ponder.core.expressions.rewriting import mentions
from ponder.core.numbers.reals import PI
from ponder.inference.continuous.closed_forms.elementary import (
    HALF,
    Powers,
    Sum,
    applied,
    function_of,
    inside,
    term,
    total,
)
from ponder.inference.continuous.problems import Declined

Sign = Callable[[Sum], int]  # that of a function all over the region; it declines if that changes
Limit = Sum | float  # a float is an infinity

_WAVES = ("sin", "cos")


def antiderivative(integrand: Sum, name: str, sign: Sign) -> Sum:
    if whole_power := integrand.as_power(name):
        lead, base, degree = whole_power
        return lead * base ** (degree + 1) / (degree + 1)
    found = []
    for monomial, share in integrand.terms.items():
        own = {atom: power for atom, power in monomial if mentions(atom, name)}
        factor = Sum([(monomial - set(own.items()), share)])
        found.append(factor * _of_product(own.pop(Var(name), 0), own, name, sign))
    return total(found)


def _of_product(n: Rational, others: Powers, name: str, sign: Sign) -> Sum:
    """That of x ^ n times the other powers, by parts and by substitution."""
    x, rest, functions = Sum.of(Var(name)), term(1, others), set(map(function_of, others))

    def of(integrand: Sum) -> Sum:
        return antiderivative(integrand, name, sign)

    if n <= -1 and not others:
        side = sign(x)  # the range must not cross the pole
        return applied("log", side * x) if n == -1 else x ** (n + 1) / (n + 1)
    if not others:
        return x ** (n + 1) / (n + 1)
    if functions == {"exp"}:
        exponent = total(inside(atom) * power for atom, power in others.items()).in_powers_of(Var(name))
        (degree, rate), *more = exponent.items()
        if more or name in rate.names or degree <= 0 or (left := n + 1 - degree) < 0:
            raise Declined
        sign(rate)
        return (x**left * rest - of(left * x ** (left - 1) * rest)) / (rate * degree)
    if functions <= set(_WAVES) and all(p > 0 and p.denominator == 1 for p in others.values()):
        first, *more_waves = (atom for atom, power in others.items() for _ in range(int(power)))
        if more_waves:
            pair = Sum.of(first) * more_waves[0]
            return of(x**n * rest / pair * _as_sum(first, more_waves[0]))
        line = inside(first).as_polynomial(name, 1)
        if line is None or line[1].names or n < 0 or n.denominator > 1:
            raise Declined
        is_sine = function_of(first) == "sin"
        wave = applied("cos" if is_sine else "sin", inside(first)) / (-line[1] if is_sine else line[1])
        return x**n * wave - of(n * x ** (n - 1) * wave)
    base, *other_bases = {inside(atom) for atom in others}
    if other_bases or not functions <= {"", "log"}:
        raise Declined
    (atom, power), *_ = others.items()
    if base == x and power > 0 and power.denominator == 1:
        if n == -1:
            return rest * atom / (power + 1)
        return (x ** (n + 1) * rest - of(power * x**n * rest / atom)) / (n + 1)
    if base == x or n < 0 or n.denominator > 1 or (shares := base.as_polynomial(name, 2)) is None:
        raise Declined
    constant, slope, bend = shares
    if not bend and not slope.names:
        return _substituted(x**n * rest, name, slope, constant, sign)
    if bend.names or not bend or functions != {""}:
        raise Declined
    if slope:
        return _substituted(x**n * rest, name, Sum.of(1), slope / bend / 2, sign)
    return _of_quadratic(int(n), power, x, constant, bend)


def _as_sum(one: Expr, other: Expr) -> Sum:
    """The product of two sines or cosines."""
    one, other = sorted((one, other), key=function_of, reverse=True)
    both, gap = inside(one) + inside(other), inside(one) - inside(other)
    if function_of(one) != function_of(other):
        return (applied("sin", both) + applied("sin", gap)) / 2
    return (applied("cos", gap) + applied("cos", both) * (1 if function_of(one) == "cos" else -1)) / 2


def _substituted(integrand: Sum, name: str, slope: Sum, offset: Sum, sign: Sign) -> Sum:
    """With slope * x + offset as the variable."""
    x = Sum.of(Var(name))
    back = {name: slope * x + offset}
    simpler = Sum.of(integrand, {name: (x - offset) / slope}) / slope
    return Sum.of(antiderivative(simpler, name, lambda part: sign(Sum.of(part, back))), back)


def _of_quadratic(n: int, power: Rational, x: Sum, a: Sum, b: Sum) -> Sum:
    """That of x ^ n (a + b x²) ^ power, by the reduction formulas."""
    base = a + b * x**2
    if power <= -1 and (a.names or a.number * b.number <= 0):
        raise Declined
    if n == 1 and power == -1:
        return applied("log", base / a) / b / 2
    if n > 1 and power == -1:
        return (x ** (n - 1) / (n - 1) - a * _of_quadratic(n - 2, power, x, a, b)) / b
    if n:
        lower = (n - 1) * a * _of_quadratic(n - 2, power, x, a, b) if n > 1 else Sum()
        return (x ** (n - 1) * base ** (power + 1) - lower) / (b * (n + 2 * power + 1))
    if power > 0 and power.denominator == 2:
        return (x * base**power + 2 * power * a * _of_quadratic(0, power - 1, x, a, b)) / (2 * power + 1)
    if power == -1:
        return applied("atan", x * (b / a) ** HALF) / a / (b / a) ** HALF
    if power == -HALF and not a.names and b.number < 0:
        return applied("asin", x * (-b / a) ** HALF) / (-b) ** HALF
    raise Declined


def value_at(function: Sum, name: str, limit: Limit, sign: Sign) -> Sum:
    """Its limit, term by term. It declines if any term has none."""
    found = []
    for monomial, share in function.terms.items():
        own = {atom: power for atom, power in monomial if mentions(atom, name)}
        factor = Sum([(monomial - set(own.items()), share)])
        if isinstance(limit, float):
            found.append(factor * _far_out(own, name, 1 if limit > 0 else -1, sign))
        elif plain := Sum.of(
            term(1, {a: p for a, p in own.items() if function_of(a) != "log"}), {name: limit}
        ):
            logs = term(1, {atom: power for atom, power in own.items() if function_of(atom) == "log"})
            found.append(factor * plain * Sum.of(logs, {name: limit}))  # a power outweighs a logarithm
    return total(found)


def _far_out(powers: Powers, name: str, side: int, sign: Sign) -> Sum:
    """The limit of a product at an infinity."""
    exponent = total(inside(atom) * power for atom, power in powers.items() if function_of(atom) == "exp")
    growth = Fraction(0)
    for atom, power in powers.items():
        if function_of(atom) not in ("exp", "log", "atan", *_WAVES):
            growth += power * _leading(inside(atom), name)[0]
    if exponent:
        degree, share = _leading(exponent, name)
        if degree > 0 and sign(share) * (side if degree % 2 else 1) < 0:
            return Sum()
    elif growth < 0 or not powers:
        return Sum.of(int(not powers))
    match list(powers.items()):
        case [(Call("atan") as atom, 1)] if (line := inside(atom).as_polynomial(name, 1)) is not None:
            return Sum.of(PI) * side * sign(line[1]) / 2
    raise Declined


def _leading(function: Sum, name: str) -> tuple[Rational, Sum]:
    shares = function.in_powers_of(Var(name))
    if any(name in share.names for share in shares.values()):
        raise Declined
    return max(shares), shares[max(shares)]
