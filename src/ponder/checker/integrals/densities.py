"""The distributions that no table holds, as formulas."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from ponder.checker.integrals.formulas import ONE, ZERO, add, exp, log, make, minus, over, times, translate
from ponder.checker.objections import Unchecked
from ponder.core.expressions import TRUE, Const, Expr
from ponder.core.model import Branch, Density, Draw
from ponder.core.model.densities import own_value, parameter_value

_TWO, _HALF, _LESS = Const(2), Const(Fraction(1, 2)), Const(-1)
_LOG_ROOT_2_PI = Const(Fraction("0.918938533204672741780329736405617639861"))
# How far the axes go. A distribution with ordinary parameters leaves less than exp(-1e9) beyond them.
_FARTHEST_SCORE, _LEAST_LOG, _GREATEST_LOG, _GREATEST_COUNT = 10**7, -(10**13), 30, 2**44
_FARTHEST_LOG = 10**4  # for a density that is given by a formula


class Parametrisation(NamedTuple):
    """Part of a distribution, along an axis z from `low` to `high`: the variable's value, and z's density.

    `tails` has the ends at which z goes on for ever, each with a bound on the probability out there.
    """

    value: Expr
    density: Expr
    low: int
    high: int
    tails: Mapping[int, Expr] = {}
    is_count: bool = False


def branches(cpd: Draw | Branch, values: Mapping[str, Expr]) -> Iterator[tuple[Expr, str, list[Expr]]]:
    """Each family that may apply: when it does, its name, and its parameters."""
    if isinstance(cpd, Draw):
        yield TRUE, cpd.family, [translate(parameter, values) for parameter in cpd.parameters]
        return
    condition = translate(cpd.condition, values)
    for holds, option in ((condition, cpd.then), (make("not", condition), cpd.otherwise)):
        if not isinstance(holds, Const) or holds.value:
            for when, family, parameters in branches(option, values):
                yield make("and", holds, when), family, parameters


def _log_gamma(number: Expr) -> Expr:
    return minus(make("log_factorial", number), log(number))


def _log_beta(alpha: Expr, beta: Expr) -> Expr:
    return minus(add(_log_gamma(alpha), _log_gamma(beta)), _log_gamma(add(alpha, beta)))


def _log_choose(total: Expr, chosen: Expr) -> Expr:
    whole, taken, left = (make("log_factorial", count) for count in (total, chosen, minus(total, chosen)))
    return minus(whole, add(taken, left))


def _normal(score: Expr) -> Expr:
    return exp(minus(times(_LESS, _HALF, make("^", score, _TWO)), _LOG_ROOT_2_PI))


def _valid(*numbers: Expr) -> Expr:
    return times(*(make("valid", number) for number in numbers))


def support(family: str, x: Expr, parameters: list[Expr]) -> Expr:
    """Whether x is among the values of the family."""
    is_whole = make("=", make("floor", x), x) if isinstance(x, Const) else TRUE
    match family, parameters:
        case ("uniform", (low, high)) | ("triangular", (low, _, high)):
            return make("and", make(">=", x, low), make("<=", x, high))
        case "exponential" | "gamma" | "weibull", _:
            return make(">=", x, ZERO)
        case "lognormal", _:
            return make(">", x, ZERO)
        case "beta", _:
            return make("and", make(">=", x, ZERO), make("<=", x, ONE))
        case "dirichlet_share", (_, _, length):
            return make("and", make(">=", x, ZERO), make("<=", x, length))
        case "poisson" | "geometric", _:
            return make("and", is_whole, make(">=", x, ONE if family == "geometric" else ZERO))
        case "binomial", (trials, _):
            return make("and", is_whole, make(">=", x, ZERO), make("<=", x, trials))
        case "negative_binomial", (successes, _):
            return make("and", is_whole, make(">=", x, successes))
        case "hypergeometric", (population, successes, draws):
            failed = support("binomial", minus(draws, x), [minus(population, successes), ONE])
            return make("and", support("binomial", x, [successes, ONE]), failed)
    return TRUE


def density(family: str, x: Expr, parameters: list[Expr]) -> Expr:
    """The density or the probability of x."""
    return make("if", support(family, x, parameters), _density(family, x, parameters), ZERO)


def _read(family: Density, part: Expr, x: Expr, parameters: list[Expr]) -> Expr:
    """A part of a density's formula. Its earlier variables follow its own parameters and its total."""
    count = len(parameters) - family.member
    values = {own_value(index).name: value for index, value in enumerate([*parameters[count:], x])}
    return translate(part, values | {parameter_value(i).name: value for i, value in enumerate(parameters)})


def _density(family: str, x: Expr, parameters: list[Expr]) -> Expr:
    if type(family) is Density:
        if not family.is_last:
            return ONE  # the last of its variables carries the weight of them all
        height, inside = (_read(family, part, x, parameters) for part in family.written[:2])
        return make("if", inside, over(height, parameters[-1 - family.member]), ZERO)
    match family, parameters:
        case "choice", chances:
            picked = (make("if", make("=", x, Const(k)), p, ZERO) for k, p in enumerate(chances))
            return times(_valid(*chances), add(*picked))
        case "dirichlet_share", (weight, rest, length):
            return over(_density("beta", over(x, length), [weight, rest]), length)
        case "uniform", (low, high):
            return over(ONE, minus(high, low))
        case "normal", (mean, sd):
            return times(_valid(sd), over(_normal(over(minus(x, mean), sd)), sd))
        case "lognormal", _:
            return over(_density("normal", log(x), parameters), x)
        case "exponential", (rate,):
            return times(_valid(rate), rate, exp(times(_LESS, rate, x)))
        case "gamma", (shape, rate):
            power = minus(times(shape, log(rate)), add(times(rate, x), _log_gamma(shape)))
            return times(make("^", x, minus(shape, ONE)), exp(power))
        case "beta", (alpha, beta):
            powers = make("^", x, minus(alpha, ONE)), make("^", minus(ONE, x), minus(beta, ONE))
            return times(*powers, exp(times(_LESS, _log_beta(alpha, beta))))
        case "poisson", (rate,):
            divisor = exp(times(_LESS, add(rate, make("log_factorial", x))))
            return times(_valid(rate), make("chance", times(make("^", rate, x), divisor)))
        case "geometric", (p,):
            return times(_valid(p, minus(ONE, p)), p, make("^", minus(ONE, p), minus(x, ONE)))
        case "chance", (p,):
            return times(_valid(p, minus(ONE, p)), make("if", x, p, minus(ONE, p)))
        case "binomial", (trials, p):
            powers = make("^", p, x), make("^", minus(ONE, p), minus(trials, x))
            chance = times(exp(_log_choose(trials, x)), *powers)
            return times(_valid(p, minus(ONE, p)), make("chance", chance))
        case "negative_binomial", (successes, p):
            return times(over(successes, x), _density("binomial", successes, [x, p]))
        case "hypergeometric", (population, successes, draws):
            failures = minus(population, successes)
            ways = add(_log_choose(successes, x), _log_choose(failures, minus(draws, x)))
            chance = make("chance", exp(minus(ways, _log_choose(population, draws))))
            return times(_valid(failures, minus(population, draws)), chance)
        case "weibull", (shape, scale):
            ratio = over(x, scale)
            factors = make("^", ratio, minus(shape, ONE)), exp(times(_LESS, make("^", ratio, shape)))
            return times(_valid(shape, scale), over(shape, scale), *factors)
        case "triangular", (low, mode, high):
            falling = make("if", make(">", x, mode), over(minus(high, x), minus(high, mode)), ONE)
            share = make("if", make("<", x, mode), over(minus(x, low), minus(mode, low)), falling)
            return times(_valid(minus(mode, low), minus(high, mode)), share, over(_TWO, minus(high, low)))
        case "student_t", (df, location, scale):
            spread = add(ONE, over(make("^", over(minus(x, location), scale), _TWO), df))
            power = add(times(_HALF, add(df, ONE), log(spread)), _log_beta(times(_HALF, df), _HALF))
            return over(exp(times(_LESS, power)), times(_valid(scale), scale, make("sqrt", df)))
    raise Unchecked(f"the checker does not know the distribution {family}")


def parametrisations(family: str, z: Expr, parameters: list[Expr], stretched: bool) -> list[Parametrisation]:
    """An end at which a density may pile up is stretched out by a logarithm; a uniform's if `stretched`."""
    if type(family) is Density:
        box = family.written.lows[family.member], family.written.highs[family.member]
        first, last = (end and _read(family, end, ZERO, parameters) for end in box)
        return [_weighed(each, family, parameters) for each in _lengths(z, first, last, stretched)]
    match family, parameters:
        case "uniform", (low, high):
            shares = (
                parametrisations("beta", z, [ONE, ONE], True)
                if stretched
                else [Parametrisation(z, ONE, 0, 1)]
            )
            width = minus(high, low)
            valid = _valid(width)
            return [
                s._replace(value=add(low, times(width, s.value)), density=times(valid, s.density))
                for s in shares
            ]
        case "dirichlet_share", (weight, rest, length):
            shares = parametrisations("beta", z, [weight, rest], stretched)
            return [share._replace(value=times(length, share.value)) for share in shares]
        case "normal" | "lognormal", (mean, sd):
            value, ends = add(mean, times(sd, z)), (-_FARTHEST_SCORE, _FARTHEST_SCORE)
            value, tails = value if family == "normal" else exp(value), dict.fromkeys(ends, _normal(z))
            return [Parametrisation(value, times(_valid(sd), _normal(z)), *ends, tails)]
        case "exponential", (rate,):
            return parametrisations("gamma", z, [ONE, rate], stretched)
        case "gamma", (shape, rate):
            below = exp(minus(times(shape, z), make("log_factorial", shape)))
            # Chernoff's bound
            above = exp(minus(times(shape, log(Const(100))), times(Const(Fraction(99, 100)), exp(z))))
            height = times(_valid(rate), exp(minus(times(shape, z), add(exp(z), _log_gamma(shape)))))
            tails = {_LEAST_LOG: below, _GREATEST_LOG: above}
            return [Parametrisation(exp(minus(z, log(rate))), height, _LEAST_LOG, _GREATEST_LOG, tails)]
        case "beta", (alpha, beta):
            near = times(_HALF, exp(z))
            return [_beta_end(near, z, alpha, beta), _beta_end(minus(ONE, near), z, beta, alpha)]
        case "weibull", (shape, scale):
            (standard,) = parametrisations("gamma", z, [ONE, ONE], stretched)
            height = times(_valid(shape), standard.density)
            return [standard._replace(value=exp(add(log(scale), over(z, shape))), density=height)]
        case "triangular", (low, mode, high):
            valid, shares = (
                _valid(minus(mode, low), minus(high, mode)),
                parametrisations("uniform", z, [ZERO, ONE], stretched),
            )
            return [
                each._replace(
                    value=add(end, times(minus(mode, end), each.value)),
                    density=times(valid, _TWO, each.value, each.density, over(side, minus(high, low))),
                    tails={
                        place: times(_TWO, mass, over(side, minus(high, low)))
                        for place, mass in each.tails.items()
                    },
                )
                for end, side in ((low, minus(mode, low)), (high, minus(high, mode)))
                for each in shares
            ]
        case "student_t", _:
            return [_student_half(sign, z, *parameters) for sign in (ONE, _LESS)]
        case "binomial", (Const(rational=trials), _):
            return [Parametrisation(z, _density(family, z, parameters), 0, int(trials), is_count=True)]
        case "hypergeometric", (_, _, Const(rational=draws)):
            return [Parametrisation(z, density(family, z, parameters), 0, int(draws), is_count=True)]
        case "geometric", (p,):
            beyond = make("^", minus(ONE, p), z)
        case "negative_binomial", (successes, p):  # Chernoff's, for too few successes in z trials
            beyond = times(make("^", _TWO, successes), make("^", minus(ONE, times(_HALF, p)), z))
        case "poisson" | "binomial" | "hypergeometric", (first, *others):
            mean = over(times(*others), first) if family == "hypergeometric" else times(first, *others)
            beyond = exp(minus(mean, times(z, log(_TWO))))  # Chernoff's
        case _:
            raise Unchecked(f"the checker does not know the distribution {family}")
    least, tails = int(family in ("geometric", "negative_binomial")), {_GREATEST_COUNT: beyond}
    return [Parametrisation(z, density(family, z, parameters), least, _GREATEST_COUNT, tails, is_count=True)]


def _lengths(z: Expr, low: Expr | None, high: Expr | None, stretched: bool) -> list[Parametrisation]:
    """A range under length itself. One without end is followed as far as exp(`_FARTHEST_LOG`)."""
    if low and high:
        shares = parametrisations("uniform", z, [low, high], stretched)
        return [share._replace(density=times(minus(high, low), share.density)) for share in shares]
    rising, falling, ends = exp(z), exp(times(_LESS, z)), (-_FARTHEST_LOG, _FARTHEST_LOG)
    if low or high:
        value, slope = add(low or high or ZERO, times(ONE if low else _LESS, rising)), rising
    else:
        value, slope = minus(rising, falling), add(rising, falling)
    return [Parametrisation(value, slope, *ends, dict.fromkeys(ends, ONE))]


def _weighed(piece: Parametrisation, family: Density, parameters: list[Expr]) -> Parametrisation:
    """Nothing is known of a formula's tail, so it is taken to fall at least as fast as 1 / z²."""
    height = times(piece.density, _density(family, piece.value, parameters))
    return piece._replace(density=height, tails={end: times(Const(abs(end)), height) for end in piece.tails})


def _beta_end(value: Expr, z: Expr, own: Expr, other: Expr) -> Parametrisation:
    """The half of a beta distribution whose distance from one end is exp(z) / 2."""
    power = minus(times(own, minus(z, log(_TWO))), _log_beta(own, other))
    rest = make("^", minus(ONE, times(_HALF, exp(z))), minus(other, ONE))
    return Parametrisation(
        value, times(exp(power), rest), _LEAST_LOG, 0, {_LEAST_LOG: over(times(_TWO, exp(power)), own)}
    )


def _student_half(sign: Expr, z: Expr, df: Expr, location: Expr, scale: Expr) -> Parametrisation:
    """The half in which the score is ±sqrt(df) sinh(z). The density of z falls as cosh(z) ^ -df."""
    sinh = times(_HALF, minus(exp(z), exp(times(_LESS, z))))
    log_beta, least = _log_beta(times(_HALF, df), _HALF), minus(z, log(_TWO))
    log_cosh = add(least, log(add(ONE, exp(times(Const(-2), z)))))
    height = times(_valid(scale), exp(times(_LESS, add(times(df, log_cosh), log_beta))))
    beyond = over(exp(times(_LESS, add(times(df, least), log_beta))), df)
    value = add(location, times(sign, scale, make("sqrt", df), sinh))
    return Parametrisation(value, height, 0, _FARTHEST_SCORE, {_FARTHEST_SCORE: beyond})
