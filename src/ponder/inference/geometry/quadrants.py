"""The probability that a point, or the difference of two points, is in each quadrant between two lines.

Green's theorem turns the areas into integrals along the boundary. Every result comes with an estimate, on the
safe side, of what rounding may have cost, so that the caller can go on to a surer arithmetic.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Rational
from ponder.core.numbers.number_types import Scalar
from ponder.core.regions import Region
from ponder.core.regions.points import sides
from ponder.errors import TooLarge
from ponder.inference.geometry.kernels import Spans, add_all_pairs, add_quadrant_areas
from ponder.inference.geometry.lines import Line
from ponder.limits import MAX_DECIMAL_PAIRS, MAX_FLOAT_PAIRS, MAX_FRACTION_PAIRS
from ponder.runtime.jit import compiled, fastest

# Uncompiled, for choosing when to compile.
_SECONDS_AN_EDGE = 1e-4
_SECONDS_A_PAIR = 1e-5
SECONDS_A_STRIP = 4e-6
LONG = Context(prec=76)


class Quadrants(NamedTuple):
    """`table[i][j]` is the chance of the first line's side i and the second's side j; 1 is positive."""

    table: Sequence[Sequence[Scalar]]
    error: float


class _Image(NamedTuple):
    """A region's edges with the two lines' values as coordinates, less their values at the region's
    centre."""

    edges: np.ndarray
    area: Scalar  # negative if the map is a reflection


def _image(region: Region, first: Line, second: Line, arithmetic: Precision) -> _Image:
    edges = arithmetic.edges(region)
    if (first.a, first.b, second.a, second.b) == (1, 0, 0, 1):
        return _Image(edges, arithmetic.number(region.area))
    x, y = edges
    mapped = np.array(
        [arithmetic.number(line.a) * x + arithmetic.number(line.b) * y for line in (first, second)]
    )
    mapped.flags.writeable = False  # like `Region.edges`, so that one compilation serves both
    return _Image(mapped, arithmetic.number(region.area * first.cross(second)))


def _reach(region: Region, line: Line) -> float:
    """How large the numbers are that go into the line's value on the region, measured from its centre."""
    width, height = region.extent
    return (abs(float(line.a)) * width + abs(float(line.b)) * height) / 2


def point_quadrants(region: Region, first: Line, second: Line, arithmetic: Precision) -> Quadrants:
    """For one point, uniform on the region: the four areas of the ratio rule."""
    edges, area = _image(region, first, second, arithmetic)
    place = np.array([[-arithmetic.number(line.at(region.centre)) for line in (first, second)]])
    areas = np.zeros((1, 2, 2), dtype=edges.dtype)
    add = (
        fastest(add_quadrant_areas, region.corners * SECONDS_A_STRIP)
        if arithmetic is DOUBLES
        else add_quadrant_areas
    )
    add(edges, place, areas)
    error = 0.0
    if arithmetic.rounding:
        across, up = np.abs(edges[:, 1] - edges[:, 0]).sum(axis=1).astype(float).tolist()
        reach_x, reach_y = (
            _reach(region, line) + abs(float(at)) for line, at in zip((first, second), place[0])
        )
        # Every strip may slip, and the running sums, which are areas, drift as a random walk.
        strips, sums = reach_x * up + reach_y * across, reach_x * reach_y * math.sqrt(region.corners)
        error = 8 * arithmetic.rounding * (strips + sums)
    return Quadrants((areas[0] / area).tolist(), error and error / abs(float(area)))


def step_quadrants(
    figure: Region, ground: Region, first: Line, second: Line, arithmetic: Precision
) -> Quadrants:
    """For the step to a point on `figure` from an independent one on `ground`."""
    lines = first, second
    reaches = [max(_reach(figure, line), _reach(ground, line)) for line in lines]
    one = _image(figure, first, second, arithmetic)
    if figure == ground and not (first.c or second.c):
        # Swapping the points reverses both signs, so each sign alone averages 0.
        both, error = _agreement(one, one, reaches, arithmetic)
        return Quadrants([[(1 + both) / 4, (1 - both) / 4], [(1 - both) / 4, (1 + both) / 4]], error)
    other = _image(ground, first, second, arithmetic)
    between = figure.centre[0] - ground.centre[0], figure.centre[1] - ground.centre[1]
    # Further apart than this, the sign along an axis is always the same.
    clear = [arithmetic.number(2 * line.spread(figure, ground)) for line in lines]
    x, y = (max(-far, min(far, arithmetic.number(line.at(between)))) for line, far in zip(lines, clear))
    means, error = [], 0.0
    for shift in ((x, y), (x, clear[1]), (clear[0], y)):
        moved = _Image(one.edges + np.array(shift)[:, None, None], one.area)
        mean, slip = _agreement(moved, other, [r + abs(float(s)) for r, s in zip(reaches, shift)], arithmetic)
        means.append(mean)
        error += slip
    both, across, up = means
    return Quadrants(
        [[(1 + i * across + j * up + i * j * both) / 4 for j in (-1, 1)] for i in (-1, 1)], error
    )


def _agreement(
    figure: _Image, ground: _Image, reaches: list[float], arithmetic: Precision
) -> tuple[Scalar, float]:
    """The mean of sign(u)·sign(v), Kendall's tau on one region: Σ Σ Δy Δx ∫∫|u||v| over both areas."""
    # Floats are brought to about 1 by a power of two, so that nothing is rounded and nothing overflows.
    x_unit, y_unit = (2.0 ** -math.frexp(reach)[1] if arithmetic is DOUBLES else 1 for reach in reaches)
    edges = figure.edges if figure is ground else np.concatenate([figure.edges, ground.edges], axis=2)
    x, y = edges[0] * x_unit, edges[1] * y_unit
    run, rise = x[1] - x[0], y[1] - y[0]
    if figure is not ground:
        run[: figure.edges.shape[2]] *= 0
        rise[figure.edges.shape[2] :] *= 0
    total = arithmetic.total(_pair_sums(x, y, rise, run, arithmetic))
    areas = figure.area * x_unit * y_unit * (ground.area * x_unit * y_unit)
    if not arithmetic.rounding:
        return total / areas, 0.0
    if not abs(float(areas)) > 1e-300:
        return 0 * total, math.inf
    # Each edge's terms may all slip the same way; different edges slip independently.
    rises, runs = np.abs(rise).astype(float, copy=False), np.abs(run).astype(float, copy=False)
    terms = (math.sqrt((rises**2).sum()) * runs.sum() + math.sqrt((runs**2).sum()) * rises.sum()) / 4
    reach_x, reach_y = reaches[0] * x_unit, reaches[1] * y_unit
    # The running sums drift as a random walk. On scattered islands they are far smaller than the bounds.
    terms += min(4 * reach_x, runs.sum()) * min(4 * reach_y, rises.sum()) * math.sqrt(len(rises))
    rounded_corners = (reach_x * rises.sum() + reach_y * runs.sum()) * math.sqrt(abs(float(areas)))
    slip = arithmetic.rounding * (reach_x * reach_y * terms + rounded_corners)
    return total / areas, float(slip) / abs(float(areas))


def _pair_sums(
    x: np.ndarray, y: np.ndarray, rise: np.ndarray, run: np.ndarray, arithmetic: Precision
) -> np.ndarray:
    count = len(rise)
    x_order, y_order = np.minimum(*x).argsort(), np.minimum(*y).argsort()
    along_x, along_y = _spans(x, y, x_order, y_order, rise, run), _spans(y, x, y_order, x_order, rise, run)
    pairs = int(along_x.stop.sum() + along_y.stop.sum()) - count * (count + 1)
    if pairs > arithmetic.most_pairs:
        raise TooLarge(
            f"{pairs:,} pairs of the boundary's edges overlap, and in {arithmetic.name} the limit is "
            f"{arithmetic.most_pairs:,}",
            hint="simplify the outline" if arithmetic.rounding else "without exact, the error is below 1e-9",
        )
    seconds = count * _SECONDS_AN_EDGE + pairs * _SECONDS_A_PAIR
    add = fastest(add_all_pairs, seconds) if arithmetic is DOUBLES else add_all_pairs
    totals = np.zeros(count, dtype=x.dtype)
    add(along_x, along_y, along_y.stop[along_x.rank], np.zeros((count + 1, 8), dtype=x.dtype), totals)
    return totals


def _spans(
    along: np.ndarray,
    across: np.ndarray,
    order: np.ndarray,
    other_order: np.ndarray,
    rise: np.ndarray,
    run: np.ndarray,
) -> Spans:
    (start, end), (first, last) = along.take(order, axis=1), across.take(order, axis=1)
    forward = start <= end
    low, width = np.minimum(start, end), abs(end - start)
    side: Scalar = np.where(forward, first, last)
    drift = np.where(forward, last - first, first - last)
    rank = np.empty_like(order)
    rank[other_order] = places = np.arange(len(order))
    stop = np.maximum(low.searchsorted(low + width), places + 1)
    return Spans(low, width, side, drift, stop, rank[order], rise[order], run[order])


def warm_up() -> None:
    """Load the compiled kernels now."""
    from ponder.core.regions import box

    for function in (add_all_pairs, add_quadrant_areas):
        compiled(function)
    square, east, north = box((0, 0), (1, 1)), Line(1, 0, 0), Line(0, 1, 0)
    step_quadrants(square, square, east, north, DOUBLES)
    point_quadrants(square, east, north, DOUBLES)


class Precision(NamedTuple):
    """A kind of number in which the integrals run. `number` makes one from a rational, with a relative error
    of up to `rounding`."""

    name: str
    number: Callable[[Rational], Scalar]
    rounding: float
    most_pairs: int

    def edges(self, region: Region) -> np.ndarray:
        """As `Region.edges`, in this arithmetic."""
        if self is DOUBLES:
            return region.edges
        x, y = region.centre
        rings = (
            [(self.number(east - x), self.number(north - y)) for east, north in ring] for ring in region.rings
        )
        return np.array([side for ring in rings for side in sides(ring)], dtype=object).T

    def total(self, terms: np.ndarray) -> Scalar:
        """A sum taken pairwise, which keeps the errors of floats and the lengths of fractions down."""
        if self is DOUBLES:
            return float(terms.sum())
        half = len(terms) // 2
        return self.total(terms[:half]) + self.total(terms[half:]) if half > 4 else terms.sum()


def _as_decimal(number: Rational) -> Decimal:
    return LONG.divide(number.numerator, number.denominator)


# From fastest to surest.
DOUBLES = Precision("floats", float, 2.0**-53, MAX_FLOAT_PAIRS)
DECIMALS = Precision("long decimals", _as_decimal, 10.0 ** (1 - LONG.prec), MAX_DECIMAL_PAIRS)
UNROUNDED = Precision("exact fractions", Fraction, 0.0, MAX_FRACTION_PAIRS)
