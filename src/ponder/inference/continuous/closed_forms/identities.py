"""Identities that turn a problem into a weighted sum of smaller ones."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from ponder.core.distributions import FAMILIES, Family
from ponder.core.distributions.masses import density_at, require_few_bits
from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Is,
    Number,
    Rational,
    Var,
    evaluate,
    evaluate_number,
    names_in,
    rewrite,
    show_name,
)
from ponder.core.expressions.polynomials import Formula, in_powers, linear, shares_of
from ponder.core.expressions.rewriting import ZERO, call, parts_of, summands
from ponder.core.model import Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import FRACTIONS, NumberType
from ponder.core.numbers.weights import Log, Weight, is_rational, power_of_e, quotient
from ponder.errors import QuestionError
from ponder.inference.continuous.problems import (
    CPD,
    Cases,
    Declined,
    Effort,
    Problem,
    Reading,
    draws_of,
    fixed_parameters,
)
from ponder.inference.continuous.spans import Spans

_MOST_AVERAGED = 24
_MOST_LISTED, _MOST_LISTED_VARIABLES = 100, 4


def _averageable(problem: Problem) -> Iterator[tuple[str, Draw, list[list[Formula]]]]:
    """Each variable that only the moments read, and at most squared, with its coefficients in each."""
    if problem.moments and len(problem.cpds) <= _MOST_AVERAGED:
        read = names_in(*problem._replace(moments=()).expressions())
        for name, cpd in reversed(problem.cpds):
            if name not in read and isinstance(cpd, Draw):
                found = [in_powers(moment, name) or [] for moment in problem.moments]
                yield from [(name, cpd, found)] * all(found)


def infinite_moments(problem: Problem) -> Iterator[tuple[Expr, QuestionError]]:
    """The conditions under which the tower rule would need a moment that does not exist."""
    for name, cpd, found in _averageable(problem):
        index = FAMILIES[cpd.family].tail_index(*map(Formula, cpd.parameters))
        for powers in (powers for powers in found if len(powers) > 1 and index != math.inf):
            lacks = Formula.of(
                "and", Formula.of("<=", index, len(powers) - 1), Formula.of("!=", powers[-1], 0)
            )
            error = QuestionError(
                f"the expectation may be infinite or undefined, since {show_name(name.partition('#')[0])} "
                f"({cpd.family}) has no finite {'mean' if len(powers) == 2 else 'variance'}",
                hint="its tails are too heavy; ask for a probability, or bound the quantity with min and max",
            )
            yield lacks.expression, error


def by_tower_rule(problem: Problem, effort: Effort) -> Cases:
    """The tower rule: a variable and its square give way to their means, given the variable's parents."""
    for name, cpd, found in _averageable(problem):
        family, parameters = FAMILIES[cpd.family], list(map(Formula, cpd.parameters))
        if family.rules and (fixed := fixed_parameters(cpd)) is not None:
            family.check(*map(float, fixed))
        means = [
            1,
            *(
                moment(*parameters)
                for moment in (family.mean, family.mean_square)[: max(map(len, found)) - 1]
            ),
        ]
        if None in means or _may_hide_infinity(problem, found, means):
            continue
        terms = [
            (c * mean).expression for powers in found for c, mean in zip(powers, means) if c.constant != 0
        ]
        moments = tuple(part for term in terms for part in summands(term))
        return [(problem.without(name)._replace(moments=moments), 1)]
    raise Declined


def _may_hide_infinity(problem: Problem, found: list[list[Formula]], means: list[Numbers]) -> bool:
    """In E((y - 1/2) / x), terms that cancel once y gives way to its mean would hide that 1 / x has none."""
    is_lone = sum(c.constant != 0 for powers in found for c in powers) == 1
    if is_lone and Formula(means[-1]).expression != ZERO:
        return False
    span = Spans(problem)
    heavy = {
        name
        for name, cpd in problem.cpds
        for draw in draws_of(cpd)
        if FAMILIES[draw.family].tail_index(*map(Formula, draw.parameters)) != math.inf
    }
    for part in parts_of(*(c.expression for powers in found for c in powers[1:])):
        match part:
            case Call("/", (_, divisor)):
                is_steep = bool(names_in(divisor))
            case Call("^", (base, Const(number=power))):
                is_steep = power < 0 or not heavy.isdisjoint(names_in(base))
            case _:
                is_steep = type(part) is Call and part.op in ("^", "exp", "tan")
        if is_steep and not all(map(math.isfinite, span(part))):
            return True
    return False


def _is_natural(cpd: Draw) -> bool:
    """Whether it is a count that is never negative."""
    family = FAMILIES[cpd.family]
    return family.is_count and (Formula(family.support(*map(Formula, cpd.parameters))[0]).constant or 0) >= 0


def by_total_probability(problem: Problem, effort: Effort) -> Cases:
    """For a fraction: go through the values of a Poisson count that a condition like `n + m = 4` bounds."""
    counts = {name: cpd for name, cpd in problem.cpds if isinstance(cpd, Draw) and _is_natural(cpd)}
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
                rest = problem.without(name)
                return [
                    (rest.given({name: Const(k)}), density_at(FAMILIES["poisson"], k, rate, FRACTIONS))
                    for k in range(int(most) + 1)
                ]
    raise Declined


def generalised(cpd: Draw) -> Draw:
    return Draw(*FAMILIES[cpd.family].generalised(*cpd.parameters))


def conjugate_update(reading: Reading, prior: str) -> tuple[Expr, tuple[Number, Number]] | None:
    """The parameter for which the prior family is conjugate, and what the reading adds to that prior's."""
    if (
        not isinstance(reading.cpd, Draw)
        or FAMILIES[(draw := generalised(reading.cpd)).family].conjugate_prior != prior
    ):
        return None
    known = [part.number for part in (reading.value, *draw.parameters[:-1]) if type(part) is Const]
    gain = FAMILIES[draw.family].posterior_gain(*known) if len(known) == len(draw.parameters) else None
    return gain and (draw.parameters[-1], gain)


def gain_of(reading: Reading, prior: str, name: str) -> tuple[Number, Number] | None:
    """What the reading adds to the parameters of one variable. A rate may be that variable times a number."""
    if found := conjugate_update(reading, prior):
        form, (first, second) = linear(found[0]) or {}, found[1]
        if list(form) == [(name,)] and (form[name,] > 0 if prior == "gamma" else form[name,] == 1):
            return first, second * form[name,]
    return None


def by_conjugacy(problem: Problem, effort: Effort) -> Cases:
    """Conjugate updating. The readings weigh prior times likelihood over posterior, at any one value."""
    for name, cpd in problem.cpds if problem.readings else ():
        if not isinstance(cpd, Draw) or (prior := fixed_parameters(general := generalised(cpd))) is None:
            continue
        family, counts = FAMILIES[general.family], Counter(problem.readings)
        gains = {reading: gain for reading in counts if (gain := gain_of(reading, family.name, name))}
        if not gains:
            continue
        family.check(*map(float, prior))
        posterior = [
            first + sum(counts[reading] * gain[side] for reading, gain in gains.items())
            for side, first in enumerate(prior)
        ]
        middle = family.mean(*(Fraction(p) if is_rational(p) else p for p in posterior))
        weight = _density_ratio(family, middle, prior, posterior, effort.numbers)
        for reading in gains:
            fixed = Problem(readings=(reading,)).given({name: Const(middle)}).readings[0]
            likelihood = fixed_density(fixed, effort.numbers)
            for _ in range(counts[reading]):
                weight *= likelihood
        new = Draw(family.name, tuple(map(Const, posterior)))
        cpds = tuple((other, new if other == name else old) for other, old in problem.cpds)
        others = tuple(reading for reading in problem.readings if reading not in gains)
        return [(problem._replace(cpds=cpds, readings=others), weight)]
    raise Declined


def _density_ratio(
    family: Family, x: Numbers, prior: list[Numbers], posterior: list[Numbers], numbers: NumberType
) -> Weight:
    """The prior's density over the posterior's. Their gamma functions cancel, if the gains are whole."""
    (a, b), (s, t) = prior, (new - old for old, new in zip(prior, posterior))
    is_beta = family.name == "beta"
    if not (numbers.is_exact and is_rational(*prior, *posterior)) or s % 1 or (t if is_beta else a) % 1:
        return quotient(*(density_at(family, x, shape, numbers) for shape in (prior, posterior)))
    if is_beta:
        require_few_bits(x, s := int(s))
        require_few_bits(x, t := int(t))
        return _rising(a, s) * _rising(b, t) / (_rising(a + b, s + t) * x**s * (1 - x) ** t)
    require_few_bits(share := Fraction(b) / (b + t), int(a))
    require_few_bits(1 / Fraction(a + s), int(s))
    return power_of_e(t * x, share ** int(a) * _rising(a, int(s)) / (a + s) ** int(s))


def _rising(start: Rational, factors: int) -> Fraction:
    top, bottom = start.as_integer_ratio()
    return Fraction(math.prod(range(top, top + factors * bottom, bottom)), bottom**factors)


def fixed_density(reading: Reading, numbers: NumberType) -> Weight:
    """The weight of a reading that depends on no variable."""
    cpd = reading.cpd
    while not isinstance(cpd, Draw):
        cpd = cpd.then if evaluate(cpd.condition, {}) else cpd.otherwise
    family, parameters = FAMILIES[cpd.family], [evaluate_number(part, {}) for part in cpd.parameters]
    if family.rules:
        family.check(*map(float, parameters))
    return density_at(family, evaluate(reading.value, {}), parameters, numbers)


def by_sufficient_statistics(problem: Problem, effort: Effort) -> Cases:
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


def as_summable(cpd: CPD) -> tuple[Draw, Expr] | None:
    """The family with the parameters that terms must share, and the parameter that adds up."""
    if isinstance(cpd, Draw) and FAMILIES[(draw := generalised(cpd)).family].adds_up:
        return Draw(draw.family, draw.parameters[1:]), draw.parameters[0]
    return None


def by_closure_under_sums(problem: Problem, effort: Effort) -> Cases:
    """Variables that are only ever added together become one, where their family is closed under sums."""
    summable = {name: found for name, cpd in problem.cpds if (found := as_summable(cpd))}
    if len(summable) < 2:
        raise Declined
    moments = (call("+", *problem.moments),) if problem.moments else ()
    problem = problem._replace(moments=moments).mapped(lambda whole: rewrite(whole, count_as_sum))
    mentions: Counter[str] = Counter()
    sums: dict[str, list[int]] = {}
    for place, part in enumerate(parts_of(*problem.expressions())):
        mentions.update(() if part.operands else names_in(part))
        for term in part.args if type(part) is Call and part.op == "+" else ():
            if type(term) is Var:
                sums.setdefault(term.name, []).append(place)
    pools: dict[tuple[Draw, tuple[int, ...]], list[str]] = {}
    for name, (shared, _) in summable.items():
        if len(places := sums.get(name, ())) == mentions[name]:
            pools.setdefault((shared, tuple(places)), []).append(name)
    cpds = dict(problem.cpds)
    dropped: dict[str, Expr] = {}
    for (shared, _), names in pools.items():
        if len(names) > 1:
            cpds[names[-1]] = Draw(
                shared.family, (call("+", *(summable[name][1] for name in names)), *shared.parameters)
            )
            dropped.update(dict.fromkeys(names[:-1], ZERO))
    if not dropped:
        raise Declined
    kept = tuple(entry for entry in cpds.items() if entry[0] not in dropped)
    return [(problem._replace(cpds=kept).given(dropped), 1)]


def count_as_sum(part: Expr) -> Expr | None:
    if type(part) is Call and part.op in ("count", "+"):
        # The state 1 equals True, but is not a truth.
        events = (term for term in part.args if type(term) is Is and len(term.states) == 1)
        names = [event.name for event in events if event.states[0] is True]
        if len(names) == len(part.args):
            return Call("+", tuple(map(Var, names)))
    return None
