"""Decisions by maximum expected utility, taken in sequence by someone who forgets nothing."""

from ponder.decide.decision import Decision, Row, Stage

__all__ = ["Decision", "Row", "Stage"]
