"""The tails, densities and moments of the named distributions, exactly wherever that is affordable."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from ponder.checker.bounds import Bounds, product
from ponder.checker.families.special_functions import (
    Tails,
    Value,
    beta_tails,
    enclosed,
    gamma_ratio,
    gamma_tails,
    normal_tails,
)
from ponder.checker.objections import Rejected, Spend, Unchecked, require
from ponder.core.expressions import Real
from ponder.core.numbers.reals import exp, log, power, sqrt

Edge = Any  # an exact number, or an infinity
Exact = Any  # a fraction or a `Real`, on which every operator works

_MOST_TERMS, _MOST_POISSON_TERMS, _MOST_BITS = 2_000, 60, 200_000
_HALF = Fraction(1, 2)

# The mean and the variance, from numbers or formulas.
MOMENTS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "beta": lambda a, b: (a / (a + b), a * b / ((a + b) * (a + b) * (a + b + 1))),
    "binomial": lambda n, p: (n * p, n * p - n * p * p),
    "exponential": lambda rate: (1 / rate, 1 / (rate * rate)),
    "gamma": lambda shape, rate: (shape / rate, shape / (rate * rate)),
    "geometric": lambda p: (1 / p, (1 - p) / (p * p)),
    "negative_binomial": lambda r, p: (r / p, r * (1 - p) / (p * p)),
    "normal": lambda centre, sd: (centre, sd * sd),
    "poisson": lambda rate: (rate, rate),
    "triangular": lambda a, c, b: ((a + b + c) / 3, (a * a + b * b + c * c - a * b - a * c - b * c) / 18),
    "uniform": lambda a, b: ((a + b) / 2, (b - a) * (b - a) / 12),
}


class Law(NamedTuple):
    """Its values run from `low` up to, but not including, `high`. `tails` and `density` take one inside.

    `moments` gives the mean for 1, and the mean square for 2.
    """

    family: str
    parameters: tuple[Exact, ...]
    low: Edge
    high: Edge
    tails: Callable[[Exact], Tails]
    moments: Callable[[int], Value]
    density: Callable[[Exact], Value] | None = None
    overshoot: Exact = None  # the mean of a margin, given that it is positive

    @property
    def is_count(self) -> bool:
        return self.density is None

    def split(self, x: Edge) -> Tails:
        return (0, 1) if x <= self.low else (1, 0) if x >= self.high else self.tails(x * Fraction(1))

    def mass(self, start: Edge, end: Edge) -> Value:
        """From the smaller tails, which keep their digits."""
        (under, over), (below, above) = self.split(start), self.split(end)
        is_low = (below.high if isinstance(below, Bounds) else below) < _HALF
        return combined(lambda left, right: left - right, *((below, under) if is_low else (over, above)))


def combined(function: Callable[..., Any], *values: Value) -> Value:
    """Exactly, unless some value is known only between bounds."""
    is_bounded = any(isinstance(value, Bounds) for value in values)
    return function(*map(enclosed, values)) if is_bounded else function(*values)


def _is_whole(*numbers: Exact) -> bool:
    return all(not isinstance(number, Real) and not number % 1 for number in numbers)


def _is_short(base: Exact, exponent: Exact) -> bool:
    return not isinstance(base, Real) and (base.denominator.bit_length() - 1) * exponent <= _MOST_BITS


def raised(base: Exact, exponent: Exact) -> Value:
    is_exact = _is_whole(exponent) and _is_short(base, exponent)
    return base ** int(exponent) if is_exact else gamma_ratio([], [], (base, exponent))


def _pair(above: Value | Exact) -> Tails:
    return 1 - above, above


def _spread(mean: Exact, variance: Exact) -> Callable[[int], Value]:
    return lambda order: mean if order == 1 else variance + mean * mean


def no_moment(order: int) -> Value:
    raise Unchecked("the checker has no closed form for this mean")


def _rising(start: Exact, factors: Exact, spend: Spend) -> Exact:
    spend(10 * factors + factors**2 / 20)
    return math.prod((start + step for step in range(int(factors))), start=Fraction(1))


def _beta_tails(a: Exact, b: Exact, x: Exact, spend: Spend) -> Tails:
    """With whole shapes, it is below x just when a or more of a + b − 1 uniform points are."""
    if x in (0, 1):
        return x, 1 - x
    if not (_is_whole(a, b) and min(a, b) <= _MOST_TERMS and _is_short(x, a + b)):
        return beta_tails(a, b, x, spend)
    if b < a:
        return _beta_tails(b, a, 1 - x, spend)[::-1]
    trials, inside, outside = int(a + b) - 1, x.numerator, x.denominator - x.numerator
    spend(a * (1 + trials * x.denominator.bit_length() / 500))
    ways, term = 0, outside**trials
    for points in range(int(a)):
        ways, term = ways + term, term * (trials - points) * inside // ((points + 1) * outside)
    return _pair(Fraction(ways, x.denominator**trials))


def _gamma_tails(shape: Exact, x: Exact, spend: Spend) -> Tails:
    if not x:
        return 0, 1
    if not _is_whole(shape) or shape > _MOST_POISSON_TERMS:
        return gamma_tails(shape, x, spend)
    spend(40 * shape)
    return _pair(exp(-x) * sum(x**k / math.factorial(k) for k in range(int(shape))))


def _normal_density(mean: Exact, sd: Exact, x: Exact) -> Bounds:
    return gamma_ratio([], [_HALF], (2 * sd * sd, -_HALF), exponent=-(((x - mean) / sd) ** 2) / 2)


def _gamma_density(shape: Exact, rate: Exact, x: Exact) -> Bounds:
    return gamma_ratio([], [shape], (rate, shape), (x, shape - 1), exponent=-rate * x)


def _beta_density(a: Exact, b: Exact, x: Exact) -> Value:
    if _is_whole(a, b) and a + b <= _MOST_TERMS and _is_short(x, a + b):
        return a * math.comb(int(a + b) - 1, int(a)) * x ** int(a - 1) * (1 - x) ** int(b - 1)
    return gamma_ratio([a + b], [a, b], (x, a - 1), (1 - x, b - 1))


def _triangle(a: Exact, c: Exact, b: Exact) -> tuple[Any, ...]:
    def density(x: Exact) -> Exact:
        return 2 / (b - a) * (1 if x == c else (x - a) / (c - a) if x < c else (b - x) / (b - c))

    return lambda x: _pair(1 - (x - a) * density(x) / 2 if x < c else (b - x) * density(x) / 2), density


def named(family: str, parameters: tuple[Exact, ...], spend: Spend) -> Law:
    """A distribution of the language, once its parameters are seen to be in range."""

    def law(low: Edge, high: Edge, tails: Any, density: Any = None, moments: Any = None) -> Law:
        moments = moments or _spread(*MOMENTS[family](*parameters))
        return Law(family, parameters, low, high, tails, moments, density)

    inf = math.inf
    match family, parameters:
        case "chance", [p]:
            return named("binomial", (Fraction(1), p), spend)
        case "poisson", [rate] if rate >= 0:
            return law(0, inf, lambda k: _gamma_tails(k, rate, spend)[::-1])
        case "binomial", [n, p] if _is_whole(n) and n >= 0 and 0 <= p <= 1:
            return law(0, n + 1, lambda k: _beta_tails(k, n - k + 1, p, spend)[::-1])
        case "geometric", [p] if 0 < p <= 1:
            return law(1, inf, lambda k: _pair(raised(1 - p, k - 1)))
        case "negative_binomial", [r, p] if _is_whole(r) and r > 0 and 0 < p <= 1:
            return law(r, inf, lambda k: _beta_tails(r, k - r, p, spend))
        case "uniform", [a, b] if a < b:
            return law(a, b, lambda x: _pair((b - x) / (b - a)), lambda x: 1 / (b - a))
        case "triangular", [a, c, b] if a <= c <= b and a < b:
            return law(a, b, *_triangle(a, c, b))
        case "exponential", [rate] if rate > 0:
            return law(0, inf, lambda x: _pair(exp(-rate * x)), lambda x: rate * exp(-rate * x))
        case "gamma", [a, rate] if a > 0 and rate > 0:
            return law(0, inf, lambda x: _gamma_tails(a, rate * x, spend), partial(_gamma_density, a, rate))
        case "beta", [a, b] if a > 0 and b > 0:
            return law(0, 1, lambda x: _beta_tails(a, b, x, spend), partial(_beta_density, a, b))
        case "normal", [mean, sd] if sd > 0:
            return law(-inf, inf, lambda x: normal_tails((x - mean) / sd), partial(_normal_density, mean, sd))
        case "lognormal", [mu, sigma] if sigma > 0:
            return law(
                0,
                inf,
                lambda x: normal_tails((log(x) - mu) / sigma),
                lambda x: x and _normal_density(mu, sigma, log(x)) / enclosed(x),
                lambda order: exp(order * mu + (order * sigma) ** 2 / 2),
            )
        case "weibull", [k, scale] if k > 0 and scale > 0:

            def moment(order: int) -> Value:
                if _is_whole(order / k) and order / k <= _MOST_TERMS:
                    return scale**order * math.factorial(int(order / k))
                return gamma_ratio([1 + order / k], [], (scale, order))

            return law(
                0,
                inf,
                lambda x: _pair(exp(-power(x / scale, k))),
                lambda x: k / scale * power(x / scale, k - 1) * exp(-power(x / scale, k)),
                moment,
            )
        case "student_t", [df, centre, scale] if df > 0 and scale > 0:
            return law(-inf, inf, *_student(df, centre, scale, spend))
    raise Rejected(f"the checker has no {family} distribution with these parameters")


def _student(df: Exact, centre: Exact, scale: Exact, spend: Spend) -> tuple[Any, ...]:
    def nearness(x: Exact) -> Exact:
        return df / (df + ((x - centre) / scale) ** 2)

    def tails(x: Exact) -> Tails:
        beyond = _beta_tails(df / 2, _HALF, nearness(x), spend)[0] * _HALF
        return _pair(beyond) if x > centre else _pair(beyond)[::-1]

    def moments(order: int) -> Value:
        require(df > order, "the mean does not exist")
        return centre if order == 1 else centre * centre + scale * scale * df / (df - 2)

    def density(x: Exact) -> Value:
        half = (df + 1) / 2
        return gamma_ratio([half], [df / 2, _HALF], (scale * sqrt(df), -1), (nearness(x), half))

    return tails, density, moments


def predictive(family: str, a: Exact, b: Exact, size: Exact, spend: Spend) -> Law:
    """A draw of a family whose last parameter is beta(a, b), or `size` times a gamma(a, b).

    For a binomial, `size` is the number of trials.
    """

    def sequence(successes: Exact, failures: Exact) -> Exact:
        top = _rising(a, successes, spend) * _rising(b, failures, spend)
        return top / _rising(a + b, successes + failures, spend)

    def mean_wait(top: Exact) -> Callable[[int], Value]:
        return lambda order: top / (a - 1) if order == 1 and a > 1 else no_moment(order)

    def binomial_tails(k: Exact) -> Tails:
        is_low = 2 * k <= size
        values = range(int(k)) if is_low else range(int(k), int(size) + 1)
        term, mass = math.comb(int(size), values[0]) * sequence(values[0], size - values[0]), 0
        for j in values:
            spend(40 + size)
            mass += term
            term = term * (size - j) * (a + j) / ((j + 1) * (b + size - j - 1)) if j < size else 0
        return _pair(mass)[::-1] if is_low else _pair(mass)

    def law(name: str, low: Edge, high: Edge, *functions: Any) -> Law:
        return Law(name, (a, b, size), low, high, *functions)

    def lomax_density(x: Exact) -> Exact:
        return a * size / b * power(b / (b + size * x), a + 1)

    inf = math.inf
    if family == "binomial":
        mean, pairs = size * a / (a + b), size * (size - 1) * a * (a + 1) / ((a + b) * (a + b + 1))
        return law("beta_binomial", 0, size + 1, binomial_tails, _spread(mean, pairs + mean - mean**2))
    if family == "geometric":
        return law("beta_geometric", 1, inf, lambda k: _pair(sequence(0, k - 1)), mean_wait(a + b - 1))
    if family == "poisson":
        moments = _spread(size * a / b, size * a / b + size * size * a / b**2)
        return law("gamma_poisson", 0, inf, lambda k: _beta_tails(a, k, b / (b + size), spend), moments)
    return law(
        "lomax", 0, inf, lambda x: _pair(power(b / (b + size * x), a)), mean_wait(b / size), lomax_density
    )


def order_statistic(rank: int, laws: list[tuple[Law, int]], spend: Spend) -> Law:
    """Of independent variables, given how many have each law. Only its tails are known."""
    size = sum(count for _, count in laws)
    require(rank in (1, size) or len(laws) == 1, "the variables are not alike")
    require(len({law.is_count for law, _ in laws}) == 1, "only some of the variables are counts")

    def rising(function: Callable[[Fraction], Value], share: Value) -> Bounds:
        """A function that grows on the unit interval takes bounds to bounds."""
        bounds = enclosed(share)
        low, high = (
            enclosed(function(min(max(end, Fraction(0)), Fraction(1)))) for end in (bounds.low, bounds.high)
        )
        return Bounds.between(low.low, high.high)

    def tails(x: Exact) -> Tails:
        if 1 < rank < size:
            below, above = laws[0][0].split(x)
            shapes = Fraction(rank), Fraction(size - rank + 1)
            return (
                rising(lambda u: _beta_tails(*shapes, u, spend)[0], below),
                rising(lambda u: _beta_tails(*shapes[::-1], u, spend)[0], above),
            )
        side = int(rank == 1)
        every = product(rising(partial(raised, exponent=count), law.split(x)[side]) for law, count in laws)
        return _pair(every) if side else _pair(every)[::-1]

    low, high = min(law.low for law, _ in laws), max(law.high for law, _ in laws)
    return Law("order", (), low, high, tails, no_moment, laws[0][0].density and no_moment)
