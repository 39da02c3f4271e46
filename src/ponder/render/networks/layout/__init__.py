"""Places for boxes of any size, and paths for the links between them."""

from ponder.render.networks.layout.geometry import Box, Layout, Link, Point, Size, pinned, settled, vacancy
from ponder.render.networks.layout.layered import layered

__all__ = ["Box", "Layout", "Link", "Point", "Size", "layered", "pinned", "settled", "vacancy"]
