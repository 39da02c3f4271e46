"""How far the reasoner looks for an argument before it settles for elimination."""

MAX_DEPTH = 4  # steps from the question to a leaf
MAX_SEARCH_WORK = 2_000  # laws and findings looked at, over all the goals of one search
MAX_ARGUED_UNKNOWNS = 30  # that bear on a goal which is broken into others unasked
MAX_ARGUED_VARIABLES = 80  # that such a goal and its premise depend on
MAX_EXACT_VARIABLES = 40  # a question that depends on more is explained in floats, unless `exact` is set
MAX_EXACT_CELLS = 400  # likewise, in their tables
