"""Limits on diagnoses."""

MOST_CASE_CELLS = 10_000_000  # the target's possible values, times the states of all variables
