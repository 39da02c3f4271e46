"""Regions of the plane with exact corners: making them, combining them, and drawing points from them."""

# ruff: noqa: F401
from collections.abc import Callable

from ponder.core.regions.curves import circle, ellipse
from ponder.core.regions.operations import (
    box,
    difference,
    enclosed,
    intersection,
    overlay,
    polygon,
    split,
    union,
)
from ponder.core.regions.region import Region, in_the_water
from ponder.core.regions.wkt import as_region, quoted_region, region

FUNCTIONS: dict[str, Callable[..., Region]] = {
    "box": box,
    "polygon": polygon,
    "union": union,
    "difference": difference,
    "intersection": intersection,
    "circle": circle,
    "ellipse": ellipse,
    "region": quoted_region,
}
