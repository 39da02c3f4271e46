"""Checking steps about ponds, with geometry of the checker's own."""

from ponder.checker.ponds.answers import weights
from ponder.checker.ponds.rules import RULES

__all__ = ["RULES", "weights"]
