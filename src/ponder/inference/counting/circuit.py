"""Expressions as a graph of numbered nodes, in which equal parts are one node.

The operands of a commutative operation are sorted. So two expressions that differ only in such orders are the
same node, and a permutation of variables is a symmetry if it carries a node to itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ponder.core.expressions import OPERATIONS, Call, Const, Expr, Is, Level, Lookup, Value, Var
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.counting.pools import Mask, Pool, bits

Node = int
Feature = dict[Any, Mask]  # a function of one variable: for each result, the values that give it

# Operations that take any number of operands in any order, each with its result on none.
FOLDS: dict[str, Any] = {
    "+": 0,
    "*": 1,
    "and": True,
    "or": False,
    "min": math.inf,
    "max": -math.inf,
    "bag": (),
}
COMMUTATIVE = FOLDS.keys() | {"=", "!=", "gap"}
TRUTH_OPERATIONS = frozenset({"not", "and", "or", "=", "!=", "<", "<="})
LEAVES = frozenset({"const", "feature", "tally", "input"})

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **OPERATIONS,
    "bag": lambda *items: tuple(sorted(items, key=_sort_key)),
    "size": lambda bag: len(set(bag)),
    "order": lambda place, bag: bag[place - 1],
    "gap": lambda one, other: abs(one - other),
    "less": lambda count, taken: max(count - taken, 0),
    "share": lambda total, parts: total // parts if total % parts == 0 else FUNCTIONS["/"](total, parts),
    "entry": lambda table, place: table[min(place, len(table) - 1)],
    "lookup": lambda keys, key, *options: options[keys.index(key)],
}
_MIRRORED = {">": "<", ">=": "<="}
_DEEPEST = 120
_FEW_RESULTS = 4


class Declined(NotApplicable):
    """Counting does not apply, at least in this way."""

    def __init__(self, message: str = "the question has too little symmetry to be counted") -> None:
        super().__init__(message)


class Work:
    """What is left of the budget, in steps of about a microsecond."""

    def __init__(self, steps: float) -> None:
        self.steps = steps

    @contextmanager
    def keeping(self, share: float) -> Iterator[None]:
        """Hold back a share of what is left, for whatever is tried if this fails."""
        self.steps -= (reserve := self.steps * share)
        try:
            yield
        finally:
            self.steps = max(self.steps, 0) + reserve

    def spend(self, steps: float) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooLarge(
                "the question tells apart too many ways in which the variables can fall",
                hint="ask about fewer of them, or estimate the answer with --method sample-complete",
            )


def _sort_key(item: Any) -> tuple[bool, Any]:
    return type(item) is str, item


class Circuit:
    """`ops[node]` is an operation on the nodes `args[node]`, or else one of the `LEAVES`.

    | leaf | args |
    |---|---|
    | const | its value |
    | feature | a member's name, and the number of a function of it in `features` |
    | tally | the number of a class of members, and the amounts that they add for each set of values |
    | input | a step of the sweep, and a place among that step's inputs |
    """

    def __init__(self, pools: Mapping[str, Pool], work: Work) -> None:
        self.pools, self.work = pools, work
        self.ops: list[str] = []
        self.args: list[tuple[Any, ...]] = []
        self.features: list[Feature] = []
        distinct = dict.fromkeys(pools.values())
        self.values: list[Value] = list(dict.fromkeys(value for pool in distinct for value in pool.weights))
        work.spend(len(self.values) ** 2 / 1000)
        self._bits = {value: 1 << place for place, value in enumerate(self.values)}
        self.supports = {pool: sum(map(self._bits.__getitem__, pool.weights)) for pool in distinct}
        self._depths: list[int] = []
        self._nodes: dict[Hashable, Node] = {}
        self._numbers: dict[Hashable, int] = {}
        self._derived: dict[Hashable, int] = {}
        self._results: dict[int, dict[int, Any]] = {}
        self.true, self.false = self.const(True), self.const(False)

    def node(self, op: str, args: tuple[Any, ...]) -> Node:
        key = (op, args, type(args[0]) is bool)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = len(self.ops)
            depth = 0 if op in LEAVES else 1 + max(map(self._depths.__getitem__, args))
            if depth > _DEEPEST:
                raise Declined
            self.work.spend(3 + len(args) / 4)
            self.ops.append(op)
            self.args.append(args)
            self._depths.append(depth)
        return node

    def const(self, value: Any) -> Node:
        return self.node("const", (value,))

    def children(self, node: Node) -> tuple[Node, ...]:
        return () if self.ops[node] in LEAVES else self.args[node]

    def below(self, roots: Iterable[Node]) -> list[Node]:
        """The roots and all their parts, each after its operands."""
        found, level = set[Node](), set(roots)
        while level:
            found |= level
            level = {child for node in level for child in self.children(node)} - found
        return sorted(found)

    def rebuilt(self, roots: Sequence[Node], leaf: Callable[[Node], Node]) -> dict[Node, Node]:
        """The image of every part of the roots, when each leaf is replaced."""
        images: dict[Node, Node] = {}
        for node in self.below(roots):
            if self.ops[node] in LEAVES:
                images[node] = leaf(node)
            else:
                args = tuple(map(images.__getitem__, self.args[node]))
                images[node] = node if args == self.args[node] else self.apply(self.ops[node], *args)
        self.work.spend(len(images))
        return images

    def renamed(self, roots: Sequence[Node], names: Mapping[str, str]) -> dict[Node, Node]:
        """The image of every part of the roots, when members take one another's places."""

        def leaf(node: Node) -> Node:
            if self.ops[node] == "feature" and (name := names.get(self.args[node][0])):
                return self.node("feature", (name, self.args[node][1]))
            return node

        return self.rebuilt(roots, leaf)

    def weight(self, pool: Pool, mask: Mask) -> int:
        return sum(pool.weights[self.values[bit]] for bit in bits(mask & self.supports[pool]))

    def apply(self, op: str, *args: Node) -> Node:
        """An operation, worked out as far as it reads only constants and one variable."""
        if op in FOLDS:
            return self._fold(op, args)
        ops, first = self.ops, args[0]
        if op in _MIRRORED:
            return self.apply(_MIRRORED[op], *args[::-1])
        if op == "if" and ops[first] == "const":
            return args[1 if self.args[first][0] else 2]
        if op == "abs" and ops[first] == "-":
            return self.apply("gap", *self.args[first])
        if op == "not" and ops[first] in ("not", "=", "!="):
            inner = self.args[first]
            return inner[0] if ops[first] == "not" else self.node("=" if ops[first] == "!=" else "!=", inner)
        found = self._of_one_variable(op, args)
        return self.node(op, tuple(sorted(args)) if op in COMMUTATIVE else args) if found is None else found

    def _fold(self, op: str, operands: Iterable[Node]) -> Node:
        ops, args = self.ops, self.args
        if op == "bag":
            parts = sorted(operands)
            found = self._of_one_variable(op, parts)
            return self.node(op, tuple(parts)) if found is None else found
        parts, constants = [], []
        for operand in operands:
            for part in args[operand] if ops[operand] == op else (operand,):
                constants.append(args[part][0]) if ops[part] == "const" else parts.append(part)
        constant = FUNCTIONS[op](*constants) if constants else FOLDS[op]
        is_absorbed = constant != FOLDS[op] if op in ("and", "or") else op == "*" and constant == 0
        if is_absorbed or not parts:
            return self.const(constant)
        parts = parts if op in ("+", "*") else list(set(parts))
        if constant != FOLDS[op]:
            parts.append(self.const(constant))
        if op in ("and", "or") and len(parts) > 1:
            parts = self._with_equalities_joined(op, parts)
        if len(parts) == 1 and op in ("and", "or"):
            return parts[0]
        parts.sort()
        found = self._of_one_variable(op, parts)
        return self.node(op, tuple(parts)) if found is None else found

    def _with_equalities_joined(self, op: str, parts: list[Node]) -> list[Node]:
        """`a = b and b = c` says that three things have one value, which no longer singles out b."""
        sign = "=" if op == "and" else "!="
        links = [
            p for p in parts if self.ops[p] == sign and all(self.ops[a] == "feature" for a in self.args[p])
        ]
        if len(links) < 2:
            return parts
        groups: list[set[Node]] = []
        for link in links:
            ends = set(self.args[link])
            joined = ends.union(*(group for group in groups if group & ends))
            groups = [*(group for group in groups if not group & ends), joined]
        self.work.spend(len(links) * len(groups) / 4)
        one = self.const(1)
        sides = (g if len(g) == 2 else (self.apply("size", self.apply("bag", *g)), one) for g in groups)
        return [*(set(parts) - set(links)), *(self.apply(sign, *pair) for pair in sides)]

    def _of_one_variable(self, op: str, operands: Sequence[Node]) -> Node | None:
        ops, args, name = self.ops, self.args, None
        for operand in operands:
            if ops[operand] == "feature" and name in (None, args[operand][0]):
                name = args[operand][0]
            elif ops[operand] != "const":
                return None
        if name is None:
            return self.const(FUNCTIONS[op](*(args[operand][0] for operand in operands)))
        key = (op, *(args[operand][1] if ops[operand] == "feature" else ~operand for operand in operands))
        if key not in self._derived:
            self._derived[key] = self._number(self._combined(op, operands, self.supports[self.pools[name]]))
        return self._feature(name, self._derived[key])

    def _combined(self, op: str, operands: Sequence[Node], whole: Mask) -> Feature:
        tables = [
            self.features[self.args[operand][1]]
            if self.ops[operand] == "feature"
            else {self.args[operand][0]: whole}
            for operand in operands
        ]
        if op in ("=", "!=") and len(small := min(tables, key=len)) == 1:
            same = max(tables, key=len).get(next(iter(small)), 0)
            return {op == "=": same, op != "=": whole & ~same}
        rows: list[tuple[tuple[Any, ...], Mask]] = [((), whole)]
        for table in tables:
            self.work.spend(len(rows) * len(table) / 4)
            rows = [
                ((*row, v), both) for row, mask in rows for v, part in table.items() if (both := mask & part)
            ]
        feature: Feature = {}
        for row, mask in rows:
            result = FUNCTIONS[op](*row)
            feature[result] = feature.get(result, 0) | mask
        return feature

    def _number(self, feature: Feature) -> int:
        feature = {result: mask for result, mask in feature.items() if mask}
        key = (frozenset(feature.items()), type(next(iter(feature))) is bool)
        if key not in self._numbers:
            self._numbers[key] = len(self.features)
            self.features.append(feature)
        return self._numbers[key]

    def _feature(self, name: str, number: int) -> Node:
        feature = self.features[number]
        return self.node("feature", (name, number)) if len(feature) > 1 else self.const(next(iter(feature)))

    def member(self, name: str, among: tuple[Value, ...] | None = None) -> Node:
        """A member's value, or whether that is among these."""
        key = (pool := self.pools[name], among)
        if key not in self._derived:
            if among is None:
                feature = {value: self._bits[value] for value in pool.weights}
            else:
                inside = sum(self._bits[value] for value in set(among) if value in pool.weights)
                feature = {True: inside, False: self.supports[pool] & ~inside}
            self._derived[key] = self._number(feature)
        return self._feature(name, self._derived[key])

    def restricted(self, root: Node, name: str, mask: Mask) -> Node:
        """The node, given that a member's value is in a set: each function that is constant there is put
        in."""

        def leaf(node: Node) -> Node:
            if self.ops[node] == "feature" and self.args[node][0] == name:
                return self.const(*found) if (found := self.result_on(self.args[node][1], mask)) else node
            return node

        return self.rebuilt([root], leaf)[root]

    def result_on(self, number: int, mask: Mask) -> tuple[Any, ...]:
        """A feature's one result on a set of values, or nothing if it has several there."""
        feature = self.features[number]
        if len(feature) > _FEW_RESULTS:
            if number not in self._results:
                self._results[number] = {
                    bit: result for result, part in feature.items() for bit in bits(part)
                }
            result = self._results[number][(mask & -mask).bit_length() - 1]
            return () if mask & ~feature[result] else (result,)
        return tuple(result for result, part in feature.items() if not mask & ~part)

    def features_in(self, root: Node) -> Iterator[tuple[str, int]]:
        return (self.args[node] for node in self.below([root]) if self.ops[node] == "feature")


class Reader:
    """Turns expressions into nodes. `known` has the node of each variable that is no member."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.known: dict[str, Node] = {}
        self._read: dict[Expr, Node] = {}

    def read(self, expression: Expr) -> Node:
        node = self._read.get(expression)
        if node is None:
            node = self._read[expression] = self._node(expression)
        return node

    def _value(self, name: str) -> Node:
        return self.known[name] if name in self.known else self.circuit.member(name)

    def _node(self, expression: Expr) -> Node:
        circuit = self.circuit
        apply, const = circuit.apply, circuit.const
        match expression:
            case Is(name, states):
                if name not in self.known:
                    return circuit.member(name, states)
                if states in ((True,), (False,)) and type(states[0]) is bool:
                    return self.known[name] if states[0] else apply("not", self.known[name])
                return apply("or", *(apply("=", self.known[name], const(state)) for state in states))
            case Var(name):
                return self._value(name)
            case Const(value):
                return const(value)
            case Level(name, states, levels):
                return apply("lookup", const(states), self._value(name), *map(const, levels))
            case Lookup(subject, keys, options):
                return apply("lookup", const(keys), self.read(subject), *map(self.read, options))
            case Call("if", (condition, *sides)) if circuit.ops[decided := self.read(condition)] == "const":
                return self.read(sides[not circuit.args[decided][0]])
            case Call("size", items):
                return apply("size", apply("bag", *map(self.read, items)))
            case Call("order", (place, *items)):
                return apply("order", self.read(place), apply("bag", *map(self.read, items)))
            case Call("implies", (premise, conclusion)):
                return apply("or", apply("not", self.read(premise)), self.read(conclusion))
            case Call("in", (subject, *options)):
                return apply("or", *(apply("=", self.read(subject), self.read(option)) for option in options))
            case Call(op, operands):
                return apply("+" if op == "count" else op, *map(self.read, operands))
        raise Declined
