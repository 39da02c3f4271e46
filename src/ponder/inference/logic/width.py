"""A quick look at what elimination would make of a circuit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ponder.inference.discrete.elimination.compiled_kernels import PER_LEAF, quickest
from ponder.inference.discrete.elimination.flat_arrays import pack_model, pack_query
from ponder.inference.discrete.elimination.planner import relevant_part
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.discrete.kernels.arrays import NO_HEAP
from ponder.inference.discrete.kernels.greedy_order import MIN_FILL, SUMMED, find_order
from ponder.inference.discrete.kernels.trees import build_tree
from ponder.inference.logic.circuit import Circuit

_FILLING = 100  # how many times longer than another stage an uncompiled min-fill may take on a wide graph


def greedy_cost(circuit: Circuit, roots: Sequence[int]) -> float:
    """The operations of one min-fill order, with each gate as a chain of gates of two inputs."""
    count, table = len(circuit.inputs), np.ones((2, 2, 2))
    factors = [Factor((0,), np.ones(2))]
    for node in circuit.below(roots):
        if inputs := sorted(literal >> 1 for literal in circuit.inputs[node]):
            chain = [inputs[0], *range(count, count := count + len(inputs) - 2), node]
            factors += [Factor(scope, table) for scope in zip(chain, inputs[1:], chain[1:])]
    problem = relevant_part(pack_query(pack_model([2] * count, factors), Query({}), ()))
    roles, seconds = np.full(len(problem.sizes), SUMMED), PER_LEAF * len(factors)
    order = quickest(find_order, _FILLING * seconds)(NO_HEAP, problem, roles, MIN_FILL, np.ones(len(roles)))
    return quickest(build_tree, seconds)(NO_HEAP, problem, order, False).cost
