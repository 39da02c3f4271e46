"""Limits on explanations."""

MOST_EXPLANATIONS = 10_000  # listed by one call
