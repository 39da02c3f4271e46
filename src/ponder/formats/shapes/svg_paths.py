"""One SVG element's outline as exact rings."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import svgelements
from numpy.typing import ArrayLike

from ponder.core.expressions import Point
from ponder.core.regions.operations import check_corners
from ponder.core.regions.points import as_number, quotient
from ponder.errors import ModelError, TooLarge
from ponder.limits import MAX_CORNERS

SHAPES = ("path", "rect", "circle", "ellipse", "polygon", "polyline")

# Curves are followed to about this share of their shape's size.
_TOLERANCE = 2e-4
# Transforms and relative moves are worked in floats; rounding to this many digits gives the decimals back.
_DIGITS = 13
_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_PATH = re.compile(rf"\s*+(?:[Mm](?:[MmLlHhVvCcSsQqTtAaZz\s,]|{_NUMBER})*+)?")
_TRANSFORM = re.compile(
    rf"\s*+(matrix|translate|scale|rotate|skew[XY])\s*+\(((?:[\s,]|{_NUMBER}(?:px|deg)?)*+)\)[\s,]*+"
)
_ARGUMENTS = {
    "matrix": (6,),
    "translate": (1, 2),
    "scale": (1, 2),
    "rotate": (1, 3),
    "skewX": (1,),
    "skewY": (1,),
}


class Rings(NamedTuple):
    rings: list[list[Point]]
    tolerance: float
    closed: bool


def numbers_in(text: str) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, text)]


def transform_of(text: str) -> svgelements.Matrix:
    """svgelements passes over what it cannot read, so the text is checked first."""
    steps = [(name, numbers_in(arguments)) for name, arguments in _TRANSFORM.findall(text)]
    if _TRANSFORM.sub("", text).strip() not in ("", "none") or any(
        len(n) not in _ARGUMENTS[name] for name, n in steps
    ):
        raise ModelError(f"cannot read the transform {text[:60]!r}")
    return svgelements.Matrix(" ".join(f"{name}({', '.join(map(repr, numbers))})" for name, numbers in steps))


def path_text(tag: str, attributes: dict[str, str], length: Callable[[str], float]) -> str:
    """Any basic shape as path data. `length` gives the value of an attribute, 0 if it is absent."""
    if tag == "path":
        return attributes.get("d", "")
    if tag in ("polygon", "polyline"):
        points = attributes.get("points", "").strip()
        return points and f"M {points}{' Z' if tag == 'polygon' else ''}"
    rx, ry = (length("r"),) * 2 if tag == "circle" else (length("rx"), length("ry"))
    rx, ry = (rx if "rx" in attributes else ry), (ry if "ry" in attributes else rx)
    if tag == "rect":
        x, y, width, height = map(length, ("x", "y", "width", "height"))
    else:
        x, y, width, height = length("cx") - rx, length("cy") - ry, 2 * rx, 2 * ry
    if min(width, height, rx, ry) < 0:
        raise ModelError("its size is negative")
    east, south, rx, ry = x + width, y + height, min(rx, width / 2), min(ry, height / 2)
    if not (rx and ry):
        return f"M {x} {y} H {east} V {south} H {x} Z"
    arc = f"A {rx} {ry} 0 0 1"
    return (
        f"M {x + rx} {y} H {east - rx} {arc} {east} {y + ry} V {south - ry} {arc} {east - rx} {south} "
        f"H {x + rx} {arc} {x} {south - ry} V {y + ry} {arc} {x + rx} {y} Z"
    )


def outline_of(data: str, matrix: svgelements.Matrix) -> Rings:
    segments = _segments(data)
    if not segments:
        return Rings([], 0, False)
    linear, shift = (
        np.array([[matrix.a, matrix.b], [matrix.c, matrix.d]], float),
        np.array([matrix.e, matrix.f]),
    )

    def placed(points: ArrayLike) -> np.ndarray:
        with np.errstate(all="ignore"):
            moved = np.array(points, dtype=float) @ linear + shift
        as_number(np.abs(moved).max())
        return moved

    ends = placed([(segment.end.x, segment.end.y) for segment in segments])
    curves = {i: s for i, s in enumerate(segments) if isinstance(s, (svgelements.Curve)) and _is_curved(s)}
    probes = np.concatenate([ends, *(placed(_along(curve, 4)) for curve in curves.values())])
    size = float(np.ptp(probes, axis=0).max())
    decimals = _DIGITS - 1 - math.floor(math.log10(np.abs(probes).max() or 1))
    tolerance = float(f"{size * _TOLERANCE:.0e}") if curves else 0
    rings: list[list[Point]] = []
    corners = 0
    for index, (segment, end) in enumerate(zip(segments, _snapped(ends, decimals))):
        if isinstance(segment, svgelements.Move):
            rings.append([])
        elif isinstance(segments[index - 1], svgelements.Close):
            rings.append([rings[-1][0]])
        if index in curves and tolerance:
            steps = _steps(segment, float(np.linalg.norm(linear, 2)), 0.9 * tolerance)
            corners += steps
            if corners > MAX_CORNERS:
                raise TooLarge(f"the drawing's curves need more than {MAX_CORNERS:,} corners")
            coarse = min(decimals, 3 - math.floor(math.log10(tolerance)))
            rings[-1] += _snapped(placed(_along(segment, steps))[1:-1], coarse)
        rings[-1].append(end)
    return Rings(
        rings, tolerance, isinstance(segments[-1], svgelements.Close) or rings[-1][0] == rings[-1][-1]
    )


def _segments(data: str) -> list[svgelements.PathSegment]:
    legible = _PATH.match(data)
    if legible and legible.end() < len(data):
        raise ModelError(f"cannot read its outline at {data[legible.end() :][:20]!r}")
    check_corners(len(re.findall(_NUMBER, data)) // 2)
    try:
        segments = list(svgelements.Path(data))
        if all(segment.end is not None and None not in tuple(segment.end) for segment in segments):
            return segments
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError):
        pass
    raise ModelError("its outline has a command with too few or too many numbers")


def _is_curved(segment: svgelements.Curve) -> bool:
    return not isinstance(segment, svgelements.Arc) or bool(segment.sweep)


def _along(curve: svgelements.Curve, steps: int) -> np.ndarray:
    return np.asarray(curve.npoint(np.linspace(0, 1, steps + 1)), dtype=float)


def _steps(curve: svgelements.Curve, stretch: float, tolerance: float) -> int:
    """A chord strays from its arc by at most an eighth of the second derivative, times the step squared."""
    if isinstance(curve, svgelements.Arc):
        bend = max(curve.rx, curve.ry) * curve.sweep**2
    else:
        controls = np.array([tuple(point) for point in curve], dtype=float)
        bend = (len(controls) - 1) * (len(controls) - 2) * np.hypot(*np.diff(controls, 2, axis=0).T).max()
    return max(1, math.ceil(round(math.sqrt(stretch * bend / (8 * tolerance)), 4)))


def _snapped(points: np.ndarray, decimals: int) -> list[Point]:
    unit = Fraction(10) ** min(decimals, 120)
    return [(quotient(round(x), unit), quotient(round(y), unit)) for x, y in (points * float(unit)).tolist()]
