"""Of all that is known at a choice, the part that bears on the utilities it can affect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ponder.inference.discrete.factors import NO_CHILD, Factor


class Relevance:
    """Separation in the moral graph of the ancestors, searched only near the utilities.

    `learnt[place]` are the variables that are first known at that turn, its own choice among them.
    """

    def __init__(
        self, factors: Sequence[Factor], observed: Mapping[int, int], learnt: Sequence[Sequence[int]]
    ) -> None:
        self.observed = observed
        self.known_from = {variable: place for place, turn in enumerate(learnt) for variable in turn}
        self.parents = {factor.child: factor.scope[:-1] for factor in factors if factor.child != NO_CHILD}
        self.touching: dict[int, list[Factor]] = defaultdict(list)
        for factor in factors:
            for variable in factor.scope:
                self.touching[variable].append(factor)
        # The first turn at which a variable's distribution counts, because something known depends on it.
        self.counts_from = {NO_CHILD: -1}
        standing = [v for factor in factors if factor.child == NO_CHILD for v in factor.scope]
        for place, variables in enumerate([[*standing, *observed], *learnt], start=-1):
            self.counts_from |= dict.fromkeys(self._new_ancestors(variables, place), place)

    def _counts(self, variable: int, place: int) -> bool:
        return self.counts_from.get(variable, place + 1) <= place

    def _new_ancestors(self, variables: Iterable[int], place: int) -> set[int]:
        found: set[int] = set()
        waiting = list(variables)
        while waiting:
            variable = waiting.pop()
            if variable not in found and not self._counts(variable, place):
                found.add(variable)
                waiting += self.parents.get(variable, ())
        return found

    def border(self, scope: Iterable[int], place: int) -> set[int]:
        """The known variables that screen `scope` off from the rest of what is known at a turn."""
        waiting = list(scope)
        ancestors = self._new_ancestors(waiting, place)
        border: set[int] = set()
        inside: set[int] = set()
        while waiting:
            variable = waiting.pop()
            if variable in inside or variable in self.observed:
                continue
            if self.known_from.get(variable, place + 1) <= place:
                border.add(variable)
                continue
            inside.add(variable)
            for factor in self.touching[variable]:
                if factor.child in ancestors or self._counts(factor.child, place):
                    waiting += factor.scope
        return border
