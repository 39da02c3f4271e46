"""Exponential and geometric waiting times are memoryless, which gives cases with rational weights."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations
from typing import NamedTuple

from ponder.core.distributions import FAMILIES
from ponder.core.distributions.masses import require_few_bits
from ponder.core.expressions import COMPARISONS, ORDERS, RELATIONS, Call, Const, Expr, Number, Var, names_in
from ponder.core.expressions.polynomials import Formula, in_powers, linear, shares_of
from ponder.core.expressions.rewriting import ZERO, call, parts_of, substitute, weighted_terms, with_operands
from ponder.core.model import Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.reals import power
from ponder.core.numbers.weights import exact_or_log, is_rational
from ponder.inference.continuous.closed_forms.identities import generalised
from ponder.inference.continuous.problems import CPD, Cases, Declined, Effort, Problem, fixed_parameters

MOST_RACERS = 5
_MOST_IN_MANY_ROUNDS, _MOST_IN_ONE_ROUND = 8, 200  # where only one order of exponentials is asked about
_MOST_SET_STEPS = 300_000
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


def winners(family: str, waits: Mapping[str, Number]) -> dict[tuple[str, ...], Number]:
    """Each set of waits that can end first together, with a weight in proportion to its probability."""
    if family == "exponential":
        return {(name,): rate for name, rate in waits.items()}
    ties = (tie for size in range(len(waits)) for tie in combinations(waits, size + 1))
    return {tie: math.prod(p if name in tie else 1 - p for name, p in waits.items()) for tie in ties}


def by_winner(problem: Problem, effort: Effort) -> Cases:
    """Where only the waits' differences matter: a case for whichever end first, with the clock reset then.

    A moment may also move with the clock, as the longest wait does. It then gains the mean of the shortest.
    """
    family = "exponential" if _waits(problem, "exponential") else "geometric"
    waits = _waits(problem, family)
    is_one_event = family == "exponential" and len(problem.asked()) == 1 and is_ordering(*problem.asked())
    most = _MOST_IN_ONE_ROUND if is_one_event else MOST_RACERS
    if not 2 <= len(waits) <= most or any(map(drift, (*problem.conditions, *problem.outputs))):
        raise Declined
    weights, pace = winners(family, waits), sum(map(drift, problem.moments))
    total, cases = sum(weights.values()), []
    for tie, weight in weights.items():
        rest = problem.without(*tie).mapped(partial(restarted, ended=tie))
        if len(names_in(*rest.asked())) >= _MOST_IN_MANY_ROUNDS:
            raise Declined
        moments = (*rest.moments, Const(pace / total)) if pace else rest.moments
        cases.append((rest._replace(moments=moments), exact_or_log(weight / total)))
    return cases


def drift(expression: Expr) -> Number:
    """How much the expression grows when every variable grows by 1. Declines unless that is a constant."""
    if (form := linear(expression)) is not None:
        return sum(shares_of(form).values())
    terms = list(weighted_terms(expression))
    if terms != [(1, expression)]:
        return sum(weight * drift(term) for weight, term in terms)
    match expression:
        case Call("min" | "max", alike) | Call("order", (_, *alike)):
            is_kept = True
        case Call("if", (condition, *alike)) if not drift(condition):
            is_kept = True
        case Call(op, alike) if op in RELATIONS:
            is_kept = False
        case _:
            is_kept, alike = False, (ZERO, *expression.operands)
    first, *others = map(drift, alike)
    if any(other != first for other in others):
        raise Declined
    return first if is_kept else 0


def is_time(expression: Expr) -> bool:
    """Whether it is one of the variables, or picks one of them by their order."""
    match expression:
        case Call("min" | "max", options) | Call("order", (_, *options)):
            return all(map(is_time, options))
    return type(expression) is Var


def is_ordering(event: Expr) -> bool:
    """Whether it only compares times with one another."""
    if type(event) is Call and event.op in COMPARISONS:
        return all(map(is_time, event.args))
    return type(event) is Call and event.op in ("and", "or", "not") and all(map(is_ordering, event.args))


def restarted(expression: Expr, ended: Collection[str]) -> Expr:
    """The expression on a clock that starts when some waits end, so that all the others are above 0."""
    if not expression.operands:
        return ZERO if type(expression) is Var and expression.name in ended else expression
    operands = [restarted(operand, ended) for operand in expression.operands]
    match whole := with_operands(expression, operands):
        case Call("min" | "max" | "order") if found := ranked(whole):
            rank, options = found
            later = [option for option in options if option != ZERO]
            if all(map(is_time, later)):
                return order_statistic(rank - len(options) + len(later), later)
        case Call("abs", (inner,)) if sign := _sign(inner):
            return call("*", Const(sign), inner)
        case Call(op, (left, right)) if op in COMPARISONS and (sign := _sign(call("-", left, right))):
            return call(op, Const(sign), ZERO)
    return whole


def _sign(expression: Expr) -> int:
    """1 or -1 if it is a positive or a negative multiple of one time, and else 0."""
    terms = [(weight, term) for weight, term in weighted_terms(expression) if weight and term != ZERO]
    return (1 if terms[0][0] > 0 else -1) if len(terms) == 1 and is_time(terms[0][1]) else 0


def ranked(expression: Expr) -> tuple[int, Sequence[Expr]] | None:
    """The rank that an order statistic picks, from 1 for the smallest, and what it picks among."""
    match expression:
        case Call("min" | "max" as op, options):
            return 1 if op == "min" else len(options), options
        case Call("order", (Const(int(rank)), *options)):
            return rank, options
    return None


def order_statistic(rank: int, options: Sequence[Expr]) -> Expr:
    """The inverse of `ranked`. Before the first of the options, the time is 0."""
    if rank < 1 or len(options) == 1:
        return ZERO if rank < 1 else options[0]
    if rank in (1, len(options)):
        return Call("min" if rank == 1 else "max", tuple(options))
    return Call("order", (Const(rank), *options))


def least_rates(rank: int, rates: Sequence[Number]) -> list[tuple[int, Number]]:
    """By inclusion-exclusion, any mean of a function of an order statistic of exponentials is a sum over the
    least of each set of them. This gives each term's coefficient, and the rate of that least wait."""
    sets: Counter[tuple[int, Number]] = Counter({(0, 0): 1})
    for rate in rates:
        sets.update({(size + 1, total + rate): count for (size, total), count in sets.items()})
        if len(sets) * len(rates) > _MOST_SET_STEPS:
            raise Declined
    later = len(rates) - rank
    return [
        ((-1) ** (size - later - 1) * math.comb(size - 1, later) * count, total)
        for (size, total), count in sorted(sets.items(), key=lambda entry: entry[0][0])
        if size > later
    ]


def order_moments(rank: int, rates: Sequence[Number]) -> tuple[Number, Number]:
    """The mean and the mean square of an order statistic of independent exponentials."""
    if len(set(rates)) == 1:
        gaps = [Fraction(1, len(rates) - ended) for ended in range(rank)]
        return sum(gaps) / rates[0], (sum(gaps) ** 2 + sum(gap**2 for gap in gaps)) / rates[0] ** 2
    terms = [(Fraction(1), sum(rates))] if rank == 1 else least_rates(rank, rates)
    return sum(Fraction(c) / rate for c, rate in terms), sum(2 * Fraction(c) / rate**2 for c, rate in terms)


def by_order_statistics(problem: Problem, effort: Effort) -> Cases:
    """Where only means are asked, an order statistic of exponentials and its square give way to theirs."""
    rates = _waits(problem, "exponential")
    if len(rates) < 2 or problem.conditions or problem.outputs or float in map(type, rates.values()):
        raise Declined
    known, left = [], []
    for moment in problem.moments:
        picks = {part: found for part in parts_of(moment) if (found := ranked(part))}
        if len(picks) == 1:
            ((pick, (rank, options)),) = picks.items()
            rest = substitute(moment, {pick: Var("#")})
            is_plain = list(options) == list(map(Var, names_in(pick))) and names_in(rest) == ("#",)
            if is_plain and (powers := in_powers(rest, "#")):
                means = 1, *order_moments(rank, [rates[name] for name in names_in(pick)])
                known += [(coefficient * mean).expression for coefficient, mean in zip(powers, means)]
                continue
        left.append(moment)
    if not known:
        raise Declined
    return [(problem._replace(moments=(*known, *left)), 1)]


class Lead(NamedTuple):
    """An exponential's rate, and the shape and the rate of each gamma wait in a sum that it is set
    against."""

    rate: Numbers
    others: list[tuple[Numbers, Numbers]]

    @property
    def chance(self) -> Numbers:
        """That it outlasts the sum, which is the sum's Laplace transform at its rate."""
        return math.prod(power(rate / (rate + self.rate), shape) for shape, rate in self.others)


def lead_in(shares: Mapping[str, Numbers], cpds: Mapping[str, CPD]) -> tuple[str, int, Lead] | None:
    """For a linear form in which one exponential alone has its sign: its name, that sign, and the race. The
    form is scaled to give it a coefficient of 1."""
    waits = {}
    for name in shares:
        draw = generalised(cpd) if isinstance(cpd := cpds[name], Draw) else None
        if not draw or draw.family != "gamma" or not (parameters := fixed_parameters(draw)):
            return None
        FAMILIES["gamma"].check(*map(float, parameters))
        waits[name] = parameters[0], Fraction(1) * parameters[1]
    for sign in (1, -1):
        ahead = [name for name, share in shares.items() if sign * share > 0]
        if len(ahead) == 1 < len(shares) and waits[name := ahead[0]][0] == 1:
            others = [(a, rate * -shares[name] / shares[o]) for o, (a, rate) in waits.items() if o != name]
            return name, sign, Lead(waits[name][1], others)
    return None


def by_outlasting(problem: Problem, effort: Effort) -> Cases:
    """One comparison of an exponential with a sum of multiples of other waits."""
    match problem.asked():
        case [Call(op, sides) as event] if op in ORDERS and not problem.readings and not problem.moments:
            gap = linear(Call("-", sides)) or {(): 1}
        case _:
            raise Declined
    if () in gap or not (found := lead_in(shares_of(gap), dict(problem.cpds))):
        raise Declined
    if not is_rational(chance := found[2].chance):
        raise Declined
    holds, rest = (found[1] > 0) == (op in (">", ">=")), problem._replace(cpds=())
    return [(rest.given({event: Const(holds)}), chance), (rest.given({event: Const(not holds)}), 1 - chance)]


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
