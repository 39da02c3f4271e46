"""A search for a relabelling that carries one coloured forest onto another.

Each node takes a colour from its own and its neighbours' until no class splits. Leaves that still look alike
are then matched by trial, and the colours are refined again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from ponder.errors import NotApplicable
from ponder.limits import MAX_SYMMETRY_WORK
from ponder.toolbox.automorphisms.maps import Leaf, Relabelling, relabelling
from ponder.toolbox.automorphisms.terms import ColouredTree, Forest, read_as_values

_LINKS_PER_ROUND = 10_000  # what a round costs in itself
Pairs = Sequence[tuple[int, int]]


class ColouredGraph:
    """Nodes are numbered leaves first, variables before states. `links` lead from a term to its parts."""

    def __init__(self, forest: Forest, extra: Iterable[ColouredTree] = (), keep_states: bool = False) -> None:
        terms = (*forest.terms, *extra)
        pinned = set(forest.free) if keep_states else read_as_values(terms)
        self.leaves = [Leaf(name) for name in forest.free]
        self.colours: list[Hashable] = []
        for name in forest.free:
            variable = forest.spec[name]
            self.colours.append((variable.kind, None if forest.states(name) else variable.states))
        self.links: list[tuple[int, int]] = []
        for place, name in enumerate(forest.free):
            for state in forest.states(name):
                self.links.append((place, len(self.leaves)))
                self.leaves.append(Leaf(name, state))
                self.colours.append(("state", state if name in pinned else None))
        self.node = {leaf: node for node, leaf in enumerate(self.leaves)}
        for term in terms:
            self._add(term)

    def _add(self, term: ColouredTree | Leaf) -> int:
        if isinstance(term, Leaf):
            return self.node[term]
        node = len(self.colours)
        self.colours.append(("term", term.colour))
        below = [self._add(part) for part in term.parts]
        self.links += [(node, part) for part in below]
        return node


def _mixed(numbers: np.ndarray) -> np.ndarray:
    for shift in (31, 29):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(0x9E3779B97F4A7C15)
    return numbers


class Matcher:
    """Two graphs side by side, the second numbered on from the first. All its searches share one budget."""

    def __init__(self, one: ColouredGraph, other: ColouredGraph) -> None:
        self.one, self.other, self.size = one, other, len(one.colours)
        self.work = 0
        palette: dict[Hashable, int] = {}
        colours = [palette.setdefault(colour, len(palette) + 1) for colour in one.colours + other.colours]
        own, others = (np.array(graph.links, np.intp).reshape(-1, 2) for graph in (one, other))
        self.above, self.below = np.concatenate([own, others + self.size]).T.copy()
        self.colours = self._refined(_mixed(np.array(colours, np.uint64)))

    def alike(self, leaf: Leaf) -> list[Leaf]:
        """The leaves that it may be possible to carry this one to."""
        if self.colours is None:
            return []
        same = self.colours[self.size :] == self.colours[self.one.node[leaf]]
        return [other for other, is_same in zip(self.other.leaves, same) if is_same]

    def find(self, wanted: Iterable[tuple[Leaf, Leaf]] = ()) -> Relabelling | None:
        """A relabelling that carries each first leaf to its second, and moves little else."""
        marks = [(self.one.node[old], self.other.node[new]) for old, new in wanted]
        pairs = self._search(self._marked(self.colours, marks))
        if pairs is None:
            return None
        return relabelling([(self.one.leaves[old], self.other.leaves[new]) for old, new in sorted(pairs)])

    def _refined(self, colours: np.ndarray) -> np.ndarray | None:
        """None if the two graphs turn out to differ."""
        classes = 0
        while True:
            self.work += len(self.above) + _LINKS_PER_ROUND
            if self.work > MAX_SYMMETRY_WORK:
                raise NotApplicable("the search for a symmetry ran out of its budget")
            around = colours * np.uint64(3)
            np.add.at(around, self.above, _mixed(colours + np.uint64(1))[self.below])
            np.add.at(around, self.below, _mixed(colours + np.uint64(2))[self.above])
            colours = _mixed(around)
            own = np.sort(colours[: self.size])
            if not np.array_equal(own, np.sort(colours[self.size :])):
                return None
            before, classes = classes, 1 + int(np.count_nonzero(own[1:] != own[:-1]))
            if classes <= before:
                return colours

    def _marked(self, colours: np.ndarray | None, pairs: Pairs) -> np.ndarray | None:
        if colours is None or not pairs:
            return colours
        old, new = np.array(pairs).T
        marks, colours = _mixed(old.astype(np.uint64) + np.uint64(1)), colours.copy()
        colours[old] += marks
        colours[new + self.size] += marks
        return self._refined(colours)

    def _search(self, colours: np.ndarray | None) -> Pairs | None:
        if colours is None:
            return None
        classes: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, start in enumerate((0, self.size)):
            for node, colour in enumerate(colours[start : start + len(self.one.leaves)].tolist()):
                classes[colour][side].append(node)
        guess = [pair for old, new in classes.values() for pair in self._paired(old, new)]
        if self._marked(colours, guess) is not None:
            return guess
        old, new = next((sides for sides in classes.values() if len(sides[0]) > 1), ([], []))
        for node in sorted(new, key=lambda node: self.other.leaves[node] != self.one.leaves[old[0]]):
            if (pairs := self._search(self._marked(colours, [(old[0], node)]))) is not None:
                return pairs
        return None

    def _paired(self, old: list[int], new: list[int]) -> Pairs:
        """Each leaf with its namesake if it can be, and the others in order."""
        left = {self.other.leaves[node]: node for node in new}
        same = {node: left.pop(self.one.leaves[node]) for node in old if self.one.leaves[node] in left}
        return [*same.items(), *zip((node for node in old if node not in same), left.values())]
