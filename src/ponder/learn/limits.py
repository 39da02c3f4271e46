"""Limits on learning."""

MOST_TABLE_CELLS = 4_000_000  # of a noisy-MAX or a joint table, once written out in full
MOST_FEATURE_STATES = 200  # of one column, for naive Bayes
