"""Numbers that keep what floats lose: irrational values, tiny weights, cancelled digits and bounds."""
