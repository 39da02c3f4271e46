"""How far the methods go."""

MAX_WORLDS = 50_000  # that `enumerate` visits when it is asked for by name
FEW_WORLDS = 256  # that it visits when the reasoner is only considering it
MAX_CASES = 256  # in one split into cases, or one normalisation
MANY_STATES = 100  # a symmetry may exchange variables that have more, but not their states
MAX_SPELT_CELLS = 2_048  # of a table whose own symmetries are sought
MAX_SYMMETRY_CELLS = 50_000  # in all the tables that a search for a symmetry looks at
MAX_SYMMETRY_WORK = 150_000_000  # links followed by one search
MAX_IMAGES = 120  # equally likely cases in an argument from indifference
MAX_SAMPLES = 20_000_000  # in one estimate, or one call of `sample`
MAX_SAMPLED_CELLS = 200_000_000  # worlds times variables, held at once by `sample`
MAX_SOLVED_DRAWS = 2_000  # distinct partial worlds that `sample-partial` solves one by one
MAX_SAMPLED_OUTCOMES = 2_000  # rows of a distribution that is estimated from samples
