"""Exact points and rings, and the little that is known of them without a sweep."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from ponder.core.expressions import Point, Rational, show_value
from ponder.core.numbers.rationals import whole
from ponder.errors import ModelError
from ponder.limits import MAX_COORDINATE, MAX_COORDINATE_DENOMINATOR

Ring = tuple[Point, ...]

_FINEST_LATTICE = 10**60


def quotient(top: Rational, bottom: Rational) -> Rational:
    """An exact quotient, kept as an int where it is whole: ints are many times faster."""
    if type(top) is int and type(bottom) is int and top % bottom == 0:
        return top // bottom
    return whole(Fraction(top, bottom))


def as_number(value: object, what: str = "a coordinate") -> Rational:
    """A float stands for the shortest decimal that reads back as it."""
    if isinstance(value, bool) or not isinstance(value, (Real, Decimal)):
        raise ModelError(f"{what} must be a number, not {str(value)[:40]!r}")
    if isinstance(value, Integral):
        top, bottom = int(value), 1
    elif isinstance(value, Fraction):
        top, bottom = value.as_integer_ratio()
    else:
        decimal = Decimal(str(value))
        if not decimal.is_finite() or (decimal and abs(decimal.adjusted()) > 400):
            raise ModelError(f"{what} cannot be {decimal:.3g}")
        top, bottom = decimal.as_integer_ratio()
    if bottom > MAX_COORDINATE_DENOMINATOR or abs(top) > MAX_COORDINATE * bottom:
        raise ModelError(f"{what} must lie within ±1e100 and have at most 400 decimals")
    return top if bottom == 1 else Fraction(top, bottom)


def as_point(value: Any) -> Point:
    try:
        x, y = value
    except (TypeError, ValueError):
        raise ModelError(f"expected a point such as (1, 2), not {str(value)[:40]}") from None
    return as_number(x), as_number(y)


def where(point: Point) -> str:
    """A point for a message: exact if that is short."""
    short = all(number.denominator < 1000 or 10**12 % number.denominator == 0 for number in point)
    return show_value(point) if short else f"({float(point[0]):.12g}, {float(point[1]):.12g})"


def sides(ring: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    return zip(ring, (*ring[1:], *ring[:1]))


def turn(first: Point, second: Point, third: Point) -> Rational:
    """Positive if the three points turn left, 0 if they are in line."""
    return (second[0] - first[0]) * (third[1] - first[1]) - (second[1] - first[1]) * (third[0] - first[0])


def doubled_area(ring: Sequence[Point]) -> Rational:
    """Twice the area within a ring, negative if the ring runs clockwise."""
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in sides(ring))


def on_lattice(rings: Iterable[Sequence[Point]]) -> tuple[int, list[Ring]]:
    """A scale, and the rings enlarged by it so that as many coordinates as is reasonable become ints."""
    rings = list(rings)
    scale = 1
    for denominator in sorted({number.denominator for ring in rings for point in ring for number in point}):
        finer = math.lcm(scale, denominator)
        scale = finer if finer <= _FINEST_LATTICE else scale

    def enlarged(number: Rational) -> Rational:
        return quotient(number.numerator * scale, number.denominator)

    return scale, [tuple((enlarged(x), enlarged(y)) for x, y in ring) for ring in rings]


def off_lattice(scale: int, point: Point) -> Point:
    return quotient(point[0], scale), quotient(point[1], scale)
