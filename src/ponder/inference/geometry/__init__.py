"""Exact probabilities about beetles on rocks, and the rocks' symmetries."""

from ponder.geometry.joint import cells
from ponder.geometry.quadrants import warm_up

__all__ = ["cells", "warm_up"]
