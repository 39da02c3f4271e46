"""Reading a comparison as a line or a region about one point, or a line about the step between two."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from ponder.core.expressions import (
    COMPARISONS,
    Call,
    Const,
    Expr,
    Point,
    Rational,
    Real,
    Var,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.polynomials import linear
from ponder.core.model import exactly
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.core.regions import Region
from ponder.inference.geometry.lines import Line

_ORDERS = {">": 1, ">=": 1, "<": -1, "<=": -1}


class PointTest(NamedTuple):
    """The place of one point, or the first point's less the second's, against a line or a region.

    The atom is true when "on the positive side", or "inside", has the truth `holds`.
    """

    points: tuple[str, ...]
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
        case Call(op, (left, right)) if op in COMPARISONS:
            form = linear(rewrite(Call("-", (left, right)), lambda part: _coordinate(part, places, numbers)))
            if form is None:
                raise NotLinear
            constant = form.pop((), 0)
            weights = {(key[1:], key[0]): weight for (key,), weight in form.items()}
            if not weights:
                return bool(evaluate(Call(op, (Const(constant), Const(0))), {}))
            return _test(weights, constant, _ORDERS[op]) if op in _ORDERS else op == "!="
    raise NotLinear


def _test(weights: dict[tuple[str, str], Rational], constant: Rational, sign: int) -> PointTest:
    points = tuple(sorted({name for name, _ in weights}))
    (a, b), *others = ((weights.get((name, "x"), 0), weights.get((name, "y"), 0)) for name in points)
    if others not in ([], [(-a, -b)]):
        raise NotLinear
    return PointTest(points, *Line(sign * a, sign * b, sign * constant).standard())


def _coordinate(part: Expr, places: Mapping[str, Point], numbers: NumberType) -> Expr | None:
    """A rational constant for what is known, and a variable such as `xgold` for a coordinate."""
    if all(name in places for name in names_in(part)):
        value = evaluate(part, places)
        if not isinstance(value, (int, Fraction)) and (
            numbers.is_exact or not isinstance(value, (float, Real))
        ):
            raise NotLinear
        return Const(exactly(float(value)) if isinstance(value, (float, Real)) else value)
    match part:
        case Call("x" | "y" as axis, (Var(name),)):
            return Var(axis + name)
        case Call("+" | "-" | "neg" | "*" | "/"):
            return None
    raise NotLinear
