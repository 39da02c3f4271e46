"""Where exact elimination gives up. Cost is counted in multiplications, with a few more for each cell."""

MOST_COST = 2e13  # of one question, over all of its cases: about an hour on one core
MOST_EXACT_COST = 2e9  # the same with exact fractions, which are not compiled
