"""Where exact elimination gives up. Cost is counted in multiplications, with a few more for each cell."""

MOST_COST = 3e12  # of one question, over all of its cases: some ten minutes on one core
MOST_CLUSTER_COST = 3e14  # the same when a Dask scheduler is given
MOST_EXACT_COST = 2e9  # the same with exact fractions, which are not compiled; less if they are long
