"""The chance that the vector between two points lies in a wedge: Green's theorem on every pair of edges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, pairwise
from math import lcm

import numpy as np

from ponder.checker.objections import Spend
from ponder.core.expressions import Point, Rational
from ponder.core.numbers.rationals import magnitude
from ponder.core.regions import Region

Line = tuple[Rational, Rational, Rational]  # a·x + b·y + c, positive on one side

_COST_OF_A_PAIR, _COST_OF_A_CLIP = 0.3, 110


def clip(corners: Sequence[Point], line: Line) -> list[Point]:
    """The part of a convex polygon on the positive side of a line."""
    a, b, c = line
    kept = []
    for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], *corners[:1]]):
        here, there = a * x0 + b * y0 + c, a * x1 + b * y1 + c
        if here >= 0:
            kept.append((x0, y0))
        if here * there < 0:
            share = Fraction(here, here - there)
            kept.append((x0 + share * (x1 - x0), y0 + share * (y1 - y0)))
    return kept


def _positive_product(u: Line, v: Line) -> Fraction:
    """∫∫u₊v₊ over the unit square. On a triangle, a quadratic's mean is that at the middles of the sides."""
    corners = clip(clip([(0, 0), (1, 0), (1, 1), (0, 1)], u), v)
    values = [(s, t, u[0] * s + u[1] * t + u[2], v[0] * s + v[1] * t + v[2]) for s, t in corners]
    total: Rational = 0
    for one, other in pairwise(values[1:]):
        (s, t, _, _), triangle = values[0], (values[0], one, other)
        doubled_area = (one[0] - s) * (other[1] - t) - (one[1] - t) * (other[0] - s)
        total += doubled_area * sum((p[2] + q[2]) * (p[3] + q[3]) for p, q in combinations(triangle, 2))
    return Fraction(total, 24)


def _whole_edges(regions: Sequence[Region], first: Line, second: Line) -> list[np.ndarray]:
    """Rows of u, v, Δu, Δv for each region, where u and v are the lines' values, scaled to be whole
    numbers."""
    mapped = [
        [
            [[a * x + b * y + c * is_figure for a, b, c in (first, second)] for x, y in ring]
            for ring in region.rings
        ]
        for region, is_figure in zip(regions, (1, 0))
    ]
    scale = lcm(*(n.denominator for rings in mapped for ring in rings for point in ring for n in point))
    edges = []
    for rings in mapped:
        whole = [
            np.array([[int(n * scale) for n in point] for point in ring], dtype=object) for ring in rings
        ]
        edges.append(
            np.concatenate([np.hstack([ring, np.roll(ring, -1, axis=0) - ring]) for ring in whole]).T
        )
    return edges


def wedge(figure: Region, ground: Region, first: Line, second: Line, spend: Spend) -> Fraction:
    """P(both lines are positive at the step from ground to figure) = Σ Σ Δv Δu' ∫∫u₊v₊ over both areas."""
    spend(_COST_OF_A_PAIR * figure.corners * ground.corners)
    edges = _whole_edges((figure, ground), first, second)
    u, v, du, dv = edges[1]
    west, east, south, north = (
        pick(z, z + dz) for z, dz in ((u, du), (v, dv)) for pick in (np.minimum, np.maximum)
    )
    moments = np.array(
        [du, du * (2 * u + du), du * (2 * v + dv), du * (3 * (2 * u + du) * (2 * v + dv) + du * dv)]
    )
    terms = []
    for x, y, dx, dy in edges[0].T[edges[0][3] != 0]:
        # Where u and v stay positive the integrand is a polynomial; where either stays negative it is 0.
        clear = (east <= min(x, x + dx)) & (north <= min(y, y + dy))
        cut = ~clear & (west < max(x, x + dx)) & (south < max(y, y + dy)) & (du != 0)
        factors = 3 * (2 * x + dx) * (2 * y + dy) + dx * dy, -3 * (2 * y + dy), -3 * (2 * x + dx), 1
        term = Fraction(sum(factor * moment[clear].sum() for factor, moment in zip(factors, moments)), 12)
        spend(_COST_OF_A_CLIP * int(cut.sum()))
        for other in np.flatnonzero(cut):
            term += du[other] * _positive_product(
                (dx, -du[other], x - u[other]), (dy, -dv[other], y - v[other])
            )
        terms.append(dy * term)
    while len(terms) > 1:
        terms = [sum(terms[index : index + 2], Fraction()) for index in range(0, len(terms), 2)]
    doubled_areas = [(region[3] * (2 * region[0] + region[2])).sum() for region in edges]
    return 4 * terms[0] / (doubled_areas[0] * doubled_areas[1])


def _slabs(
    lines: Sequence[Line], reach: Rational
) -> Iterator[tuple[Rational, Rational, list[Line], list[Point]]]:
    """Upright slabs in which no lines meet: their sides, the lines upwards, and a point in each gap."""
    slanted = {(Fraction(a, b), 1, Fraction(c, b)) for a, b, c in lines if b}
    cuts = {Fraction(-c, a) for a, b, c in lines if not b}
    cuts |= {
        (one[2] - other[2]) / (other[0] - one[0])
        for one, other in combinations(slanted, 2)
        if one[0] != other[0]
    }
    far = 1 + max([reach, *map(magnitude, cuts)])
    for west, east in pairwise(sorted({-far, *cuts, far})):
        x = Fraction(west + east, 2)
        upwards = sorted(slanted, key=lambda line: -line[0] * x - line[2])
        heights = [-a * x - c for a, _, c in upwards] or [Fraction(0)]
        gaps = pairwise([heights[0] - 1, *heights[: len(upwards)], heights[-1] + 1])
        yield west, east, list(upwards), [(x, (low + high) / 2) for low, high in gaps]


def probes(lines: Sequence[Line]) -> list[Point]:
    """At least one point in every cell into which the lines cut the plane, and none on a line."""
    return [point for _, _, _, points in _slabs(lines, 0) for point in points]


def step_chances(
    figure: Region, ground: Region, lines: Sequence[Line], spend: Spend
) -> list[tuple[Point, Fraction]]:
    """For each piece of the plane between the lines: a point in it, and the chance that the step is in it."""
    if not lines:
        return [((0, 0), Fraction(1))]
    reach = max(
        max(one - other, other - one)
        for axis in (0, 1)
        for one in figure.bounds[axis::2]
        for other in ground.bounds[axis::2]
    )
    everywhere = (0, 1, reach + 1)
    known: dict[tuple[Rational, Line], Fraction] = {}

    def beyond(x: Rational, line: Line) -> Fraction:
        if x > reach or (x < -reach and line is everywhere):
            return Fraction(x < 0)
        if figure == ground and (x == 0 if line is everywhere else x < -reach and line[2] == 0):
            return Fraction(1, 2)  # a half-plane through 0, and points that could change places
        if (x, line) not in known:
            known[x, line] = wedge(figure, ground, (1, 0, -x), line, spend)
        return known[x, line]

    chances: list[tuple[Point, Fraction]] = []
    for west, east, upwards, points in _slabs(lines, reach):
        above = [beyond(west, line) - beyond(east, line) for line in (everywhere, *upwards)]
        chances += zip(points, (low - high for low, high in pairwise([*above, Fraction(0)])))
    return [(point, chance) for point, chance in chances if chance]
