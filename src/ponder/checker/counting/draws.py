"""An expression about an urn, in terms of the kinds of draw that it tells apart."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from copy import copy
from typing import Any

from ponder.checker.counting.urns import NoUrn, Urn
from ponder.core.expressions import TRUE, Call, Const, Expr
from ponder.core.expressions.features import (
    Feature,
    anonymous,
    combined,
    members_in,
    statistic_of,
    tables_in,
    tally_of,
    value_at,
)
from ponder.core.expressions.translation import Translation
from ponder.errors import NotApplicable


class UrnTranslation(Translation):
    """`seen` has the states that are left to some of the draws, and `left` those that any other may have."""

    def __init__(self, urn: Urn) -> None:
        super().__init__(urn.spec.definitions, urn.draws, urn.states, urn.fixed)
        self.urn, self.seen, self.left = urn, dict[int, list[int]](), list(range(len(urn.states)))
        self._constants: dict[tuple[int | None, int], Const | None] = {}

    def constant(self, member: int, table: int) -> Const | None:
        self.urn.spend(5)
        if (key := (member if member in self.seen else None, table)) not in self._constants:
            self.urn.spend(2 * len(states := self.seen.get(member, self.left)))
            values = {self.tables[table][state] for state in states}
            self._constants[key] = Const(values.pop()) if len(values) == 1 else None
        return self._constants[key]

    def term(self, expression: Expr, holds: bool = True) -> Expr:
        try:
            return super().term(expression, holds)
        except NotApplicable as reason:
            raise NoUrn(reason.message) from None

    def given(self, seen: dict[int, list[int]]) -> UrnTranslation:
        other = copy(self)
        other.seen, other._terms, other._constants = seen, {}, {}
        gone = Counter(states[0] for states in seen.values() if self.urn.is_dealt and len(states) == 1)
        other.left = [state for state, copies in enumerate(self.urn.weights) if copies > gone[state]]
        return other


class Draws:
    """A term and a condition over some `draws`, each of which is of one kind or another by the `weights`.

    Kinds are the urn's states, merged as far as the tables allow. Draws about which enough is known are gone.
    """

    def __init__(self, translation: UrnTranslation, expression: Expr) -> None:
        urn, tables = translation.urn, translation.tables
        self.is_dealt, self.spend, self.deck = urn.is_dealt, urn.spend, sum(urn.weights) * urn.is_dealt
        seen, others = _seen(translation, expression)
        terms = list(map((translation.given(seen) if seen else translation).term, (expression, *others)))
        # A card that is seen may be taken out of the deck only if no table can tell which card it was.
        shared = tables_in(*terms) if urn.is_dealt else ()
        is_told_apart = any(
            len({tables[t][s] for s in states}) > 1 for states in seen.values() for t in shared
        )
        if is_told_apart or not seen.keys().isdisjoint(members_in(*terms)):
            seen, terms = {}, list(map(translation.term, (expression, *urn.conditions)))
        self.term, self.condition = terms[0], combined("and", terms[1:])
        self.draws, used = members_in(self.term, self.condition), tables_in(self.term, self.condition)
        self.spend(3 * len(self.draws) + len(used) * len(urn.states) / 10)
        gone = Counter(states[0] for states in seen.values() if urn.is_dealt)
        kinds = Counter[tuple[Any, ...]]()
        for state, weight in enumerate(urn.weights):
            kinds[tuple(tables[table][state] for table in used)] += weight - gone[state]
        self.weights = list((+kinds).values())
        self.tables = dict(zip(used, map(list, zip(*+kinds))))
        self._fix_the_count()

    def _fix_the_count(self) -> None:
        """Given how many independent draws are of each of two kinds, they are dealt from just those."""
        size, tally = len(self.draws), tally_of(self.condition)
        if not self.is_dealt and len(self.weights) == 2 and len(tally) == size:
            (one, other), total = self.tables[tally[0].table], statistic_of(self.condition)
            counts = [
                k for k in range(size + 1) if value_at(self.condition, total, k * one + (size - k) * other)
            ]
            if len(counts) == 1:
                self.is_dealt, self.deck, self.weights = True, size, [counts[0], size - counts[0]]
                self.condition, self.draws = TRUE, members_in(self.term)

    def where(self, table: int) -> frozenset[int]:
        return frozenset(kind for kind, holds in enumerate(self.tables[table]) if holds)

    def weight(self, kinds: Iterable[int]) -> int:
        return sum(self.weights[kind] for kind in kinds)

    def ways(self, weight: int, count: int) -> int:
        """The ordered ways to draw so many from a part of the urn."""
        return math.perm(weight, count) if self.is_dealt else int(weight**count)

    def likeness(self) -> Hashable:
        """The same for terms that differ only in which draws and which states they name."""
        both = Call("list", (self.term, self.condition))
        rows = Counter(zip(self.weights, *(self.tables[table] for table in tables_in(both))))
        return anonymous(both), self.is_dealt, frozenset(rows.items())


def _seen(translation: UrnTranslation, expression: Expr) -> tuple[dict[int, list[int]], list[Expr]]:
    """The states that the urn's conditions leave to single draws, and the conditions that say more."""
    urn, seen, others = translation.urn, dict[int, list[int]](), []
    for condition in urn.conditions:
        if isinstance(term := translation.term(condition), Feature):
            holds = translation.tables[term.table]
            seen[term.member] = [state for state in seen.get(term.member, range(len(holds))) if holds[state]]
        elif term != TRUE:
            others.append(condition)
    if not (urn.is_dealt and others):
        return seen, others
    # If each condition fixes a count among cards that nothing else mentions, the first may as well count.
    hands, taken = dict[int, list[int]](), {*seen, *members_in(translation.term(expression))}
    for term in map(translation.term, others):
        tally = tally_of(term)
        values = translation.tables[tally[0].table] if tally else ()
        if set(values) != {0, 1} or {*taken, *hands}.intersection(members_in(term)):
            return seen, others
        counts = [k for k in range(len(tally) + 1) if value_at(term, statistic_of(term), k)]
        if len(counts) != 1:
            return seen, others
        for place, card in enumerate(tally):
            hands[card.member] = [state for state, value in enumerate(values) if value == (place < counts[0])]
    return seen | hands, []
