"""Putting values into expressions, and tidying what results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Var,
    conjoin,
    disjoin,
    names_in,
    negate,
)
from ponder.core.expressions.constants import calculate
from ponder.core.numbers.reals import FUNCTIONS
from ponder.errors import PonderError

ZERO, ONE = Const(0), Const(1)
ORDERS = frozenset({"<", "<=", ">", ">="})
COMPARISONS = ORDERS | {"=", "!=", "in"}
_TRUTH_OPERATIONS = COMPARISONS | {"not", "and", "or", "implies", "inside"}


def is_truth(expression: Expr) -> bool:
    match expression:
        case Call("if", (_, *options)) | Lookup(_, _, options):
            return all(map(is_truth, options))
        case Call(op):
            return op in _TRUTH_OPERATIONS
        case Const(value):
            return type(value) is bool
    return type(expression) is Is


def parts_of(*expressions: Expr) -> Iterator[Expr]:
    """Every occurrence of every part, wholes before their parts."""
    stack = list(reversed(expressions))
    while stack:
        yield (part := stack.pop())
        stack += reversed(part.operands)


def call(op: str, *operands: Expr) -> Expr:
    """An operation, with whatever is constant worked out. One that has no value is left to fail later."""
    if op == "and":
        return conjoin(operands)
    if op == "or":
        return disjoin(operands)
    if op == "not":
        return negate(operands[0])
    if op == "implies":
        return disjoin([negate(operands[0]), operands[1]])
    if op == "if" and type(operands[0]) is Const:
        return operands[1 if operands[0].value else 2]
    constants = [operand.value for operand in operands if type(operand) is Const]
    with suppress(PonderError):
        if len(constants) == len(operands):
            return Const(calculate(op, constants))
        if op in ("+", "*"):
            return _gathered(op, operands)
    if (op, operands[-1]) in (("-", ZERO), ("/", ONE), ("^", ONE)) and not is_truth(operands[0]):
        return operands[0]
    return Call(op, operands)


def _gathered(op: str, operands: tuple[Expr, ...]) -> Expr:
    flat = [part for o in operands for part in (o.args if type(o) is Call and o.op == op else (o,))]
    constant = calculate(op, [part.value for part in flat if type(part) is Const])
    parts = [part for part in flat if type(part) is not Const]
    if op == "*" and constant == 0:
        return ZERO
    if constant != (op == "*") or (len(parts) == 1 and is_truth(parts[0])):
        parts.insert(0, Const(constant))
    return Call(op, tuple(parts)) if len(parts) > 1 else parts[0]


def put(expression: Expr, values: Mapping[Any, Expr]) -> Expr:
    """Replace variables, keyed by name, and operations, keyed by themselves; then tidy."""
    match expression:
        case Var(name):
            return values.get(name, expression)
        case Call() if expression in values:
            return values[expression]
        case Call("if", (condition, then, otherwise)):
            condition = put(condition, values)
            if type(condition) is Const:
                return put(then if condition.value else otherwise, values)
            return Call("if", (condition, put(then, values), put(otherwise, values)))
        case Call(op, operands):
            return call(op, *[put(operand, values) for operand in operands])
        case Is(name, states) if name in values:
            return among(values[name], states)
        case Level(name, states, levels) if name in values:
            return put(Lookup(Var(name), states, tuple(map(Const, levels))), values)
        case Lookup(subject, keys, options):
            subject = put(subject, values)
            if type(subject) is Const and subject.value in keys:
                return put(options[keys.index(subject.value)], values)
            return Lookup(subject, keys, tuple(put(option, values) for option in options))
    return expression


def among(subject: Expr, states: tuple[Any, ...]) -> Expr:
    if type(subject) is Const:
        return Const(subject.value in states)
    if len(states) == 1 and type(states[0]) is bool and is_truth(subject):
        return subject if states[0] else negate(subject)
    return Is(subject.name, states) if type(subject) is Var else Call("in", (subject, *map(Const, states)))


def with_operands(expression: Expr, operands: list[Expr]) -> Expr:
    if type(expression) is Lookup:
        return Lookup(operands[0], expression.keys, tuple(operands[1:]))
    return call(expression.op, *operands) if type(expression) is Call else expression


def mentions(expression: Expr, name: str) -> bool:
    return name in names_in(expression)


class Formula:
    """An expression under Python's operators, so that one formula serves numbers and expressions."""

    def __init__(self, value: Any) -> None:
        self.expression: Expr = (
            value.expression
            if isinstance(value, Formula)
            else value
            if isinstance(value, Expr)
            else Const(value)
        )

    @staticmethod
    def of(op: str, *operands: Any) -> Formula:
        return Formula(call(op, *(Formula(operand).expression for operand in operands)))

    @staticmethod
    def _operators(op: str) -> tuple[Callable[[Any, Any], Formula], Callable[[Any, Any], Formula]]:
        return lambda one, other: Formula.of(op, one, other), lambda one, other: Formula.of(op, other, one)

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __pow__, __rpow__ = _operators("^")


def summands(expression: Expr) -> list[Expr]:
    """Terms that add up to the expression, with constant factors multiplied out.

    A formula in one variable, such as 1 - exp(-x), stays whole, since its terms' means might cancel.
    """
    match expression:
        case Call("+" | "-", terms) if len(names_in(expression)) == 1 and any(map(_is_curved, terms)):
            return [expression]
        case Call("+", terms):
            return [part for term in terms for part in summands(term)]
        case Call("-", (left, right)):
            return summands(left) + summands(Call("neg", (right,)))
        case Call("neg", (inner,)):
            return [call("*", Const(-1), term) for term in summands(inner)]
        case Call("*", (Const() as factor, inner) | (inner, Const() as factor)):
            return [call("*", factor, term) for term in summands(inner)]
        case Call("/", (inner, Const(divisor))) if divisor:
            return [call("/", term, Const(divisor)) for term in summands(inner)]
    return [expression]


def _is_curved(expression: Expr) -> bool:
    return any(type(part) is Call and part.op in FUNCTIONS for part in parts_of(expression))


def in_powers(expression: Expr, name: str) -> list[Formula] | None:
    """The coefficients of 1, x and x², as far as they go; None unless it is such a polynomial in x."""
    if not mentions(expression, name):
        return [Formula(expression)]
    match expression:
        case Var():
            return [Formula(0), Formula(1)]
        case Call("-", (left, right)):
            return in_powers(Call("+", (left, Call("neg", (right,)))), name)
        case Call("neg", (inner,)):
            return in_powers(Call("*", (Const(-1), inner)), name)
        case Call("/", (top, bottom)) if not mentions(bottom, name):
            return in_powers(Call("*", (top, call("/", ONE, bottom))), name)
        case Call("^", (base, Const(number=exponent))) if exponent in (1, 2):
            return in_powers(Call("*", (base,) * int(exponent)), name)
        case Call("+" | "*" as op, operands):
            total = [Formula(int(op == "*"))]
            for operand in operands:
                found = in_powers(operand, name)
                if found is None or len(total := (_sum if op == "+" else _product)(total, found)) > 3:
                    return None
            return total
    return None


def _sum(one: list[Formula], other: list[Formula]) -> list[Formula]:
    return [a + b for a, b in zip(one, other)] + one[len(other) :] + other[len(one) :]


def _product(one: list[Formula], other: list[Formula]) -> list[Formula]:
    total: list[Formula] = []
    for power, coefficient in enumerate(one):
        total = _sum(total, [Formula(0)] * power + [coefficient * factor for factor in other])
    return total
