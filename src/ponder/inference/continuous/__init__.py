"""Variables that no table holds: counts without bound, real numbers, and points on regions.

A `Reduction` rewrites a question as one on a finite model. `scenes` sorts out the variables that matter,
`atoms` and `blocks` group them, `solving` gives each block's cases to the `methods`, and `tables` turns the
results into potentials.
"""
