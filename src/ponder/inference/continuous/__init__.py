"""Variables that no table holds: counts without bound, real numbers, and points on regions.

The `backend` rewrites a question as one on a finite model, which the discrete backend then answers. That
rewriting is a `reduction`, and it has four steps:

1. `submodel` takes the variables that matter, and sorts them into *inner* ones, which are integrated out,
   and *outer* ones, which stay finite. `observations` tells it what the premise fixes.
2. `atoms` finds the comparisons of inner variables, and `blocks` groups the variables that they link.
3. For each combination of its outer parents' states, a block is one of the `problems`, and `block_solver`
   finds its `results`: by `closed_forms` if it can, else by `quadrature`, else by `monte_carlo`.
4. `block_tables` turns each block's results into a finite variable and a factor.

The methods share `crossings`, which solves for where a comparison changes, and `worlds` and `arithmetic`,
which compute in many worlds at once. `blind_spots` widens an estimate by what its samples may have missed.
"""
