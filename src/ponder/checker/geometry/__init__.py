"""Checking steps about ponds, with geometry of the checker's own."""

from ponder.checker.geometry.answers import weights
from ponder.checker.rules.ponds import RULES

__all__ = ["RULES", "weights"]
