"""How much the checker takes on. Past its budget a step is unchecked, never accepted."""

MAX_CHARACTERS = 100_000_000  # of a derivation's JSON
MAX_STEPS = 100_000  # in one derivation
MAX_EXPONENTS = 20_000_000  # of all its numbers together, each of which is read exactly
MAX_SECONDS = 60  # of processor time; the steps that are left by then are unchecked
BUDGET = 10_000_000  # for one derivation, in units of about a microsecond
MAX_CELLS = 30_000_000  # in one table of an elimination
MAX_SPELT_CELLS = 4_096  # of a law or a proposition that is compared cell by cell
MAX_INTEGRALS = 2  # continuous unknowns that are integrated together
TOLERANCE = 1e-9  # the relative error allowed in a value that is written as a decimal
NUMERICAL_TOLERANCE = 1e-6  # and in one that comes from numerical integration
ESTIMATE_TAIL = 1e-9  # the chance that a fair estimate is rejected as too far from the truth
