"""Families of rocks with one free dimension, and the search for the member that gives a chosen answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ponder.core.expressions import Rational
from ponder.core.regions import Region, box, difference, polygon, union
from ponder.core.regions.points import as_number
from ponder.errors import ModelError, QuestionError, listing
from ponder.inference.geometry.chances import RELATIVE_ERROR
from ponder.inference.geometry.compass import answer

_NEARLY_ONE = 1 - Fraction(1, 10**18)
_SCANNED = 32
_HALVINGS = 130

_Miss = Callable[[Fraction], float]  # how far a member's answer is above the target


class RockFamily(NamedTuple):
    """`build` makes the rock for any dimension within `between`."""

    build: Callable[[Fraction], Region]
    between: tuple[Rational, Rational]
    description: str


class Design(NamedTuple):
    """A tuned `rock`, the `dimension` that gives it, and the `probability` that it reaches."""

    rock: Region
    dimension: Fraction
    probability: float


def _leaning(rock: Region, lean: Fraction) -> Region:
    return rock if lean >= 0 else rock.transformed(-1, 0, 0, 1, 10, 0)


def _parallelogram(lean: Fraction) -> Region:
    shift = 8 * abs(lean)
    return _leaning(polygon((1, 1), (9 - shift, 1), (9, 9), (1 + shift, 9)), lean)


def _band(lean: Fraction) -> Region:
    cut = 8 * abs(lean)
    return _leaning(polygon((1, 1), (9 - cut, 1), (9, 1 + cut), (9, 9), (1 + cut, 9), (1, 9 - cut)), lean)


def _two_squares(rise: Fraction) -> Region:
    return union(box((1, 3 - rise), (5, 7 - rise)), box((5, 3 + rise), (9, 7 + rise)))


def _lopsided_t(arm: Fraction) -> Region:
    return union(box((3, 1), (5, 7)), box((1, 7), (9, 9)), box((3, 1), (5 + arm, 2)))


def _kite(tip: Fraction) -> Region:
    return polygon((tip, 1), (9, 5), (6, 9), (1, 7))


def _pierced(west: Fraction) -> Region:
    return difference(box((1, 1), (9, 9)), box((2, 6), (4, 8)), box((west, 2), (west + 3, 5)))


FAMILIES = {
    "parallelogram": RockFamily(
        _parallelogram, (-_NEARLY_ONE, _NEARLY_ONE), "a square that leans; any value"
    ),
    "band": RockFamily(_band, (-_NEARLY_ONE, _NEARLY_ONE), "a square less two opposite corners; any value"),
    "two-squares": RockFamily(_two_squares, (-2, 2), "two squares that slide past each other; 1/4 to 3/4"),
    "lopsided-t": RockFamily(_lopsided_t, (0, 4), "a T with a foot; 1/2 with no symmetry"),
    "kite": RockFamily(_kite, (1, 9), "four unequal sides; 1/2 with no symmetry"),
    "pierced": RockFamily(_pierced, (2, 5), "a square with two unequal pools; 1/2 with no symmetry"),
}


def design(
    family: str | RockFamily | Callable[[Fraction], Region],
    probability: float | Fraction | str,
    *,
    between: tuple[float | Fraction, float | Fraction] | None = None,
    tolerance: float = 1e-9,
) -> Design:
    """The member of a family whose P(east | north) is within `tolerance` of `probability`.

    Its dimension is as short a decimal as will do. A function of your own needs `between=(low, high)`.
    """
    build, (low, high) = _chosen(family, between)
    target = as_number(probability, "the probability")
    if not 0 < target < 1:
        raise QuestionError(f"a rock's answer lies strictly between 0 and 1, so it cannot be {probability}")
    if not tolerance > 0:
        raise QuestionError(f"the tolerance must be above 0, not {tolerance}")
    # Near 0 and 1 the answer should also be of the right size.
    allowed = min(tolerance / 2, float(min(target, 1 - target)) / 1000)

    def miss(dimension: Fraction) -> float:
        rock = build(dimension)
        if not isinstance(rock, Region):
            raise QuestionError(f"the family must return a region, not {type(rock).__name__}")
        rough = float(answer(rock) - target)
        is_borderline = abs(abs(rough) - allowed) < RELATIVE_ERROR and allowed <= 10 * RELATIVE_ERROR
        return float(answer(rock, exact=True) - target) if is_borderline else rough

    scanned = list(_scan(miss, low, high))
    for dimension in _candidates(miss, scanned, allowed):
        with suppress(ModelError):
            if low <= dimension <= high and abs(miss(dimension)) <= allowed:
                rock = build(dimension)
                return Design(rock, dimension, float(answer(rock)))
    least, most = (float(target + pick(missed for _, missed in scanned)) for pick in (min, max))
    raise QuestionError(
        f"no rock of the family gives {probability}: its answers run from {least:.6g} to {most:.6g}"
        + (", with a jump over it" if least < target < most else ""),
        hint="the families parallelogram and band reach any value",
    )


def _chosen(family: object, between: object) -> tuple[Callable[[Fraction], Region], list[Fraction]]:
    if isinstance(family, str) and family.lower() in FAMILIES:
        family = FAMILIES[family.lower()]
    if isinstance(family, RockFamily):
        between, family = between or family.between, family.build
    if not callable(family):
        raise QuestionError(f"there is no family {family!r}", hint=f"the families are {listing(FAMILIES)}")
    if not isinstance(between, (tuple, list)) or len(between) != 2:
        raise QuestionError("a family of your own needs between=(low, high), the range of its dimension")
    return family, sorted(Fraction(as_number(end, "a dimension")) for end in between)


def _scan(miss: _Miss, low: Fraction, high: Fraction) -> Iterator[tuple[Fraction, float]]:
    """Evenly spaced members. A family may collapse at either end of its range, but nowhere within it."""
    for step in range(_SCANNED + 1):
        dimension = low + (high - low) * step / _SCANNED
        try:
            yield dimension, miss(dimension)
        except ModelError:
            if 0 < step < _SCANNED:
                raise
            dimension = (low + high) / 2 + (dimension - (low + high) / 2) * _NEARLY_ONE
            with suppress(ModelError):
                yield dimension, miss(dimension)


def _candidates(miss: _Miss, scanned: list[tuple[Fraction, float]], allowed: float) -> Iterator[Fraction]:
    """Ever longer decimals near each root that the scan brackets."""
    for (left, before), (right, after) in pairwise(scanned):
        if (before < 0) != (after < 0) or min(abs(before), abs(after)) <= allowed:
            root, missed = (left, before) if abs(before) <= abs(after) else (right, after)
            for _ in range(_HALVINGS if abs(missed) > allowed else 0):
                root = (left + right) / 2
                missed = miss(root)
                if abs(missed) <= allowed / 2:
                    break
                left, right = (root, right) if (missed < 0) == (before < 0) else (left, root)
            yield from dict.fromkeys((*(round(root, digits) for digits in range(40)), root))
