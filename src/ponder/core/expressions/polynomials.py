"""Polynomials in several variables, as a coefficient for each sorted tuple of names: x²y is (x, x, y)."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ponder.core.expressions import Call, Const, Expr, Number, Real, Value, Var
from ponder.core.expressions.rewriting import ONE, call, mentions

Polynomial = dict[tuple[str, ...], Any]
Direction = tuple[tuple[str, Any], ...]  # the coefficients of a linear form, by name; the first is 1

_MOST_TERMS = 20_000


def added(*terms: tuple[Number, Polynomial]) -> Polynomial:
    """The sum of polynomials, each times a number."""
    total: Polynomial = {}
    for factor, term in terms:
        for powers, coefficient in term.items():
            total[powers] = total.get(powers, 0) + factor * coefficient
    return {powers: coefficient for powers, coefficient in total.items() if coefficient}


def times(one: Polynomial, other: Polynomial) -> Polynomial:
    return added(
        *(
            (factor, {tuple(sorted(left + right)): c for right, c in other.items()})
            for left, factor in one.items()
        )
    )


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def as_polynomial(expression: Expr, most: int) -> Polynomial | None:
    """None unless the expression is a polynomial whose degree is at most `most`."""
    match expression:
        case Const(value) if isinstance(value, (int, float, Fraction, Real)):
            return {(): value} if value else {}
        case Var(name):
            return {(name,): 1}
        case Call("^", (base, Const(int(exponent)))) if 0 <= exponent <= most:
            return as_polynomial(Call("*", (base,) * exponent), most)
        case Call("+" | "-" | "neg" | "*" | "/" as op, operands):
            parts = []
            for operand in operands:
                if (part := as_polynomial(operand, most)) is None:
                    return None
                parts.append(part)
            return _combined(op, parts, most)
    return None


def _combined(op: str, parts: list[Polynomial], most: int) -> Polynomial | None:
    if op == "+":
        return added(*((1, part) for part in parts))
    if op in ("-", "neg"):
        return added(*((1, part) for part in parts[:-1]), (-1, parts[-1]))
    if op == "/":
        return added((Fraction(1) / parts[1][()], parts[0])) if list(parts[1]) == [()] else None
    if sum(map(degree, parts)) > most:
        return None
    product: Polynomial = {(): 1}
    for part in parts:
        if len(product) * len(part) > _MOST_TERMS and degree(product):
            return None
        product = times(product, part)
    return product


def linear(expression: Expr) -> Polynomial | None:
    return as_polynomial(expression, 1)


def collected(expression: Expr) -> Expr:
    """A linear expression with one term for each variable, so that nothing cancels. Any other is kept."""
    if not expression.operands or (form := linear(expression)) is None:
        return expression
    return call("+", *(call("*", Const(share), *map(Var, powers)) for powers, share in form.items()))


def shares_of(form: Polynomial) -> dict[str, Any]:
    """Each variable's coefficient in a linear form."""
    return {powers[0]: share for powers, share in form.items() if powers}


def directed(form: Polynomial) -> tuple[Direction, Any, Any]:
    """A linear form that is not constant, as `scale * direction + constant`."""
    (first, scale), *others = sorted(shares_of(form).items())
    unit = scale if scale in (1, -1) else Fraction(1) / scale
    return ((first, 1), *((name, c * unit) for name, c in others)), scale, form.get((), 0)


class Formula:
    """An expression under Python's operators, so that one formula serves numbers and expressions."""

    def __init__(self, value: Formula | Expr | Value) -> None:
        value = value.expression if isinstance(value, Formula) else value
        self.expression: Expr = value if isinstance(value, Expr) else Const(value)

    @property
    def constant(self) -> Number | None:
        """Its value, if that is the same in every world, as it is for `(x + 1) - x`."""
        form = linear(self.expression)
        return None if form is None or degree(form) else form.get((), 0)

    @staticmethod
    def of(op: str, *operands: Formula | Expr | Value) -> Formula:
        return Formula(call(op, *(Formula(operand).expression for operand in operands)))

    @staticmethod
    def _operators(op: str) -> tuple[Callable[..., Formula], Callable[..., Formula]]:
        return lambda one, other: Formula.of(op, one, other), lambda one, other: Formula.of(op, other, one)

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __pow__, __rpow__ = _operators("^")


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
