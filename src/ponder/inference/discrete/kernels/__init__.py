"""Variable elimination on flat arrays, in functions that run compiled or as they are.

A question passes through `gathering`, `drafting` (which uses `ordering`, `trees`, `narrowing` and
`annealing`), `scheduling`, `loading` and `running` (`contracting`, `blocks`). `quick` does all of it.
"""
