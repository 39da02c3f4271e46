"""Limits on drawings of networks."""

MOST_NODES = 10_000  # variables and utilities in one drawing
MOST_LINKS = 50_000
MOST_GAPS = 30_000  # places where a link passes a row; with more, links are drawn straight
MOST_BARS = 12  # a variable with more states is drawn as a histogram
MOST_CHARTS = 60  # variables in a notebook's display of marginals
