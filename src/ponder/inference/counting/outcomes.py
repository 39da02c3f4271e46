"""The joint distribution of some expressions about pools, by the first order of sweep that finishes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from ponder.core.expressions import Call, Expr, Is, Level, Value, Var
from ponder.errors import TooLarge
from ponder.inference.counting import orders
from ponder.inference.counting.circuit import TRUTH_OPERATIONS, Circuit, Declined, Node, Reader, Work
from ponder.inference.counting.lifting import Lifter
from ponder.inference.counting.patterns import by_pattern
from ponder.inference.counting.pools import Pool
from ponder.inference.counting.sweep import SAMPLES, sweep
from ponder.inference.counting.symmetry import Members, interchangeable

_MOST_SPLITS = 3_000  # ways in which the classes can be partly used up, for a sweep by value to go first
_FEW_TOTALS = 5_000
_FEW_CLASSES, _FEW_VALUES, _LARGE_CLASS = 8, 6, 50

Weights = Mapping[tuple[Any, ...], int]


class Query(NamedTuple):
    """`definitions` come after those that they read. `fixed` has the values of any other variables."""

    pools: Mapping[str, Pool]
    definitions: Sequence[tuple[str, Expr]]
    condition: Expr
    outputs: Sequence[Expr]
    fixed: Mapping[str, Value]


class Outcomes(NamedTuple):
    """The weight of each combination of the outputs' values together with the condition, out of `total`."""

    weights: Weights
    total: int


def outcomes(query: Query, work: Work, least_class: int) -> Outcomes:
    """Raises `Declined` unless some class of interchangeable members has at least `least_class` of them."""
    if sampled := _sampled(query):
        with suppress(Declined):
            counter = PoolCounter(query, work, *sampled)
            return counter.outcomes(counter.read(query), least_class)
    counter = PoolCounter(query, work, query.pools, {})
    return counter.outcomes(counter.read(query), least_class)


def _sampled(query: Query) -> tuple[dict[str, Pool], dict[tuple[Value, ...], int]] | None:
    """If values are only ever compared for equality: pools in which a few of them stand for all their
    like."""
    distinct = list(dict.fromkeys(query.pools.values()))
    if max(len(pool.weights) for pool in distinct) <= 2 * SAMPLES:
        return None
    named: set[Value] = set()
    seen, level = set[Expr](), {query.condition, *query.outputs, *(body for _, body in query.definitions)}
    while level:
        seen |= level
        following: set[Expr] = set()
        for part in level:
            if isinstance(part, (Is, Var, Level)) and part.name in query.pools:
                if type(part) is not Is:
                    return None
                named.update(part.states)
            elif not (
                type(part) is Call
                and part.op in ("=", "!=", "size")
                and all(type(arg) is Var and arg.name in query.pools for arg in part.args)
            ):
                following.update(part.operands)
        level = following - seen
    alike: dict[tuple[int, ...], list[Value]] = {}
    for value in dict.fromkeys(value for pool in distinct for value in pool.weights if value not in named):
        alike.setdefault(tuple([pool.weights.get(value, 0) for pool in distinct]), []).append(value)
    samples = {tuple(values[:SAMPLES]): len(values) for values in alike.values() if len(values) > SAMPLES}
    kept = [*named, *(value for values in alike.values() for value in values[:SAMPLES])]
    smaller = {
        pool: Pool({value: pool.weights[value] for value in kept if value in pool.weights}, pool.is_dealt)
        for pool in distinct
    }
    return ({name: smaller[pool] for name, pool in query.pools.items()}, samples) if samples else None


class PoolCounter:
    """Counts the worlds of some pools. Its `roots` are always a condition, and then some outputs."""

    def __init__(
        self, query: Query, work: Work, pools: Mapping[str, Pool], samples: Mapping[tuple[Value, ...], int]
    ) -> None:
        self.circuit = circuit = Circuit(pools, work)
        self.samples = {sum(1 << circuit.values.index(v) for v in values): n for values, n in samples.items()}
        self.reader = Reader(circuit)
        self.reader.known |= {name: circuit.const(value) for name, value in query.fixed.items()}
        for name, body in query.definitions:
            self.reader.known[name] = self.reader.read(body)
        self._pools, self._places = query.pools, {name: place for place, name in enumerate(pools)}

    def read(self, query: Query) -> list[Node]:
        return [self.reader.read(expression) for expression in (query.condition, *query.outputs)]

    def members_in(self, roots: Sequence[Node]) -> list[str]:
        ops, args = self.circuit.ops, self.circuit.args
        return sorted(
            {args[n][0] for n in self.circuit.below(roots) if ops[n] == "feature"},
            key=self._places.__getitem__,
        )

    def classes_in(self, roots: Sequence[Node]) -> list[Members]:
        groups: dict[Pool, list[str]] = {}
        for name in self.members_in(roots):
            groups.setdefault(self._pools[name], []).append(name)
        classes = interchangeable(self.circuit, roots, map(tuple, groups.values()))
        return sorted(classes, key=lambda members: self._places[members[0]])

    def outcomes(self, roots: Sequence[Node], least_class: int = 1) -> Outcomes:
        circuit, (condition, *outputs) = self.circuit, roots
        if condition == circuit.false or not (classes := self.classes_in(roots)):
            values = tuple(circuit.args[output][0] for output in outputs)
            return Outcomes({} if condition == circuit.false else {values: 1}, 1)
        if max(map(len, classes)) < least_class or (least_class > 1 and self._suits_tables(classes)):
            raise Declined
        draws = Counter(self._pools[name] for members in classes for name in members)
        total = math.prod(pool.ways(pool.total, count) for pool, count in draws.items())
        if condition != circuit.true or len(outputs) != 1 or circuit.ops[outputs[0]] not in TRUTH_OPERATIONS:
            return Outcomes(self._swept(roots, classes, total, lambda same: same), total)
        # Of a proposition and its opposite, count the one that more branches of the sweep soon fail.
        truth = True

        def as_condition(roots: Sequence[Node]) -> list[Node]:
            nonlocal truth
            truth = _fails_early(circuit, roots[1])
            return [roots[1] if truth else circuit.node("not", (roots[1],))]

        weight = self._swept(roots, classes, total, as_condition).get((), 0)
        found = {(truth,): weight, (not truth,): total - weight}
        return Outcomes({outcome: weight for outcome, weight in found.items() if weight}, total)

    def _suits_tables(self, classes: Sequence[Members]) -> bool:
        """Many small classes with few values, as in a fault tree, leave little to gain by counting."""
        is_scattered = len(classes) > _FEW_CLASSES and max(map(len, classes)) < _LARGE_CLASS
        return is_scattered and all(
            len(self._pools[members[0]].weights) <= _FEW_VALUES for members in classes
        )

    def _swept(
        self,
        roots: Sequence[Node],
        classes: Sequence[Members],
        total: int,
        posed: Callable[[Sequence[Node]], Sequence[Node]],
    ) -> Weights:
        """Each order but the last may spend most of what is left."""
        work = self.circuit.work
        candidates = list(self._sweeps(roots, classes, posed, total))
        refusal: Exception = Declined()
        for place, candidate in enumerate(candidates):
            try:
                with work.keeping((place + 1 < len(candidates)) / 5):
                    return candidate()
            except (Declined, TooLarge) as error:
                refusal = error if isinstance(error, TooLarge) else refusal
        raise refusal

    def _sweeps(
        self,
        roots: Sequence[Node],
        classes: Sequence[Members],
        posed: Callable[[Sequence[Node]], Sequence[Node]],
        total: int,
    ) -> Iterator[Callable[[], Weights]]:
        circuit, lifter = self.circuit, Lifter(self.circuit, classes)
        lifted = cache(lambda: [lifter.lift(root) for root in roots])

        def by_value() -> Weights:
            return sweep(circuit, orders.by_value(circuit, posed(lifted()), classes, self.samples), total)

        def by_member() -> Weights:
            names = [name for members in classes for name in members]
            return sweep(circuit, orders.by_member(circuit, posed(roots), names), total)

        if self.samples:
            yield by_value
            return
        if not any(self._pools[members[0]].is_dealt for members in classes):
            yield lambda: sweep(
                circuit, orders.by_class(circuit, posed(lifted()), classes, _FEW_TOTALS), total
            )
        elif len(classes) == 1:
            yield lambda: by_pattern(circuit, posed(lifted()), classes[0], total)
        splits = math.prod(len(members) + 1 for members in classes)
        if len(classes) == sum(map(len, classes)) > 2:
            yield from [by_member, by_value] if splits <= _MOST_SPLITS else [by_member]
        else:
            yield from (
                [by_value, by_member] if splits <= _MOST_SPLITS or len(classes) < 3 else [by_member, by_value]
            )


def _fails_early(circuit: Circuit, node: Node) -> bool:
    """Whether a proposition can be known to be false sooner than it can be known to be true."""
    op, args = circuit.ops[node], circuit.args[node]
    if op == "not":
        return not _fails_early(circuit, args[0])
    return op in ("and", "=") or (op in ("<", "<=") and circuit.ops[args[1]] == "const")
