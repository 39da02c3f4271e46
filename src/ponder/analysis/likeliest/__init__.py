"""The most probable explanations, of all the variables or of some with the rest summed out."""

from ponder.analysis.likeliest.explanation import RankedAssignment, explain

__all__ = ["RankedAssignment", "explain"]
