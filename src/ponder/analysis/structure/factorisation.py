"""The independences hidden in a joint table, and the smaller tables that they allow."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ponder.core.model import Joint, as_fractions, exactly
from ponder.core.numbers.decimals import holds_reals

Names = frozenset[str]

ROUNDING = 1e-12
_MACHINE_DIGITS = 15
_ANY_DECIMAL = 10**400
_EVERY_ORDER = 7  # up to this many variables, every order is tried
_MOST_WORK = 3e7  # rows times tests


class ConditionalIndependence(NamedTuple):
    """`name` is independent of `others`, given `given`."""

    name: str
    others: tuple[str, ...]
    given: tuple[str, ...]


class Factorisation(NamedTuple):
    """`groups` are independent of one another, and `parents` gives the smallest network found."""

    entries: int
    groups: list[tuple[str, ...]]
    group_entries: int
    parents: dict[str, tuple[str, ...]]
    parameters: int
    independences: list[ConditionalIndependence]


def is_machine_rounded(cpd: Joint) -> bool:
    """Whether some weight is irrational, or a decimal so long that a program must have rounded it."""
    if holds_reals(cpd.weights):
        return True
    scaled = (exactly(weight) * _ANY_DECIMAL for weight in set(cpd.weights.tolist()) if weight % 1)
    return any(w.denominator == 1 and len(str(w).rstrip("0")) >= _MACHINE_DIGITS for w in scaled)


class _Tester:
    """Tests independence in floats, and confirms it in fractions."""

    def __init__(self, cpd: Joint) -> None:
        kept = cpd.weights != 0
        self.columns = dict(zip(cpd.names, cpd.rows[kept].T.astype(np.int64)))
        self.floats = cpd.probabilities[kept]
        self.integers: np.ndarray | None = None
        if not is_machine_rounded(cpd):
            fractions = as_fractions(cpd.weights[kept])
            scale = math.lcm(*{fraction.denominator for fraction in fractions})
            self.integers = np.array([int(fraction * scale) for fraction in fractions], dtype=object)
        self.groups = lru_cache(max(8, min(256, 10**7 // len(self.floats))))(self._groups)

    def _groups(self, names: Names) -> np.ndarray:
        """A number for each row, the same where the rows agree on these names."""
        key = np.zeros(len(self.floats), np.int64)
        for name in names:
            if key.max() > 2**40:
                key = np.unique(key, return_inverse=True)[1]
            key = key * (self.columns[name].max() + 1) + self.columns[name]
        return key if key.max() < 4 * len(key) else np.unique(key, return_inverse=True)[1]

    def _sides(self, weights: np.ndarray, left: Names, right: Names, given: Names) -> tuple[np.ndarray, ...]:
        def mass(names: Names) -> np.ndarray:
            groups = self.groups(names | given)
            sums = np.zeros(groups.max() + 1, weights.dtype)
            np.add.at(sums, groups, weights)
            return sums[groups]

        return mass(left | right) * mass(Names()), mass(left) * mass(right)

    def are_independent(self, left: Names, right: Names, given: Names = frozenset()) -> bool:
        together, product = self._sides(self.floats, left, right, given)
        if not np.allclose(together, product, rtol=ROUNDING + len(together) * 1e-16, atol=0):
            return False
        if self.integers is None:
            return True
        together, product = self._sides(self.integers, left, right, given)
        return np.array_equal(together, product)


def factorise(cpd: Joint, sizes: Mapping[str, int]) -> Factorisation:
    tester = _Tester(cpd)

    def entries(names: Iterable[str]) -> int:
        return math.prod(sizes[name] for name in names)

    def written(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=cpd.names.index))

    def cost(name: str, parents: Iterable[str]) -> int:
        return entries(parents) * (sizes[name] - 1)

    @cache
    def blanket(name: str, among: Names) -> Names:
        """A minimal subset of `among` that makes the name independent of the rest of it."""
        for other in written(among)[::-1]:
            if tester.are_independent(Names([name]), Names([other]), among - {other}):
                among -= {other}
        return among

    @cache
    def smallest(names: Names) -> tuple[int, tuple[tuple[str, Names], ...]]:
        """The fewest parameters for these names, and each one's parents, by the choice of the last."""
        if not names:
            return 0, ()
        lasts = written(names)[::-1]
        tests = len(names) ** 3 * len(tester.floats)
        if tests > _MOST_WORK:
            lasts = lasts[:1]
        elif len(names) > _EVERY_ORDER or tests * 2 ** len(names) > _MOST_WORK:
            lasts = (min(lasts, key=lambda name: cost(name, blanket(name, names - {name}))),)
        options = [(last, blanket(last, names - {last}), smallest(names - {last})) for last in lasts]
        totals = (
            (cost(last, parents) + rest[0], (*rest[1], (last, parents))) for last, parents, rest in options
        )
        return min(totals, key=lambda option: option[0])

    groups = sorted(map(written, _groups(tester, cpd.names)), key=lambda group: cpd.names.index(group[0]))
    parents: dict[str, tuple[str, ...]] = {}
    independences = []
    for group in groups:
        earlier: set[str] = set()
        for name, own in smallest(Names(group))[1]:
            parents[name] = written(own)
            if others := written(earlier - own):
                independences.append(ConditionalIndependence(name, others, parents[name]))
            earlier.add(name)
    parameters = sum(cost(*family) for family in parents.items())
    return Factorisation(
        entries(cpd.names), groups, sum(map(entries, groups)), parents, parameters, independences
    )


def _groups(tester: _Tester, names: Iterable[str]) -> list[Names]:
    """The finest split into independent groups: each name joins the groups that it ties to the rest."""
    groups: list[Names] = []
    seen = Names()
    for name in names:
        seen |= {name}
        groups = [group for group in groups if tester.are_independent(group, seen - group)]
        groups.append(seen.difference(*groups))
    return groups
