"""Limits on decisions."""

MOST_POLICY_CELLS = 20_000_000  # situations times options, for one choice
MOST_ROWS_LISTED = 200_000  # situations of one choice, spelt out by name
MOST_INTEGRALS = 5_000  # expectations of one continuous utility
MOST_TREE_NODES = 5_000  # of the decision tree that a derivation rolls back
MOST_TREE_DEPTH = 60  # choices and observations on one path of that tree
