"""The heaviest assignments of some numbered variables, in order."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from ponder.engine.factors import Factor, Query
from ponder.engine.graph import FactorGraph
from ponder.engine.results import Best


def with_functions(graph: FactorGraph, query: Query, over: Sequence[int], spare: set[int]) -> list[int]:
    """`over`, and those of `spare` that are functions of it.

    Summing such a variable out or maximising it comes to the same, but a sum must be taken first, which
    would join all the inputs of a long `or` in one table.
    """
    settled = {*over, *query.observed}
    laws = [f for f in (*graph.factors, *query.factors) if f.child in spare]
    waiting = [law for law in laws if (np.count_nonzero(law.table, axis=-1) <= 1).all()]
    functions: list[int] = []
    while True:
        stuck = []
        for law in waiting:
            if settled.issuperset(law.scope[:-1]):
                settled.add(law.child)
                functions.append(law.child)
            else:
                stuck.append(law)
        if len(stuck) == len(waiting):
            return list(dict.fromkeys([*over, *functions]))
        waiting = stuck


def ranked(
    graph: FactorGraph, query: Query, over: Sequence[int], maximised: Sequence[int], most: int
) -> Iterator[Best]:
    """Lawler's method: what is left after an assignment is split by the first variable to differ from it."""
    sizes, tie_break = [*graph.sizes, *query.sizes], count()
    heap: list[tuple[float, int, Best, Query]] = []

    def offer(part: Query) -> None:
        best = graph.maximise(part, maximised)
        if best.log_weight > -math.inf:
            heapq.heappush(heap, (-best.log_weight, next(tie_break), best, part))

    offer(query)
    while heap:
        _, _, best, part = heapq.heappop(heap)
        yield best
        most -= 1
        if not most:
            return
        if len(heap) > 2 * most:  # the others will never be reached, and each holds a whole query
            heap[:] = heapq.nsmallest(most, heap)
        agreed = dict(part.observed)
        for variable in over:
            if variable not in agreed:
                others = (np.arange(sizes[variable]) != best.states[variable]).astype(float)
                offer(
                    part._replace(observed=dict(agreed), factors=[*part.factors, Factor((variable,), others)])
                )
                agreed[variable] = best.states[variable]
