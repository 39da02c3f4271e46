"""Score-based search over orderings of the variables.

Given an ordering, each variable takes its best parents from those before it, so no cycle can arise. Moving
one variable may then turn and replace many links at once, which crosses most of the valleys that stop a
search by single links. Restarts and random kicks cross others. Each variable draws on a few
candidates, which grow whenever its parents change.
"""

from __future__ import annotations

import math
from heapq import heappop, heappush
from itertools import combinations

import numpy as np

from ponder.analysis.discovery.graphs import Constraints, Graph, ancestors, members
from ponder.analysis.discovery.scores import Sample
from ponder.limits import MAX_LEARNT_CELLS
from ponder.runtime.progress import Advance

_FIRST_CANDIDATES, _NEW_CANDIDATES, _STAND_INS = 6, 2, 6
_KICKS, _FEWEST_KICKS = 0.25, 20  # for each variable, and in all
_MOVES_IN_A_KICK = 3
_RESTARTS = 3
_TIE = 1e-6
_UNTRIED: tuple[int, list[int]] = (0, [])


class _ParentSets:
    """The best parents for one variable among any of its `candidates`, by greedy growing and shrinking."""

    def __init__(self, sample: Sample, child: int, required: int, allowed: int) -> None:
        self.sample, self.child, self.required, self.allowed = sample, child, required, allowed
        self.candidates = 0
        self.scores = {required: sample.score(child, members(required))}
        self._tried: dict[int, tuple[int, list[int]]] = {}
        self._shrunk: dict[int, int] = {}
        self.closest = self.additions(required, allowed)

    def additions(self, parents: int, among: int) -> list[int]:
        """Each further parent that raises the score, as a bit, the best first."""
        tried, found = self._tried.get(parents) or (parents, [])
        if among & ~tried:
            listed, sizes, scores = members(parents), self.sample.size_list, self.scores
            cells = math.prod([sizes[parent] for parent in listed]) * sizes[self.child]
            # No parent can make up for a penalty that is greater than the whole of the present loss.
            unit, now = self.sample.penalty * max(cells - cells // sizes[self.child], 1), scores[parents]
            most = min(-now / unit, MAX_LEARNT_CELLS / cells)
            if others := [other for other in members(among & ~tried) if sizes[other] <= most]:
                for other, score in zip(others, self.sample.scores(self.child, listed, others)):
                    if score > now + _TIE and scores.setdefault(parents | 1 << other, score) > now + _TIE:
                        found.append(1 << other)
                found.sort(key=lambda bit: -scores[parents | bit])
            self._tried[parents] = tried | among, found
        return found

    def _shrink(self, parents: int) -> int:
        best = parents
        for other in members(parents & ~self.required):
            if (fewer := parents ^ 1 << other) not in self.scores:
                self.scores[fewer] = self.sample.score(self.child, members(fewer))
            best = fewer if self.scores[fewer] > self.scores[best] + _TIE else best
        self._shrunk[parents] = best
        return best

    def best(self, before: int) -> int:
        """The parents, if they must come from `before`."""
        parents, candidates = self.required, self.candidates
        before &= candidates
        while True:
            tried, found = self._tried.get(parents, _UNTRIED)
            for bit in self.additions(parents, candidates) if before & ~tried else found:
                if bit & before:
                    parents |= bit
                    break
            else:
                fewer = self._shrunk[parents] if parents in self._shrunk else self._shrink(parents)
                if fewer == parents:
                    return parents
                parents = fewer


class _BestScores(dict[int, float]):
    """The score of a variable's best parents among each set of its candidates."""

    def __init__(self, family: _ParentSets) -> None:
        self.family = family

    def __missing__(self, before: int) -> float:
        score = self[before] = self.family.scores[self.family.best(before)]
        return score


class _Ordering:
    """An ordering that respects the required links, and the moves that improve it."""

    def __init__(self, families: list[_ParentSets], rng: np.random.Generator) -> None:
        self.families, self.rng, count = families, rng, len(families)
        self._widened: set[tuple[int, int]] = set()
        self.near: list[set[int]] = [set() for _ in families]
        for child, family in enumerate(families):
            for other in members(sum(family.closest[:_FIRST_CANDIDATES]) | family.required):
                self.introduce(child, other)
        self.best, self.bits = list(map(_BestScores, families)), [1 << each for each in range(count)]
        # `before[place]` has a bit for each variable that stands before that place.
        self.order, self.place, self.before = _greedy_order(families, rng), [0] * count, [0] * (count + 1)
        self._number(0, count - 1)

    def _number(self, first: int, last: int) -> None:
        for at, variable in enumerate(self.order[first : last + 1], first):
            self.place[variable] = at
            self.before[at + 1] = self.before[at] | self.bits[variable]

    def introduce(self, one: int, other: int) -> bool:
        """Make each a candidate parent of the other. False if they were already."""
        if one == other or other in self.near[one]:
            return False
        for child, parent in ((one, other), (other, one)):
            self.near[child].add(parent)
            self.families[child].candidates |= self.families[child].allowed & 1 << parent
        return True

    def parents(self, variable: int) -> int:
        return self.families[variable].best(self.before[self.place[variable]])

    def _places(self, variable: int) -> tuple[list[tuple[float, int]], float]:
        """Each place that the variable may move to, with the score there; and the score where it is.

        Only passing a candidate changes anything, and the scores leave out a constant.
        """
        family, own, here = self.families[variable], self.best[variable], self.place[variable]
        bit, passed, others = self.bits[variable], 0, 0.0
        places = [(now := own[0], 0)]
        for at in sorted(map(self.place.__getitem__, self.near[variable])):
            other = self.families[child := self.order[at]]
            if other.required & bit:
                break
            if family.required and family.required >> child & 1:
                places.clear()
            passed |= self.bits[child]
            before, theirs = self.before[at] & other.candidates, self.best[child]
            others += theirs[before & ~bit] - theirs[before | bit]
            places.append((score := others + own[passed], at + (at < here)))
            if at < here:
                now = score
        return places, now

    def _move(self, variable: int, place: int) -> list[int]:
        here = self.place[variable]
        first, last = sorted((here, place))
        touched = [variable, *[each for each in self.near[variable] if first <= self.place[each] <= last]]
        old = list(map(self.parents, touched))
        self.order.insert(place, self.order.pop(here))
        self._number(first, last)
        return self._changed(touched, old)

    def _changed(self, touched: list[int], old: list[int]) -> list[int]:
        """The variables whose parents are no longer the `old` ones, with both sets of parents."""
        changed = 0
        for each, parents in zip(touched, old):
            if (new := self.parents(each)) != parents:
                changed |= 1 << each | new | parents
        return members(changed)

    def climb(self, waiting: list[int]) -> float:
        """Move each variable to its best place until none gains, and return the gain."""
        queue, gain = dict.fromkeys(waiting), 0.0
        while queue:
            del queue[variable := next(iter(queue))]
            places, now = self._places(variable)
            score, place = max(places)
            if score > now + _TIE:
                gain += score - now
                queue |= dict.fromkeys(self._move(variable, place))
        return gain

    def kick(self, variable: int) -> None:
        """Move a variable and some of its relatives anywhere, climb, and go back if that ended lower."""
        saved, gain, changed = (self.order[:], self.place[:], self.before[:]), 0.0, list[int]()
        for _ in range(_MOVES_IN_A_KICK):
            places, now = self._places(variable)
            score, place = places[int(self.rng.random() * len(places))]
            gain += score - now
            changed += self._move(variable, place)
            variable = changed[int(self.rng.random() * len(changed))] if changed else variable
        if gain + self.climb(changed[::-1]) < -_TIE:
            self.order, self.place, self.before = saved

    def restart(self, order: list[int]) -> None:
        """Climb from another ordering, and keep the better of the two."""
        saved, score = (self.order, self.place[:], self.before[:]), self._total()
        old = list(map(self.parents, order))
        self.order = order
        self._number(0, len(order) - 1)
        self.climb(self._changed(order, old))
        if self._total() < score - _TIE:
            self.order, self.place, self.before = saved

    def _total(self) -> float:
        return sum(family.scores[self.parents(family.child)] for family in self.families)

    def widen(self) -> list[int]:
        """Give each variable more candidates: the best further parents among all, the other parents of its
        children, and whatever could stand in for a parent. Return those that got any."""
        fresh = []
        for child, family in enumerate(self.families):
            if (child, bits := self.parents(child)) in self._widened:
                continue
            self._widened.add((child, bits))
            parents = members(bits)
            better = family.additions(bits, family.allowed)
            found = better[:_NEW_CANDIDATES] + [b for b in better if b & self.before[self.place[child]]][:1]
            found += [bit for parent in parents for bit in self.families[parent].closest[:_STAND_INS]]
            pairs = [*combinations(parents, 2), *((child, bit.bit_length() - 1) for bit in found)]
            fresh += [each for pair in pairs if self.introduce(*pair) for each in pair]
        return fresh


def _greedy_order(families: list[_ParentSets], rng: np.random.Generator) -> list[int]:
    """The ordering that comes of adding the best link that makes no cycle, until none gains."""
    graph, offers = [family.required for family in families], list[tuple[float, float, int, int, int]]()

    def offer(family: _ParentSets) -> None:
        parents = graph[family.child]
        for bit in family.additions(parents, family.candidates):
            loss = round(family.scores[parents] - family.scores[parents | bit], 5)
            heappush(offers, (loss, rng.random(), family.child, parents, bit))

    for family in families:
        offer(family)
    above = [ancestors(graph, variable) for variable in range(len(graph))]
    while offers:
        _, _, child, parents, bit = heappop(offers)
        if parents == graph[child] and not (added := above[bit.bit_length() - 1] | bit) >> child & 1:
            graph[child] |= bit
            above[child] |= added
            own = 1 << child
            above = [each | added if each & own else each for each in above]
            offer(families[child])
    return sorted(range(len(graph)), key=lambda variable: above[variable].bit_count())


def search(sample: Sample, constraints: Constraints, rng: np.random.Generator, advance: Advance) -> Graph:
    """The graph with the best score that was found. `advance` is told shares of the work, which sum to 1."""
    families, count = [], len(sample.sizes)
    for child, (required, allowed) in enumerate(zip(*constraints)):
        families.append(_ParentSets(sample, child, required, allowed))
        advance(0.2 / count)
    ordering = _Ordering(families, rng)

    def settle() -> None:
        waiting = ordering.order
        while waiting:
            ordering.climb(waiting)
            waiting = ordering.widen()
        advance(0.2)

    settle()
    for _ in range(_RESTARTS):
        ordering.restart(_greedy_order(families, rng))
        advance(0.2 / _RESTARTS)
    kicks = max(round(_KICKS * count), _FEWEST_KICKS)
    for variable in np.resize(rng.permutation(count), kicks).tolist():
        ordering.kick(variable)
        advance(0.2 / kicks)
    settle()
    return list(map(ordering.parents, range(count)))
