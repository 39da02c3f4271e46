"""Limits on tables of cases."""

MOST_ROWS_AT_ONCE = 65_536  # of a frame or a Parquet file, read and scored together
MOST_CELLS_AT_ONCE = 4_000_000  # a wide table takes fewer rows at once
