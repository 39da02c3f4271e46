"""Reading a comparison as a line or a region about one beetle, or a line about the step between two."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ponder.core.expressions import Call, Const, Expr, Point, Rational, Real, Var, evaluate, names_in
from ponder.core.model import exactly
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.core.regions import Region
from ponder.inference.geometry.lines import Line

_ORDERS = {">": 1, ">=": 1, "<": -1, "<=": -1}

# The weight of each (beetle, axis), and the constant under the key None.
_Form = dict[tuple[str, str] | None, Rational]


class PointTest(NamedTuple):
    """The place of one beetle, or the first beetle's less the second's, against a line or a region.

    The atom is true when "on the positive side", or "inside", has the truth `holds`.
    """

    beetles: tuple[str, ...]
    against: Line | Region
    holds: bool = True


class NotLinear(Exception):
    """The atom is of no kind that has an exact method."""


def read_atom(atom: Expr, places: Mapping[str, Point], numbers: NumberType = FLOATS) -> PointTest | bool:
    """A test, or the truth that the atom has with probability 1. `places` are those that are known."""
    if all(name in places for name in names_in(atom)):
        return bool(evaluate(atom, places))
    match atom:
        case Call("not", (inner,)):
            test = read_atom(inner, places, numbers)
            return not test if isinstance(test, bool) else test._replace(holds=not test.holds)
        case Call("inside", (Var(name), Const(Region() as region))):
            return PointTest((name,), region)
        case Call("=" | "!=" as op, (Var() | Const(tuple()) as left, Var() | Const(tuple()) as right)):
            return (left == right) == (op == "=")
        case Call(op, (left, right)) if op in _ORDERS or op in ("=", "!="):
            form = _form(Call("-", (left, right)), places, numbers)
            constant = form.pop(None, 0)
            weights = {key: weight for key, weight in form.items() if key and weight}
            if not weights:
                return bool(evaluate(Call(op, (Const(constant), Const(0))), {}))
            return _test(weights, constant, _ORDERS[op]) if op in _ORDERS else op == "!="
    raise NotLinear


def _test(weights: dict[tuple[str, str], Rational], constant: Rational, sign: int) -> PointTest:
    beetles = tuple(sorted({name for name, _ in weights}))
    (a, b), *others = ((weights.get((name, "x"), 0), weights.get((name, "y"), 0)) for name in beetles)
    if others not in ([], [(-a, -b)]):
        raise NotLinear
    return PointTest(beetles, *Line(sign * a, sign * b, sign * constant).standard())


def _constant(value: Any, numbers: NumberType) -> _Form:
    if not isinstance(value, (int, Fraction)) and (numbers.is_exact or not isinstance(value, (float, Real))):
        raise NotLinear
    return {None: exactly(float(value)) if isinstance(value, (float, Real)) else value}


def _sum(*terms: tuple[Rational, _Form]) -> _Form:
    total: _Form = {}
    for factor, form in terms:
        for key, weight in form.items():
            total[key] = total.get(key, 0) + factor * weight
    return total


def _form(expression: Expr, places: Mapping[str, Point], numbers: NumberType) -> _Form:
    if all(name in places for name in names_in(expression)):
        return _constant(evaluate(expression, places), numbers)
    match expression:
        case Call("x" | "y" as axis, (Var(name),)):
            return {(name, axis): 1}
        case Call("+" | "-" | "neg" | "*" | "/" as op, operands):
            return _combined(op, [_form(operand, places, numbers) for operand in operands])
    raise NotLinear


def _combined(op: str, forms: list[_Form]) -> _Form:
    if op == "+":
        return _sum(*((1, form) for form in forms))
    if op == "-":
        return _sum((1, forms[0]), (-1, forms[1]))
    if op == "neg":
        return _sum((-1, forms[0]))
    product, *factors = sorted(forms, key=lambda form: list(form) == [None]) if op == "*" else forms
    for factor in factors:
        if list(factor) != [None] or (op == "/" and not factor[None]):
            raise NotLinear
        product = _sum((factor[None] if op == "*" else 1 / Fraction(factor[None]), product))
    return product
