"""Bounds on the integral of a smooth formula over boxes.

Its range times the volume bounds the integral, whatever peaks it has. Where it is analytic well beyond the
box, Cauchy's estimate bounds the error of Gauss's rule, which is far tighter.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ponder.checker.integrals.boxes import Boxes, Space
from ponder.checker.integrals.intervals import LOG_2
from ponder.checker.integrals.ranges import Drift
from ponder.core.expressions import Expr

ROUNDING = 2.0**-46  # of a rule's nodes, weights and sum
_RADII = np.array([[2.0], [4.0], [16.0], [128.0], [4096.0]])  # of the discs, in half-widths of the box
_ORDERS = (2, 4, 9)  # nodes along one side

_legendre = cache(np.polynomial.legendre.leggauss)


class Terms(NamedTuple):
    """For each of some boxes: the sum that it adds to, between which `ends` times `2 ** unit`, and the axes
    that are to blame for the gap."""

    number: np.ndarray
    key: np.ndarray
    ends: np.ndarray
    unit: np.ndarray
    blamed: np.ndarray


def integral(formula: Expr, boxes: Boxes, space: Space, key: int) -> Terms:
    """A tail has its whole probability for a density, and counts as 1 wide."""
    centre, half = boxes.centres()
    corners = (np.where(space.is_tail[:, None], centre, corner) for corner in (boxes.low, boxes.high))
    heights = space.range_of(formula, *corners)
    unit = heights.exponent.max(axis=0)
    low, high = heights.floats(unit)
    height, is_part = np.maximum(-low, high), (boxes.strip > 0) | space.is_tail.any()
    low, high = np.where(is_part, [np.minimum(low, 0), np.maximum(high, 0)], [low, high])

    errors, varying = _errors(formula, centre, half, unit, space)
    strip_error = boxes.strip * height
    suffices = errors < np.maximum(strip_error / 8, ROUNDING * height)
    orders = np.where(suffices.any(axis=0), suffices.argmax(axis=0), len(_ORDERS) - 1)
    error = errors[orders, np.arange(len(orders))]
    margin = error + strip_error + ROUNDING * height
    is_worthwhile = space.is_plain(boxes) & (8 * margin < high - low)
    for place, order in enumerate(_ORDERS):
        if (chosen := is_worthwhile & (orders == place)).any():
            least, most = _rule(formula, boxes.where(chosen), order, unit[chosen], space)
            low[chosen] = np.fmax(low[chosen], least - margin[chosen])
            high[chosen] = np.fmin(high[chosen], most + margin[chosen])

    is_boundary_at_fault = (8 * strip_error >= error) | (boxes.strip == 1)
    blamed = (varying & ~(8 * error < strip_error)) | (boxes.crossed & is_boundary_at_fault)
    blamed |= space.is_count[:, None] & (half > 0)
    widths, shifts = np.frexp(2 * half + ~space.is_real[:, None])
    ends = np.array([low, high]) * widths.prod(axis=0)
    return Terms(boxes.number, np.full(len(unit), key), ends, unit + shifts.sum(axis=0), blamed)


def _errors(
    formula: Expr, centre: np.ndarray, half: np.ndarray, unit: np.ndarray, space: Space
) -> tuple[np.ndarray, np.ndarray]:
    """The error in the mean by the rule of each order; and the axes along which the formula varies most.

    The rule of order n is exact up to degree 2n - 2. On discs of R half-widths, the terms of degree k of the
    Taylor series come to no more than the drift over R ** k.
    """
    count = len(space.axes)
    radii = np.concatenate([np.tile(_RADII, count), 2 * np.eye(count)]).T[..., None] * half[:, None]
    drift = Drift(space.enclosure(centre, centre), dict(zip(space.names, np.log(radii))))
    logs = np.broadcast_to(drift(formula), (len(_RADII) + count, len(unit))) - unit * LOG_2
    space.spend(len(drift.found) * (45 + len(unit) / 7))
    together, alone = logs[: len(_RADII)], logs[len(_RADII) :]
    remainders = [together - np.log(_RADII ** (2 * order - 2) * (_RADII - 1)) for order in _ORDERS]
    varying = (alone >= alone.max(axis=0, initial=-np.inf) - math.log(4)) & (alone > -np.inf)
    # Twice, for the integral and for the rule; and twice again for the rounding of logarithms.
    return 4 * np.exp(np.min(remainders, axis=1)), varying


def _rule(formula: Expr, boxes: Boxes, order: int, unit: np.ndarray, space: Space) -> list[np.ndarray]:
    """Bounds on what the rule gives for the part in hand, over the volume of the whole box."""
    owner, places, weights = _nodes(boxes.band, order, int(space.is_real.sum()))
    if not len(owner):
        return [np.zeros(len(unit))] * 2
    nodes, half = (array[:, owner] for array in boxes.centres())
    slack = 2.0**-50 * (np.abs(nodes) + half)
    nodes[space.is_real] += half[space.is_real] * places
    values = space.range_of(formula, nodes - slack, nodes + slack).floats(unit[owner])
    return [np.bincount(owner, weights * side, len(unit)) for side in values]


def _nodes(band: np.ndarray, order: int, dimensions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss's nodes on the part of each square where c < a u + b v < d: whose they are, their places, and
    their weights. With |a| <= |b|, that part is up to five trapezoids side by side."""
    points, sizes = _legendre(order)
    shares, sizes = (points[:, None] + 1) / 2, sizes[:, None] / 2
    is_turned = np.abs(band[0]) > np.abs(band[1])
    a, b = np.where(is_turned, band[1::-1], band[:2])
    corners = np.sort(np.clip(np.nan_to_num([*(band[2:] - b) / a, *(band[2:] + b) / a]), -1, 1), axis=0)
    sides = np.array([np.full(len(a), -1.0), *corners, np.full(len(a), 1.0)])[:, None, None]
    across, widths = (shares[:, None], sizes[:, None]) if dimensions == 2 else (np.array(0.5), np.array(1.0))
    u = sides[:-1] + np.diff(sides, axis=0) * across
    floor, roof = (np.clip((level - a * u) / np.abs(b), -1, 1) for level in band[2:])
    u, v = np.broadcast_arrays(u, np.sign(b) * (floor + (roof - floor) * shares))
    weights = np.diff(sides, axis=0) * widths * (roof - floor) * sizes / 4
    kept = weights > 0
    return np.nonzero(kept)[-1], np.where(is_turned, [v, u], [u, v])[2 - dimensions :, kept], weights[kept]
