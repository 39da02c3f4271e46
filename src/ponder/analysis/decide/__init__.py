"""Decisions by maximum expected utility, taken in sequence by someone who forgets nothing."""

from ponder.analysis.decide.decision import Decision, Situation, Stage

__all__ = ["Decision", "Situation", "Stage"]
