"""A greedy elimination order, in time proportional to the links of the graph that it fills in."""

from __future__ import annotations

import math
from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import (
    NONE,
    Floats,
    Heap,
    Integers,
    filled,
    filled_floats,
    floats,
    integers,
    rescore,
    start_tournament,
    unsigned,
)
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.runtime.jit import inline_kernel, kernel

# The roles of variables, in the order in which they are eliminated.
SUMMED, MAXIMISED, KEPT = range(3)

HOPELESS_BITS = 100  # an order is given up at a table of 2 ** this many cells
_LATER = 1e60
_CLEAN, _STALE, _GONE = range(3)


class Heuristic(NamedTuple):
    """The variable of least score goes next. Its score is its own handicap times the sum of `per_fill` for
    each link that its elimination adds, `per_bit` for each doubling of its table, and `any_fill` if it adds
    a link at all. If `weighted`, a link counts as the product of the sizes of its ends."""

    per_fill: float
    per_bit: float
    any_fill: float
    weighted: bool


MIN_WEIGHT = Heuristic(0.0, 1.0, 0.0, False)
MIN_FILL = Heuristic(1.0, 0.1, 0.0, True)


class Order(NamedTuple):
    """The variables that have several possible states: `summed` summed ones, then maximised ones up to
    `eliminated`, then kept ones.

    No table has more than `width` of them. The width is NONE if the order was given up.
    """

    variables: Integers
    summed: int
    eliminated: int
    width: int


class _Graph(NamedTuple):
    """Variables are linked if they share a table. Each has a chain of links, from `heads` through `nexts`,
    that lead to `ends`; `pairs` is a hash set of the same links.

    `around` sums the `weights` of a variable's neighbours, `table_bits` their `bits` and its own, and `fill`
    weighs the missing links between them; weights are 0 if the heuristic has no use for that. `stale` lists
    the variables whose scores are out of date.
    """

    heads: Integers
    nexts: Integers
    ends: Integers
    pairs: Integers
    degrees: Integers
    weights: Integers
    around: Integers
    fill: Integers
    bits: Floats
    table_bits: Floats
    status: Integers
    stale: Integers
    counts: Integers


_LINKS, _STALE_COUNT = range(2)  # the entries of `counts`


@kernel
def find_order(
    heap: Heap, problem: Subproblem, roles: Integers, heuristic: Heuristic, handicaps: Floats
) -> Order:
    count, links = len(problem.sizes), 16
    for leaf in range(len(problem.factors)):
        links += (problem.stops[leaf] - problem.starts[leaf]) ** 2
    room = 64
    while room < min(2 * links, count * count):
        room *= 2
    variables = integers(heap, count)
    while True:
        graph = _Graph(
            filled(heap, count, NONE),
            integers(heap, room),
            integers(heap, room),
            filled(heap, room, NONE),
            filled(heap, count, 0),
            integers(heap, count),
            filled(heap, count, 0),
            filled(heap, count, 0),
            floats(heap, count),
            floats(heap, count),
            integers(heap, count),
            integers(heap, count),
            filled(heap, 2, 0),
        )
        scores, winners = filled_floats(heap, count + 1, math.inf), filled(heap, 2 * count + 2, 0)
        _link_leaves(graph, problem, heuristic)
        done, width = _eliminate_all(graph, roles, heuristic, handicaps, scores, winners, variables)
        if graph.counts[_LINKS] < room:
            summed, eliminated, listed = _list_rest(graph, roles, variables, done)
            width = NONE if done < eliminated else max(width, listed - eliminated)
            return Order(variables[:listed], summed, eliminated, width)
        room *= 4


@inline_kernel
def _link_leaves(graph: _Graph, problem: Subproblem, heuristic: Heuristic) -> None:
    needs_fill = heuristic.per_fill + heuristic.any_fill > 0
    for variable in range(len(problem.sizes)):
        size = problem.sizes[variable]
        graph.weights[variable] = (size if heuristic.weighted else 2) * needs_fill
        graph.bits[variable] = graph.table_bits[variable] = 1.0 if size <= 2 else math.log2(size)
        graph.status[variable] = _CLEAN if size > 1 else _GONE
        _touch(graph, variable)
    for leaf in range(len(problem.factors)):
        for index in range(problem.starts[leaf], problem.stops[leaf]):
            one = problem.scopes[index]
            if problem.sizes[one] > 1:
                for earlier in range(problem.starts[leaf], index):
                    if problem.sizes[problem.scopes[earlier]] > 1:
                        _link(graph, one, problem.scopes[earlier])


@inline_kernel
def _eliminate_all(
    graph: _Graph,
    roles: Integers,
    heuristic: Heuristic,
    handicaps: Floats,
    scores: Floats,
    winners: Integers,
    variables: Integers,
) -> tuple[int, int]:
    """List variables until none is left or the order is hopeless. Return their count and the widest table."""
    count, done, width = len(roles), 0, 1
    while count and graph.counts[_LINKS] < len(graph.ends):
        for index in range(graph.counts[_STALE_COUNT]):
            variable = graph.stale[index]
            graph.status[variable] = _CLEAN
            fill = graph.fill[variable]
            score = heuristic.per_fill * fill + heuristic.per_bit * graph.table_bits[variable]
            score = (score + heuristic.any_fill if fill else score) * handicaps[variable]
            if roles[variable] != SUMMED:
                score = (score + 1) * _LATER if roles[variable] == MAXIMISED else math.inf
            if done:
                rescore(scores, winners, count, variable, score)
            else:
                scores[variable] = score
        graph.counts[_STALE_COUNT] = 0
        if not done:
            start_tournament(scores, winners, count)
        best = winners[1]
        if scores[best] == math.inf or graph.table_bits[best] > HOPELESS_BITS:
            break
        variables[done] = best
        done, width = done + 1, max(width, graph.degrees[best] + 1)
        rescore(scores, winners, count, best, math.inf)
        _eliminate(graph, best)
    return done, width


@inline_kernel
def _eliminate(graph: _Graph, variable: int) -> None:
    """Link a variable's neighbours to each other, and remove it."""
    _drop_dead_links(graph, variable)
    graph.status[variable] = _STALE  # keeps it off the list
    link = graph.heads[variable]
    while link != NONE and (graph.fill[variable] > 0 or graph.weights[variable] == 0):
        later = graph.nexts[link]
        while later != NONE:
            _link(graph, graph.ends[link], graph.ends[later])
            later = graph.nexts[later]
        link = graph.nexts[link]
    graph.status[variable] = _GONE
    weight, link = graph.weights[variable], graph.heads[variable]
    while link != NONE:
        neighbour = graph.ends[link]
        graph.around[neighbour] -= weight
        shared = graph.around[variable] - graph.weights[neighbour]
        graph.fill[neighbour] -= weight * (graph.around[neighbour] - shared)
        graph.table_bits[neighbour] -= graph.bits[variable]
        graph.degrees[neighbour] -= 1
        _touch(graph, neighbour)
        link = graph.nexts[link]


@inline_kernel
def _link(graph: _Graph, one: int, other: int) -> None:
    """Add a link, if it is missing and there is room."""
    slot = _slot(graph, one, other)
    if graph.pairs[slot] != NONE or graph.counts[_LINKS] == len(graph.ends):
        return
    shared = _close_triangles(graph, one, other) if graph.weights[one] else 0
    graph.pairs[slot] = _key(one, other)
    for start, end in ((one, other), (other, one)):
        graph.fill[start] += graph.weights[end] * (graph.around[start] - shared)
        graph.around[start] += graph.weights[end]
        graph.table_bits[start] += graph.bits[end]
        graph.degrees[start] += 1
        link = graph.counts[_LINKS]
        graph.ends[link], graph.nexts[link], graph.heads[start] = end, graph.heads[start], link
        graph.counts[_LINKS] += 1


@inline_kernel
def _close_triangles(graph: _Graph, one: int, other: int) -> int:
    """Take a new link off the fill of the common neighbours of its ends, and sum their weights."""
    if graph.degrees[other] < graph.degrees[one]:
        one, other = other, one
    _drop_dead_links(graph, one)
    shared, link = 0, graph.heads[one]
    while link != NONE:
        neighbour = graph.ends[link]
        if graph.pairs[_slot(graph, neighbour, other)] != NONE:
            shared += graph.weights[neighbour]
            graph.fill[neighbour] -= graph.weights[one] * graph.weights[other]
            _touch(graph, neighbour)
        link = graph.nexts[link]
    return shared


@inline_kernel
def _drop_dead_links(graph: _Graph, variable: int) -> None:
    link, previous = graph.heads[variable], NONE
    while link != NONE:
        if graph.status[graph.ends[link]] != _GONE:
            previous = link
        elif previous == NONE:
            graph.heads[variable] = graph.nexts[link]
        else:
            graph.nexts[previous] = graph.nexts[link]
        link = graph.nexts[link]


@inline_kernel
def _key(one: int, other: int) -> int:
    return (min(one, other) << 31) + max(one, other)


@inline_kernel
def _slot(graph: _Graph, one: int, other: int) -> int:
    """Where in the hash set a link is, or would go."""
    key, mask = _key(one, other), len(graph.pairs) - 1
    slot = ((min(one, other) * 2654435761 ^ max(one, other) * 2246822519) >> 9) & mask
    while graph.pairs[slot] != key and graph.pairs[slot] != NONE:
        slot = (slot + 1) & mask
    return slot


@inline_kernel
def _touch(graph: _Graph, variable: int) -> None:
    if graph.status[unsigned(variable)] == _CLEAN:
        graph.status[variable] = _STALE
        graph.stale[graph.counts[_STALE_COUNT]] = variable
        graph.counts[_STALE_COUNT] += 1


@inline_kernel
def _list_rest(graph: _Graph, roles: Integers, variables: Integers, listed: int) -> tuple[int, int, int]:
    """Add the variables that are left. Return where the summed, the maximised and the kept ones end."""
    for role in range(KEPT + 1):
        for variable in range(len(roles)):
            if roles[variable] == role and graph.status[variable] != _GONE:
                variables[listed] = variable
                listed += 1
    summed = eliminated = 0
    for index in range(listed):
        summed += roles[variables[index]] == SUMMED
        eliminated += roles[variables[index]] != KEPT
    return summed, eliminated, listed
