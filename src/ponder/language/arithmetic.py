"""Numbers and the operations on them. Whatever is constant is worked out at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ponder.errors import PonderError
from ponder.language.kinds import number
from ponder.language.scope import Scope
from ponder.language.syntax import Node
from ponder.language.values import as_expression
from ponder.limits import MAX_EXPRESSION_DEPTH, MAX_NUMBER_BITS
from ponder.logic import OPERATIONS, Call, Expr, Real, settled
from ponder.logic.reals import bit_length, total

_MAX_DIGITS = int(MAX_NUMBER_BITS * math.log10(2))


def _too_many_digits() -> PonderError:
    return PonderError(f"this number has more than {_MAX_DIGITS:,} digits", hint="use a smaller one")


def tidy(value: Any) -> Any:
    """A rational number as a fraction, and a whole one as an int; a number past the limits is refused."""
    if type(value) is Real:
        value = settled(value)
    if type(value) is Fraction:
        if bit_length(value) > MAX_NUMBER_BITS:
            raise _too_many_digits()
        return value.numerator if value.denominator == 1 else value
    if type(value) is int and value.bit_length() > MAX_NUMBER_BITS:
        raise _too_many_digits()
    if type(value) is float and not math.isfinite(value):
        raise PonderError("this number is too large", hint="use a smaller one")
    return value


@lru_cache(maxsize=1024)
def number_written(digits: str) -> int | Fraction:
    exponent = digits.lower().partition("e")[2]
    if len(digits) > _MAX_DIGITS or (exponent and abs(int(exponent)) > _MAX_DIGITS):
        raise _too_many_digits()
    return tidy(Fraction(digits))


def calculate(op: str, values: Sequence[Any]) -> Any:
    """An operation on constants."""
    try:
        return tidy(OPERATIONS[op](*values))
    except ZeroDivisionError:
        raise PonderError("this divides by zero", hint="guard it: a / b if b != 0 else 0") from None
    except OverflowError:
        raise PonderError("this number is too large", hint="use a smaller one") from None
    except ValueError:
        raise PonderError(f"{op} has no real value here", hint="its argument must be positive") from None


def operate(op: str, *values: Any) -> Any:
    for value in values:
        if isinstance(value, Expr):
            return Call(op, tuple(map(as_expression, values)))
    return calculate(op, values)


def gather(op: str, values: Sequence[Any]) -> Any:
    """A sum or product of any length as one operation, with its constants merged where the first stood."""
    neutral = int(op == "*")
    parts: list[Any] = []
    reals: list[Real] = []
    constant, constant_at = neutral, None
    for value in values:
        if isinstance(value, Expr):
            parts += value.args if type(value) is Call and value.op == op else (value,)
            continue
        if type(value) is Real:
            reals.append(value)
        else:
            constant = calculate(op, (constant, value))
        constant_at = len(parts) if constant_at is None else constant_at
    if reals:
        constant = calculate(op, (constant, total(reals)) if op == "+" else (constant, *reals))
    if not parts:
        return constant
    # A lone truth keeps its neutral partner, which is what makes it a number.
    if constant != neutral or len(parts) == 1:
        parts.insert(len(parts) if constant_at is None else constant_at, constant)
    return operate(op, *parts)


def read_sum(scope: Scope, node: Node) -> Any:
    if node[2][0][1][0] == "set":
        hint = "to leave some members out, write: {d for d in 1..3 if d != car}"
        raise PonderError("sets cannot be added or subtracted", hint=hint)
    terms = [(sign, number(scope, term)) for sign, term in node[2]]
    if len(terms) == 2:
        return operate(terms[1][0], terms[0][1], terms[1][1])
    return gather("+", [term if sign == "+" else operate("neg", term) for sign, term in terms])


def read_product(scope: Scope, node: Node) -> Any:
    factors: list[Any] = []
    depth = 0
    for sign, operand in node[2]:
        value = number(scope, operand)
        if sign == "*":
            factors.append(value)
            continue
        if value == 0:
            raise scope.source.error("this divides by zero", operand[1], "a divisor cannot be 0")
        factors = [operate(sign, _product(factors), value)]
        depth += isinstance(factors[0], Expr)
        if depth > MAX_EXPRESSION_DEPTH // 10:
            raise PonderError("too many divisions in a row", hint="divide once, by the product: a / (b * c)")
    return _product(factors)


def _product(factors: list[Any]) -> Any:
    return factors[0] if len(factors) == 1 else gather("*", factors)


HANDLERS = {
    "number": lambda scope, node: number_written(node[2]),
    "row": lambda scope, node: tuple(number_written(digits.strip()) for digits in node[2][1:-1].split(",")),
    "percent": lambda scope, node: calculate("/", (scope.value(node[2]), 100)),
    "neg": lambda scope, node: operate("neg", number(scope, node[2])),
    "power": lambda scope, node: operate("^", number(scope, node[2]), number(scope, node[3])),
    "sum": read_sum,
    "product": read_product,
}
