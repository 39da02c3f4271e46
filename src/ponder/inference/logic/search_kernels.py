"""A model counter's search: split into cases, propagate, learn from conflicts, and remember components.

A literal is twice a variable, plus 1 for its negation, and variables start at 1. The search leaves a trace,
in which a component is the sum of its two cases, and a case is the product of its items.
"""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import Floats, Integers
from ponder.runtime.jit import inline_kernel, lean_kernel

DEPTH, ASSIGNED, PROPAGATED, STORED, LEARNT, PARTS, NODES, ITEMS, STAMP, WORK, CONFLICTS, PHASE = range(12)
OPENING, SOLVING, FAILED, FINISHED = range(4)  # the phases
START, STOP, KEY, CHECK, NODE = range(5)  # the columns of a part. A node has its cases in the first two
PART, DECISION, TRAIL, FIRST_PART, NEXT_PART, REST, OLD_NODES, OLD_ITEMS, FIRST_CASE = range(9)  # of a frame
UNTRIED, NO_CASE = -2, -1
HEADER = (
    3  # a clause is its length, the next clause that watches each of its first two literals, and then those
)
_CONFLICTS_PER_HALVING, _BUMP = 256, 10.0


class Search(NamedTuple):
    """`clauses` holds the given clauses and then the learnt ones. `watches` has the first clause to watch
    each literal, and `mentions[first_mention[v]:first_mention[v + 1]]` are the given clauses of a variable.

    A part is a component that waits or is being solved: a range of `order`, and a key of two words, which
    combine the `keys` of its variables and shortened clauses. `nodes` are the components that are solved,
    chained into `buckets` by their last column. A case is a count in `items`, followed by that many literals,
    free variables and nodes, which are numbered in that order.
    """

    state: Integers
    clauses: Integers
    watches: Integers
    first_mention: Integers
    mentions: Integers
    holds: Integers
    levels: Integers
    reasons: Integers
    trail: Integers
    stamps: Integers
    clause_stamps: Integers
    order: Integers
    queue: Integers
    scores: Floats
    activity: Floats
    keys: Integers
    frames: Integers
    parts: Integers
    nodes: Integers
    buckets: Integers
    items: Integers


@inline_kernel
def _assign(s: Search, literal: int, reason: int) -> None:
    s.holds[literal], s.levels[literal >> 1], s.reasons[literal >> 1] = 1, s.state[DEPTH], reason
    s.trail[s.state[ASSIGNED]] = literal
    s.state[ASSIGNED] += 1


@lean_kernel
def _propagate(s: Search) -> int:
    """Assign what the clauses force. The result is a clause that fails, or 0."""
    state, clauses, watches, holds = s.state, s.clauses, s.watches, s.holds
    while state[PROPAGATED] < state[ASSIGNED]:
        false = s.trail[state[PROPAGATED]] ^ 1
        state[PROPAGATED] += 1
        clause, link = watches[false], 0
        while clause:
            side = int(clauses[clause + HEADER] != false)
            following, other = clauses[clause + 1 + side], clauses[clause + HEADER + 1 - side]
            place, stop = clause + HEADER + 2, clause + HEADER + (0 if holds[other] else clauses[clause])
            while place < stop and holds[clauses[place] ^ 1]:
                place += 1
            state[WORK] += place - clause
            if place < stop:
                literal = clauses[place]
                clauses[place], clauses[clause + HEADER + side] = false, literal
                clauses[clause + 1 + side], watches[literal] = watches[literal], clause
                if link:
                    clauses[link] = following
                else:
                    watches[false] = following
            elif holds[other ^ 1]:
                return clause
            else:
                link = clause + 1 + side
                if not holds[other]:
                    _assign(s, other, clause)
            clause = following
    return 0


@lean_kernel
def _learn(s: Search, clause: int) -> None:
    """Resolve a failed clause until one literal of the present level is left, and store the result."""
    state, clauses, stamps = s.state, s.clauses, s.stamps
    state[STAMP] += 1
    new, size, open_count, place, last = state[STORED], 1, 0, state[ASSIGNED], 0
    first = new + HEADER
    while not last or open_count:
        for at in range(clause + HEADER, clause + HEADER + clauses[clause]):
            variable = clauses[at] >> 1
            if stamps[variable] != state[STAMP] and s.levels[variable]:
                stamps[variable] = state[STAMP]
                s.activity[variable] += _BUMP
                if s.levels[variable] == state[DEPTH]:
                    open_count += 1
                else:
                    clauses[first + size] = clauses[at]
                    if s.levels[variable] > s.levels[clauses[first + 1] >> 1]:  # the latest is watched
                        clauses[first + size], clauses[first + 1] = clauses[first + 1], clauses[at]
                    size += 1
        place -= 1
        while stamps[s.trail[place] >> 1] != state[STAMP]:
            place -= 1
        last, open_count = s.trail[place], open_count - 1
        clause = s.reasons[last >> 1]
    clauses[new], clauses[first] = size, last ^ 1
    for side in range(2 if size > 1 else 0):
        clauses[new + 1 + side], s.watches[clauses[first + side]] = s.watches[clauses[first + side]], new
    state[LEARNT], state[STORED] = new, first + size
    state[CONFLICTS] += 1
    if state[CONFLICTS] % _CONFLICTS_PER_HALVING == 0:
        for variable in range(len(s.activity)):
            s.activity[variable] /= 2


@lean_kernel
def _decompose(s: Search, start: int, stop: int) -> int:
    """Push the components of a range of `order`. They move to its front, and the result is where they end."""
    state, clauses, holds, stamps, queue, keys = s.state, s.clauses, s.holds, s.stamps, s.queue, s.keys
    state[STAMP] += 1
    stamp, end, rest, work = state[STAMP], start, stop, 0
    for seed in s.order[start:stop]:
        if stamps[seed] == stamp:
            continue
        first, head, key, check = end, end, 0, 0
        if not holds[2 * seed] and not holds[2 * seed + 1]:
            stamps[seed], queue[end], s.scores[seed], end = stamp, seed, 0, end + 1
        while head < end:
            variable, head = queue[head], head + 1
            key, check = key ^ keys[variable, 0], check ^ keys[variable, 1]
            for mention in range(s.first_mention[variable], s.first_mention[variable + 1]):
                clause, work = s.mentions[mention], work + 3
                if s.clause_stamps[clause] == stamp:
                    continue
                s.clause_stamps[clause], is_met, is_shortened = stamp, 0, 0
                for at in range(clause + HEADER, clause + HEADER + clauses[clause]):
                    is_met, is_shortened = is_met | holds[clauses[at]], is_shortened | holds[clauses[at] ^ 1]
                if is_shortened and not is_met:
                    key, check = key ^ keys[len(stamps) + clause, 0], check ^ keys[len(stamps) + clause, 1]
                for at in range(clause + HEADER, clause + HEADER + (0 if is_met else clauses[clause])):
                    other = clauses[at] >> 1
                    if not holds[clauses[at] ^ 1]:
                        if stamps[other] != stamp:
                            stamps[other], queue[end], s.scores[other], end = stamp, other, 0, end + 1
                        s.scores[other] += 1
        if end - first > 1:
            part = s.parts[state[PARTS]]
            part[START], part[STOP], part[KEY], part[CHECK] = first, end, key, check
            state[PARTS] += 1
        else:
            end, rest = first, rest - 1
            queue[rest] = seed
    for place in range(start, stop):
        s.order[place] = queue[place]
    state[WORK] += work + stop - start
    return end


@lean_kernel
def _open_case(s: Search) -> int:
    """Make the frame's decision, and find what is left to solve. The result is the next phase."""
    state, frame = s.state, s.frames[s.state[DEPTH]]
    frame[OLD_NODES], frame[OLD_ITEMS], state[PARTS] = state[NODES], state[ITEMS], frame[FIRST_PART]
    if state[DEPTH]:
        _assign(s, frame[DECISION], 0)
    # The last learnt clause may force a literal, although nothing that it watches has changed.
    learnt, unrefuted, forced = state[LEARNT], 0, 0
    for at in range(learnt + HEADER, learnt + HEADER + s.clauses[learnt]):
        if not s.holds[s.clauses[at] ^ 1]:
            unrefuted, forced = unrefuted + 1, s.clauses[at]
    if learnt and not unrefuted:
        return FAILED
    if unrefuted == 1 and not s.holds[forced]:
        _assign(s, forced, learnt)
    conflict = _propagate(s)
    if conflict:
        if state[DEPTH]:
            _learn(s, conflict)
        return FAILED
    frame[REST] = _decompose(s, s.parts[frame[PART], START], s.parts[frame[PART], STOP])
    frame[NEXT_PART] = frame[FIRST_PART]
    return SOLVING


@lean_kernel
def _take_part(s: Search) -> int:
    """Look up the frame's next component, or else start a frame for it."""
    state, place = s.state, s.frames[s.state[DEPTH], NEXT_PART]
    part = s.parts[place]
    s.frames[state[DEPTH], NEXT_PART] += 1
    node = s.buckets[part[KEY] & (len(s.buckets) - 1)]
    while node and (s.nodes[node, KEY] != part[KEY] or s.nodes[node, CHECK] != part[CHECK]):
        node = s.nodes[node, NODE]
    if node:
        part[NODE] = node
        return SOLVING
    best = s.order[part[START]]
    for variable in s.order[part[START] : part[STOP]]:
        if s.scores[variable] + s.activity[variable] > s.scores[best] + s.activity[best]:
            best = variable
    state[DEPTH] += 1
    frame = s.frames[state[DEPTH]]
    frame[PART], frame[DECISION], frame[TRAIL] = place, 2 * best, state[ASSIGNED]
    frame[FIRST_PART], frame[FIRST_CASE] = state[PARTS], UNTRIED
    return OPENING


@lean_kernel
def _close_case(s: Search, has_failed: bool) -> int:
    """Write the frame's case into the trace, and go on to its other case or to the frame before."""
    state, frame, variables = s.state, s.frames[s.state[DEPTH]], len(s.stamps)
    part, case = s.parts[frame[PART]], NO_CASE if has_failed else state[ITEMS]
    if has_failed:  # learnt clauses may have made the counts of its other components too small
        while state[NODES] > frame[OLD_NODES]:
            state[NODES] -= 1
            s.buckets[s.nodes[state[NODES], KEY] & (len(s.buckets) - 1)] = s.nodes[state[NODES], NODE]
        state[ITEMS] = frame[OLD_ITEMS]
    else:
        end = case + 1
        for variable in s.order[frame[REST] : part[STOP]]:
            literal = 2 * variable + s.holds[2 * variable + 1]
            s.items[end], end = literal if s.holds[literal] else 2 * variables + variable, end + 1
        for place in range(frame[FIRST_PART], state[PARTS]):
            s.items[end], end = 3 * variables + s.parts[place, NODE], end + 1
        s.items[case], state[ITEMS] = end - case - 1, end
    while state[ASSIGNED] > frame[TRAIL]:
        state[ASSIGNED] -= 1
        s.holds[s.trail[state[ASSIGNED]]] = 0
    state[PROPAGATED], state[PARTS] = state[ASSIGNED], frame[FIRST_PART]
    if frame[FIRST_CASE] == UNTRIED:
        frame[FIRST_CASE], frame[DECISION] = case, frame[DECISION] ^ 1
        return OPENING
    node, bucket = s.nodes[state[NODES]], part[KEY] & (len(s.buckets) - 1)
    node[START], node[STOP], node[KEY], node[CHECK] = frame[FIRST_CASE], case, part[KEY], part[CHECK]
    node[NODE], s.buckets[bucket], part[NODE] = s.buckets[bucket], state[NODES], state[NODES]
    state[NODES] += 1
    state[DEPTH] -= 1
    if state[DEPTH] < 0:
        return FINISHED
    return FAILED if has_failed and frame[FIRST_CASE] == NO_CASE else SOLVING


@lean_kernel
def advance(s: Search, last_work: int) -> None:
    """Search until it is finished, the work is spent, or the clauses, nodes or items may not have room."""
    state, spare = s.state, len(s.stamps) + HEADER + 1
    while state[PHASE] != FINISHED and state[WORK] < last_work:
        if (
            min(len(s.clauses) - state[STORED], len(s.nodes) - state[NODES], len(s.items) - state[ITEMS])
            < spare
        ):
            return
        if state[PHASE] == OPENING:
            state[PHASE] = _open_case(s)
        elif state[PHASE] == SOLVING and s.frames[state[DEPTH], NEXT_PART] < state[PARTS]:
            state[PHASE] = _take_part(s)
        else:
            state[PHASE] = _close_case(s, state[PHASE] == FAILED)
