"""Two kinds of array that stand in for floats in expressions and densities.

An `Extended` array keeps what floats lose to underflow and cancellation. An `Enclosure` bounds a function
over whole stretches of a variable. NumPy's functions work on both, so each formula is written only once.
"""
