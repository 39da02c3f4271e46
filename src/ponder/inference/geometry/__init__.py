"""Exact probabilities about points that are uniform on regions, and the symmetries of those regions."""

from ponder.inference.geometry.joint import cells
from ponder.inference.geometry.quadrants import warm_up

__all__ = ["cells", "warm_up"]
