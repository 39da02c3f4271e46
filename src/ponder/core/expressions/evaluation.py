"""What an expression means in one world. Exact numbers stay exact; a truth counts as 0 or 1."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeVar, cast

from ponder.core.expressions.nodes import Call, Const, Expr, Is, Level, Lookup, Value, Var, World
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.core.numbers.rationals import Rational, bit_length, check_bits, whole
from ponder.core.numbers.reals import FUNCTIONS, TRIGONOMETRIC, Number, Real, power, settled, sqrt
from ponder.errors import PonderError, QuestionError
from ponder.limits import MAX_NUMBER_BITS

_MAX_DIGITS = int(MAX_NUMBER_BITS * math.log10(2))
_Item = TypeVar("_Item")
_NO_FRACTIONS = (float, Real, RationalFunction)
_GUARDS = frozenset({"if", "and", "or", "implies"})


def _sum(*terms: Number) -> Number:
    """Zeros are left out, since adding one to a fraction takes as long as any other sum."""
    first, *others = [term for term in terms if type(term) is not int or term] or [0]
    return sum(others, first + 0 if type(first) is bool else first)


def _product(*factors: Number) -> Number:
    product: Number = 1
    for factor in factors:
        if type(factor) is bool and type(product) is Fraction:  # as fractions, these would be slow
            product = product if factor else 0
        elif type(factor) is Fraction and type(product) is int and product == 1:
            product = factor
        else:
            product = product * factor
        if type(product) is int:
            check_bits(product.bit_length())
        elif type(product) is Fraction:
            check_bits(bit_length(product))
    return product


def _divide(top: Number, bottom: Number) -> Number:
    if isinstance(top, _NO_FRACTIONS) or isinstance(bottom, _NO_FRACTIONS):
        return top / bottom
    quotient = Fraction(top, bottom)
    check_bits(bit_length(quotient))
    return whole(quotient)


def _distance(one: tuple[Number, Number], other: tuple[Number, Number]) -> Number:
    across, up = one[0] - other[0], one[1] - other[1]
    is_rounded = isinstance(across, float) or isinstance(up, float)
    return math.hypot(across, up) if is_rounded else sqrt(across * across + up * up)


# The types of an operation's operands and result depend on the operation, and the parser has checked them.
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
    "+": _sum,
    "-": operator.sub,
    "neg": operator.neg,
    "*": _product,
    "/": _divide,
    "%": operator.mod,
    "^": power,
    "count": lambda *truths: sum(map(bool, truths)),
    "size": lambda *values: len(set(values)),
    "order": lambda place, *numbers: sorted(numbers)[place - 1],
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "abs": abs,
    "floor": math.floor,
    **FUNCTIONS,
    "x": operator.itemgetter(0),
    "y": operator.itemgetter(1),
    "distance": _distance,
    "inside": lambda point, region: region.contains(point),
}


def evaluate(expression: Expr, world: World) -> Value:
    """The value of an expression, given the value of every variable that it mentions.

    A number is a float only if one went into it. Otherwise it is an int or a fraction, or else a `Real`.
    """
    value = unsettled_value(expression, world)
    return settled(value) if type(value) is Real else value


def evaluate_number(expression: Expr, world: World) -> Number:
    """As `evaluate`, for an expression that the parser has found to be numeric."""
    return cast(Number, evaluate(expression, world))


def unsettled_value(expression: Expr, world: World) -> Value:
    """As `evaluate`, without the algebra that finds out whether a `Real` is rational."""
    match expression:
        case Call():
            op, args = expression.op, expression.args
            if op in _GUARDS:
                return _guarded(op, args, world)
            values = [unsettled_value(arg, world) for arg in args]
            try:
                return OPERATIONS[op](*values)
            except ZeroDivisionError:
                raise QuestionError(f"{expression} divides by zero") from None
            except (ArithmeticError, ValueError) as error:
                raise QuestionError(f"{expression} has no value: {error}") from None
        case Const():
            return expression.value
        case Is():
            return world[expression.name] in expression.states
        case Var():
            return world[expression.name]
        case Level(name, states, levels):
            return levels[states.index(world[name])]
        case Lookup(subject, keys, options):
            key = unsettled_value(subject, world)
            if key not in keys:
                raise QuestionError(f"{expression} has no entry for {key}")
            return unsettled_value(options[keys.index(key)], world)
    raise TypeError(f"not an expression: {expression!r}")


def _guarded(op: str, args: tuple[Expr, ...], world: World) -> Value:
    """An operation that leaves some of its operands unread."""
    if op == "if":
        return unsettled_value(args[1 if unsettled_value(args[0], world) else 2], world)
    if op == "implies":
        return not unsettled_value(args[0], world) or bool(unsettled_value(args[1], world))
    return (all if op == "and" else any)(unsettled_value(arg, world) for arg in args)


def _too_many_digits() -> PonderError:
    return PonderError(f"this number has more than {_MAX_DIGITS:,} digits", hint="use a smaller one")


def tidy(value: _Item) -> _Item | Rational:
    """A rational number as a fraction, and a whole one as an int. A number past the limits is refused."""
    number = settled(value) if type(value) is Real else value
    if type(number) is int or type(number) is Fraction:
        if bit_length(number) > MAX_NUMBER_BITS:
            raise _too_many_digits()
        return whole(number)
    if type(number) is float and not math.isfinite(number):
        raise PonderError("this number is too large", hint="use a smaller one")
    return number


@lru_cache(maxsize=1024)
def number_written(digits: str) -> int | Fraction:
    exponent = digits.lower().partition("e")[2]
    if len(digits) > _MAX_DIGITS or (exponent and abs(int(exponent)) > _MAX_DIGITS):
        raise _too_many_digits()
    return tidy(Fraction(digits))


def calculate(op: str, values: Sequence[object]) -> Any:
    """An operation on constants, within the limit on their digits."""
    try:
        return tidy(OPERATIONS[op](*values))
    except ZeroDivisionError:
        raise PonderError("this divides by zero", hint="guard it: a / b if b != 0 else 0") from None
    except OverflowError:
        raise PonderError("this number is too large", hint="use a smaller one") from None
    except ValueError as error:
        hint = str(error) if op in TRIGONOMETRIC else "its argument must be positive"
        raise PonderError(f"{op} has no real value here", hint=hint) from None
