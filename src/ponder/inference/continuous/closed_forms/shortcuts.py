"""Rules that leave a smaller problem with the same answer, up to a weight."""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction
from typing import Any

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Call, Const, Expr, Is, Var, evaluate, evaluate_number, names_in, rewrite
from ponder.core.expressions.polynomials import Formula, in_powers, linear, shares_of
from ponder.core.expressions.rewriting import ONE, ZERO, call, parts_of, summands
from ponder.core.model import Draw
from ponder.core.numbers.number_types import FRACTIONS
from ponder.core.numbers.weights import Log, Weight, is_rational, quotient
from ponder.inference.continuous.problems import (
    CPD,
    Cases,
    Declined,
    Effort,
    Problem,
    Reading,
    fixed_parameters,
)

_MOST_AVERAGED = 24
_MOST_LISTED, _MOST_LISTED_VARIABLES = 100, 4


def averaged(problem: Problem, effort: Effort) -> Cases:
    """The tower rule: a variable that only the moments read, and at most squared, gives way to its own."""
    if not problem.moments or len(problem.cpds) > _MOST_AVERAGED:
        raise Declined
    read = names_in(*problem._replace(moments=()).expressions())
    for name, cpd in reversed(problem.cpds):
        if name in read or not isinstance(cpd, Draw) or not hasattr(family := FAMILIES[cpd.family], "mean"):
            continue
        found = [in_powers(moment, name) for moment in problem.moments]
        if all(found):
            if (fixed := fixed_parameters(cpd)) is not None:
                family.check(*map(float, fixed))
            parameters = list(map(Formula, cpd.parameters))
            mean = family.mean(*parameters)
            if mean.expression == ZERO and any(map(_may_be_infinite, found)):
                continue
            powers = [1, mean, family.variance(*parameters) + mean * mean]
            terms = [
                (c * power).expression
                for coefficients in found
                for c, power in zip(coefficients or (), powers)
            ]
            moments = tuple(part for term in terms for part in summands(term))
            cpds = tuple(entry for entry in problem.cpds if entry[0] != name)
            return [(problem._replace(cpds=cpds, moments=moments), 1)]
    raise Declined


def _may_be_infinite(coefficients: list[Formula] | None) -> bool:
    """In E(x / y), a mean of 0 for x would hide that 1 / y has none."""
    for part in parts_of(*(coefficient.expression for coefficient in (coefficients or ())[1:2])):
        match part:
            case Call("/", (_, divisor)) if names_in(divisor):
                return True
            case Call("^", (_, power)) if type(power) is not Const or power.number < 0:
                return True
    return False


def listed(problem: Problem, effort: Effort) -> Cases:
    """For a fraction: go through the values of a Poisson count that a condition like `n + m = 4` bounds."""
    counts = {
        name: cpd for name, cpd in problem.cpds if isinstance(cpd, Draw) and FAMILIES[cpd.family].is_count
    }
    if (
        not effort.numbers.is_exact
        or not 1 < len(problem.cpds) + len(problem.readings) <= _MOST_LISTED_VARIABLES
    ):
        raise Declined
    for condition in problem.conditions:
        match condition:
            case Call("=" | "<" | "<=", (left, right)) | Call(">" | ">=", (right, left)):
                form = linear(call("-", left, right)) or {}
            case _:
                continue
        shares = shares_of(form)
        if not shares.keys() <= counts.keys() or min(shares.values(), default=0) <= 0:
            continue
        for name, share in shares.items():
            most, rate = -form.get((), 0) // share, fixed_parameters(counts[name])
            if counts[name].family == "poisson" and rate and most <= _MOST_LISTED:
                rest = problem._replace(cpds=tuple(entry for entry in problem.cpds if entry[0] != name))
                return [
                    (rest.given({name: Const(k)}), FAMILIES["poisson"].density(k, rate, FRACTIONS))
                    for k in range(int(most) + 1)
                ]
    raise Declined


def _as_conjugate(cpd: CPD) -> tuple[str, list[Any]] | None:
    """A fixed distribution as a beta or a gamma."""
    match cpd, fixed_parameters(cpd):
        case Draw("uniform"), [0, 1]:
            return "beta", [1, 1]
        case Draw("exponential"), [rate]:
            return "gamma", [1, rate]
        case Draw("beta" | "gamma" as family), [first, second]:
            return family, [first, second]
    return None


def _gain(family: str, name: str, reading: Reading) -> tuple[Any, Any] | None:
    """What the reading adds to the two parameters of the variable's distribution, if they are conjugate."""
    match family, reading:
        case "beta", (Draw("chance", (Var(p),)), Const(number=seen)) if p == name:
            return int(seen), 1 - seen
        case "beta", (Draw("binomial", (Const(int(n)), Var(p))), Const(number=seen)) if (
            p == name and 0 <= seen <= n
        ):
            return seen, n - seen
        case "gamma", (Draw("poisson" | "exponential" as kind, (rate,)), Const(number=seen)) if seen >= 0:
            form = linear(rate) or {}
            if list(form) == [(name,)] and (exposure := form[name,]) > 0:
                return (seen, exposure) if kind == "poisson" else (1, exposure * seen)
    return None


def updated(problem: Problem, effort: Effort) -> Cases:
    """Conjugate updating. The readings weigh prior times likelihood over posterior, at any one value."""
    for name, cpd in problem.cpds if problem.readings else ():
        if not isinstance(cpd, Draw) or (prior := _as_conjugate(cpd)) is None:
            continue
        family, counts = FAMILIES[prior[0]], Counter(problem.readings)
        gains = {reading: gain for reading in counts if (gain := _gain(family.name, name, reading))}
        if not gains:
            continue
        family.check(*map(float, prior[1]))
        posterior = [
            first + sum(counts[reading] * gain[side] for reading, gain in gains.items())
            for side, first in enumerate(prior[1])
        ]
        middle = family.mean(*(Fraction(p) if is_rational(p) else p for p in posterior))
        weight = quotient(*(family.density(middle, shape, effort.numbers) for shape in (prior[1], posterior)))
        for reading in gains:
            fixed = Problem(readings=(reading,)).given({name: Const(middle)}).readings[0]
            likelihood = fixed_density(fixed, effort)
            for _ in range(counts[reading]):
                weight *= likelihood
        new = Draw(family.name, tuple(map(Const, posterior)))
        cpds = tuple((other, new if other == name else old) for other, old in problem.cpds)
        others = tuple(reading for reading in problem.readings if reading not in gains)
        return [(problem._replace(cpds=cpds, readings=others), weight)]
    raise Declined


def fixed_density(reading: Reading, effort: Effort) -> Weight:
    """The weight of a reading that depends on no variable."""
    cpd = reading.cpd
    while not isinstance(cpd, Draw):
        cpd = cpd.then if evaluate(cpd.condition, {}) else cpd.otherwise
    family, parameters = (
        FAMILIES[cpd.family],
        [evaluate_number(parameter, {}) for parameter in cpd.parameters],
    )
    if family.rules:
        family.check(*map(float, parameters))
    return family.density(evaluate(reading.value, {}), parameters, effort.numbers)


def summarised(problem: Problem, effort: Effort) -> Cases:
    """Many readings of one normal distribution say no more than their mean and their scatter do."""
    samples: dict[Draw, list[float]] = {}
    for cpd, value in problem.readings:
        if isinstance(cpd, Draw) and cpd.family == "normal" and type(value) is Const:
            samples.setdefault(cpd, []).append(float(value.number))
    for cpd, values in samples.items():
        count, middle = len(values), math.fsum(values) / len(values)
        scatter = math.fsum((value - middle) ** 2 for value in values)
        if count > 2 and scatter:
            mean, sd = cpd.parameters
            of_mean = Draw("normal", (mean, (Formula(sd) / math.sqrt(count)).expression))
            of_scatter = Draw("gamma", (Const((count - 1) / 2), (0.5 / Formula(sd) ** 2).expression))
            others = (seen for seen in problem.readings if seen.cpd != cpd or type(seen.value) is not Const)
            readings = (*others, Reading(of_mean, Const(middle)), Reading(of_scatter, Const(scatter)))
            # The two densities are those of the readings, times the area of the sphere on which they lie.
            half = (count - 1) / 2
            area = half * math.log(math.pi) + (half - 1) * math.log(scatter) - math.lgamma(half)
            return [(problem._replace(readings=readings), Log(-area - math.log(count) / 2))]
    raise Declined


def as_summable(cpd: CPD) -> tuple[tuple[Any, ...], Expr] | None:
    """The family and the parameters that terms must share, and the parameter that adds up."""
    match cpd:
        case Draw("poisson", (rate,)):
            return ("poisson",), rate
        case Draw("geometric", (p,)):
            return ("waiting", p), ONE
        case Draw("chance", (p,)) | Draw("binomial", (_, p)):
            return ("binomial", p), cpd.parameters[0] if cpd.family == "binomial" else ONE
        case Draw("exponential", (rate,)) | Draw("gamma", (_, rate)):
            return ("gamma", rate), cpd.parameters[0] if cpd.family == "gamma" else ONE
    return None


def pooled(problem: Problem, effort: Effort) -> Cases:
    """Variables that are only ever added together become one, where their family is closed under sums."""
    summable = {name: found for name, cpd in problem.cpds if (found := as_summable(cpd))}
    if len(summable) < 2:
        raise Declined
    moments = (call("+", *problem.moments),) if problem.moments else ()
    problem = problem._replace(moments=moments).mapped(lambda whole: rewrite(whole, _count_as_sum))
    mentions: Counter[str] = Counter()
    sums: dict[str, list[int]] = {}
    for place, part in enumerate(parts_of(*problem.expressions())):
        mentions.update(() if part.operands else names_in(part))
        for term in part.args if type(part) is Call and part.op == "+" else ():
            if type(term) is Var:
                sums.setdefault(term.name, []).append(place)
    pools: dict[Any, list[str]] = {}
    for name, (shared, _) in summable.items():
        if len(places := sums.get(name, ())) == mentions[name]:
            pools.setdefault((shared, tuple(places)), []).append(name)
    cpds: dict[str, Any] = dict(problem.cpds)
    dropped: dict[str, Expr] = {}
    for ((family, *common), _), names in pools.items():
        if len(names) > 1:
            cpds[names[-1]] = Draw(family, (call("+", *(summable[name][1] for name in names)), *common))
            dropped.update(dict.fromkeys(names[:-1], ZERO))
    if not dropped:
        raise Declined
    kept = tuple(entry for entry in cpds.items() if entry[0] not in dropped)
    return [(problem._replace(cpds=kept).given(dropped), 1)]


def _count_as_sum(part: Expr) -> Expr | None:
    if type(part) is Call and part.op in ("count", "+"):
        names = [term.name for term in part.args if type(term) is Is and term == Is(term.name, (True,))]
        if len(names) == len(part.args):
            return Call("+", tuple(map(Var, names)))
    return None
