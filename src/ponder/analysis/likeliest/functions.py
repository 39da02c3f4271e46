"""The variables that are functions of those being chosen, and so can be maximised with them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ponder.inference.discrete.compiled_query import CompiledQuery


def with_functions(compiled: CompiledQuery, over: Sequence[int], spare: set[int]) -> list[int]:
    """`over`, and those of `spare` that are functions of it.

    Summing such a variable out or maximising it comes to the same, but a sum must be taken first, which
    would join all the inputs of a long `or` in one table.
    """
    settled = {*over, *compiled.observed}
    cpds = [f for f in compiled.factors if f.child in spare]
    waiting = [cpd for cpd in cpds if (np.count_nonzero(cpd.table, axis=-1) <= 1).all()]
    functions: list[int] = []
    while True:
        stuck = []
        for cpd in waiting:
            if settled.issuperset(cpd.scope[:-1]):
                settled.add(cpd.child)
                functions.append(cpd.child)
            else:
                stuck.append(cpd)
        if len(stuck) == len(waiting):
            return list(dict.fromkeys([*over, *functions]))
        waiting = stuck
