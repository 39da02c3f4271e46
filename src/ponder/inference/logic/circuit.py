"""Propositions as and-gates over independent events."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ponder.core.numbers.number_types import Scalar
from ponder.errors import NotApplicable
from ponder.limits import MAX_CIRCUIT_INPUTS

ALWAYS, NEVER = 0, 1


class Circuit:
    """A literal is twice the number of a node, plus 1 for its negation. Node 0 is the constant true.

    A gate is the conjunction of its `inputs`, which are literals of earlier nodes, and equal gates are one
    node. An event has no inputs. Its `chances` are those of being true and false, and neither is 0.
    """

    def __init__(self) -> None:
        self.inputs: list[tuple[int, ...]] = [()]
        self.chances: dict[int, tuple[Scalar, Scalar]] = {}
        self._gates: dict[frozenset[int], int] = {}
        self.size = 0  # nodes and inputs

    def event(self, weight: Scalar, against: Scalar) -> int:
        """A new event, with these odds."""
        if not weight or not against:
            return ALWAYS if weight else NEVER
        self.chances[len(self.inputs)] = weight / (weight + against), against / (weight + against)
        return self._node(())

    def all_of(self, literals: Iterable[int]) -> int:
        inputs = dict.fromkeys(literals)
        inputs.pop(ALWAYS, None)
        if NEVER in inputs or not inputs.keys().isdisjoint([literal ^ 1 for literal in inputs]):
            return NEVER
        if len(inputs) < 2:
            return next(iter(inputs), ALWAYS)
        if (key := frozenset(inputs)) not in self._gates:
            self._gates[key] = self._node(tuple(inputs))
        return self._gates[key]

    def any_of(self, literals: Iterable[int]) -> int:
        return self.all_of([literal ^ 1 for literal in literals]) ^ 1

    def at_least(self, least: int, literals: Sequence[int]) -> int:
        """Built from the last literal back. `rest[k]` says that k or more of those so far hold."""
        if not 0 < least <= len(literals):
            return ALWAYS if least <= 0 else NEVER
        rest = [ALWAYS] + [NEVER] * least
        for seen, literal in enumerate(reversed(literals), 1):
            for k in range(min(least, seen), max(0, least - 1 - len(literals) + seen), -1):
                rest[k] = self.any_of([self.all_of([literal, rest[k - 1]]), rest[k]])
        return rest[least]

    def below(self, literals: Iterable[int]) -> list[int]:
        """The nodes on which the literals depend, each after its inputs. The constant is left out."""
        found = {literal >> 1 for literal in literals}
        for node in range(max(found, default=0), 0, -1):
            if node in found:
                found.update([literal >> 1 for literal in self.inputs[node]])
        return sorted(found - {0})

    def _node(self, inputs: tuple[int, ...]) -> int:
        self.size += len(inputs) + 1
        if self.size > MAX_CIRCUIT_INPUTS:
            raise NotApplicable("the question takes too many gates")
        self.inputs.append(inputs)
        return 2 * len(self.inputs) - 2
