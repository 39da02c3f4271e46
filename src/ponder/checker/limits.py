"""How much the checker takes on. Past its budget a step is unchecked, never accepted."""

MAX_CHARACTERS = 100_000_000  # of a derivation's JSON
MAX_STEPS = 100_000  # in one derivation
MAX_EXPONENTS = 20_000_000  # of all its numbers together, each of which is read exactly
MAX_SECONDS = 60  # of processor time; the steps that are left by then are unchecked
BUDGET = 10_000_000  # for one derivation, in units of about a microsecond
MAX_CELLS = 30_000_000  # in one table of an elimination
MAX_SPELT_CELLS = 4_096  # of a law or a proposition that is compared cell by cell
MAX_INTEGRALS = 2  # continuous unknowns that are integrated together
MAX_COUNTS = 3  # counts without a list of states that are summed together
INTEGRAL_BUDGET = 5_000_000  # of the budget, for one integral
