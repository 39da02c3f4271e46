"""A question about a pool, in terms of the kinds of value that it tells apart."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ponder.core.expressions import Expr
from ponder.core.expressions.features import (
    Feature,
    anonymous,
    column,
    features_in,
    like_operands,
    members_in,
    statistic_of,
    tables_in,
    treats_draws_alike,
    value_at,
    values_of,
)
from ponder.errors import NotApplicable
from ponder.toolbox.counting.readers import Reader

_LONGEST_TERM = 200_000  # parts; a chain of definitions can double it at each link
_MOST_TRIED = 50_000  # ordered outcomes, to see whether order matters


class Sample:
    """A term with the `members` that it mentions, each of which is one of the `kinds`."""

    def __init__(self, reader: Reader, term: Expr) -> None:
        self.reader, self.term, self.is_dealt = reader, term, reader.pool.is_dealt
        if written_length(term) > _LONGEST_TERM:
            raise NotApplicable("with its definitions written out, the conclusion would be too long")
        self.features = features_in(term)
        if not self.features:
            raise NotApplicable("the conclusion is the same in every outcome")
        self.members, self.used = members_in(*self.features), tables_in(*self.features)
        self.kinds = reader.kinds(self.used)
        self.weights = [kind.weight for kind in self.kinds]
        self.size, self.total = len(self.members), sum(self.weights)
        self.is_even = len(set(self.weights)) == 1
        self.has_singles = set(self.weights) == {1}  # there is one copy of each kind

    @cached_property
    def statistic(self) -> Expr:
        return statistic_of(self.term)

    def at(self, value: Any) -> Any:
        """What the term comes to if its statistic has this value."""
        return value_at(self.term, self.statistic, value)

    @property
    def counts_values(self) -> bool:
        """Whether the term turns on how many different values are drawn, all of them equally likely."""
        return self.is_even and bool(like_operands(self.statistic, "size"))

    @cached_property
    def tables(self) -> dict[int, np.ndarray]:
        """Each feature's value for each kind."""
        return {table: column(self.values(table)) for table in self.used}

    def values(self, table: int) -> list[Any]:
        return [self.reader.tables[table][kind.states[0]] for kind in self.kinds]

    def where(self, feature: Feature) -> frozenset[int]:
        """The kinds for which a feature holds."""
        return frozenset(kind for kind, holds in enumerate(self.values(feature.table)) if holds)

    def weight(self, kinds: frozenset[int]) -> int:
        return sum(self.weights[kind] for kind in kinds)

    @property
    def outcomes(self) -> int:
        """The total weight of all the hands, or of all the sequences of independent draws."""
        return math.comb(self.total, self.size) if self.is_dealt else int(self.total**self.size)

    def chance_within(self, weight: int) -> Fraction:
        """The probability that every draw falls in a part of the pool."""
        return Fraction(math.comb(weight, self.size) if self.is_dealt else weight**self.size, self.outcomes)

    def arrangements(self, counts: Iterable[tuple[int, int]]) -> int:
        """The outcomes with so many draws of each kind, from pairs of a kind's weight and its count."""
        ways, left = 1, self.size
        for weight, count in counts:
            ways *= math.comb(weight, count) if self.is_dealt else math.comb(left, count) * weight**count
            left -= count
        return ways

    def evaluated(self, rows: np.ndarray, term: Expr | None = None) -> np.ndarray:
        """The term's value in each outcome. A row has the kind of each member."""
        return values_of(term or self.term, self.tables, dict(zip(self.members, rows.T)))

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether the order of the draws makes no difference."""
        if treats_draws_alike(self.term, self.members):
            return True
        if len(self.kinds) ** self.size > _MOST_TRIED:
            return False
        values = self.evaluated(self.sequences()).reshape([len(self.kinds)] * self.size)
        return all((values == np.moveaxis(values, 0, place)).all() for place in (1, -1))

    def sequences(self) -> np.ndarray:
        return np.indices([len(self.kinds)] * self.size).reshape(self.size, -1).T

    def likeness(self) -> Hashable:
        """Equal for samples that differ only in which draws and which states they name."""
        return anonymous(self.term), frozenset(zip(self.weights, *map(self.values, self.used)))


def written_length(term: Expr) -> int:
    """How many parts it has, if one that is shared is counted wherever it occurs."""
    lengths: dict[int, int] = {}

    def length(part: Expr) -> int:
        if id(part) not in lengths:
            lengths[id(part)] = 1 + sum(map(length, part.operands))
        return lengths[id(part)]

    return length(term)
