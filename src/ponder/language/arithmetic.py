"""Numbers and the operations on them. Whatever is constant is worked out at once."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.core.expressions import Call, Const, Expr
from ponder.core.expressions.evaluation import calculate, number_written
from ponder.core.expressions.rewriting import split_constant
from ponder.errors import PonderError
from ponder.language.kinds import number
from ponder.language.scope import Handlers, Scope
from ponder.language.syntax import (
    ArithmeticNode,
    MinusNode,
    NumberNode,
    PercentNode,
    PowerNode,
    RowNode,
    SetNode,
)
from ponder.language.values import Meaning, Quantity, as_expression
from ponder.limits import MAX_EXPRESSION_DEPTH


def operate(op: str, *values: Meaning) -> Meaning:
    for value in values:
        if isinstance(value, Expr):
            return Call(op, tuple(map(as_expression, values)))
    return calculate(op, values)


def gather(op: str, values: Sequence[Quantity]) -> Quantity:
    """A sum or product of any length as one operation, with its constants merged where the first stood."""
    constant, place, parts = split_constant(op, values)
    if not parts:
        return constant
    # A lone truth keeps its neutral partner, which is what makes it a number.
    if constant != (op == "*") or len(parts) == 1:
        parts.insert(place, Const(constant))
    return Call(op, tuple(parts))


def _read_arithmetic(scope: Scope, node: ArithmeticNode) -> Quantity:
    sign, first = node.terms[0]
    if sign == "*":
        return _read_product(scope, node)
    if type(first) is SetNode:
        hint = "to leave some members out, write: {d for d in 1..3 if d != car}"
        raise PonderError("sets cannot be added or subtracted", hint=hint)
    terms = [(sign, number(scope, term)) for sign, term in node.terms]
    if len(terms) == 2:
        return operate(terms[1][0], terms[0][1], terms[1][1])
    return gather("+", [term if sign == "+" else operate("neg", term) for sign, term in terms])


def _read_product(scope: Scope, node: ArithmeticNode) -> Quantity:
    factors: list[Quantity] = []
    depth = 0
    for sign, operand in node.terms:
        value = number(scope, operand)
        if sign == "*":
            factors.append(value)
            continue
        if value == 0:
            raise scope.source.error("this divides by zero", operand.at, "a divisor cannot be 0")
        factors = [operate(sign, _product(factors), value)]
        depth += isinstance(factors[0], Expr)
        if depth > MAX_EXPRESSION_DEPTH // 10:
            raise PonderError("too many divisions in a row", hint="divide once, by the product: a / (b * c)")
    return _product(factors)


def _product(factors: list[Quantity]) -> Quantity:
    return factors[0] if len(factors) == 1 else gather("*", factors)


HANDLERS: Handlers = {
    NumberNode: lambda scope, node: number_written(node.text),
    RowNode: lambda scope, node: tuple(number_written(text.strip()) for text in node.text[1:-1].split(",")),
    PercentNode: lambda scope, node: calculate("/", (scope.value(node.operand), 100)),
    MinusNode: lambda scope, node: operate("neg", number(scope, node.operand)),
    PowerNode: lambda scope, node: operate("^", number(scope, node.left), number(scope, node.right)),
    ArithmeticNode: _read_arithmetic,
}
