"""Reading expressions as terms over a pool, in the light of what the premise says of its draws."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ponder.core.expressions import Const, Expr, conjoin
from ponder.core.expressions.features import statistic_of, tally_of, value_at
from ponder.core.expressions.translation import SEVERAL, Translation
from ponder.core.model import Spec
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.counting.pools import Pool
from ponder.toolbox.moves import defined_in


class Kind(NamedTuple):
    """States of the pool that a question does not tell apart, with their total weight."""

    states: list[int]
    weight: int


class Reader(Translation):
    """Turns expressions into terms over one pool.

    `seen` has the states that findings leave to a single member, and `conditions` the findings that speak of
    several.
    """

    deepest = 12

    def __init__(self, spec: Spec, pool: Pool) -> None:
        super().__init__(spec.definitions, pool.members, pool.states, pool.fixed)
        self.pool = pool
        self._kinds: dict[tuple[int, ...], list[Kind]] = {}
        self.seen: dict[int, list[int]] = {}
        self.conditions = [finding for finding in pool.findings if self.owner(finding) == SEVERAL]
        for finding in pool.findings:
            if (member := self.owner(finding)) >= 0:
                holds = self.tables[self.table(finding)]
                self.seen[member] = [s for s in self.seen.get(member, range(len(holds))) if holds[s]]
        self._constants: dict[int, Const | None] = {}
        self._left = list(range(len(pool.states)))
        self._unplaced: set[int] = set()
        if pool.is_dealt and self.conditions:
            self._see_hands()
        gone = [states[0] for states in self.seen.values() if pool.is_dealt and len(states) == 1]
        self._left = [state for state, weight in enumerate(pool.weights) if weight > gone.count(state)]

    def _see_hands(self) -> None:
        """A finding of how many in a hand are of some kind tells what has left the deck, if not from which
        place."""
        hands = []
        for term in map(self.term, self.conditions):
            tally = tally_of(term)
            if not tally or set(values := self.tables[tally[0].table]) != {0, 1}:
                return
            counts = [k for k in range(len(tally) + 1) if value_at(term, statistic_of(term), k)]
            hands.append((tally, values, counts))
        members = [feature.member for tally, *_ in hands for feature in tally]
        are_apart = len(set(members)) == len(members)
        if are_apart and all(len(counts) == 1 for *_, counts in hands):
            for tally, values, (count,) in hands:
                for place, feature in enumerate(tally):
                    is_counted = place < count
                    self.seen[feature.member] = [s for s, holds in enumerate(values) if holds == is_counted]
            self._unplaced, self.conditions = set(members), []
        self._terms.clear()
        self._constants.clear()

    def table(self, expression: Expr) -> int:
        with defined_in("outcomes", PonderError):
            return super().table(expression)

    def constant(self, member: int, table: int) -> Const | None:
        if member not in self.seen and table in self._constants:
            return self._constants[table]
        values = {self.tables[table][state] for state in self.seen.get(member, self._left)}
        constant = Const(values.pop()) if len(values) == 1 else None
        if member not in self.seen:
            self._constants[table] = constant
        elif constant is None or member in self._unplaced:
            raise NotApplicable("the premise says something about a draw, but not all that matters")
        return constant

    def kinds(self, tables: tuple[int, ...]) -> list[Kind]:
        """What is left to draw, once the draws that were seen are taken out of a deck."""
        if tables not in self._kinds:
            rows = list(zip(*(self.tables[table] for table in tables)))
            groups: dict[Hashable, list[int]] = {}
            for state, row in enumerate(rows):
                groups.setdefault(row, []).append(state)
            weights = {row: sum(self.pool.weights[state] for state in group) for row, group in groups.items()}
            for states in self.seen.values() if self.pool.is_dealt else ():
                if len({rows[state] for state in states}) != 1:
                    raise NotApplicable("the premise does not settle what is left in the deck")
                weights[rows[states[0]]] -= 1
            self._kinds[tables] = [Kind(groups[row], weight) for row, weight in weights.items() if weight]
        return self._kinds[tables]


def reader_of(spec: Spec, pool: Pool) -> Reader:
    """Like trials with a known number of successes are a deal, since every arrangement is equally likely."""
    reader = Reader(spec, pool)
    if not reader.conditions or pool.is_dealt or reader.seen or len(pool.states) != 2:
        return reader
    size, term = len(pool.members), reader.term(conjoin(reader.conditions))
    if len(tally := tally_of(term)) == size:
        first, second = reader.tables[tally[0].table]
        statistic = statistic_of(term)
        allowed = [k for k in range(size + 1) if value_at(term, statistic, k * first + (size - k) * second)]
        if len(allowed) == 1 and 0 < allowed[0] < size:
            weights = [allowed[0], size - allowed[0]]
            return Reader(
                spec, replace(pool, weights=weights, is_dealt=True, findings=[], is_conditioned=True)
            )
    return reader
