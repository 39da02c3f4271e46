"""Decisions by maximum expected utility, taken in sequence by someone who forgets nothing."""

# ruff: noqa: F401
from ponder.analysis.decide.decision import OptimalPolicy, Situation, Stage
