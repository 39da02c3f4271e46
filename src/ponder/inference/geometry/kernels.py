"""The inner loops of the boundary integrals. The same source runs on floats, decimals and fractions.

For edges i and j, let (u, v) be a point of i less a point of j. The integral of |u||v| over both edges is

    ∫∫UV - 2∫∫U₊V - 2∫∫UV₊ + 4∫∫U₊V₊,    z₊ = max(z, 0),

where U = ±u is signed so that the edge that starts further west comes first, and V = ±v likewise from the
south. The first term is a polynomial, which a Fenwick tree sums over all pairs at once. The second vanishes
unless the edges overlap in x, the third unless they overlap in y, and the last unless they do both.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ponder.core.numbers.number_types import Scalar
from ponder.runtime.jit import inline_kernel, lean_kernel


class Spans(NamedTuple):
    """Edges seen along one axis, each from its low end, in the order of those ends.

    An edge runs from `low` for `width` along the axis, while the other coordinate goes from `side` by
    `drift`. It overlaps the edges after it up to `stop`. `rank` is its place in the other axis's order.
    A pair of edges weighs `rise[i] * run[j] + rise[j] * run[i]`.
    """

    low: np.ndarray
    width: np.ndarray
    side: np.ndarray
    drift: np.ndarray
    stop: np.ndarray
    rank: np.ndarray
    rise: np.ndarray
    run: np.ndarray


@lean_kernel
def add_all_pairs(
    along_x: Spans, along_y: Spans, y_stops: np.ndarray, tree: np.ndarray, totals: np.ndarray
) -> None:
    """Add up the weighted integral of |u||v| over every pair of edges, in parts, in `totals`.

    `y_stops` is `along_y.stop` in the order of `along_x`. `tree` is zeros, a row for each edge and one more.
    """
    _add_polynomials(along_x, tree, totals)
    _add_overlaps(along_x, totals)
    _add_overlaps(along_y, totals)
    _add_double_overlaps(along_x, y_stops, totals)


@lean_kernel
def _add_polynomials(spans: Spans, tree: np.ndarray, totals: np.ndarray) -> None:
    """Rows of `tree` hold sums of {rise, run} times {1, x, y, mean xy}; row 0 sums all edges so far."""
    count = len(totals)
    for edge in range(count):
        width, drift, rise, run = spans.width[edge], spans.drift[edge], spans.rise[edge], spans.run[edge]
        x, y = spans.low[edge] + width / 2, spans.side[edge] + drift / 2
        xy = x * y + width * drift / 12
        moments = rise, rise * x, rise * y, rise * xy, run, run * x, run * y, run * xy
        factors = run * xy, -run * y, -run * x, run, rise * xy, -rise * y, -rise * x, rise
        # Edges to the south count for and those to the north against: twice the first, less all.
        total = rise * run * width * abs(drift) / 6 - _weigh(tree, 0, factors)
        node = spans.rank[edge]
        while node > 0:
            total += 2 * _weigh(tree, node, factors)
            node &= node - 1
        totals[edge] += total
        _deposit(tree, 0, moments)
        node = spans.rank[edge] + 1
        while node <= count:
            _deposit(tree, node, moments)
            node += node & -node


@inline_kernel
def _weigh(tree: np.ndarray, node: int, factors: tuple[Scalar, ...]) -> Scalar:
    total = tree[node, 0] * factors[0]
    for column in range(1, 8):
        total += tree[node, column] * factors[column]
    return total


@inline_kernel
def _deposit(tree: np.ndarray, node: int, moments: tuple[Scalar, ...]) -> None:
    for column in range(8):
        tree[node, column] += moments[column]


@inline_kernel
def _corner(
    top: Scalar, first: Scalar, second: Scalar, value: Scalar, first_fall: Scalar, second_fall: Scalar
) -> Scalar:
    """∫∫U₊V over the unit square, for 0 < top <= first, and second >= 0.

    U = top - s·first - t·second, and V = value - s·first_fall - t·second_fall.
    """
    reach = top / max(top, second)
    rest = top - reach * second
    slope = first_fall / (3 * first)
    near, far = value - top * slope, value - reach * second_fall - rest * slope
    shared = (top + rest) * (top + rest) * (near + far)
    return reach * (shared + 2 * (top * top * near + rest * rest * far)) * (1 / (24 * first))


@lean_kernel
def _add_overlaps(spans: Spans, totals: np.ndarray) -> None:
    """The term -2∫∫U₊V. The inner loop has no branch and no running sum, so it compiles to vector code."""
    for edge in range(len(totals)):
        width, drift, rank = spans.width[edge], spans.drift[edge], spans.rank[edge]
        high, side = spans.low[edge] + width, spans.side[edge] + drift
        rise, run = 2 * spans.rise[edge], 2 * spans.run[edge]
        later = slice(edge + 1, spans.stop[edge])
        lows, widths, sides, drifts = (
            spans.low[later],
            spans.width[later],
            spans.side[later],
            spans.drift[later],
        )
        ranks, rises, runs, sums = spans.rank[later], spans.rise[later], spans.run[later], totals[later]
        for other in range(len(sums)):
            term = _corner(
                high - lows[other], width, widths[other], side - sides[other], drift, drifts[other]
            )
            term *= rise * runs[other] + run * rises[other]
            sums[other] -= term if ranks[other] > rank else -term


@lean_kernel
def _add_double_overlaps(spans: Spans, y_stops: np.ndarray, totals: np.ndarray) -> None:
    """The term 4∫∫U₊V₊, for edges whose boxes meet."""
    for edge in range(len(totals)):
        width, drift = spans.width[edge], spans.drift[edge]
        x, y = spans.low[edge] + width / 2, spans.side[edge] + drift / 2
        later = slice(edge + 1, spans.stop[edge])
        rank, stop, ranks, stops = spans.rank[edge], y_stops[edge], spans.rank[later], y_stops[later]
        for step in range(len(ranks)):
            if max(rank, ranks[step]) >= min(stop, stops[step]):
                continue
            other = edge + 1 + step
            weight = spans.rise[edge] * spans.run[other] + spans.run[edge] * spans.rise[other]
            if weight:
                way = 1 if ranks[step] > rank else -1
                u_second, v_second = -spans.width[other], -way * spans.drift[other]
                u, v = x - spans.low[other] + u_second / 2, way * (y - spans.side[other]) + v_second / 2
                totals[other] += 4 * weight * _both_positive(u, width, u_second, v, way * drift, v_second)


@inline_kernel
def _both_positive(
    u: Scalar, u_first: Scalar, u_second: Scalar, v: Scalar, v_first: Scalar, v_second: Scalar
) -> Scalar:
    """∫∫U₊V₊ over a square, given U and V at its middle and their changes along its two sides.

    The first edge is cut where it crosses the second's line, which leaves each piece on one side of the line.
    """
    offset = u_second * v - v_second * u
    change = u_second * v_first - v_second * u_first
    if 2 * abs(offset) >= abs(change):
        return _beside(u, u_first, u_second, v, v_first, v_second, offset)
    after = (change + 2 * offset) / (2 * change)
    before = 1 - after
    return before * _beside(
        u - after * u_first / 2,
        before * u_first,
        u_second,
        v - after * v_first / 2,
        before * v_first,
        v_second,
        -change,
    ) + after * _beside(
        u + before * u_first / 2,
        after * u_first,
        u_second,
        v + before * v_first / 2,
        after * v_first,
        v_second,
        change,
    )


@inline_kernel
def _beside(
    u: Scalar, u_first: Scalar, u_second: Scalar, v: Scalar, v_first: Scalar, v_second: Scalar, offset: Scalar
) -> Scalar:
    """∫∫U₊V₊ when (U, V) keeps to one side of a line through 0, and so misses a whole quadrant."""
    if offset < 0:
        u_second, v_second = -u_second, -v_second
    leans_east, leans_north = v_second < 0, u_second > 0
    total = 0 * u
    if leans_north:
        total += _one_positive(u, u_first, u_second, v, v_first, v_second)
    if leans_east:
        total += _one_positive(v, v_first, v_second, u, u_first, u_second)
    if leans_north and leans_east:
        total -= u * v + (u_first * v_first + u_second * v_second) / 12
    return total


@inline_kernel
def _one_positive(
    u: Scalar, u_first: Scalar, u_second: Scalar, v: Scalar, v_first: Scalar, v_second: Scalar
) -> Scalar:
    """∫∫U₊V, which is a corner of the square, or all of it but the opposite corner."""
    first, first_fall = (u_first, v_first) if u_first >= 0 else (-u_first, -v_first)
    second, second_fall = (u_second, v_second) if u_second >= 0 else (-u_second, -v_second)
    top, shift = u + (first + second) / 2, (first_fall + second_fall) / 2
    if top <= first:
        return _corner(top, first, second, v + shift, first_fall, second_fall) if top > 0 else 0 * u
    whole = u * v + (first * first_fall + second * second_fall) / 12
    depth = second - (top - first)
    return whole + _corner(depth, second, first, v - shift, -second_fall, -first_fall) if depth > 0 else whole


@lean_kernel
def add_quadrant_areas(edges: np.ndarray, places: np.ndarray, areas: np.ndarray) -> None:
    """Add to `areas[place, east, north]` the region in each quadrant about each place: ∮u dv within it."""
    for place in range(len(places)):
        x, y = places[place, 0], places[place, 1]
        for edge in range(edges.shape[2]):
            u0, u1 = edges[0, 0, edge] - x, edges[0, 1, edge] - x
            v0, v1 = edges[1, 0, edge] - y, edges[1, 1, edge] - y
            if (v0 > 0) != (v1 > 0):
                level = u0 + (u1 - u0) * (v0 / (v0 - v1))
                _add_strip(areas, place, int(v0 > 0), u0, level, -v0)
                _add_strip(areas, place, int(v1 > 0), level, u1, v1)
            else:
                _add_strip(areas, place, int(v0 > 0), u0, u1, v1 - v0)


@inline_kernel
def _add_strip(areas: np.ndarray, place: int, north: int, u0: Scalar, u1: Scalar, rise: Scalar) -> None:
    """The area between a stretch of boundary and the upright line through the place."""
    if (u0 > 0) == (u1 > 0):
        areas[place, int(u0 > 0), north] += rise * (u0 + u1) / 2
    else:
        share = u0 / (u0 - u1)
        areas[place, int(u0 > 0), north] += rise * share * u0 / 2
        areas[place, int(u1 > 0), north] += rise * (1 - share) * u1 / 2
