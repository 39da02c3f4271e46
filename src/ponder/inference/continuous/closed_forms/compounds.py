"""Compound distributions: a variable whose only use is as another's parameter is integrated out of it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Call, Const, Expr, Var, evaluate_number, names_in
from ponder.core.expressions.polynomials import Formula, linear
from ponder.core.expressions.rewriting import ONE, ZERO, call
from ponder.core.model import Draw
from ponder.inference.continuous.closed_forms.identities import fixed_density, generalised
from ponder.inference.continuous.crossings import Unsolved, breaks, is_stepwise
from ponder.inference.continuous.problems import (
    CPD,
    Cases,
    Declined,
    Effort,
    Problem,
    Reading,
    fixed_parameters,
)

_MOST_VALUES = 128


def thinned(parent: Draw, p: Expr) -> Draw | None:
    """The count of those that are kept, if each of a count is kept with probability p."""
    if parent.family not in ("poisson", "binomial"):
        return None
    *others, last = parent.parameters
    return Draw(parent.family, (*others, call("*", last, p)))


def _compound(name: str, parent: Draw, child: str, cpd: Draw) -> tuple[Draw, Expr] | None:
    """A distribution for the child alone, and the child's value in terms of a draw from it."""
    match generalised(parent), cpd:
        case _, Draw("binomial", (trials, Const(number=p))) if trials == Var(name) and 0 <= p <= 1:
            return (kept, Var(child)) if (kept := thinned(parent, Const(p))) else None
        case Draw("gamma", (Const(number=shape), rate)), Draw("poisson" | "exponential", (scaled,)):
            form = linear(scaled) or {}
            if list(form) != [(name,)] or form[name,] <= 0:
                return None
            drawn, relative = Formula(Var(child)), Formula(rate) / form[name,]
            if cpd.family == "exponential":
                return Draw("beta", (Const(shape), ONE)), (relative / drawn - relative).expression
            if isinstance(shape, (int, Fraction)) and not shape % 1:
                chance = (relative / (relative + 1)).expression
                return Draw("negative_binomial", (Const(shape), chance)), (drawn - shape).expression
    return None


def by_compounding(problem: Problem, effort: Effort) -> Cases:
    """Thinning, and the predictive distributions of a gamma prior on a rate."""
    if len(problem.cpds) < 2:
        raise Declined
    uses = Counter(parent for _, cpd in problem.cpds for parent in cpd.parents)
    read = {*names_in(*problem.asked()), *(name for reading in problem.readings for name in reading.names())}
    fixed = {name: cpd for name, cpd in problem.cpds if isinstance(cpd, Draw) and not cpd.parents}
    for child, cpd in problem.cpds:
        for name in cpd.parents:
            if name not in fixed or uses[name] > 1 or name in read or not isinstance(cpd, Draw):
                continue
            # The new variable is near 0 where the wait is long, which would hide an infinite mean.
            if cpd.family == "exponential" and child in names_in(*problem.moments):
                continue
            if found := _compound(name, fixed[name], child, cpd):
                FAMILIES[fixed[name].family].check(*map(float, fixed_parameters(fixed[name]) or ()))
                rest = problem.without(name).given({child: found[1]})
                cpds = tuple((other, found[0] if other == child else old) for other, old in rest.cpds)
                return [(rest._replace(cpds=cpds), 1)]
    raise Declined


def by_splitting(problem: Problem, effort: Effort) -> Cases:
    """Of a Poisson count, those that are kept and those that are not are independent Poisson counts."""
    cpds = dict(problem.cpds)
    for place, (cpd, seen) in enumerate(problem.readings):
        match cpd, seen:
            case Draw("binomial", (Var(name), Const(number=p))), Const() if 0 <= p <= 1:
                parent = cpds.get(name)
                if not isinstance(parent, Draw) or parent.family != "poisson" or parent.parents:
                    continue
                kept, lost = (thinned(parent, Const(share)) for share in (p, 1 - p))
                assert kept and lost
                cpds[name], others = lost, problem.readings[:place] + problem.readings[place + 1 :]
                rest = problem._replace(cpds=tuple(cpds.items()), readings=others)
                weight = fixed_density(Reading(kept, seen), effort.numbers)
                return [(rest.given({name: call("+", Var(name), seen)}), weight)]
    raise Declined


def by_predictive_values(problem: Problem, effort: Effort) -> Cases:
    """A count whose chance is beta is read at each of its values, so that conjugacy gives their weights."""
    cpds = dict(problem.cpds)
    if len(cpds) != 2 or not all(isinstance(cpd, Draw) for cpd in cpds.values()):
        raise Declined
    (name, prior), (child, cpd) = problem.cpds
    assert isinstance(prior, Draw) and isinstance(cpd, Draw)
    if generalised(prior).family != "beta" or cpd.parameters[-1] != Var(name):
        raise Declined
    if any(child in reading.names() for reading in problem.readings):
        raise Declined
    match cpd:
        case Draw("binomial", (Const(int(trials)), _)) if 0 <= trials <= _MOST_VALUES:
            readings = {k: Reading(cpd, Const(k)) for k in range(trials + 1)}
        case Draw("geometric") if (last := _last_threshold(problem, child)) <= _MOST_VALUES:
            readings = {k: Reading(cpd, Const(k)) for k in range(1, last + 1)}
            readings[last + 1] = Reading(Draw("binomial", (Const(last), Var(name))), ZERO)
        case _:
            raise Declined
    rest = problem.without(child)
    return [
        (rest._replace(readings=(*rest.readings, reading)).given({child: Const(k)}), 1)
        for k, reading in readings.items()
    ]


def _last_threshold(problem: Problem, name: str) -> int:
    """A whole number above which all the values of a count are alike to the problem."""
    try:
        places = breaks(problem.asked(), name)
    except Unsolved:
        raise Declined from None
    if names_in(*places) or not all(is_stepwise(expression, name) for expression in problem.asked()):
        raise Declined
    return math.floor(max([1, *(evaluate_number(place, {}) for place in places)]))


def censored(condition: Expr, cpds: Mapping[str, CPD]) -> tuple[str, Reading] | None:
    """A wait that is known only to exceed a time, and a reading that says as much: no event came by then."""
    match condition:
        case Call(">" | ">=" as op, (Var(name), Const(number=time))) if time > 0:
            match cpds.get(name):
                case Draw("exponential", (rate,)):
                    return name, Reading(Draw("poisson", (call("*", Const(time), rate),)), ZERO)
                case Draw("geometric", (p,)):
                    failures = math.floor(time) if op == ">" else math.ceil(time) - 1
                    return name, Reading(Draw("binomial", (Const(failures), p)), ZERO)
    return None


def by_censoring(problem: Problem, effort: Effort) -> Cases:
    """Such a wait bears on its parents as that reading does, if nothing else mentions it."""
    cpds = dict(problem.cpds)
    for condition in problem.conditions:
        if (found := censored(condition, cpds)) and found[1].cpd.parents:
            others = tuple(other for other in problem.conditions if other != condition)
            rest = problem.without(found[0])._replace(conditions=others)
            if found[0] not in names_in(*rest.expressions()):
                return [(rest._replace(readings=(*rest.readings, found[1])), 1)]
    raise Declined
