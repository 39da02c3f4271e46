"""The order in which a fold takes its operands.

A fold is a chain of partial results. If it follows the elimination tree depth first, it enters and leaves
each subtree once, so no table gains more than a few partial results however many operands there are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ponder.engine.factors import Factor, Query
from ponder.engine.graph import FactorGraph
from ponder.engine.lowering.circuit import Circuit
from ponder.engine.lowering.terms import Term

_FEW_OPERANDS = 5
_LOCAL_PLANS = 3


class Sweep:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.place: dict[int, int] = {}
        self.plans = 0

    def ordered(self, operands: list[Term]) -> list[Term]:
        if len(operands) <= _FEW_OPERANDS:
            return operands
        is_placed = all(variable in self.place for term in operands for variable in term.scope)
        if not is_placed and self.plans <= _LOCAL_PLANS:
            self._plan([term.scope for term in operands])
        elif not is_placed:
            self._inherit()
        return sorted(operands, key=lambda term: min(self.place.get(v, -1) for v in term.scope))

    def _plan(self, scopes: list[tuple[int, ...]]) -> None:
        circuit = self.circuit
        self.plans += 1
        if self.plans > _LOCAL_PLANS:  # with many folds, one order of everything serves the rest
            scopes += [(variable,) for variable in range(len(circuit.base_sizes) + len(circuit.sizes))]
        wanted = [Factor(scope, np.ones([circuit.size_of(v) for v in scope])) for scope in scopes]
        if circuit.base:
            graph, query = circuit.base, circuit.query()._replace(factors=[*circuit.factors, *wanted])
        else:
            graph, query = FactorGraph(circuit.sizes, circuit.factors, False), Query({}, (), wanted)
        plan, first = graph.plan(query), len(graph.factors)
        kept = ((graph.factors[i] if i < first else query.factors[i - first]).scope for i in plan.kept)
        self.place = {variable: -1 for scope in scopes for variable in scope}
        self.place.update((v, place) for place, v in enumerate(depth_first(plan.order, kept)))
        self._factors_placed = len(circuit.factors)

    def _inherit(self) -> None:
        """A gate made since the last plan stands where its inputs do."""
        for factor in self.circuit.factors[self._factors_placed :]:
            inputs = (self.place.get(variable, -1) for variable in factor.scope)
            self.place.setdefault(factor.child, max(inputs))
        self._factors_placed = len(self.circuit.factors)


def depth_first(order: Sequence[int], scopes: Iterable[Sequence[int]]) -> list[int]:
    """An equivalent elimination order that finishes each subtree, largest first, before the next."""
    position = {variable: place for place, variable in enumerate(order)}
    linked: list[list[int]] = [[] for _ in order]
    for scope in scopes:
        places = sorted(position[variable] for variable in scope if variable in position)
        for later in places[1:]:
            linked[later].append(places[0])
    top = list(range(len(order)))  # leads to the root of the subtree that holds a place
    children: list[list[int]] = [[] for _ in order]
    weight = [1] * len(order)
    for place, earlier in enumerate(linked):
        for root in earlier:
            while top[root] != root:
                top[root], root = top[top[root]], top[root]
            if root != place:
                top[root] = place
                children[place].append(root)
                weight[place] += weight[root]
    stack = sorted((place for place, root in enumerate(top) if place == root), key=lambda p: -weight[p])
    backwards = []
    while stack:
        place = stack.pop()
        backwards.append(order[place])
        stack += sorted(children[place], key=lambda child: -weight[child])
    return backwards[::-1]
