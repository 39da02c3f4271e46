"""Decisions by maximum expected utility, taken in sequence by someone who forgets nothing."""

from ponder.analysis.decide.decision import OptimalPolicy, Situation, Stage

__all__ = ["OptimalPolicy", "Situation", "Stage"]
