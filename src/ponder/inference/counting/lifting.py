"""Rewrites a symmetric circuit in terms of tallies: sums, over a class of members, of a function of each.

An operation over an orbit of operands, such as `b[i] = b[j]` for all pairs, becomes one over values. One
operand stands for the orbit. Its own members are given values in turn, and each result counts as often as
there are members with those values.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ponder.inference.counting.circuit import FOLDS, Circuit, Declined, Node
from ponder.inference.counting.pools import Mask, refinement
from ponder.inference.counting.symmetry import Members, interchangeable, orbits

_MOST_SINGLED_OUT = 6
_FEW_RESULTS = 4


class _Context(NamedTuple):
    """`free` numbers the class of each member that has no value yet. `bound` has the others' classes and
    values."""

    free: Mapping[str, int]
    bound: tuple[tuple[int, Mask], ...] = ()

    def binding(self, name: str, mask: Mask) -> _Context:
        free = dict(self.free)
        return _Context(free, (*self.bound, (free.pop(name), mask)))


class Lifter:
    def __init__(self, circuit: Circuit, classes: Sequence[Members]) -> None:
        self.circuit, self.classes = circuit, classes
        self._supports = [circuit.supports[circuit.pools[members[0]]] for members in classes]
        self._whole = _Context({name: number for number, members in enumerate(classes) for name in members})
        self._lifted: dict[tuple[Node, tuple[tuple[int, Mask], ...]], Node] = {}

    def lift(self, node: Node, context: _Context | None = None) -> Node:
        context = context or self._whole
        if self.circuit.ops[node] == "const":
            return node
        if (node, context.bound) not in self._lifted:
            self._lifted[node, context.bound] = self._lift(node, context)
        return self._lifted[node, context.bound]

    def _lift(self, node: Node, context: _Context) -> Node:
        circuit = self.circuit
        op, args = circuit.ops[node], circuit.args[node]
        if op == "feature":
            return self._value_of(node, context)
        if op in ("size", "order") and self._is_bag_of_features(args[-1]):
            if op == "size":
                return self._size(args[0], context)
            return self._order_statistics(args[1], [circuit.args[args[0]][0]], context)
        if op in FOLDS:
            return self._fold(op, args, context)
        found = orbits(circuit, args, context.free) if op in ("=", "!=", "gap") else []
        is_equality = op in ("=", "!=") and all(circuit.ops[arg] == "feature" for arg in args)
        if is_equality or any(size > 1 for _, size, _ in found):
            total = self._over_orbit("+", node, 1, context)
            return total if op == "gap" else circuit.apply("<=", circuit.const(1), total)
        return circuit.apply(op, *(self.lift(arg, context) for arg in args))

    def _fold(self, op: str, operands: Sequence[Node], context: _Context) -> Node:
        circuit, parts = self.circuit, []
        if op == "+":
            bags = (circuit.args[o][1] for o in operands if circuit.ops[o] == "order")
            for bag in filter(self._is_bag_of_features, dict.fromkeys(bags)):
                places = [self._place_in(bag, operand) for operand in operands]
                parts.append(self._order_statistics(bag, list(filter(None, places)), context))
                operands = [operand for operand, place in zip(operands, places) if not place]
        for operand, size, repeats in orbits(circuit, operands, context.free):
            if size == 1 and (circuit.ops[operand] != "feature" or op == "bag"):
                parts += [self.lift(operand, context)] * repeats
            else:
                parts += [self._over_orbit(op, operand, size, context)] * repeats
        return circuit.apply(op, *parts)

    def _tally(self, number: int, amounts: Mapping[Any, Mask], context: _Context) -> Node:
        """The sum over a class's free members. The values that get the amount 0 need never be looked at."""
        circuit, size = self.circuit, len(self.classes[number])
        amounts = {amount + 0: mask for amount, mask in amounts.items() if mask}
        widest = max(amounts, key=lambda amount: amounts[amount].bit_count())
        is_most = amounts[widest].bit_count() >= max(3, 0.7 * self._supports[number].bit_count())
        base = widest if is_most and len(amounts) == 2 else min(amounts)
        sign = -1 if base > min(amounts) else 1
        taken = sum(
            a for c, mask in context.bound if c == number for a, part in amounts.items() if mask & part
        )
        rest = tuple(
            sorted((sign * (amount - base), mask) for amount, mask in amounts.items() if amount != base)
        )
        if not rest:
            return circuit.const(base * size - taken)
        tally = circuit.node("tally", (number, rest))
        if sign < 0:
            return circuit.apply("-", circuit.const(base * size - taken), tally)
        if taken and not base:
            return circuit.apply("less", tally, circuit.const(taken))
        return circuit.apply("+", tally, circuit.const(base * size - taken)) if base or taken else tally

    def _count(self, number: int, mask: Mask, context: _Context) -> Node:
        return self._tally(number, {1: mask, 0: self._supports[number] & ~mask}, context)

    def _is_any(self, count: Node) -> Node:
        return self.circuit.apply("<=", self.circuit.const(1), count)

    def _value_of(self, node: Node, context: _Context) -> Node:
        """Of a member that is alone in its class."""
        name, number = self.circuit.args[node]
        feature = self.circuit.features[number]
        place = self._tally(context.free[name], dict(enumerate(feature.values())), context)
        return self.circuit.apply("entry", self.circuit.const(tuple(feature)), place)

    def _is_bag_of_features(self, node: Node) -> bool:
        ops = self.circuit.ops
        return ops[node] == "bag" and all(
            ops[item] in ("feature", "const") for item in self.circuit.args[node]
        )

    def _counts_by_result(self, bag: Node, context: _Context) -> dict[Any, list[Node]]:
        """For each value that an item may have, terms that add up to the number of items that do."""
        circuit, counts = self.circuit, dict[Any, list[Node]]()
        for item, _, repeats in orbits(circuit, circuit.args[bag], context.free):
            if circuit.ops[item] == "const":
                counts.setdefault(circuit.args[item][0], []).append(circuit.const(repeats))
                continue
            name, number = circuit.args[item]
            for result, mask in circuit.features[number].items():
                counts.setdefault(result, []).extend(
                    [self._count(context.free[name], mask, context)] * repeats
                )
        return counts

    def _sum(self, terms: Sequence[Node]) -> Node:
        """Not flattened, so that a running total stays one number."""
        return terms[0] if len(terms) == 1 else self.circuit.node("+", tuple(sorted(terms)))

    def _size(self, bag: Node, context: _Context) -> Node:
        counts = self._counts_by_result(bag, context).values()
        return self.circuit.apply("+", *(self._is_any(self._sum(terms)) for terms in counts))

    def _place_in(self, bag: Node, node: Node) -> int | None:
        """Which order statistic of the bag the node is, if it is one."""
        op, args, items = self.circuit.ops[node], self.circuit.args[node], self.circuit.args[bag]
        if op in ("min", "max") and args == items:
            return 1 if op == "min" else len(items)
        return self.circuit.args[args[0]][0] if op == "order" and args[1] == bag else None

    def _order_statistics(self, bag: Node, places: Sequence[int], context: _Context) -> Node:
        """The sum of some order statistics of one bag, from how many of its items reach each value.

        They are counted from the nearer end, so that the counts soon stop mattering.
        """
        circuit, size = self.circuit, len(self.circuit.args[bag])
        is_from_top = size + 1 - min(places) < max(places)
        depths = [size + 1 - place if is_from_top else place for place in places]
        counts = self._counts_by_result(bag, context)
        results = sorted(counts, reverse=is_from_top)
        reached = [sum(depth <= count for depth in depths) for count in range(max(depths) + 1)]
        steps = reached if is_from_top else [len(depths) - number for number in reached]
        terms, so_far = [circuit.const(min(results) * len(depths))], list[Node]()
        for result, following in pairwise(results):
            so_far = [self._sum([*so_far, *counts[result]])]
            table = tuple(abs(result - following) * number for number in steps)
            terms.append(circuit.apply("entry", circuit.const(table), so_far[0]))
        return circuit.apply("+", *terms)

    def _over_orbit(self, op: str, operand: Node, size: int, context: _Context) -> Node:
        circuit = self.circuit
        if op == "+" and circuit.ops[operand] == "feature":
            name, number = circuit.args[operand]
            return self._tally(context.free[name], circuit.features[number], context)
        singled = self._singled_out(operand, context)
        # Each operand of the orbit is met once for every order of its members that leaves it the same.
        classes = [context.free[name] for name in singled]
        free = list(context.free.values())
        times = math.prod(math.perm(free.count(c), classes.count(c)) for c in set(classes)) // size
        sets = [
            mask for _, number in circuit.features_in(operand) for mask in circuit.features[number].values()
        ]
        blocks = {c: refinement(self._supports[c], sets) for c in set(classes)}
        terms = []
        for counts, value in self._instances(operand, singled, blocks, context):
            if circuit.ops[value] != "const" or circuit.args[value][0] != FOLDS[op]:
                terms.append(self._term(op, counts, value))
        if op == "bag" or (op == "*" and times > 1):
            raise Declined
        total = circuit.apply(op, *terms)
        return circuit.apply("share", total, circuit.const(times)) if op == "+" and times > 1 else total

    def _term(self, op: str, counts: Sequence[Node], value: Node) -> Node:
        apply = self.circuit.apply
        if op in ("+", "*"):
            return apply("*", *counts, value) if op == "+" else apply("^", value, apply("*", *counts))
        occurs = apply("and", *map(self._is_any, counts))
        if op in ("and", "or"):
            return apply("and", occurs, value) if op == "or" else apply("or", apply("not", occurs), value)
        return apply("if", occurs, value, self.circuit.const(FOLDS[op]))

    def _singled_out(self, operand: Node, context: _Context) -> list[str]:
        """The members that an operand does not treat like all the rest of their class."""
        mentioned = dict.fromkeys(name for name, _ in self.circuit.features_in(operand))
        singled: list[str] = []
        for number in dict.fromkeys(map(context.free.__getitem__, mentioned)):
            members = tuple(name for name in self.classes[number] if name in context.free)
            own = [name for name in members if name in mentioned]
            if len(own) == len(members) > 2:
                rest = max(interchangeable(self.circuit, [operand], [members]), key=len)
                own = [name for name in own if len(rest) < 2 or name not in rest]
            singled += own
        if len(singled) > _MOST_SINGLED_OUT:
            raise Declined
        return singled

    def _instances(
        self, node: Node, singled: Sequence[str], blocks: Mapping[int, list[Mask]], context: _Context
    ) -> Iterator[tuple[list[Node], Node]]:
        """For each way to give the members values: factors that count the ways, and what the node then is."""
        circuit = self.circuit
        if not singled:
            yield [], self.lift(node, context)
            return
        name, *others = singled
        number = context.free[name]
        own = [circuit.features[feature] for member, feature in circuit.features_in(node) if member == name]
        coarse = (mask for feature in own if len(feature) <= _FEW_RESULTS for mask in feature.values())
        for part in refinement(self._supports[number], coarse):
            rest = circuit.restricted(node, name, part)
            if circuit.ops[rest] == "const":
                yield [self._count(number, part, context), self._any_values(name, others, context)], rest
                continue
            for block in (block for block in blocks[number] if block & part):
                count, bound = self._count(number, block, context), context.binding(name, block)
                for counts, value in self._instances(
                    circuit.restricted(rest, name, block), others, blocks, bound
                ):
                    yield [count, *counts], value

    def _any_values(self, taken: str, names: Sequence[str], context: _Context) -> Node:
        """The number of ways to pick the remaining members, whatever their values."""
        free = [number for name, number in context.free.items() if name != taken] if names else []
        wanted = [context.free[name] for name in names]
        return self.circuit.const(math.prod(math.perm(free.count(c), wanted.count(c)) for c in set(wanted)))
