"""Binary decision diagrams with complemented edges: building them, and the two passes that weigh them.

An edge is twice the number of a node, plus 1 if it is complemented. Node 0 is the constant true. The next
nodes stand for the events, and only hold their probabilities. Each later one tests the variable of some
level, and comes after its children. The `sources` of the levels are edges: an event's, or a module's diagram.

Every edge has a probability of its own, so nothing is subtracted.
"""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import Floats, Integers, Numbers
from ponder.runtime.jit import Function, compiled, inline_kernel, lean_kernel, pays

LEVEL, LOW, HIGH, NEXT = range(4)  # the columns of a node, of which the last chains it into a bucket
NODES, DONE, DEPTH, STEPS = range(4)  # the entries of `progress`
TEST = -1  # as the first operand of an instruction
_UNKNOWN = -1
_WINDOW = 4095
_PLAIN_STEP = 1e-5  # seconds


class Store(NamedTuple):
    """The nodes of a diagram, and what is needed to go on building it.

    The `buckets` find a node by its contents. Each row of `cache` holds two edges and their conjunction,
    until another takes its place. A row of `stack` holds two edges that are being conjoined, their first
    level, and the result of the low case. The lengths of the first three are one power of two.
    """

    nodes: Integers
    buckets: Integers
    cache: Integers
    stack: Integers
    progress: Integers


def quickest(function: Function, steps: float) -> Function:
    """The kernel for a job of so many steps of a conjunction. Once one is compiled, all are."""
    return compiled(function) if pays(build, steps * _PLAIN_STEP) else function


@inline_kernel
def _bucket(level: int, low: int, high: int, count: int) -> int:
    """Near the newer child's, so that nodes which are made in turn touch the same memory."""
    mixed = (min(low, high) * 1_640_531_527 + level * 1_013_904_223) >> 16
    return ((max(low, high) >> 1) + (mixed & _WINDOW)) & (count - 1)


@inline_kernel
def _line(older: int, newer: int, count: int) -> int:
    return (((older * 1_640_531_527 + (newer & 1) * 1_013_904_223) >> 4) + (newer >> 1)) & (count - 1)


@inline_kernel
def _edge(nodes: Integers, buckets: Integers, progress: Integers, level: int, low: int, high: int) -> int:
    """The one edge to a test with these outcomes. No node's high edge is complemented."""
    if low == high:
        return low
    flip = high & 1
    low, high = low ^ flip, high ^ flip
    bucket = _bucket(level, low, high, len(buckets))
    node = int(buckets[bucket])
    while node:
        if nodes[node, LOW] == low and nodes[node, HIGH] == high and nodes[node, LEVEL] == level:
            return 2 * node + flip
        node = int(nodes[node, NEXT])
    node = int(progress[NODES])
    progress[NODES] = node + 1
    nodes[node, LEVEL], nodes[node, LOW], nodes[node, HIGH] = level, low, high
    nodes[node, NEXT], buckets[bucket] = buckets[bucket], node
    return 2 * node + flip


@inline_kernel
def _case(nodes: Integers, edge: int, level: int, side: int) -> int:
    return int(nodes[edge >> 1, side]) ^ (edge & 1) if nodes[edge >> 1, LEVEL] == level else edge


@inline_kernel
def _conjoin(store: Store, one: int, other: int, last_step: int) -> int:
    """The conjunction of two edges. If steps or nodes run out it is unknown, and the next call resumes."""
    nodes, buckets, cache, stack, progress = store
    depth, steps = int(progress[DEPTH]), int(progress[STEPS])
    if depth:
        one, other = int(stack[depth, 0]), int(stack[depth, 1])
    while True:
        one, other = min(one, other), max(one, other)
        line = _line(one, other, len(cache))
        if one == 0 or one == other:
            found = other
        elif one == 1 or one == other ^ 1:
            found = 1
        elif cache[line, 0] == one and cache[line, 1] == other:
            found = int(cache[line, 2])
        else:
            stack[depth, 0], stack[depth, 1] = one, other
            if steps >= last_step or progress[NODES] + depth + 1 >= len(nodes):
                progress[DEPTH], progress[STEPS] = depth, steps
                return _UNKNOWN
            level = int(min(nodes[one >> 1, LEVEL], nodes[other >> 1, LEVEL]))
            stack[depth, 2], stack[depth, 3] = level, _UNKNOWN
            one, other = _case(nodes, one, level, LOW), _case(nodes, other, level, LOW)
            depth, steps = depth + 1, steps + 1
            continue
        while depth and stack[depth - 1, 3] != _UNKNOWN:
            depth -= 1
            one, other = int(stack[depth, 0]), int(stack[depth, 1])
            found = _edge(nodes, buckets, progress, int(stack[depth, 2]), int(stack[depth, 3]), found)
            line = _line(one, other, len(cache))
            cache[line, 0], cache[line, 1], cache[line, 2] = one, other, found
        if not depth:
            progress[DEPTH], progress[STEPS] = 0, steps
            return found
        level, stack[depth - 1, 3] = int(stack[depth - 1, 2]), found
        one = _case(nodes, int(stack[depth - 1, 0]), level, HIGH)
        other = _case(nodes, int(stack[depth - 1, 1]), level, HIGH)


@lean_kernel
def build(store: Store, program: Integers, results: Integers, last_step: int) -> None:
    """Run the program from where it stopped, until it ends or the steps or nodes run out.

    An instruction is `TEST` and a level, or the two operands of a conjunction. An operand is twice the number
    of an earlier instruction, plus 1 for its negation. A row of `results` is an edge and the steps so far.
    """
    progress = store.progress
    while progress[DONE] < len(program) and progress[NODES] + 1 < len(store.nodes):
        first, second = int(program[progress[DONE], 0]), int(program[progress[DONE], 1])
        if first == TEST:
            found = _edge(store.nodes, store.buckets, progress, second, 1, 0)
        else:
            one = int(results[first >> 1, 0]) ^ (first & 1)
            other = int(results[second >> 1, 0]) ^ (second & 1)
            found = _conjoin(store, one, other, last_step)
        if found == _UNKNOWN:
            return
        results[progress[DONE], 0], results[progress[DONE], 1] = found, progress[STEPS]
        progress[DONE] += 1


@lean_kernel
def move(old: Store, new: Store, first: int) -> None:
    """Fill an empty store from another, whose tests start at the node `first`."""
    for node in range(old.progress[NODES]):
        level, low, high = int(old.nodes[node, LEVEL]), int(old.nodes[node, LOW]), int(old.nodes[node, HIGH])
        new.nodes[node, LEVEL], new.nodes[node, LOW], new.nodes[node, HIGH] = level, low, high
        if node >= first:
            bucket = _bucket(level, low, high, len(new.buckets))
            new.nodes[node, NEXT], new.buckets[bucket] = new.buckets[bucket], node
    for row in range(len(old.cache)):
        one, other = int(old.cache[row, 0]), int(old.cache[row, 1])
        if one:
            line = _line(one, other, len(new.cache))
            new.cache[line, 0], new.cache[line, 1], new.cache[line, 2] = one, other, old.cache[row, 2]


@lean_kernel
def weigh(
    nodes: Integers, sources: Integers, values: Numbers, is_known: Integers, stack: Integers, root: int
) -> None:
    """Put in `values` the probabilities of both edges of a node, and of each node that those need."""
    stack[0], depth = root, 1 - int(is_known[root])
    while depth:
        node = int(stack[depth - 1])
        source, low, high = int(sources[nodes[node, LEVEL]]), int(nodes[node, LOW]), int(nodes[node, HIGH])
        needed = high if is_known[low >> 1] else low
        needed = needed if is_known[source >> 1] else source
        if is_known[needed >> 1]:
            values[2 * node] = values[source] * values[high] + values[source ^ 1] * values[low]
            values[2 * node + 1] = values[source] * values[high ^ 1] + values[source ^ 1] * values[low ^ 1]
            is_known[node], depth = 1, depth - 1
        else:
            stack[depth], depth = needed >> 1, depth + 1


@inline_kernel
def _pass_over(skipped: Numbers, start: int, stop: int, weight: float) -> None:
    """Add a weight to a range of levels. Entry i of `skipped` stands for entries 2i and 2i + 1."""
    start, stop = start + len(skipped) // 2, stop + len(skipped) // 2
    while start < stop:
        if start & 1:
            skipped[start] += weight
        if stop & 1:
            skipped[stop - 1] += weight
        start, stop = (start + 1) >> 1, stop >> 1


@lean_kernel
def differentiate(
    nodes: Integers, sources: Integers, modules: Integers, values: Numbers, slopes: Numbers, skipped: Numbers
) -> None:
    """The reverse pass. It starts with a slope of 1 at the root. In the end the slope of each edge of an
    event is the probability of the root, given that edge.

    A row of `modules` is a first level, the level after the last, and an edge. A path that passes over a
    level counts for both of its states.
    """
    node = len(nodes) - 1
    for module in range(len(modules) - 1, -1, -1):
        start, stop, root = int(modules[module, 0]), int(modules[module, 1]), int(modules[module, 2])
        entering = slopes[root] * values[root] + slopes[root ^ 1] * values[root ^ 1]
        _pass_over(skipped, start, min(int(nodes[root >> 1, LEVEL]), stop), entering)
        while start <= nodes[node, LEVEL] < stop:
            level, holds, fails = int(nodes[node, LEVEL]), slopes[2 * node], slopes[2 * node + 1]
            for side in range(LOW, HIGH + 1 if holds or fails else LOW):
                child, source = int(nodes[node, side]), int(sources[level]) ^ int(side == LOW)
                slope = holds * values[child] + fails * values[child ^ 1]
                slopes[source] += slope
                slopes[child] += holds * values[source]
                slopes[child ^ 1] += fails * values[source]
                _pass_over(
                    skipped, level + 1, min(int(nodes[child >> 1, LEVEL]), stop), slope * values[source]
                )
            node -= 1
        for level in range(start, stop):
            entry = level + len(skipped) // 2
            while entry:
                slopes[sources[level]] += skipped[entry]
                slopes[sources[level] ^ 1] += skipped[entry]
                entry >>= 1


@lean_kernel
def share_out(gates: Integers, inputs: Integers, live: Floats, weights: Floats, order: Integers) -> None:
    """Fill `order` with the variables, the heaviest first. A gate shares its weight among those of its
    inputs that still have a variable below them, which `live` counts. It says how many inputs each variable
    counts as."""
    count = len(order)
    for place in range(count):
        for node in range(len(live)):
            weights[node], live[node] = 0, live[node] if node < count else 0
        for wire in range(len(gates)):
            live[gates[wire]] += live[inputs[wire]] if inputs[wire] < count else min(live[inputs[wire]], 1)
        weights[len(live) - 1] = 1
        for wire in range(len(gates) - 1, -1, -1):
            if live[inputs[wire]]:
                weights[inputs[wire]] += weights[gates[wire]] / live[gates[wire]]
        best = -1
        for node in range(count):
            if live[node] and (best < 0 or weights[node] > weights[best]):
                best = node
        order[place], live[best] = best, 0
