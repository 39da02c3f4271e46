"""How much work a continuous question may take."""

MAX_CASES = 4_096  # combinations of the states of the discrete variables on which one block depends
MAX_CELLS = 200_000  # numbers in the table that one block becomes
MAX_COUNT_ROWS = 2_000  # rows in the distribution of a count that has no bound
MAX_EXACT_BITS = 200_000  # in a power that a fraction needs, such as (1 - p)^n
MAX_POLYTOPE_STEPS = 60_000  # operations on fractions, before a question on uniforms is left to floats
MAX_EXACT_POLYTOPE_STEPS = 3_000_000  # the same, where a fraction is asked for
MAX_NODES = 20_000_000  # values of an integrand or a series, before the question is left to sampling
MAX_NODES_AT_ONCE = 3_000_000  # of those, held at one time
FARTHEST_LOG = -1e270  # the log of a weight, beyond which it only counts as possible
BLURRED_LOG = -1e9  # the log of a weight, beyond which too few digits are left to compare it with one near it
FAINTEST_LOG = -1e6  # the log of the odds against a case of a block, beyond which it only counts as possible
