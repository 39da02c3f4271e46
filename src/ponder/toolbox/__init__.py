"""Chooses and composes the methods."""

from ponder.toolbox.reasoner import explain, retell, solution_of

__all__ = ["explain", "retell", "solution_of"]
