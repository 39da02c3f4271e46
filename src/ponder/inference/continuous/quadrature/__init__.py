"""Nested adaptive quadrature, and the summing of series.

`levels` plans an integral: the order of the variables, and where each one's range must be cut. `integrator`
then takes the levels from the outside in. An `axes.Axis` is one level's range for many values of the outer
variables at once, which it splits into `pieces`. Each piece gets a coarse and a fine rule, is split while
they disagree, and is added into `sums`. Both rules may miss a narrow peak, so `peaks` also splits any piece
in which the interval arithmetic of `bounds` cannot rule one out.
"""
