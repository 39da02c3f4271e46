"""The pieces into which like uniforms cut their range: the longest and the shortest of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise, permutations
from typing import NamedTuple

from ponder.core.expressions import ORDERS, TRUTHS, Call, Const, Expr, Rational, Var, names_in, rewrite
from ponder.core.expressions.polynomials import linear
from ponder.core.model import Draw
from ponder.inference.continuous.closed_forms.memoryless import ranked
from ponder.inference.continuous.problems import Cases, Declined, Effort, Problem

_MOST_ORDERED = 4  # variables, if each of their orders has to be tried


class Spacings(NamedTuple):
    """The longest or the shortest of `size` different pieces, which so many `cuts` have made."""

    is_longest: bool
    size: int
    cuts: int
    length: Rational

    @property
    def mean(self) -> Fraction:
        """The shortest of j pieces has 1 / j of a piece's mean, and the longest follows by
        inclusion-exclusion."""
        sizes = range(1, self.size + 1) if self.is_longest else [self.size]
        return sum((Fraction(self.length, size * (self.cuts + 1)) for size in sizes), Fraction(0))

    def weights(self, bound: Fraction = Fraction(0)) -> dict[int, int]:
        """How often j pieces are counted in the chance that the extreme is above a share of the length."""
        every = {j: (-1) ** (j + 1) * math.comb(self.size, j) for j in range(1, self.size + 1)}
        return {
            j: weight for j, weight in (every if self.is_longest else {self.size: 1}).items() if j * bound < 1
        }

    def above(self, bound: Fraction) -> Fraction:
        """Any j pieces are all longer than the share t with probability (1 - j t) ^ cuts."""
        return sum(
            (weight * (1 - j * bound) ** self.cuts for j, weight in self.weights(bound).items()), Fraction(0)
        )


def spacings(extreme: Expr, problem: Problem) -> Spacings:
    """It declines unless the expression is the longest or the shortest of some pieces."""
    names, cpds = names_in(extreme), dict(problem.cpds)
    match extreme, list({cpds.get(name) for name in names}):
        case Call("min" | "max" as op), [Draw("uniform", (Const(rational=start), Const(rational=end)))] if (
            names[1:]
        ):
            items = list(_items(op, extreme.operands))
        case _:
            raise Declined
    is_sorted = all(set(names).isdisjoint(names_in(_in_order(item, names, True))) for item in items)
    if not is_sorted and len(names) > _MOST_ORDERED:
        raise Declined
    marks = [Const(start), *map(_mark, range(len(names))), Const(end)]
    pieces = {frozenset((linear(Call("-", (high, low))) or {}).items()) for low, high in pairwise(marks)}
    for order in [names] if is_sorted else permutations(names):
        found = {frozenset((linear(_in_order(item, order)) or {}).items()) for item in items}
        if len(found) < len(items) or not found <= pieces:
            raise Declined
    return Spacings(op == "max", len(items), len(names), end - start)


def threshold(proposition: Expr, problem: Problem) -> tuple[Spacings, Fraction, bool]:
    """For a bound on such an extreme, or on all its pieces: the bound as a share, and whether it is a
    ceiling."""
    match proposition:
        case Call("and" | "or" as joint, tests) if all(
            type(test) is Call and test.op in ORDERS for test in tests
        ):
            if (
                len({(getattr(test, "op", ""), test.operands[1]) for test in tests}) == 1
                and type(first := tests[0]) is Call
            ):
                extreme = Call(
                    "max" if (joint == "and") == (first.op[0] == "<") else "min",
                    tuple(t.operands[0] for t in tests),
                )
                return threshold(Call(first.op, (extreme, first.args[1])), problem)
        case Call(op, (piece, Const(rational=bound))) if op in ORDERS and bound > 0:
            found = spacings(piece, problem)
            return found, Fraction(bound, found.length), op[0] == "<"
    raise Declined


def _items(op: str, operands: Iterable[Expr]) -> Iterator[Expr]:
    """The longest of some longest pieces is the longest of them all."""
    for item in operands:
        is_nested = type(item) is Call and item.op == op and not all(type(part) is Var for part in item.args)
        yield from _items(op, item.operands) if is_nested else [item]


def _mark(place: int) -> Var:
    return Var(f"#{place}")


def _in_order(expression: Expr, order: tuple[str, ...], is_symmetric: bool = False) -> Expr:
    """In terms of the sorted values, if the variables rise in this order; or only where the order is no
    matter."""
    places: dict[Expr, int] = {Var(name): place for place, name in enumerate(order)}

    def placed(part: Expr) -> Expr | None:
        rank, items = ranked(part) or (0, ())
        if (
            items
            and places.keys() >= set(items)
            and (not is_symmetric or len(items) == len(set(items)) == len(order))
        ):
            return _mark(sorted(places[item] for item in items)[rank - 1])
        if is_symmetric:
            return None
        match part:
            case Var():
                return _mark(places[part])
            case Call("abs", (Call("-", (one, other)),)) if one in places and other in places:
                return Call("-", tuple(map(_mark, sorted((places[one], places[other]), reverse=True))))
        return None

    return rewrite(expression, placed)


def by_spacings(problem: Problem, effort: Effort) -> Cases:
    match problem:
        case Problem(readings=(), conditions=(), outputs=(), moments=(extreme,)):
            return [(Problem(moments=(Const(spacings(extreme, problem).mean),)), 1)]
        case Problem(readings=(), conditions=(), outputs=(proposition,), moments=()):
            found, bound, is_ceiling = threshold(proposition, problem)
            above = found.above(bound)
            return [
                (Problem(outputs=(Const(truth),)), 1 - above if truth == is_ceiling else above)
                for truth in TRUTHS
            ]
    raise Declined
