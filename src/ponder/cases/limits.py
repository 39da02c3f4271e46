"""Limits on tables of cases."""

MOST_ROWS_AT_ONCE = 65_536
MOST_CELLS_AT_ONCE = 4_000_000
