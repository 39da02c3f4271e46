"""Chooses and composes the methods."""

from ponder.reasoner.explaining import explain, retell, solution_of

__all__ = ["explain", "retell", "solution_of"]
