"""The graph of a Markov chain, and its linear equations in exact fractions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import TypeVar

from ponder.core.numbers.rationals import bit_length

Key = TypeVar("Key", bound=Hashable)


def reachable(successors: Mapping[Key, Iterable[Key]], sources: Iterable[Key]) -> dict[Key, None]:
    found = dict.fromkeys(stack := list(sources))
    while stack:
        fresh = [state for state in successors.get(stack.pop(), ()) if state not in found]
        found.update(dict.fromkeys(fresh))
        stack += fresh
    return found


def transposed(rows: Mapping[Key, Mapping[Key, Fraction]]) -> dict[Key, dict[Key, Fraction]]:
    columns: dict[Key, dict[Key, Fraction]] = {state: {} for state in rows}
    for state, row in rows.items():
        for target, chance in row.items():
            columns[target][state] = chance
    return columns


def closed_classes(rows: Mapping[Key, Mapping[Key, Fraction]]) -> list[list[Key]]:
    """The sets of states that are never left, and in which each leads to every other."""
    columns, classes, settled = transposed(rows), [], set[Key]()
    for state in rows:
        while state not in settled:
            ahead, behind = reachable(rows, [state]), reachable(columns, [state])
            if beyond := [other for other in ahead if other not in behind]:
                state = beyond[-1]
            else:
                classes.append([other for other in rows if other in ahead])
                settled.update(behind)
    return classes


def solved(
    rows: Mapping[Key, Mapping[Key, Fraction]],
    constants: Mapping[Key, Fraction],
    spend: Callable[[float], None],
) -> dict[Key, Fraction]:
    """The x with x[s] = constants[s] + Σ rows[s][r] x[r], over the states that have a constant. The powers of
    that matrix must tend to 0. `spend` is told of the work, in about microseconds."""
    left = {s: {r: chance for r, chance in rows[s].items() if r in constants} for s in constants}
    values, readers = dict(constants), defaultdict[Key, set[Key]](set)
    for state, row in left.items():
        for other in row:
            readers[other].add(state)
    done = set()
    for state, row in left.items():
        done.add(state)
        scale = 1 / (1 - row.pop(state, Fraction(0)))
        values[state] *= scale
        row.update({other: chance * scale for other, chance in row.items()})
        spend((len(row) + 1) * len(readers[state]) * (4 + (bit_length(scale) / 300) ** 2))
        for reader in readers[state] - done:
            share = left[reader].pop(state)
            values[reader] += share * values[state]
            for other, chance in row.items():
                left[reader][other] = left[reader].get(other, 0) + share * chance
                readers[other].add(reader)
    for state, row in reversed(left.items()):
        values[state] += sum(chance * values[other] for other, chance in row.items())
    return values
