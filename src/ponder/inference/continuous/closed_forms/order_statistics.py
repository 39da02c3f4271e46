"""Like variables of which only the smallest, the second smallest and so on are asked about."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, pairwise
from typing import NamedTuple

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import (
    MIRRORED,
    ORDERS,
    Call,
    Const,
    Expr,
    Var,
    conjoin,
    conjuncts,
    names_in,
    rewrite,
)
from ponder.core.expressions.polynomials import Polynomial, as_polynomial, linear, shares_of
from ponder.core.expressions.rewriting import ONE, ZERO, call, parts_of
from ponder.core.model import Draw
from ponder.inference.continuous.closed_forms.memoryless import ranked
from ponder.inference.continuous.problems import Cases, Declined, Effort, Problem, Reading

_FEWEST = 3  # two variables are as easy to integrate over as their order statistics


class OrderStatistics(NamedTuple):
    """In the `problem`, the variables `names[rank]` take the place of the `members`, which are like draws.

    They have no distribution there. Rank 1 is the smallest, and the ranks rise.
    """

    problem: Problem
    members: tuple[str, ...]
    draw: Draw
    names: dict[int, str]

    @property
    def gaps(self) -> list[int]:
        """The steps in rank from 0, through each rank that is asked about, to one past the largest."""
        return [high - low for low, high in pairwise([0, *self.names, len(self.members) + 1])]

    def as_spread(self) -> Problem | None:
        """If only the difference of two statistics matters, the problem with 0 in place of the lower."""
        forms = [shares_of(form) for part in self.problem.expressions() for form in _linear_parts(part)]
        names = list(self.names.values())
        if len(names) != 2 or any(sum(form.get(name, 0) for name in names) for form in forms):
            return None
        return self.problem.given({names[0]: ZERO})


def _linear_parts(expression: Expr) -> Iterator[Polynomial]:
    is_comparison = type(expression) is Call and expression.op in ORDERS
    if (form := linear(Call("-", expression.operands) if is_comparison else expression)) is not None:
        yield form
    else:
        for operand in expression.operands:
            yield from _linear_parts(operand)


def order_statistics(
    problem: Problem, name_of: Callable[[int], str], fewest: int = _FEWEST
) -> OrderStatistics:
    """It declines unless some like variables are read only through their order statistics."""
    draws: dict[Expr, Draw] = {
        Var(name): cpd
        for name, cpd in problem.cpds
        if isinstance(cpd, Draw) and not cpd.parents and FAMILIES[cpd.family].kind == "real"
    }
    if len(draws) < fewest:
        raise Declined
    problem = problem._replace(conditions=(conjoin(problem.conditions),))
    problem = problem.mapped(lambda whole: _closed(whole, draws))
    groups = (tuple(found[1]) for part in parts_of(*problem.expressions()) if (found := ranked(part)))
    for items in dict.fromkeys(items for items in groups if len(set(items)) == len(items) >= fewest):
        kinds, members, ranks = set(map(draws.get, items)), set(items), set[int]()

        def statistic(part: Expr, members: set[Expr] = members, ranks: set[int] = ranks) -> Expr | None:
            if (found := ranked(part)) and len(found[1]) == len(members) and members == set(found[1]):
                ranks.add(found[0])
                return Var(name_of(found[0]))
            return None

        if len(kinds) == 1 and (draw := kinds.pop()):
            left = problem.without(*names_in(*items)).mapped(lambda whole: rewrite(whole, statistic))
            if members.isdisjoint(parts_of(*left.expressions())):
                left = left._replace(conditions=conjuncts(conjoin(left.conditions)))
                return OrderStatistics(left, names_in(*items), draw, {k: name_of(k) for k in sorted(ranks)})
    raise Declined


def _closed(expression: Expr, draws: dict[Expr, Draw]) -> Expr:
    """Like comparisons of like variables become one: that all are below t says that the largest is."""
    if type(expression) is not Call:
        return expression
    op, parts = expression.op, [_closed(operand, draws) for operand in expression.args]
    match op, parts:
        case "and" | "or", _:
            for (sign, bound, _), members in _alike(parts, draws).items():
                if len(members) >= _FEWEST:
                    extreme = "max" if (op == "and") == (sign == "<") else "min"
                    parts = [part for part in parts if part not in members.values()]
                    parts.append(Call(sign, (Call(extreme, tuple(members)), bound)))
            return _as_range(op, parts, draws) or call(op, *parts)
        case _, (Call("count", tests), Const(int(number))) if op in (*ORDERS, "="):
            for (sign, bound, _), members in _alike(list(tests), draws).items():
                if len(members) == len(tests) >= _FEWEST:
                    least = number + (op in (">", "<="))
                    enough, more = (_at_least(n, sign, tuple(members), bound) for n in (least, least + 1))
                    if op == "=":
                        return call("and", enough, call("not", more))
                    return enough if op[0] == ">" else call("not", enough)
    return Call(op, tuple(parts))


def _as_range(op: str, tests: list[Expr], draws: dict[Expr, Draw]) -> Expr | None:
    """That every two are within a distance says that the smallest and the largest are."""
    pairs, bounds = set[frozenset[Expr]](), set[Expr]()
    for test in tests:
        match test:
            case Call(sign, (Call("abs", (Call("-", (one, other)),)), bound)) if sign in ORDERS and (
                sign[0] == "<"
            ) == (op == "and"):
                pairs.add(frozenset((one, other)))
                bounds.add(bound)
            case _:
                return None
    paired = set[Expr]().union(*pairs)
    members = tuple(member for member in draws if member in paired)
    if len(bounds) > 1 or len(members) < _FEWEST or pairs != set(map(frozenset, combinations(members, 2))):
        return None
    return Call(
        "<" if op == "and" else ">", (Call("-", (Call("max", members), Call("min", members))), *bounds)
    )


def _alike(tests: list[Expr], draws: dict[Expr, Draw]) -> dict[tuple[str, Expr, Draw], dict[Expr, Expr]]:
    """The comparisons of a variable with a bound, by their direction, bound and distribution."""
    found: dict[tuple[str, Expr, Draw], dict[Expr, Expr]] = defaultdict(dict)
    for test in tests:
        if type(test) is Call and test.op in ORDERS:
            for sign, (one, other) in ((test.op, test.args), (MIRRORED[test.op], test.args[::-1])):
                if type(one) is Var and one in draws:
                    found[sign[0], other, draws[one]][one] = test
    return found


def _at_least(number: int, sign: str, items: tuple[Expr, ...], bound: Expr) -> Expr:
    if not 0 < number <= len(items):
        return Const(number <= 0)
    rank = number if sign == "<" else len(items) + 1 - number
    return Call(sign, (Call("order", (Const(rank), *items)), bound))


def by_uniform_ranks(problem: Problem, effort: Effort) -> Cases:
    """The gaps between n standard uniforms are Dirichlet, so the k-th smallest is beta(k, n + 1 - k)."""
    if not any(isinstance(cpd, Draw) and cpd.family == "uniform" for _, cpd in problem.cpds):
        raise Declined
    found = order_statistics(problem, lambda rank: f"sorted#{len(problem.cpds)}#{rank}")
    if found.draw.family != "uniform":
        raise Declined
    (low, high), gaps, names = found.draw.parameters, found.gaps, list(found.names.values())
    left, shares, weight = found.problem, list[Expr](map(Var, names)), Fraction(1)
    readings: tuple[Reading, ...] = ()

    def beta(alpha: int, other: int) -> Draw:
        return Draw("beta", (Const(alpha), Const(other)))

    if spread := found.as_spread():
        left, cpds = spread, [(names[1], beta(gaps[1], sum(gaps) - gaps[1]))]
        low, high = ZERO, call("-", high, low)
    elif len(names) == 1 or _are_only_averaged(left, names):
        # Each is an independent share of the next.
        cpds = [(name, beta(rank, gap)) for (rank, name), gap in zip(found.names.items(), gaps[1:])]
        shares = [call("*", *shares[place:]) for place in range(len(names))]
    else:
        # The density of beta(a, 1) at a gap is a × gap ^ (a - 1), and 0 if the gap is negative.
        cpds = [(name, Draw("uniform", (ZERO, ONE))) for name in names]
        lengths = (call("-", upper, lower) for lower, upper in pairwise([ZERO, *shares, ONE]))
        readings = tuple(Reading(beta(gap, 1), length) for gap, length in zip(gaps, lengths))
        weight = Fraction(math.factorial(len(found.members)), math.prod(map(math.factorial, gaps)))
    left = left.given({n: call("+", low, call("*", call("-", high, low), s)) for n, s in zip(names, shares)})
    return [(left._replace(cpds=(*cpds, *left.cpds), readings=left.readings + readings), weight)]


def _are_only_averaged(problem: Problem, names: list[str]) -> bool:
    is_plain = all(as_polynomial(moment, 2) is not None for moment in problem.moments)
    return is_plain and set(names).isdisjoint(names_in(*problem._replace(moments=()).expressions()))
