"""How far the methods go on a pond."""

MAX_CASE_CORNERS = 400  # of a rock that `cases` cuts into pieces
MAX_DRAWS = 200_000_000  # placings that `sample-partial` tries in order to meet the premise
MAX_STRIPS = 5_000_000_000  # partial samples times the rock's corners
