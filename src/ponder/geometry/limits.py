"""How much work an exact answer on a pond may take."""

MAX_LINES = 64
MAX_PIECES = 256
# Pairs of edges whose spans overlap along an axis, by the arithmetic that has to go through them.
MAX_FLOAT_PAIRS = 5_000_000_000
MAX_DECIMAL_PAIRS = 10_000_000
MAX_FRACTION_PAIRS = 2_000_000
