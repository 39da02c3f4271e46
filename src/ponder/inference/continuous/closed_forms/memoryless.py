"""Exponential and geometric waiting times are memoryless, which gives cases with rational weights."""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import combinations

from ponder.core.distributions import FAMILIES
from ponder.core.distributions.masses import require_few_bits
from ponder.core.expressions import RELATIONS, Call, Const, Expr, Number, Var, names_in
from ponder.core.expressions.polynomials import Formula, linear, shares_of
from ponder.core.expressions.rewriting import ONE, ZERO, parts_of, substitute
from ponder.core.model import Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.weights import exact_or_log, is_rational
from ponder.inference.continuous.crossings import is_stepwise
from ponder.inference.continuous.problems import Cases, Declined, Effort, Problem, fixed_parameters

_MOST_RACERS = 5
_LONGEST_PERIOD = 100


def _waits(problem: Problem, family: str) -> dict[str, Numbers]:
    """Each variable's parameter, if all are of this family and nothing is read."""
    waits = {}
    for name, cpd in problem.cpds:
        if problem.readings or not isinstance(cpd, Draw) or cpd.family != family:
            return {}
        if not (parameters := fixed_parameters(cpd)):
            return {}
        FAMILIES[family].check(float(parameters[0]))
        waits[name] = Fraction(parameters[0]) if is_rational(*parameters) else parameters[0]
    return waits


def by_winner(problem: Problem, effort: Effort) -> Cases:
    """Where only the waits' differences matter: a case for whichever end first, with the clock reset then."""
    rates, chances = _waits(problem, "exponential"), _waits(problem, "geometric")
    names = list(rates or chances)
    if not 2 <= len(names) <= _MOST_RACERS:
        raise Declined
    if not all(is_stepwise(expression, name) for expression in problem.asked() for name in names):
        raise Declined
    orders = _orders(problem)
    winners: dict[tuple[str, ...], Number]
    if rates:
        winners = {(name,): rates[name] for name in names}
    else:
        ties = (tie for size in range(len(names)) for tie in combinations(names, size + 1))
        winners = {tie: math.prod(p if name in tie else 1 - p for name, p in chances.items()) for tie in ties}
    total, cases = sum(winners.values()), []
    for tie, weight in winners.items():
        values: dict[str | Expr, Expr] = dict.fromkeys(tie, ZERO)
        later = {name: ZERO if name in tie else ONE for name in names}
        values |= {order: substitute(order, later) for order in orders if set(names_in(order)) & set(tie)}
        rest = problem.without(*tie)
        cases.append((rest.given(values), exact_or_log(weight / total)))
    return cases


def _orders(problem: Problem) -> list[Expr]:
    """The comparisons that just put two waits in order. Declines unless all ignore a shift of the clock."""
    orders: list[Expr] = []
    for part in dict.fromkeys(parts_of(*problem.asked())):
        if type(part) is Call and part.op in RELATIONS and not _reads_only_truths(part):
            gap = linear(Call("-", part.args)) if len(part.args) == 2 else None
            if gap is None or sum(shares_of(gap).values()):
                raise Declined
            orders += [part] * (len(gap) == 2 and () not in gap)
    return orders


def _reads_only_truths(comparison: Call) -> bool:
    return all(is_stepwise(side, name) for side in comparison.args for name in names_in(side))


def by_remainder(problem: Problem, effort: Effort) -> Cases:
    """A geometric count is a remainder plus whole periods, and the number of those is geometric too."""
    chances = _waits(problem, "geometric")
    if len(chances) != 1:
        raise Declined
    ((name, p),) = chances.items()
    moduli: dict[Expr, int] = {}
    for part in parts_of(*problem.asked()):
        match part:
            case Call("%", (Var(), Const(int(modulus)))) if modulus > 0:
                moduli[part] = modulus
    period = math.lcm(*moduli.values())
    if not moduli or period > _LONGEST_PERIOD or not is_rational(p):
        raise Declined
    require_few_bits(p, period)
    within = 1 - (1 - p) ** period
    periods = problem._replace(cpds=((name, Draw("geometric", (Const(within),))),))
    cases = []
    for first in range(1, period + 1):
        values: dict[str | Expr, Expr] = {part: Const(first % modulus) for part, modulus in moduli.items()}
        values[name] = (period * Formula(Var(name)) + (first - period)).expression
        cases.append((periods.given(values), p * (1 - p) ** (first - 1) / within))
    return cases
