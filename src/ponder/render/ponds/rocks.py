"""The plain picture of a pond, which gives nothing away."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ponder.core.documents.pictures import Picture
from ponder.core.regions import Region, as_region
from ponder.core.regions.points import as_point
from ponder.toolbox.ponds.canvas import Canvas, Frame, beetle_colours, frame_around


def draw_rock(
    rock: Region, *, frame: Frame | None = None, beetles: Mapping[str, Any] | None = None, size: float = 360
) -> Picture:
    """Water and rock within `frame` (west, south, east, north), with any beetles at their places."""
    rock = as_region(rock)
    canvas = Canvas(frame or frame_around([rock]), size)
    canvas.rock(rock, role="rock")
    places = beetles or {}
    for name, colour in beetle_colours(places).items():
        canvas.beetle(as_point(places[name]), colour)
    return canvas.picture()
