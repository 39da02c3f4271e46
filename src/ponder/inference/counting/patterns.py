"""A hand that is asked about in two ways, such as by rank and by suit.

Set the deck out in rows and columns. Given the hand's pattern (one row with three cards, two rows with one),
how its cards fall in the columns is independent of which rows those are. So the sweep need not visit every
card: it goes through the rows alone, and notes the pattern.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any

from ponder.inference.counting.circuit import Circuit, Declined, Node
from ponder.inference.counting.orders import by_value, tallies_in
from ponder.inference.counting.pools import Mask, Pool, refinement
from ponder.inference.counting.sweep import sweep
from ponder.inference.counting.symmetry import Members

Counts = tuple[int, ...]  # of the cards in each column
Shape = tuple[Counts, int]  # a row's copies in each column, and how many of them are in the hand

_MOST_COLUMNS, _LEAST_ROWS, _MOST_TALLIES = 6, 4, 150
_MOST_SPLITS, _MOST_SWEEPS = 5_000, 60


def by_pattern(
    circuit: Circuit, roots: Sequence[Node], hand: Members, total: int
) -> dict[tuple[Any, ...], int]:
    """As `sweep`, for one class of dealt members."""
    pool, size = circuit.pools[hand[0]], len(hand)
    across, columns, rows = _layout(circuit, tallies_in(circuit, roots), pool)
    if math.comb(size + len(columns) - 1, size) > _MOST_SPLITS:
        raise Declined
    cases = _cases(circuit, roots, across, columns, _splits(size, [circuit.weight(pool, c) for c in columns]))
    counters = _pattern_counters(circuit, pool, size, rows, columns)
    ways_of = _ways_by_pattern(circuit, len(columns))
    found: dict[tuple[Any, ...], int] = defaultdict(int)
    for remaining, splits in cases.items():
        order = by_value(circuit, [*remaining, *counters.values()], [hand], {})
        for outcome, weight in sweep(circuit, order, total).items():
            repeats = outcome[len(roots) - 1 :]
            ways = ways_of(tuple(shape for shape, count in zip(counters, repeats) for _ in range(count)))
            if part := sum(map(ways.__getitem__, splits)):
                found[outcome[: len(roots) - 1]] += weight * part // ways.total()
            circuit.work.spend(5 + len(ways) / 10)
    return found


def _layout(
    circuit: Circuit, tallies: Sequence[Node], pool: Pool
) -> tuple[set[Node], list[Mask], list[Mask]]:
    """The tallies that read only columns, then the columns and the rows."""
    whole, sets = circuit.supports[pool], {t: [mask for _, mask in circuit.args[t][1]] for t in tallies}
    every = {mask for masks in sets.values() for mask in masks}
    if len(tallies) > _MOST_TALLIES or len(every) > _MOST_TALLIES:
        raise Declined

    def cross(one: Node, other: Node) -> bool:
        """Whether each set of the one takes the same share of each set of the other."""
        pairs = product(sets[one], sets[other])
        return all((a & b).bit_count() * whole.bit_count() == a.bit_count() * b.bit_count() for a, b in pairs)

    groups: list[set[Node]] = []
    for tally in tallies:
        linked = [group for group in groups if not all(cross(tally, other) for other in group)]
        groups = [*(group for group in groups if group not in linked), {tally}.union(*linked)]

    def parts(group: set[Node]) -> list[Mask]:
        return refinement(whole, (mask for tally in group for mask in sets[tally]))

    across = min(groups, key=lambda group: len(parts(group)), default=set())
    columns, rows = parts(across), parts(set(tallies) - across)
    if len(columns) > _MOST_COLUMNS or len(rows) < _LEAST_ROWS:
        raise Declined
    return across, columns, rows


def _splits(size: int, copies: Sequence[int]) -> list[Counts]:
    """The ways to share out so many cards among columns with these numbers of copies."""
    found: list[Counts] = [()]
    for most in copies[:-1]:
        found = [(*row, count) for row in found for count in range(min(most, size - sum(row)) + 1)]
    return [(*row, size - sum(row)) for row in found if size - sum(row) <= copies[-1]]


def _cases(
    circuit: Circuit,
    roots: Sequence[Node],
    across: set[Node],
    columns: Sequence[Mask],
    splits: Sequence[Counts],
) -> dict[tuple[Node, ...], list[Counts]]:
    """What is left of the roots once the columns are settled, with the splits that leave it."""
    reads_rows: dict[Node, bool] = {}
    for node in circuit.below(roots):
        is_row = circuit.ops[node] == "tally" and node not in across
        reads_rows[node] = is_row or any(map(reads_rows.__getitem__, circuit.children(node)))
    read = {*roots, *(child for node in reads_rows if reads_rows[node] for child in circuit.children(node))}
    border = [node for node in read if not reads_rows[node] and circuit.ops[node] != "const"]

    def settled(nodes: Sequence[Node], split: Counts) -> tuple[Node, ...]:
        def leaf(node: Node) -> Node:
            if node not in across:
                return node
            amounts = circuit.args[node][1]
            return circuit.const(
                sum(a * n for a, mask in amounts for c, n in zip(columns, split) if mask & c)
            )

        return tuple(map(circuit.rebuilt(nodes, leaf).__getitem__, nodes))

    alike: dict[tuple[Node, ...], list[Counts]] = defaultdict(list)
    for split in splits:
        alike[settled(border, split)].append(split)
    cases: dict[tuple[Node, ...], list[Counts]] = defaultdict(list)
    for group in alike.values():
        if (remaining := settled(roots, group[0]))[0] != circuit.false:
            cases[remaining] += group
        if len(cases) > _MOST_SWEEPS:
            raise Declined
    return cases


def _pattern_counters(
    circuit: Circuit, pool: Pool, size: int, rows: Sequence[Mask], columns: Sequence[Mask]
) -> dict[Shape, Node]:
    """For each shape, a node that counts the rows which have it."""
    tests: dict[Shape, list[Node]] = defaultdict(list)
    for row in rows:
        copies = tuple(circuit.weight(pool, row & column) for column in columns)
        tally = circuit.node("tally", (0, ((1, row),)))
        for count in range(1, min(size, sum(copies)) + 1):
            tests[copies, count].append(circuit.apply("=", tally, circuit.const(count)))
    return {shape: circuit.apply("+", *nodes) for shape, nodes in tests.items()}


def _ways_by_pattern(circuit: Circuit, width: int) -> Callable[[tuple[Shape, ...]], Counter[Counts]]:
    """A function from the shapes of the rows to the number of hands with each split."""

    @cache
    def ways(pattern: tuple[Shape, ...]) -> Counter[Counts]:
        if not pattern:
            return Counter({(0,) * width: 1})
        found, before, (copies, count) = Counter[Counts](), ways(pattern[:-1]), pattern[-1]
        for taken in _splits(count, copies):
            circuit.work.spend(len(before))
            choices = math.prod(map(math.comb, copies, taken))
            for split, hands in before.items():
                found[tuple(map(int.__add__, split, taken))] += hands * choices
        return found

    return ways
