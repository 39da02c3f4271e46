"""Rules that leave a smaller problem with the same answer, up to a weight."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from typing import Any

from ponder.continuous.algebra import ZERO, Formula, in_powers, parts_of, summands
from ponder.continuous.families import FAMILIES
from ponder.continuous.polynomials import linear
from ponder.continuous.problems import Declined, Effort, Law, Problem, Reading, fixed_parameters
from ponder.continuous.weights import Weight, is_rational, quotient
from ponder.logic import Call, Const, Expr, Var, evaluate, names_in
from ponder.model import Draw

_MOST_AVERAGED = 24


def averaged(problem: Problem, effort: Effort) -> tuple[Problem, Weight]:
    """The tower rule: a variable that only the moments read, and at most squared, gives way to its own."""
    if not problem.moments or len(problem.laws) > _MOST_AVERAGED:
        raise Declined
    read = names_in(*problem._replace(moments=()).expressions())
    for name, law in reversed(problem.laws):
        if name in read or not isinstance(law, Draw) or not hasattr(family := FAMILIES[law.family], "mean"):
            continue
        found = [in_powers(moment, name) for moment in problem.moments]
        if all(found):
            if (fixed := fixed_parameters(law)) is not None:
                family.check(*map(float, fixed))
            parameters = list(map(Formula, law.parameters))
            mean = family.mean(*parameters)
            powers = [1, mean, family.variance(*parameters) + mean * mean]
            terms = [
                (c * power).expression
                for coefficients in found
                for c, power in zip(coefficients or (), powers)
            ]
            moments = tuple(part for term in terms for part in summands(term))
            return problem._replace(laws=tuple(e for e in problem.laws if e[0] != name), moments=moments), 1
    raise Declined


def _as_conjugate(law: Law) -> tuple[str, list[Any]] | None:
    """A fixed law as a beta or a gamma."""
    match law, fixed_parameters(law):
        case Draw("uniform"), [0, 1]:
            return "beta", [1, 1]
        case Draw("exponential"), [rate]:
            return "gamma", [1, rate]
        case Draw("beta" | "gamma" as family), [first, second]:
            return family, [first, second]
    return None


def _gain(family: str, name: str, reading: Reading) -> tuple[Any, Any] | None:
    """What the reading adds to the two parameters of the variable's law, if they are conjugate."""
    match family, reading:
        case "beta", (Draw("chance", (Var(p),)), Const(seen)) if p == name:
            return int(seen), 1 - seen
        case "beta", (Draw("binomial", (Const(int(n)), Var(p))), Const(seen)) if p == name and 0 <= seen <= n:
            return seen, n - seen
        case "gamma", (Draw("poisson" | "exponential" as kind, (rate,)), Const(seen)) if seen >= 0:
            form = linear(rate) or {}
            if list(form) == [(name,)] and (exposure := form[name,]) > 0:
                return (seen, exposure) if kind == "poisson" else (1, exposure * seen)
    return None


def updated(problem: Problem, effort: Effort) -> tuple[Problem, Weight]:
    """Conjugate updating. The readings weigh prior times likelihood over posterior, at any one value."""
    for name, law in problem.laws if problem.readings else ():
        if not isinstance(law, Draw) or (prior := _as_conjugate(law)) is None:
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
        weight = quotient(*(family.density(middle, shape, effort.exact) for shape in (prior[1], posterior)))
        for reading in gains:
            fixed = Problem(readings=(reading,)).given({name: Const(middle)}).readings[0]
            likelihood = fixed_density(fixed, effort)
            for _ in range(counts[reading]):
                weight *= likelihood
        new = Draw(family.name, tuple(map(Const, posterior)))
        laws = tuple((other, new if other == name else old) for other, old in problem.laws)
        return problem._replace(
            laws=laws, readings=tuple(r for r in problem.readings if r not in gains)
        ), weight
    raise Declined


def fixed_density(reading: Reading, effort: Effort) -> Weight:
    """The weight of a reading that depends on no variable."""
    law = reading.law
    while not isinstance(law, Draw):
        law = law.then if evaluate(law.condition, {}) else law.otherwise
    family, parameters = FAMILIES[law.family], [evaluate(parameter, {}) for parameter in law.parameters]
    if family.rules:
        family.check(*map(float, parameters))
    return family.density(evaluate(reading.value, {}), parameters, effort.exact)


def _as_summable(law: Law) -> tuple[tuple[Any, ...], Any] | None:
    """The family and the parameters that terms must share, and the parameter that adds up."""
    match law, fixed_parameters(law):
        case Draw("poisson"), [rate] if rate >= 0:
            return ("poisson",), rate
        case Draw("binomial"), [int(trials), p] if trials >= 0:
            return ("binomial", p), trials
        case Draw("exponential"), [rate]:
            return ("gamma", rate), 1
        case Draw("gamma"), [shape, rate] if shape > 0:
            return ("gamma", rate), shape
    return None


def pooled(problem: Problem, effort: Effort) -> tuple[Problem, Weight]:
    """Variables that are only ever added together become one, where their family is closed under sums."""
    summable = {name: found for name, law in problem.laws if (found := _as_summable(law))}
    if len(summable) < 2:
        raise Declined
    mentions: Counter[Expr] = Counter()
    sums: dict[Expr, list[int]] = {}
    for place, part in enumerate(parts_of(*problem.expressions())):
        mentions[part] += 1
        for term in part.args if type(part) is Call and part.op == "+" else ():
            sums.setdefault(term, []).append(place)
    pools: dict[Any, list[str]] = {}
    for name, (shared, _) in summable.items():
        if len(places := sums.get(Var(name), ())) == mentions[Var(name)]:
            pools.setdefault((shared, tuple(places)), []).append(name)
    laws: dict[str, Any] = dict(problem.laws)
    dropped: dict[str, Expr] = {}
    for ((family, *common), _), names in pools.items():
        if len(names) > 1:
            laws[names[0]] = Draw(
                family, tuple(map(Const, (sum(summable[name][1] for name in names), *common)))
            )
            dropped.update(dict.fromkeys(names[1:], ZERO))
    if not dropped:
        raise Declined
    return problem._replace(laws=tuple(e for e in laws.items() if e[0] not in dropped)).given(dropped), 1
