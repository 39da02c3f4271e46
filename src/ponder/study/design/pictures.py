"""Ponds as participants see them."""

from __future__ import annotations

import base64

from ponder.api.ponds import Region, draw_rock, polygon

# The pond's side, as a multiple of the rock's longer side.
_ROOM = 1.25


def pond_picture(rock: Region, beetles: dict[str, tuple[float, float]] | None = None) -> str:
    """The rock in the middle of a square pond, so that the pond has every mirror that the rock has."""
    west, south, east, north = map(float, rock.bounds)
    x, y, reach = (west + east) / 2, (south + north) / 2, _ROOM * max(east - west, north - south) / 2
    return draw_rock(rock, frame=(x - reach, y - reach, x + reach, y + reach), beetles=beetles).svg


def example_picture() -> str:
    """The introduction's pond, the only one that shows its beetles."""
    rock = polygon((0, 2), (4, 0), (7, 3), (12, 2), (11, 9), (6, 12), (1, 9))
    return pond_picture(rock, {"blue": (5.5, 9), "gold": (3.5, 3.5)})


def embedded(svg: str) -> str:
    """An address that holds the picture itself."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
