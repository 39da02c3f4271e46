"""A problem as the formula that is to be integrated: its densities, times the likelihood of its readings."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ponder.core import model
from ponder.core.distributions import FAMILIES
from ponder.core.expressions import TRUE, Call, Const, Expr, Number, Var, conjoin, rewrite
from ponder.core.expressions.polynomials import Formula
from ponder.core.expressions.rewriting import ONE, ZERO, call
from ponder.core.model import Branch, Defined, Draw
from ponder.core.numbers.reals import PI
from ponder.inference.continuous.closed_forms.cylinders import Decomposition, Limits, stages
from ponder.inference.continuous.closed_forms.elementary import Sum
from ponder.inference.continuous.closed_forms.order_statistics import OrderStatistics
from ponder.inference.continuous.closed_forms.zeros import Span
from ponder.inference.continuous.problems import CPD, Declined, Problem, Reading, draws_of

OUT_OF_RANGE = Call("/", (ONE, ZERO))  # where a parameter is out of range; it cannot be integrated
_MOST_READINGS, _MOST_BRANCHED = 24, 4  # each of the second doubles the length of the formula
_MOST_FACTORS = 1_000  # in a factorial


class Density(NamedTuple):
    """The formula holds where the value is in the `support`, provided that the parameters are `valid`."""

    formula: Expr
    support: Expr
    valid: Expr

    def times(self, rest: Expr, allowed: Expr = TRUE) -> Expr:
        """A parameter that is out of range is a fault only where the premise has `allowed` it."""
        inside = call("if", self.support, call("*", self.formula, rest), ZERO)
        return call("if", self.valid, inside, call("if", allowed, OUT_OF_RANGE, ZERO))


class Integrand(NamedTuple):
    """`spans` has the variables, parents first. The weight is 0 where a condition fails."""

    spans: dict[str, Span]
    weight: Expr


def density_of(draw: Draw, value: Expr) -> Density:
    """That of a continuous value, or the probability of a count."""
    family, x, parameters = FAMILIES[draw.family], Formula(value), list(map(Formula, draw.parameters))
    if type(own := draw.family) is model.Density and own.is_last:
        earlier = draw.parameters[len(draw.parameters) - own.member :]
        return Density(*own.filled([*earlier, value], draw.parameters)[:2], TRUE)
    formula, *positives = _formula(draw.family, x, parameters)
    ends = zip((">=", "<="), (Formula(end).expression for end in family.support(*parameters)))
    support = conjoin(call(op, value, end) for op, end in ends if end not in _ENDLESS)
    return Density(formula.expression, support, conjoin(call(">=", p.expression, ZERO) for p in positives))


_ENDLESS = (Const(math.inf), Const(-math.inf))


def _formula(family: str, x: Formula, parameters: list[Formula]) -> tuple[Formula, ...]:
    """The density, and what must not be negative."""

    def exp(power: Formula) -> Formula:
        return Formula.of("exp", Formula.of("neg", power))

    def power(base: Formula, exponent: Formula | Number) -> Formula:
        return Formula(1) if Formula(exponent).constant == 0 else base**exponent

    if type(family) is model.Density:
        return (Formula(1),)  # the last variable of a joint density carries the weight of them all
    if (written := FAMILIES[family].formula(x, *parameters)) is not None:
        return (written,)
    match family, parameters:
        case "uniform", (low, high) if (high - low).constant != 0:
            return 1 / (high - low), high - low
        case "triangular", (low, mode, high):
            rising = 2 * (x - low) / ((high - low) * (mode - low))
            falling = 2 * (high - x) / ((high - low) * (high - mode))
            side = (
                True
                if (high - mode).constant == 0
                else (mode - low).constant != 0 and Formula.of("<", x, mode)
            )
            return Formula.of("if", side, rising, falling), mode - low, high - mode
        case "beta", (a, b):
            scale = _gamma(a + b) / (_gamma(a) * _gamma(b))
            return (scale * power(x, a - 1) * power(1 - x, b - 1),)
        case "exponential", (rate,):
            return rate * exp(rate * x), rate
        case "gamma", (shape, rate):
            return rate**shape / _gamma(shape) * power(x, shape - 1) * exp(rate * x), rate
        case "weibull", (shape, scale):
            return shape / scale * power(x / scale, shape - 1) * exp((x / scale) ** shape), shape, scale
        case "normal" | "lognormal", (mean, sd):
            score, stretch = (x, sd) if family == "normal" else (Formula.of("log", x), sd * x)
            root = Formula(Call("sqrt", (Call("*", (Const(2), Const(PI))),)))
            return exp((score - mean) ** 2 / (2 * sd**2)) / Formula(
                Call("*", (stretch.expression, root.expression))
            ), sd
        case "student_t", (df, location, scale):
            height = _gamma((df + 1) / 2) / (_gamma(df / 2) * Formula.of("sqrt", df * PI) * scale)
            return height / (1 + ((x - location) / scale) ** 2 / df) ** ((df + 1) / 2), scale
        case "chance", (p,):
            return Formula.of("if", x, p, 1 - p), p, 1 - p
        case "binomial", (n, p) if type(k := x.constant) is int and type(trials := n.constant) is int:
            if 0 <= k <= trials:
                return math.comb(trials, k) * power(p, k) * power(1 - p, trials - k), p, 1 - p
        case "geometric", (p,) if type(k := x.constant) is int and k > 0:
            return p * power(1 - p, k - 1), p, 1 - p
        case "poisson", (rate,) if type(k := x.constant) is int and k >= 0:
            return power(rate, k) * exp(rate) / _gamma(x + 1), rate
    raise Declined


def _gamma(argument: Formula) -> Formula:
    """The gamma function at a whole number or a half."""
    number = argument.constant
    if not isinstance(number, (int, Fraction)) or number.denominator > 2 or not 0 < number < _MOST_FACTORS:
        raise Declined
    product = Formula(math.prod(number - step for step in range(1, math.ceil(number))))
    return product * Formula.of("sqrt", PI) if number.denominator == 2 else product


def weighed(readings: Sequence[Reading], rest: Expr, allowed: Expr = TRUE) -> Expr:
    """An expression times the density of each reading. Like ones make a power."""
    counts = Counter(readings)
    if len(counts) > _MOST_READINGS:
        raise Declined

    def times(cpd: Draw | Branch, value: Expr, count: int, rest: Expr) -> Expr:
        if isinstance(cpd, Branch):
            return call(
                "if", cpd.condition, *(times(side, value, count, rest) for side in (cpd.then, cpd.otherwise))
            )
        density = density_of(cpd, value)
        return density._replace(formula=call("^", density.formula, Const(count))).times(rest, allowed)

    if sum(isinstance(cpd, Branch) for cpd, _ in counts) > _MOST_BRANCHED:
        raise Declined
    for (cpd, value), count in reversed(counts.items()):
        rest = times(cpd, value, count, rest)
    return rest


def _span(cpd: CPD, spans: dict[str, Span]) -> Span:
    lows, highs = list[Number](), list[Number]()
    for draw in draws_of(cpd):
        if FAMILIES[draw.family].kind != "real":
            raise Declined
        ends = (
            Formula(end).expression for end in FAMILIES[draw.family].support(*map(Formula, draw.parameters))
        )
        for side, (end, found) in enumerate(zip(ends, (lows, highs))):
            farthest = spans.get(end.name if type(end) is Var else "", (-math.inf, math.inf))[side]
            found.append(end.number if type(end) is Const else farthest)
    if not lows:
        raise Declined
    return min(lows), max(highs)


def integrand_of(problem: Problem, statistics: OrderStatistics | None = None) -> Integrand:
    """With `statistics`, the problem is theirs, and they are variables too."""
    spans = dict.fromkeys(statistics.names.values(), _span(statistics.draw, {})) if statistics else {}
    for name, cpd in problem.cpds:
        spans[name] = _span(cpd, spans)
    allowed = conjoin(problem.conditions)
    weight = call("if", allowed, ONE, ZERO)
    draws = [Reading(cpd, Var(name)) for name, cpd in problem.cpds if not isinstance(cpd, Defined)]
    weight = weighed([*draws, *problem.readings], weight, allowed)
    return Integrand(spans, joint_density(statistics).times(weight) if statistics else weight)


def distribution_function(draw: Draw, value: Expr) -> Expr:
    """Within the support. It declines unless one formula holds all over that."""
    whole = integrand_of(Problem((("t", draw),)))
    cells = Decomposition(whole.spans, [whole.weight]).cells
    if len(cells) != 1:
        raise Declined
    (((_, low, _),), (formula,)) = cells[0]
    found = stages(formula, [Limits("t", low, cells[0].limits[0].high)], whole.spans)
    if not found or not isinstance(low, Sum):
        raise Declined
    below = found[0].antiderivative - Sum.of(found[0].antiderivative, {"t": low})
    return rewrite(below.expression, lambda part: value if part == Var("t") else None)


def joint_density(statistics: OrderStatistics) -> Density:
    """One variable lies at each statistic, and the others are shared out among the gaps between them."""
    values = list(map(Var, statistics.names.values()))
    each = [density_of(statistics.draw, value) for value in values]
    below = [ZERO, *(distribution_function(statistics.draw, value) for value in values), ONE]
    counts = [gap - 1 for gap in statistics.gaps]
    ways = math.factorial(len(statistics.members)) // math.prod(map(math.factorial, counts))
    shares = (call("-", upper, lower) for lower, upper in pairwise(below))
    powers = [call("^", share, Const(count)) for share, count in zip(shares, counts) if count]
    formula = call("*", Const(ways), *powers, *(density.formula for density in each))
    in_order = [Call("<", pair) for pair in pairwise(values)]
    return Density(formula, conjoin([*(density.support for density in each), *in_order]), each[0].valid)
