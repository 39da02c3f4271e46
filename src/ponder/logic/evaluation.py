"""What an expression means in one world. Rational operations stay exact; a truth counts as 0 or 1."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from ponder.errors import QuestionError
from ponder.logic.expressions import Call, Const, Expr, Is, Level, Lookup, Var

MAX_BITS = 100_000  # in the numerator or denominator of a product, quotient or power
ROUNDING = 1e-15


def _bits(number: Any) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _check_bits(bits: int) -> None:
    """Definitions that square one another would double the digits at each link."""
    if bits > MAX_BITS:
        raise OverflowError(f"a number may have at most {MAX_BITS:,} bits")


def _snapped(number: float) -> float:
    """Without the last bits that rounding adds, so that `sqrt(2)^2` is 2 and `log(8) / log(2)` is 3."""
    if math.isfinite(number) and abs(number - round(number)) <= ROUNDING * abs(number):
        return float(round(number))
    return number


def _product(*factors: Any) -> Any:
    product: Any = 1
    for factor in factors:
        product = product * factor
        if type(product) is int:
            _check_bits(product.bit_length())
        elif type(product) is Fraction:
            _check_bits(_bits(product))
    return _snapped(product) if type(product) is float else product


def _divide(top: Any, bottom: Any) -> Any:
    if isinstance(top, float) or isinstance(bottom, float):
        return _snapped(top / bottom)
    quotient = Fraction(top) / bottom
    _check_bits(_bits(quotient))
    return quotient.numerator if quotient.denominator == 1 else quotient


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float) or exponent != int(exponent):
        return _snapped(math.pow(base, exponent))
    ratio = Fraction(base)
    _check_bits((_bits(ratio) - 1) * abs(exponent))
    return _divide(ratio ** int(exponent), 1)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "not": operator.not_,
    "and": lambda *truths: all(truths),
    "or": lambda *truths: any(truths),
    "implies": lambda premise, conclusion: bool(not premise or conclusion),
    "if": lambda condition, then, otherwise: then if condition else otherwise,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda subject, *options: subject in options,
    "+": lambda *terms: sum(terms),
    "-": operator.sub,
    "neg": operator.neg,
    "*": _product,
    "/": _divide,
    "%": operator.mod,
    "^": _power,
    "count": lambda *truths: sum(map(bool, truths)),
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "abs": abs,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "exp": lambda power: _snapped(math.exp(power)),
    "log": lambda number: _snapped(math.log(number)),
    "x": operator.itemgetter(0),
    "y": operator.itemgetter(1),
    "distance": math.dist,
    "inside": lambda point, region: region.contains(point),
}


def evaluate(expression: Expr, world: Mapping[str, Any]) -> Any:
    """The value of an expression, given the value of every variable that it mentions."""
    match expression:
        case Is(name, states):
            return world[name] in states
        case Const(value):
            return value
        case Var(name):
            return world[name]
        case Call("if", (condition, then, otherwise)):
            return evaluate(then if evaluate(condition, world) else otherwise, world)
        case Call("and", args):
            return all(evaluate(arg, world) for arg in args)
        case Call("or", args):
            return any(evaluate(arg, world) for arg in args)
        case Call("implies", (premise, conclusion)):
            return not evaluate(premise, world) or bool(evaluate(conclusion, world))
        case Call(op, args):
            values = [evaluate(arg, world) for arg in args]
            try:
                return OPERATIONS[op](*values)
            except ZeroDivisionError:
                raise QuestionError(f"{expression} divides by zero") from None
            except (ArithmeticError, ValueError) as error:
                raise QuestionError(f"{expression} has no value: {error}") from None
        case Level(name, states, levels):
            return levels[states.index(world[name])]
        case Lookup(subject, keys, options):
            key = evaluate(subject, world)
            if key not in keys:
                raise QuestionError(f"{expression} has no entry for {key}")
            return evaluate(options[keys.index(key)], world)
    raise TypeError(f"not an expression: {expression!r}")
