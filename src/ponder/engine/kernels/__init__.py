"""Variable elimination on flat arrays, in functions that run compiled or as they are.

A question passes through `gathering`, `narrowing`, `ordering`, `trees`, `annealing`, `scheduling`, `loading`
and `running`, in that order; `quick` strings the essential stages together in one call.
"""
