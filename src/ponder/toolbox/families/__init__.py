"""Arguments from the facts of named distributions: their formulas, sums, conjugate priors and waits."""
