"""All marginals of a network that is too tangled as a whole, though no variable has tangled ancestors."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.engine.elimination.packing import pack_query
from ponder.engine.elimination.planning import relevant_part, start_search
from ponder.engine.elimination.searching import Search
from ponder.engine.factors import NO_CHILD, Factor, Query
from ponder.engine.kernels.scheduling import MARGINALS

_PASS_COST, _PASS_COST_PER_LEAF = 1e6, 2e4
_MOST_COST = 1e13


def cheaper_groups(
    whole: Search, factors: Sequence[Factor], query: Query, wanted: Sequence[int]
) -> list[list[int]]:
    """The wanted variables, in a group for each one that nothing depends on; or no groups, if that is dearer."""
    problem, model, factors = whole.problem, whole.request.model, [*factors, *query.factors]
    kept = [factors[number] for number in problem.factors.tolist() if number >= 0]
    sinks = {factor.child for factor in kept}.intersection(wanted).difference(query.observed)
    for scope, _, child in kept:
        sinks.difference_update(scope if child == NO_CHILD else scope[:-1])
    allowance = min(whole.cost / 4, _MOST_COST)
    if len(sinks) < 2 or len(sinks) * _PASS_COST > allowance:
        return []
    waiting, groups = set(wanted), []
    for sink in sorted(sinks):
        ancestry = relevant_part(pack_query(model, query, [sink])).variables.tolist()
        groups.append([variable for variable in ancestry if variable in waiting])
        waiting.difference_update(ancestry)
        search = start_search(pack_query(model, query, groups[-1]), MARGINALS)
        allowance -= search.cost + _PASS_COST + _PASS_COST_PER_LEAF * len(search.problem.factors)
        if allowance < 0:
            return []
    return groups
