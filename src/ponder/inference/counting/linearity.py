"""Means, term by term. Terms that a symmetry carries to one another have the same mean, so one stands for
all."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ponder.core.expressions import Expr
from ponder.errors import TooLarge
from ponder.inference.counting.circuit import Declined, Node, Work
from ponder.inference.counting.outcomes import PoolCounter, Query, outcomes
from ponder.inference.counting.symmetry import orbits

Moments = dict[
    tuple[Any, ...], Any
]  # for each outcome, the mean of the quantity times the outcome's indicator

_FEW_MEMBERS = 4
_HIGHEST_POWER = 4


def moments(query: Query, quantity: Expr, is_plain_sum: bool, work: Work, least_class: int) -> Moments:
    """Unless it is a sum of simple terms, the quantity's whole distribution is tried first."""
    if not is_plain_sum:
        with suppress(TooLarge), work.keeping(1 / 2):
            found, total = outcomes(query._replace(outputs=[*query.outputs, quantity]), work, least_class)
            return _moments_of(found.items(), total)
    counter = PoolCounter(query, work, query.pools, {})
    roots, node = counter.read(query), counter.reader.read(quantity)
    if least_class > 1 and max(map(len, counter.classes_in([*roots, node])), default=0) < least_class:
        raise Declined
    return _Expansion(counter, roots).moments(node)


def _moments_of(weights: Any, total: int) -> Moments:
    sums: Moments = defaultdict(int)
    for (*outcome, amount), weight in weights:
        sums[tuple(outcome)] += amount * weight
    return {outcome: amount / Fraction(total) for outcome, amount in sums.items()}


class _Expansion:
    def __init__(self, counter: PoolCounter, roots: Sequence[Node]) -> None:
        self.counter, self.circuit, self.roots = counter, counter.circuit, roots
        self._named = set(counter.members_in(roots))
        self._spare: dict[object, list[str]] = defaultdict(list)
        for name, pool in self.circuit.pools.items():
            if name not in self._named:
                self._spare[pool].append(name)
        self._known: dict[Node, Moments] = {}

    def moments(self, node: Node) -> Moments:
        node = self._renamed(node)
        if node not in self._known:
            sums: Moments = defaultdict(int)
            if terms := list(self._terms(node)):
                for share, term in terms:
                    for outcome, amount in self.moments(term).items():
                        sums[outcome] += share * amount
            else:
                self.circuit.work.spend(300)
                found, total = self.counter.outcomes([*self.roots, node])
                sums = _moments_of(found.items(), total)
            self._known[node] = sums
        return self._known[node]

    def _renamed(self, node: Node) -> Node:
        """Members that nothing else mentions are all alike, so a small term takes the first ones of their
        pool."""
        circuit = self.circuit
        own = [name for name in self.counter.members_in([node]) if name not in self._named]
        if len(own) > _FEW_MEMBERS:
            return node
        spare = {pool: iter(self._spare[pool]) for pool in map(circuit.pools.__getitem__, own)}
        return circuit.renamed([node], {name: next(spare[circuit.pools[name]]) for name in own})[node]

    def _terms(self, node: Node) -> Iterator[tuple[Any, Node]]:
        """Nodes whose means, times these numbers, add up to the node's. There are none if it is not a sum."""
        circuit = self.circuit
        factors = self._factors(node)
        constants = [circuit.args[f][0] for f in factors if circuit.ops[f] == "const"]
        factors = [factor for factor in factors if circuit.ops[factor] != "const"]
        if constants and factors:
            yield circuit.args[circuit.apply("*", *map(circuit.const, constants))][0], self._product(factors)
            return
        for place, factor in enumerate(factors):
            others = factors[:place] + factors[place + 1 :]
            if terms := self._summands(factor, others):
                yield from ((share, self._product([term, *others])) for share, term in terms)
                return

    def _product(self, factors: Sequence[Node]) -> Node:
        return factors[0] if len(factors) == 1 else self.circuit.apply("*", *factors)

    def _factors(self, node: Node) -> list[Node]:
        circuit, op, args = self.circuit, self.circuit.ops[node], self.circuit.args[node]
        last = circuit.args[args[-1]][0] if op in ("^", "/") and circuit.ops[args[-1]] == "const" else None
        if op == "*":
            return [factor for arg in args for factor in self._factors(arg)]
        if op == "^" and last and last in range(1, _HIGHEST_POWER + 1):
            return self._factors(args[0]) * int(last)
        if op == "/" and last:
            return [*self._factors(args[0]), circuit.apply("/", circuit.const(1), args[1])]
        return [*self._factors(args[0]), circuit.const(-1)] if op == "neg" else [node]

    def _summands(self, node: Node, beside: Sequence[Node]) -> list[tuple[Any, Node]]:
        """Of a node that is multiplied by others. The size of a set is the number of values that something
        has."""
        circuit, op, args = self.circuit, self.circuit.ops[node], self.circuit.args[node]
        if op == "-":
            return [(1, args[0]), (-1, args[1])]
        if op == "size" and not beside and not self._named:
            return self._values_taken(circuit.children(args[0]))
        if op != "+":
            return []
        classes = self.counter.classes_in([*self.roots, node, *beside])
        numbers = {name: number for number, members in enumerate(classes) for name in members}
        return [(size * repeats, term) for term, size, repeats in orbits(circuit, args, numbers)]

    def _values_taken(self, items: Sequence[Node]) -> list[tuple[Any, Node]]:
        circuit = self.circuit
        if {circuit.ops[item] for item in items} != {"feature"}:
            return []
        kinds = {(circuit.pools[name], number) for name, number in map(circuit.args.__getitem__, items)}
        if len(kinds) > 1:
            return []
        ((pool, number),) = kinds
        weights = {result: circuit.weight(pool, mask) for result, mask in circuit.features[number].items()}
        example, alike = {weight: result for result, weight in weights.items()}, Counter(weights.values())
        return [
            (
                count,
                circuit.apply(
                    "or", *(circuit.apply("=", item, circuit.const(example[weight])) for item in items)
                ),
            )
            for weight, count in alike.items()
        ]
