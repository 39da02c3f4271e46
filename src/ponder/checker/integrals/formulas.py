"""Expressions in a form that suits interval arithmetic.

A *smooth* formula has only sums, products, constant powers, `FUNCTIONS` and the operations of `_OWN`. It is
analytic wherever it has a value. All else is written with `if`, comparisons and `floor`. Like terms of a sum
are gathered, since intervals cannot see that `x - x` is 0.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial, reduce
from typing import SupportsFloat

from ponder.checker.objections import Unchecked
from ponder.core.expressions import (
    COMPARISONS,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Rational,
    State,
    Var,
    conjoin,
    disjoin,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.numbers.rationals import magnitude
from ponder.errors import QuestionError

ZERO, ONE = Const(0), Const(1)
UNDEFINED = Call("undefined", ())
# `valid(a)` is 1, but has no value where a is negative. `chance(a)` is a, which is known to be at most 1.
# `remainder(a)` is known only to lie from 0 to 1. `irrational(a)` keeps a constant out of coefficients.
_OWN = frozenset({"log_factorial", "valid", "chance", "remainder", "irrational", "undefined", "list"})
FUNCTIONS = ("exp", "log", "sin", "cos", "atan")
_PLAIN = (int, Fraction, str, tuple)
_LOGICAL = COMPARISONS | {"not", "and", "or"}
_LARGEST_POWER = 10**6

Terms = dict[Expr, Rational]


def terms_of(formula: Expr) -> Terms:
    """The coefficient of each term of a sum. That of `ONE` is its constant."""
    match formula:
        case Const():
            number = formula.rational
            return {ONE: number} if number else {}
        case Call("+", parts):
            return {term: weight for part in parts for term, weight in terms_of(part).items()}
        case Call("*", (Const(rational=number), *others)):
            return {Call("*", tuple(others)) if others[1:] else others[0]: number}
    return {formula: 1}


def _factors(formula: Expr) -> tuple[Expr, ...]:
    return formula.args if isinstance(formula, Call) and formula.op == "*" else (formula,)


def sum_of(terms: Iterable[tuple[Expr, Rational]]) -> Expr:
    gathered: Terms = {}
    for term, weight in terms:
        gathered[term] = gathered.get(term, 0) + weight
    parts = [_weighted(term, weight) for term, weight in gathered.items() if weight]
    return Call("+", tuple(parts)) if parts[1:] else parts[0] if parts else ZERO


def _weighted(term: Expr, weight: Rational) -> Expr:
    if term == ONE:
        return Const(+weight)
    return term if weight == 1 else Call("*", (Const(weight), *_factors(term)))


def add(*formulas: Expr) -> Expr:
    return sum_of(pair for formula in formulas for pair in terms_of(formula).items())


def times(*formulas: Expr) -> Expr:
    factors = [factor for formula in formulas for factor in _factors(formula)]
    number = math.prod(factor.rational for factor in factors if isinstance(factor, Const))
    counts = Counter(factor for factor in factors if not isinstance(factor, Const))
    others = tuple(factor if n == 1 else make("^", factor, Const(n)) for factor, n in counts.items())
    rest = Call("*", others) if others[1:] else others[0] if others else ONE
    return sum_of((term, number * weight) for term, weight in terms_of(rest).items())


def minus(left: Expr, right: Expr) -> Expr:
    return add(left, times(Const(-1), right))


def over(top: Expr, bottom: Expr) -> Expr:
    return times(top, make("^", bottom, Const(-1)))


def exp(power: Expr) -> Expr:
    return make("exp", power)


def log(number: Expr) -> Expr:
    return make("log", number)


def unwrapped(part: Expr) -> Expr | None:
    return part.args[0] if isinstance(part, Call) and part.op == "irrational" else None


def make(op: str, *args: Expr) -> Expr:
    """An operation of the language on formulas, as a formula."""
    is_jump = op in COMPARISONS or op == "floor"
    if all(isinstance(arg, Const) for arg in args) or (is_jump and not names_in(*args)):
        with suppress(QuestionError, KeyError):  # it has no value, or has an operation of our own
            value = evaluate(rewrite(Call(op, args), unwrapped), {})
            if isinstance(value, _PLAIN):
                return Const(value)
    match op, args:
        case "+", _:
            return add(*args)
        case "*", _:
            return times(*args)
        case "-", (left, right):
            return minus(left, right)
        case "neg", (number,):
            return minus(ZERO, number)
        case "/", (top, bottom):
            return over(top, bottom)
        case "%", (top, bottom):
            return minus(top, times(bottom, make("floor", over(top, bottom))))
        case "^", (Call("exp", (inner,)), power):
            return exp(times(inner, power))
        case "^", (base, Const(rational=power)) if magnitude(power) <= _LARGEST_POWER:
            return ONE if power == 0 else base if power == 1 else Call("^", args)
        case "^", (base, power):
            return exp(times(power, log(base)))
        case "sqrt", (number,):
            return make("^", number, Const(Fraction(1, 2)))
        case "log", (Call("exp", (power,)),):
            return power
        case "tan", (angle,):
            return over(make("sin", angle), make("cos", angle))
        case "asin", (sine,):
            cosine = make("sqrt", minus(ONE, times(sine, sine)))
            return times(Const(2), make("atan", over(sine, add(ONE, cosine))))
        case "acos", (cosine,):
            return minus(make("asin", ONE), make("asin", cosine))
        case "if", (Const(holds), then, otherwise):
            return then if holds else otherwise
        case "abs", (number,):
            return make("if", make("<", number, ZERO), minus(ZERO, number), number)
        case "min" | "max", _:
            beats = "<" if op == "min" else ">"
            return reduce(lambda best, other: make("if", make(beats, best, other), best, other), args)
        case "and" | "or", _:
            return conjoin(args) if op == "and" else disjoin(args)
        case "implies", (premise, conclusion):
            return make("or", make("not", premise), conclusion)
        case "in", (subject, *options):
            return make("or", *(make("=", subject, option) for option in options))
        case "count", _:
            return add(*(make("if", truth, ONE, ZERO) for truth in args))
        case "chance", (Const() as number,):
            return number
        case "valid", (Const(rational=number),):
            return ONE if number >= 0 else UNDEFINED
        case _ if op in _OWN or op in _LOGICAL or op in ("if", "floor", *FUNCTIONS):
            return Call(op, args)
    raise Unchecked(f"the checker cannot integrate {op}")


def translate(expression: Expr, values: Mapping[str, Expr]) -> Expr:
    """An expression of the model as a formula, given one for each variable."""

    def lookup(subject: Expr, keys: Iterable[State], options: Iterable[Expr]) -> Expr:
        found: Expr = UNDEFINED
        for key, option in reversed(list(zip(keys, options))):
            found = make("if", make("=", subject, translate(Const(key), {})), option, found)
        return found

    match expression:
        case Const(SupportsFloat() as number) if not isinstance(number, _PLAIN):
            return Call("irrational", (expression,))
        case Var(name):
            return values[name]
        case Is(name, states):
            return make("in", values[name], *(translate(Const(state), {}) for state in states))
        case Level(name, states, levels):
            return lookup(values[name], states, map(Const, levels))
        case Lookup(subject, keys, options):
            return lookup(translate(subject, values), keys, (translate(each, values) for each in options))
        case Call(op, args):
            return make(op, *(translate(arg, values) for arg in args))
    return expression


def replaced(formula: Expr, old: Expr, new: Expr) -> Expr:
    done = {old: new}

    def visit(part: Expr) -> Expr:
        if part not in done:
            args = tuple(map(visit, part.operands))
            done[part] = make(part.op, *args) if isinstance(part, Call) and args != part.args else part
        return done[part]

    return visit(formula)


def first_jump(formula: Expr) -> Call | None:
    """The first comparison or `floor` that evaluation meets. Its own operands are smooth."""
    seen = set()

    def visit(part: Expr) -> Call | None:
        if not isinstance(part, Call) or part in seen:
            return None
        seen.add(part)
        if found := next(filter(None, map(visit, part.args)), None):
            return found
        return part if part.op in COMPARISONS or part.op == "floor" else None

    return visit(formula)


def straightened(difference: Expr) -> Expr:
    """A formula with the same sign. Two exponentials are compared by their logarithms."""
    terms = sorted(terms_of(difference).items(), key=lambda pair: pair[1])
    if not terms or not all(term == ONE or getattr(term, "op", "") == "exp" for term, _ in terms):
        return difference
    if terms[0][1] * terms[-1][1] > 0:
        return Const(terms[0][1])
    if len(terms) > 2:
        return difference
    (lower, down), (upper, up) = terms
    return add(minus(log(upper), log(lower)), log(Const(Fraction(up, -down))))


def derivative(formula: Expr, name: str) -> Expr:
    """The derivative of a smooth formula."""
    slope = partial(derivative, name=name)
    match formula:
        case Const() | Var() | Call("irrational"):
            return ONE if formula == Var(name) else ZERO
        case Call("+", terms):
            return add(*map(slope, terms))
        case Call("*", factors):
            return add(*(times(*factors[:at], slope(f), *factors[at + 1 :]) for at, f in enumerate(factors)))
        case Call("^", (base, Const(rational=power))):
            return times(Const(power), make("^", base, Const(power - 1)), slope(base))
        case Call("exp", (power,)):
            return times(formula, slope(power))
        case Call("log", (number,)):
            return over(slope(number), number)
        case Call("sin", (angle,)):
            return times(make("cos", angle), slope(angle))
        case Call("cos", (angle,)):
            return times(Const(-1), make("sin", angle), slope(angle))
        case Call("atan", (number,)):
            return over(slope(number), add(ONE, times(number, number)))
    return UNDEFINED
