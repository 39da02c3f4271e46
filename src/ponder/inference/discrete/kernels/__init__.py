"""Variable elimination on flat arrays, in functions that run compiled or as they are.

A question passes through `subproblem`, `first_tree` (which uses `greedy_order`, `trees`, `simplification` and
`annealing`), `schedule`, `leaves` and `interpreter` (which uses `contraction` and `blocks`). `quick` does all
of it in one call.
"""
