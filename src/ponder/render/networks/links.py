"""A link as an SVG path, arrowhead included."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from ponder.render.networks.layout import Point

_ARROW = 6.5
_APPROACH = 8


def link_path(points: Sequence[Point], flowing: bool, directed: bool) -> str:
    (before_x, before_y), (x, y) = points[-2:]
    if flowing:
        down = math.copysign(1, y - points[0][1])
        body = _curves([*points[:-1], (x, y - down * _APPROACH)]) + f"V{y:.1f}"
        heading = down * math.pi / 2
    else:
        body = f"L{x:.1f} {y:.1f}"
        heading = math.atan2(y - before_y, x - before_x)
    start = "M{:.1f} {:.1f}".format(*points[0])
    barbs = ((-_ARROW * math.cos(heading + turn), -_ARROW * math.sin(heading + turn)) for turn in (-0.5, 0.5))
    arrow = "".join(f"M{x:.1f} {y:.1f}l{across:.1f} {down:.1f}" for across, down in barbs)
    return start + body + arrow * directed


def _curves(points: Sequence[Point]) -> str:
    """S-shaped curves that pass each point upright."""
    pieces = []
    for (from_x, from_y), (x, y) in pairwise(points):
        middle = (from_y + y) / 2
        curve = f"C{from_x:.1f} {middle:.1f} {x:.1f} {middle:.1f} {x:.1f} {y:.1f}"
        pieces.append(f"V{y:.1f}" if x == from_x else curve)
    return "".join(pieces)
