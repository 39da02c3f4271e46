"""Directed acyclic graphs over numbered variables, and what a user may demand of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

Link = tuple[int, int]
Graph = list[int]  # the parents of each variable, as the bits of a number


class Constraints(NamedTuple):
    """The parents that each variable must have, and those that it may have."""

    required: Graph
    allowed: Graph


@lru_cache(1 << 14)
def members(bits: int) -> list[int]:
    """The variables in a set. The list is shared, so it must not be changed."""
    found = []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found


def links_of(graph: Graph) -> Iterator[Link]:
    return ((parent, child) for child, parents in enumerate(graph) for parent in members(parents))


def ancestors(graph: Graph, variable: int) -> int:
    found, fresh = 0, graph[variable]
    while fresh:
        found |= fresh
        for parent in members(fresh):
            fresh |= graph[parent]
        fresh &= ~found
    return found


def reversible_links(graph: Graph, fixed: Collection[Link] = ()) -> set[Link]:
    """The links that point the other way in some equivalent graph which keeps the `fixed` ones.

    The links of v-structures are compelled, and Meek's four rules give the rest.
    """
    near = [set(members(parents)) for parents in graph]
    for parent, child in links_of(graph):
        near[parent].add(child)
    loose = {(a, b) for a, b in links_of(graph) if set(members(graph[b])) - {a} <= near[a]} - set(fixed)

    def is_compelled(a: int, b: int) -> bool:
        into_a, into_b = ({c for c in members(graph[end]) if (c, end) not in loose} for end in (a, b))
        beside = {c for c in near[a] if (a, c) in loose or (c, a) in loose} - {b}
        return (
            bool(into_a - near[b])
            or any(graph[c] >> a & 1 and (a, c) not in loose for c in into_b)
            or any(d not in near[c] for c, d in combinations(beside & into_b, 2))
            or any(
                graph[d] >> c & 1 and (c, d) not in loose for d in into_b & near[a] for c in beside - near[b]
            )
        )

    while compelled := {link for link in loose if is_compelled(*link)}:
        loose -= compelled
    return loose
