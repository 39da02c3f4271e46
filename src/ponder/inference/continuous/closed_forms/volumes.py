"""The exact integral of a polynomial over a bounded polytope, one variable at a time."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import Any

from ponder.core.expressions import Number
from ponder.core.expressions.polynomials import Direction, Polynomial, added, degree, directed, times
from ponder.inference.continuous.problems import StepBudget

Bounds = tuple[Any, Any]  # the least and the greatest value: fractions, or infinities
Polytope = dict[Direction, Bounds]  # of each linear form

_UNBOUNDED = (-math.inf, math.inf)


def where_positive(polytope: Polytope, *forms: Polynomial) -> Polytope | None:
    """The part in which each linear form is above 0; None if it plainly has no volume."""
    part = dict(polytope)
    for form in forms:
        if not degree(form):
            if form.get((), 0) <= 0:
                return None
            continue
        direction, scale, constant = directed(form)
        (low, high), bound = part.get(direction, _UNBOUNDED), Fraction(-constant) / scale
        part[direction] = (max(low, bound), high) if scale > 0 else (low, min(high, bound))
    for direction, (low, high) in list(part.items()):
        least, most = _reach(direction, part) if len(direction) > 1 else _UNBOUNDED
        if max(low, least) >= min(high, most):
            return None
        part[direction] = (low if low > least else -math.inf, high if high < most else math.inf)
    return {direction: bounds for direction, bounds in part.items() if bounds != _UNBOUNDED}


def _reach(direction: Direction, polytope: Polytope) -> Bounds:
    """The range that the variables' own bounds leave a form."""
    ends = [sorted(c * end for end in polytope.get(((name, 1),), _UNBOUNDED)) for name, c in direction]
    return sum(end[0] for end in ends), sum(end[1] for end in ends)


def integral(polynomial: Polynomial, polytope: Polytope, budget: StepBudget) -> Fraction:
    slanted = [direction for direction in polytope if len(direction) > 1]
    names = {name for direction in polytope for name, _ in direction}
    if len(slanted) == 1 and not degree(polynomial) and all(map(math.isfinite, _reach(slanted[0], polytope))):
        return polynomial.get((), 0) * _slab(polytope, slanted[0], budget)
    pieces = {frozenset(polytope.items()): polynomial}
    while names and pieces:
        uses = Counter(name for piece in pieces for direction, _ in piece for name, _ in direction)
        names.remove(name := min(sorted(names), key=uses.__getitem__))
        merged: dict[frozenset[tuple[Direction, Bounds]], Polynomial] = {}
        for piece, integrand in pieces.items():
            for rest, inner in _integrated(integrand, dict(piece), name, budget):
                key = frozenset(rest.items())
                merged[key] = added((1, merged.get(key, {})), (1, inner))
        pieces = merged
    return Fraction(sum(piece.get((), 0) for piece in pieces.values()))


def _integrated(
    integrand: Polynomial, polytope: Polytope, name: str, budget: StepBudget
) -> Iterator[tuple[Polytope, Polynomial]]:
    """The integral over one variable, for each choice of the bounds on it that are the tightest."""
    rest: Polytope = {}
    floors: list[Polynomial] = []
    ceilings: list[Polynomial] = []
    for direction, bounds in polytope.items():
        own = dict(direction).get(name)
        if own is None:
            rest[direction] = bounds
            continue
        others: Polynomial = {(other,): Fraction(-c) / own for other, c in direction if other != name}
        for bound, side in zip(bounds, (floors, ceilings) if own > 0 else (ceilings, floors)):
            if abs(bound) != math.inf:
                side.append(added((1, others), (Fraction(bound) / own, {(): 1})))
    for floor, ceiling in product(floors, ceilings):
        budget.spend(sum(map(len, rest)) + len(floor) * len(floors) + len(ceiling) * len(ceilings))
        above = [added((1, floor), (-1, other)) for other in floors if other is not floor]
        below = [added((1, other), (-1, ceiling)) for other in ceilings if other is not ceiling]
        part = where_positive(rest, added((1, ceiling), (-1, floor)), *above, *below)
        if part is not None:
            top, bottom = (_antiderivative(integrand, name, end, budget) for end in (ceiling, floor))
            yield part, added((1, top), (-1, bottom))


def _antiderivative(integrand: Polynomial, name: str, at: Polynomial, budget: StepBudget) -> Polynomial:
    by_power: dict[int, Polynomial] = {}
    for powers, coefficient in integrand.items():
        power = powers.count(name) + 1
        by_power.setdefault(power, {})[tuple(n for n in powers if n != name)] = Fraction(coefficient) / power
    total: Polynomial = {}
    for power in range(max(by_power, default=0), 0, -1):
        total = added((1, total), (1, by_power.get(power, {})))
        budget.spend(len(total) * len(at))
        total = times(at, total)
    return total


def _slab(polytope: Polytope, direction: Direction, budget: StepBudget) -> Fraction:
    """The volume of a box between two parallel planes, by inclusion and exclusion over its corners."""
    sides = {other[0][0]: high - low for other, (low, high) in polytope.items() if other != direction}
    least, most = _reach(direction, polytope)
    corners: dict[Number, int] = {least: 1}
    for name, coefficient in direction:
        budget.spend(len(corners) / 4)
        side = abs(coefficient) * sides.pop(name)
        for corner, sign in list(corners.items()):
            corners[corner + side] = corners.get(corner + side, 0) - sign
    size = len(direction)
    low, high = (
        sum(sign * (end - corner) ** size for corner, sign in corners.items() if corner < end)
        for end in (max(polytope[direction][0], least), min(polytope[direction][1], most))
    )
    stretch = math.prod(abs(coefficient) for _, coefficient in direction)
    return Fraction(high - low) * math.prod(sides.values()) / (math.factorial(size) * stretch)
