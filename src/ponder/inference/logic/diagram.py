"""The probabilities of a finished diagram's edges."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np

from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.inference.logic.builder import Builder
from ponder.inference.logic.circuit import ALWAYS, NEVER, Circuit
from ponder.inference.logic.kernels import differentiate, quickest, weigh
from ponder.inference.logic.modules import Module
from ponder.inference.logic.weights import NEAR_UNDERFLOW, SURE_SHARE, require_plain_room
from ponder.inference.solutions import Diagrammed

_FEW_NODES = 2**18  # that conjunctions may leave behind, or else as many as the diagram has
_FEW_PLAIN_NODES = 10_000


class Diagram:
    """Its results are fractions or decimals. It works in floats instead of decimals while nothing
    underflows."""

    def __init__(
        self, circuit: Circuit, modules: Sequence[Module], builder: Builder, numbers: NumberType
    ) -> None:
        self._builder, self._numbers, self._chances = builder, numbers, circuit.chances
        self.size, self._products = builder.size, 0
        tops = [next(reversed(module.gates)) for module in modules[:-1]]
        edges = {top: builder.edge(2 * top, place) for place, top in enumerate(tops)}
        sources = [edges.get(node, 2 * level + 2) for level, node in enumerate(builder.variables)]
        self._sources, self._tops = np.array(sources, np.int64), list(edges.values())
        self._events = {node: edge for node, edge in zip(builder.variables, sources) if node not in edges}
        self.working = Diagrammed(len(self._events), len(tops), self.size - builder.first_test)
        self._start(object if numbers.is_exact else float)

    def _start(self, dtype: type) -> None:
        first = self._builder.first_test
        self._values: np.ndarray = np.zeros(2 * self.size, dtype)
        self._is_known = np.zeros(self.size, np.int8)
        self._values[0], self._is_known[:first] = 1, 1
        for node, edge in self._events.items():
            self._values[edge], self._values[edge + 1] = self._chances[node]

    @property
    def _is_in_floats(self) -> bool:
        return self._values.dtype != object

    def _weighed(self, edge: int) -> Scalar:
        nodes, count = self._builder.store.nodes, self._builder.size
        if len(self._is_known) < count:
            more = min(2 * count, len(nodes)) - len(self._is_known)
            self._values = np.concatenate([self._values, np.zeros(2 * more, self._values.dtype)])
            self._is_known = np.concatenate([self._is_known, np.zeros(more, np.int8)])
        if not self._is_known[edge >> 1]:
            if not self._is_in_floats and count > _FEW_PLAIN_NODES:
                self._afford(edge)
            run = quickest(weigh, count / 20) if self._is_in_floats else weigh
            run(nodes, self._sources, self._values, self._is_known, self._stack, edge >> 1)
        return self._values[edge]

    @cached_property
    def _stack(self) -> np.ndarray:
        return np.zeros(len(self._sources) + 1, np.int64)

    def _afford(self, edge: int) -> None:
        """A pass in floats counts the nodes that the slow numbers would have to go through."""
        reached, nodes = self._is_known.copy(), self._builder.store.nodes
        run = quickest(weigh, len(reached) / 20)
        run(nodes, self._sources, np.zeros(len(self._values)), reached, self._stack, edge >> 1)
        self._products += 4 * int(np.count_nonzero(reached) - np.count_nonzero(self._is_known))
        require_plain_room(self._products, self._chances.values(), self._numbers)

    def _probability(self, edge: int) -> Scalar:
        if self._is_in_floats and self._weighed(edge) < NEAR_UNDERFLOW and edge != NEVER:
            self._start(object)
        found = self._weighed(edge)
        return self._numbers.convert(found) if self._numbers.is_exact else Decimal(found)

    def probability(self, literal: int, other: int = ALWAYS) -> Scalar:
        """That a root of the circuit holds, and another."""
        builder = self._builder
        if builder.size > self.size + max(self.size, _FEW_NODES):
            builder.forget(self.size)
            self._is_known[self.size :] = 0
        return self._probability(builder.conjoin(builder.edge(literal), builder.edge(other)))

    def both_ways(self, literal: int, other: int) -> tuple[Scalar, Scalar]:
        """The probabilities of a root and of its negation, each with another. One conjunction mostly gives
        both."""
        is_likely = self._probability(self._builder.edge(literal)) > 0.5
        whole, rare = self.probability(other), self.probability(literal ^ is_likely, other)
        common = whole - rare
        if float(common / whole) < SURE_SHARE and not self._numbers.is_exact:
            common = self.probability(literal ^ is_likely ^ 1, other)
        return (common, rare) if is_likely else (rare, common)

    def with_events(self, literal: int) -> dict[int, Scalar]:
        """The probability of a root together with each literal of an event, from one reverse pass."""
        whole, builder, edge = self.probability(literal), self._builder, self._builder.edge(literal)
        for top in self._tops:  # even one that the root does not depend on
            self._weighed(top)
        slopes, skipped = (
            np.zeros_like(self._values),
            np.zeros(2 * len(self._sources) + 2, self._values.dtype),
        )
        slopes[edge] = 1
        spans = np.column_stack([builder.spans, [*self._tops, edge]])
        run = quickest(differentiate, self.size / 10) if self._is_in_floats else differentiate
        nodes = builder.store.nodes[: builder.size]
        run(nodes, self._sources, spans, self._values, slopes, skipped)
        given = {2 * node + side: slopes[at + side] for node, at in self._events.items() for side in (0, 1)}
        if self._is_in_floats:
            # A slope of 0 may have underflowed too, which matters only beside a small probability.
            if any(slope < NEAR_UNDERFLOW and (slope or whole < 1e-20) for slope in given.values()):
                self._start(object)
                return self.with_events(literal)
            given = {event: Decimal(slope) for event, slope in given.items()}
        return {
            2 * node + side: chance * given.get(2 * node + side, whole)
            for node, chances in self._chances.items()
            for side, chance in enumerate(chances)
        }
