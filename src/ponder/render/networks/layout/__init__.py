"""Places for boxes of any size, and paths for the links between them."""

from ponder.render.networks.layout.geometry import Box, Layout, Link, Point, Size
from ponder.render.networks.layout.layered import layered
from ponder.render.networks.layout.pinned import pinned

__all__ = ["Box", "Layout", "Link", "Point", "Size", "layered", "pinned"]
