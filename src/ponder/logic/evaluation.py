"""What an expression means in one world. Rational operations stay exact; a truth counts as 0 or 1."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from ponder.errors import QuestionError
from ponder.logic.expressions import Call, Const, Expr, Is, Level, Lookup, Var

MAX_POWER_BITS = 100_000


def _divide(top: Any, bottom: Any) -> Any:
    if isinstance(top, float) or isinstance(bottom, float):
        return top / bottom
    quotient = Fraction(top) / bottom
    return quotient.numerator if quotient.denominator == 1 else quotient


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float) or exponent != int(exponent):
        return math.pow(base, exponent)
    ratio = Fraction(base)
    if (max(abs(ratio.numerator), ratio.denominator).bit_length() - 1) * abs(exponent) > MAX_POWER_BITS:
        raise OverflowError(f"a power may have at most {MAX_POWER_BITS:,} bits")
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
    "*": lambda *factors: math.prod(factors),
    "/": _divide,
    "%": operator.mod,
    "^": _power,
    "count": lambda *truths: sum(map(bool, truths)),
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "abs": abs,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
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
