"""Limits on pictures."""

MOST_PIXELS = 40_000_000
