"""Quantities multiplied out, so that two ways of writing one can be compared."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import reduce

from ponder.checker.objections import Spend
from ponder.core.expressions import Call, Const, Expr, Premise, Var, names_in
from ponder.core.model import Spec

# A monomial has the power of each atom, which is a part that is no sum, product or whole power.
Monomial = frozenset[tuple[Hashable, int]]
Expansion = dict[Monomial, Fraction]

ONE: Monomial = frozenset()
_LARGEST_PRODUCT, _HIGHEST_POWER = 400, 8


class Expansions:
    """Definitions are written out, except those that the premise replaces."""

    def __init__(self, spec: Spec, premise: Premise, spend: Spend) -> None:
        self.spec, self.spend, self._set = spec, spend, premise.intervened
        self._defined: dict[str, Expansion] = {}

    def of(self, quantity: Expr) -> Expansion:
        """Parents come first, since a chain of definitions may be too long for recursion."""
        if not self.spec.definitions.keys().isdisjoint(names := names_in(quantity)):
            needed = self.spec.ancestors(names).intersection(self.spec.definitions) - self._defined.keys()
            for variable in self.spec.parents_first if needed else ():
                if variable.name in needed and variable.name not in self._set:
                    self._defined[variable.name] = self._expanded(self.spec.definitions[variable.name])
        return self._expanded(quantity)

    def _expanded(self, part: Expr) -> Expansion:
        self.spend(5)
        match part:
            case Const(rational=number):
                return {ONE: Fraction(number)} if number else {}
            case Var(name) if name in self._defined:
                return self._defined[name]
            case Call("+" | "count", terms):
                return self._sum((1, self._expanded(term)) for term in terms)
            case Call("-" | "neg", (*first, last)):
                return self._sum([*((1, self._expanded(term)) for term in first), (-1, self._expanded(last))])
            case Call("*" | "and", factors):
                return reduce(self._product, map(self._expanded, factors))
            case Call("if", (guard, then, Const(0))):
                return self._product(self._expanded(guard), self._expanded(then))
            case Call("^", (base, Const(int(power)))) if 0 < power <= _HIGHEST_POWER:
                return reduce(self._product, [self._expanded(base)] * power)
            case Call("/", (top, bottom)) if divisor := self._expanded(bottom):
                (monomial, share), *others = divisor.items()
                if others:
                    monomial, share = frozenset({(frozenset(divisor.items()), 1)}), Fraction(1)
                return self._product(
                    self._expanded(top), {frozenset((x, -n) for x, n in monomial): 1 / share}
                )
        return _atom(part)

    def _sum(self, terms: Iterable[tuple[Fraction | int, Expansion]]) -> Expansion:
        found = defaultdict[Monomial, Fraction](Fraction)
        for factor, term in terms:
            self.spend(len(term))
            for monomial, share in term.items():
                found[monomial] += factor * share
        return {monomial: share for monomial, share in found.items() if share}

    def _product(self, one: Expansion, other: Expansion) -> Expansion:
        if min(len(one), len(other)) > 1 and len(one) * len(other) > _LARGEST_PRODUCT:
            one, other = (_atom(frozenset(side.items())) for side in (one, other))
        return self._sum(
            (share, {_times(mine, its): own for its, own in other.items()}) for mine, share in one.items()
        )


def _atom(part: Hashable) -> Expansion:
    return {frozenset({(part, 1)}): Fraction(1)}


def _times(one: Monomial, other: Monomial) -> Monomial:
    powers = Counter(dict(one))
    powers.update(dict(other))
    return frozenset(pair for pair in powers.items() if pair[1])
