"""Circles and ellipses as polygons that keep their mirror symmetries."""

from __future__ import annotations

import math
from fractions import Fraction

from ponder.core.expressions import show_value
from ponder.core.regions.operations import enclosed
from ponder.core.regions.points import as_number, as_point
from ponder.core.regions.region import Region
from ponder.errors import ModelError, TooLarge
from ponder.limits import MAX_CORNERS

DEFAULT_TOLERANCE = Fraction(1, 1000)  # as a share of the radius


def circle(centre: object, radius: object, tolerance: object = None) -> Region:
    """A polygon that stays within `tolerance` of the circle."""
    return ellipse(centre, radius, radius, tolerance)


def ellipse(centre: object, radius_x: object, radius_y: object, tolerance: object = None) -> Region:
    """A polygon that stays within `tolerance` of the upright ellipse."""
    x, y = as_point(centre)
    across, up = as_number(radius_x, "a radius"), as_number(radius_y, "a radius")
    if min(across, up) <= 0:
        raise ModelError(f"a radius must be above 0, not {min(across, up)}")
    longer = max(across, up)
    allowed = longer * DEFAULT_TOLERANCE if tolerance is None else as_number(tolerance, "a tolerance")
    if allowed <= 0:
        raise ModelError(f"a tolerance must be above 0, not {allowed}")
    corners = [
        (x + across * cosine, y + up * sine) for cosine, sine in _unit_circle(Fraction(allowed) / longer)
    ]
    radii = (across,) if across == up else (across, up)
    arguments = ", ".join(map(show_value, ((x, y), *radii, *(() if tolerance is None else (allowed,)))))
    short_form = f"{'circle' if across == up else 'ellipse'}({arguments})"
    return Region(enclosed([corners]).rings, float(allowed), short_form)


def _unit_circle(tolerance: Fraction) -> list[tuple[Fraction, Fraction]]:
    """Nine tenths of the tolerance go to the chords, and the rest to rounding their ends."""
    allowed = max(float(min(tolerance, Fraction(1, 4))), 1e-30)
    steps = math.ceil(math.pi / 4 / (2 * math.asin(math.sqrt(0.45 * allowed))))
    if 4 * steps > MAX_CORNERS:
        raise TooLarge(
            f"so fine a tolerance needs more than {MAX_CORNERS:,} corners", hint="allow a larger one"
        )
    unit = 10 ** math.ceil(1 - math.log10(allowed))
    sines = [Fraction(round(unit * math.sin(math.pi / 2 * step / steps)), unit) for step in range(steps + 1)]
    ring = quarter = list(zip(sines[:0:-1], sines))
    for _ in range(3):
        quarter = [(-y, x) for x, y in quarter]
        ring = ring + quarter
    return ring
