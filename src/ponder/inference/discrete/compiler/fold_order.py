"""How a fold groups and orders its operands.

A fold follows the elimination tree: a chain of partial results runs up each long branch, and takes in the
results of the side branches as it passes them. So no table gains more than three partial results, however
many operands there are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter

import numpy as np

from ponder.inference.discrete.compiler.circuit import Circuit
from ponder.inference.discrete.compiler.terms import Term
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.discrete.graph import FactorGraph

Group = list["Term | Group"]
_Branch = list[tuple[int, "Term | _Branch"]]  # each item with its place in the elimination order
MAIN = -1

_FEW_OPERANDS = 5
_LOCAL_PLANS = 3


class FoldOrder:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.place: dict[int, int] = {}
        self.tops: list[int] = []
        self.forks: list[int] = []
        self.plans = 0

    def grouped(self, operands: list[Term]) -> Group:
        if len(operands) <= _FEW_OPERANDS:
            return list(operands)
        is_placed = all(variable in self.place for term in operands for variable in term.scope)
        if not is_placed and self.plans <= _LOCAL_PLANS:
            self._plan([term.scope for term in operands])
        elif not is_placed:
            self._inherit()
        branches: dict[int, _Branch] = {MAIN: []}
        for term in operands:
            places = [place for v in term.scope if (place := self.place.get(v, MAIN)) != MAIN]
            self._attach(branches, min(places, default=MAIN), term)
        return _in_order(branches[MAIN])

    def _attach(self, branches: dict[int, _Branch], place: int, item: Term | _Branch) -> None:
        top = MAIN if place == MAIN else self.tops[place]
        if top not in branches:
            branches[top] = []
            self._attach(branches, self.forks[top], branches[top])
        branches[top].append((place, item))

    def _plan(self, scopes: list[tuple[int, ...]]) -> None:
        circuit = self.circuit
        self.plans += 1
        if self.plans > _LOCAL_PLANS:  # with many folds, one order of everything serves the rest
            scopes += [(variable,) for variable in range(len(circuit.base_sizes) + len(circuit.sizes))]
        wanted = [Factor(scope, np.ones([circuit.size_of(v) for v in scope])) for scope in scopes]
        if circuit.base:
            graph, query = circuit.base, circuit.query()._replace(factors=[*circuit.factors, *wanted])
        else:
            graph, query = (
                FactorGraph(circuit.sizes, circuit.factors, circuit.planned_in),
                Query({}, (), wanted),
            )
        plan, first = graph.plan(query), len(graph.factors)
        kept = ((graph.factors[i] if i < first else query.factors[i - first]).scope for i in plan.kept)
        self.place = {variable: MAIN for scope in scopes for variable in scope}
        self.place.update((variable, place) for place, variable in enumerate(plan.order))
        self.forks = _parents(plan.order, kept)
        self.tops = _tops(self.forks)
        self._factors_placed = len(circuit.factors)

    def _inherit(self) -> None:
        """A gate made since the last plan stands where its inputs do."""
        for factor in self.circuit.factors[self._factors_placed :]:
            inputs = (self.place.get(variable, MAIN) for variable in factor.scope)
            self.place.setdefault(factor.child, max(inputs))
        self._factors_placed = len(self.circuit.factors)


def _in_order(branch: _Branch) -> Group:
    items: Group = [
        item if isinstance(item, Term) else _in_order(item) for _, item in sorted(branch, key=itemgetter(0))
    ]
    return [item[0] if isinstance(item, list) and len(item) == 1 else item for item in items]


def _parents(order: Sequence[int], scopes: Iterable[Sequence[int]]) -> list[int]:
    """The elimination tree: for each place in the order, the place that takes in its result."""
    position = {variable: place for place, variable in enumerate(order)}
    linked: list[list[int]] = [[] for _ in order]
    for scope in scopes:
        places = sorted(position[variable] for variable in scope if variable in position)
        for later in places[1:]:
            linked[later].append(places[0])
    parents, shortcuts = [MAIN] * len(order), list(range(len(order)))
    for place, earlier in enumerate(linked):
        for root in earlier:
            while shortcuts[root] != root:
                shortcuts[root], root = shortcuts[shortcuts[root]], shortcuts[root]
            if root != place:
                parents[root] = shortcuts[root] = place
    return parents


def _tops(parents: list[int]) -> list[int]:
    """The top of the branch on which each place lies. A branch runs on through the largest subtree."""
    weights = [1] * len(parents)
    largest: dict[int, int] = {}
    for place, parent in enumerate(parents):
        if parent != MAIN:
            weights[parent] += weights[place]
            if weights[place] >= weights[largest.get(parent, place)]:
                largest[parent] = place
    tops = list(range(len(parents)))
    for parent in sorted(largest, reverse=True):
        tops[largest[parent]] = tops[parent]
    return tops
