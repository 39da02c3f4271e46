"""How much work an exact answer on a pond may take."""

MAX_LINES = 64  # directions and regions in one question; with more, the answer is an estimate
MAX_CELLS = 20_000  # combinations of truths that are listed together; likewise
MAX_PIECES = 256  # into which a question cuts one rock; likewise
MAX_DEFINITIONS = 1_000  # uses of definitions that are written out for an argument from geometry
MAX_DEFINITION_DEPTH = 20  # of those, inside one another
# Pairs of edges whose spans overlap along an axis, by the arithmetic that has to go through them.
MAX_FLOAT_PAIRS = 5_000_000_000
MAX_DECIMAL_PAIRS = 10_000_000
MAX_FRACTION_PAIRS = 2_000_000
