"""Exact probabilities about beetles on rocks, and the rocks' symmetries."""

from ponder.inference.geometry.joint import cells
from ponder.inference.geometry.quadrants import warm_up

__all__ = ["cells", "warm_up"]
