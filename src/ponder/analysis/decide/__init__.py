"""Decisions by maximum expected utility, taken in sequence by someone who forgets nothing."""

from ponder.analysis.decide.decision import Decision, Row, Stage

__all__ = ["Decision", "Row", "Stage"]
