"""Lifted inference: work on how many variables take each value, and not on which ones do.

A *pool* is a deck that is dealt, or a distribution that several independent variables share; its variables
are its *members*. A question about pools becomes a `circuit`. `symmetry` finds the members that it treats
alike, and `lifting` rewrites it in terms of their counts. The `sweep` then adds up the weights of all ways to
deal or draw, a step at a time, remembering only what the rest of the circuit needs. Its steps come from one
of the `orders`. `reduction` hands the result to the other backends as one factor, and `linearity` takes means
term by term.
"""
