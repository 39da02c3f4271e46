"""All marginals of a network that is too tangled as a whole, though no variable has tangled ancestors."""

from __future__ import annotations

import numpy as np

from ponder.inference.discrete.elimination.flat_arrays import PackedRequest
from ponder.inference.discrete.elimination.planner import relevant_part, start_search
from ponder.inference.discrete.elimination.tree_search import TreeSearch
from ponder.inference.discrete.kernels.schedule import MARGINALS
from ponder.limits import MAX_COST

_PASS_COST, _PASS_COST_PER_LEAF = 2e6, 2e4
_LEAST_GAIN = 4  # since a longer search would make the whole cheaper too


def cheaper_parts(whole: TreeSearch) -> list[TreeSearch]:
    """A search for each variable that nothing depends on, which also wants those of its ancestors that no
    other search does. There are none if they would cost more than the whole."""
    request, allowance = whole.request, min(whole.cost / _LEAST_GAIN, MAX_COST)
    if allowance < 2 * (_PASS_COST + _PASS_COST_PER_LEAF * whole.tree.leaves):
        return []
    sinks, parts = _sinks(request), []
    if len(sinks) < 2 or len(sinks) * _PASS_COST > allowance:
        return []
    is_waiting = np.zeros(whole.problem.variables.max() + 1, bool)
    is_waiting[whole.problem.variables[whole.problem.wanted]] = True
    for sink in sinks:
        ancestry = relevant_part(request.wanting(np.array([sink]))).variables
        parts.append(part := start_search(request.wanting(ancestry[is_waiting[ancestry]]), MARGINALS))
        is_waiting[ancestry] = False
        allowance -= part.cost + _PASS_COST + _PASS_COST_PER_LEAF * len(part.problem.factors)
        if allowance < 0 or not part.is_possible:
            return []
    return parts


def _sinks(request: PackedRequest) -> list[int]:
    """The wanted variables that are in their own distributions alone."""
    problem = relevant_part(request)
    is_alone = np.bincount(problem.scopes, minlength=len(problem.sizes)) == 1
    lone = problem.wanted[is_alone[problem.wanted]]
    return np.intersect1d(request.children_of_leaves(problem), problem.variables[lone]).tolist()
