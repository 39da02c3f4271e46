"""How far the methods go."""

MAX_WORLDS = 50_000  # that `enumerate` visits when it is asked for by name
FEW_WORLDS = 256  # that it visits when the reasoner is only considering it
MAX_CASES = 256
MAX_SYMMETRY_CELLS = 20_000  # in all the tables that a search for a symmetry looks at
MAX_SYMMETRY_WORK = 3_000_000  # links followed by one search
MAX_IMAGES = 120  # equally likely cases in an argument from indifference
MAX_SAMPLES = 100_000_000
MAX_SAMPLED_CELLS = 400_000_000  # worlds times variables, held at once by `sample`
MAX_SOLVED_DRAWS = 5_000  # distinct partial worlds that `sample-partial` solves one by one
