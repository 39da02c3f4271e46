MAX_TERM_CELLS = 10_000_000  # combinations of values in one operation, such as comparing two variables
MAX_GATE_CELLS = 150_000_000  # cells in all the tables that one question's expressions become
MAX_FOLD_STEPS = 6_000_000  # partial results, times operand values, in one count, sum or product
MAX_OUTCOMES = 1_000_000  # rows in a joint distribution that is asked for
MAX_BIT_OPERATIONS = 1e9  # multiplications times their bits, where fractions take over from floats
MAX_LOG_WEIGHT = 1e12  # the size of the logarithm of an irrational weight
