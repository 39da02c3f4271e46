"""Score-based search over orderings of the variables.

Given an ordering, each variable takes its best parents from those before it, so no cycle can arise. Moving
one variable may then turn and replace many links at once, which crosses most of the valleys that stop a
search by single links. Random kicks cross others.
"""

from __future__ import annotations

import math
from itertools import accumulate
from operator import or_

import numpy as np

from ponder.analysis.discovery.graphs import Constraints, Graph, links_of, members
from ponder.analysis.discovery.scores import Sample
from ponder.analysis.discovery.trees import spanning_tree
from ponder.limits import MAX_LEARNT_CELLS
from ponder.runtime.progress import Advance

_FIRST_CANDIDATES = 6
_NEW_CANDIDATES = 2
_KICKS = 1.0  # for each variable
_TIE = 1e-6


class _ParentSets:
    """The best parents for one variable among any of its `candidates`, by greedy growing and shrinking."""

    def __init__(self, sample: Sample, child: int, required: int, allowed: int) -> None:
        self.sample, self.child, self.required, self.allowed = sample, child, required, allowed
        self.candidates = 0
        self._scores: dict[int, float] = {}
        self._tried: dict[int, tuple[int, list[tuple[float, int]]]] = {}
        self._best: dict[int, tuple[float, int]] = {}

    def score(self, parents: int) -> float:
        if parents not in self._scores:
            self._scores[parents] = self.sample.score(self.child, members(parents))
        return self._scores[parents]

    def additions(self, parents: int, among: int) -> list[tuple[float, int]]:
        """Each further parent that raises the score, as a bit with that score, the best first."""
        tried, found = self._tried.get(parents) or (parents, [])
        if among & ~tried:
            listed, sizes, now = members(parents), self.sample.size_list, self.score(parents)
            cells = math.prod(sizes[parent] for parent in listed) * sizes[self.child]
            # No parent can make up for a penalty that is greater than the whole of the present loss.
            unit = self.sample.penalty * max(cells - cells // sizes[self.child], 1)
            most = min(-now / unit, MAX_LEARNT_CELLS / cells)
            if others := [other for other in members(among & ~tried) if sizes[other] <= most]:
                scores = self.sample.scores(self.child, listed, others)
                for other, score in zip(others, scores):
                    if self._scores.setdefault(parents | 1 << other, score) > now + _TIE:
                        found.append((self._scores[parents | 1 << other], 1 << other))
                found.sort(reverse=True)
            self._tried[parents] = tried | among, found
        return found

    def best(self, before: int) -> tuple[float, int]:
        """The score and the parents, if they must come from `before`."""
        before &= self.candidates
        if before not in self._best:
            self._best[before] = self._climb(before)
        return self._best[before]

    def _climb(self, before: int) -> tuple[float, int]:
        parents = self.required
        while True:
            for _, bit in self.additions(parents, self.candidates):
                if bit & before:
                    parents |= bit
                    break
            else:
                optional = members(parents & ~self.required)
                score, fewer = max(
                    ((self.score(p), p) for p in (parents ^ 1 << o for o in optional)), default=(-math.inf, 0)
                )
                if score <= self.score(parents) + _TIE:
                    return self.score(parents), parents
                parents = fewer


class _Ordering:
    """An ordering that respects the required links, and the moves that improve it."""

    def __init__(self, families: list[_ParentSets], order: list[int], rng: np.random.Generator) -> None:
        self.families, self.rng = families, rng
        self.near = [set(members(family.required)) for family in families]
        for parent, child in links_of([family.required for family in families]):
            self.near[parent].add(child)
        self.arrange(order)

    def arrange(self, order: list[int]) -> None:
        self.order = order
        self.place = dict(zip(order, range(len(order))))
        self.before = [0, *accumulate([1 << variable for variable in order], or_)]

    def introduce(self, one: int, other: int) -> bool:
        """Make each a candidate parent of the other. False if they were already."""
        is_new = other not in self.near[one]
        for child, parent in ((one, other), (other, one)):
            self.near[child].add(parent)
            self.families[child].candidates |= self.families[child].allowed & 1 << parent
        return is_new

    def chosen(self, variable: int) -> tuple[float, int]:
        return self.families[variable].best(self.before[self.place[variable]])

    def _places(self, variable: int) -> tuple[list[tuple[float, int]], float]:
        """Each place that the variable may move to, with the score there; and the score where it is.

        Only passing a candidate changes anything, and the scores leave out a constant.
        """
        family, bit, here = self.families[variable], 1 << variable, self.place[variable]
        passed, others = 0, 0.0
        places = [(now := family.best(0)[0], 0)]
        for at in sorted(map(self.place.__getitem__, self.near[variable])):
            other, before = self.families[self.order[at]], self.before[at]
            if other.required & bit:
                break
            if family.required >> other.child & 1:
                places.clear()
            passed |= 1 << other.child
            others += other.best(before & ~bit)[0] - other.best(before | bit)[0]
            places.append((others + family.best(passed)[0], at + (at < here)))
            now = places[-1][0] if at < here else now
        return places, now

    def _move(self, variable: int, place: int) -> list[int]:
        """Return the variables whose parents changed, with those parents."""
        touched = [variable, *self.near[variable]]
        old = [self.chosen(each)[1] for each in touched]
        order = self.order.copy()
        order.insert(place, order.pop(self.place[variable]))
        self.arrange(order)
        changed = 0
        for each, parents in zip(touched, old):
            if (new := self.chosen(each)[1]) != parents:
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
        order, gain, changed = self.order, 0.0, list[int]()
        for _ in range(3):
            places, now = self._places(variable)
            score, place = places[int(self.rng.random() * len(places))]
            gain += score - now
            changed += self._move(variable, place)
            variable = changed[int(self.rng.random() * len(changed))] if changed else variable
        if gain + self.climb(changed[::-1]) < -_TIE:
            self.arrange(order)

    def widen(self) -> list[int]:
        """Try every variable as a further parent of each, and return those that got new candidates."""
        fresh = []
        for child, family in enumerate(self.families):
            parents = self.chosen(child)[1]
            better = family.additions(parents, family.allowed)
            earlier = [each for each in better if each[1] & self.before[self.place[child]]]
            pairs = [(child, bit.bit_length() - 1) for _, bit in better[:_NEW_CANDIDATES] + earlier[:1]]
            pairs += [(a, b) for a in members(parents) for b in members(parents) if a < b]
            fresh += [each for pair in pairs if self.introduce(*pair) for each in pair]
        return fresh


def search(sample: Sample, constraints: Constraints, rng: np.random.Generator, advance: Advance) -> Graph:
    """The graph with the best score that was found. `advance` is told shares of the work, which sum to 1."""
    families = [_ParentSets(sample, child, *each) for child, each in enumerate(zip(*constraints))]
    count, weights = len(families), np.full((len(families),) * 2, -np.inf)
    for child, family in enumerate(families):
        for score, bit in family.additions(family.required, family.allowed):
            weights[child, bit.bit_length() - 1] = score - family.score(family.required)
        advance(0.2 / count)
    ordering = _Ordering(families, spanning_tree(weights, constraints.required)[1], rng)
    for child, family in enumerate(families):
        for _, bit in family.additions(family.required, 0)[:_FIRST_CANDIDATES]:
            ordering.introduce(child, bit.bit_length() - 1)

    def settle() -> None:
        ordering.climb(ordering.order)
        while fresh := ordering.widen():
            ordering.climb(fresh)
        advance(0.2)

    settle()
    kicks = int(_KICKS * max(count, 20))
    for variable in rng.permutation(kicks).tolist():
        ordering.kick(variable % count)
        advance(0.4 / kicks)
    settle()
    return [ordering.chosen(child)[1] for child in range(count)]
