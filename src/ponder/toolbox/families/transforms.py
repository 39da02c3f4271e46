"""The mean of a power, an exponential or any other function of one quantity."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Var, settled
from ponder.core.expressions.polynomials import Formula, as_polynomial, degree
from ponder.core.expressions.rewriting import substitute
from ponder.core.numbers import reals
from ponder.core.numbers.duck_arrays import Numbers
from ponder.errors import NotApplicable
from ponder.toolbox.families.laws import Law
from ponder.toolbox.families.moments import slope_and_start
from ponder.toolbox.families.notation import formula
from ponder.toolbox.families.situations import QUANTITY, Situation
from ponder.toolbox.families.steps import Worked
from ponder.toolbox.families.wording import E, Lines, combination, free_symbol, grouped, less, number
from ponder.toolbox.wording import power, product, total, words

_HIGHEST_DEGREE, _FIRST_TERMS = 8, 3
_K = m.Symbol("k")
_MOMENTS = {
    "exponential": "Integrating by parts {} times gives {}.",
    "gamma": "Its density times a power {} is another gamma density but for a constant, so {}.",
    "normal": "Odd powers have mean 0, by symmetry. For an even {}, integrating by parts gives {}.",
    "poisson": "In the sum over its values, {} falling factors cancel those of the factorial, so {}.",
}


def _mean(quantity: Math) -> Math:
    return m.Claim(quantity, head="E")


def by_moments(target: Expr, law: Law) -> Worked:
    """A polynomial is a combination of simpler ones, whose means the family has in closed form."""
    first, second = (*law.parameters, 1)[:2]
    if law.family == "normal":
        target = substitute(target, {QUANTITY.name: (Formula(QUANTITY) * second + first).expression})
    if not (form := as_polynomial(target, _HIGHEST_DEGREE)):
        raise NotApplicable("what is asked is not a polynomial of low degree")
    shares = [form.get((QUANTITY.name,) * k, 0) for k in range(degree(form) + 1)]
    factors: Callable[[int], tuple[list[Numbers], list[Numbers]]]
    match law.family:
        case "exponential":
            fact, factors = m.Factorial(_K) / number(first) ** _K, lambda k: ([*range(k, 0, -1)], [first] * k)
        case "gamma":
            scale = m.Application("Γ", law.written[:1]) * number(second) ** _K
            fact = m.Application("Γ", [number(first) + _K]) / scale
            factors = lambda k: ([first + j for j in range(k)], [second] * k)  # noqa: E731
        case "normal":
            fact = m.Multiplication([1, 3, m.DOTS, _K - 1])
            factors = lambda k: ([0] if k % 2 else [*range(1, k, 2)], [])  # noqa: E731
        case "poisson":
            fact, factors = number(first) ** _K, lambda k: ([first] * k, [])
            shares = _in_falling_powers(shares)
        case _:
            raise NotApplicable("no short formula gives this family's higher moments")
    terms = [(share, k, *factors(k)) for k, share in reversed(list(enumerate(shares))) if share]

    def told(label: Math) -> tuple[list[Inline], Lines]:
        is_scored = law.family == "normal" and law.parameters != [0, 1]
        base = m.Symbol("Z") if is_scored else grouped(label)

        def basis(k: int) -> Math:
            return product(*(less(base, j) for j in range(k)), sign="") if law.is_count else power(base, k)

        general = m.Multiplication([base, base - 1, m.DOTS, base - _K + 1], "") if law.is_count else base**_K
        how = words(_MOMENTS[law.family], _K, m.Relation(_mean(general), "=", fact))
        score = number(first) + product(number(second), base, sign="") if first else number(second) * base
        start = words("Write it as {}, where {} is standard normal. ", score, base) if is_scored else ""
        means = [(share, _mean(basis(k)) if k else number(1)) for share, k, _, _ in terms]
        values = [
            (share, (_gathered(top) / _gathered(bottom) if set(bottom) - {1} else _gathered(top)))
            for share, _, top, bottom in terms
        ]
        return [(start, how)], [*[combination(means)] * (len(terms) > 1), combination(values)]

    value = sum(share * Fraction(1) * math.prod(top) / math.prod(bottom) for share, _, top, bottom in terms)
    return Worked(value, told, "Factorial moments" if law.is_count else "Higher moments")


def _gathered(factors: list[Numbers]) -> Math:
    if len(set(factors)) == 1:
        return power(number(factors[0]), number(len(factors)))
    return m.Multiplication(list(map(number, factors))) if factors else number(1)


def _in_falling_powers(shares: list[Numbers]) -> list[Numbers]:
    """The coefficients of 1, x, x (x − 1) and so on, by Newton's forward differences."""
    values = [sum(share * x**k for k, share in enumerate(shares)) for x in range(len(shares))]
    differences = (
        sum((-1) ** (k - j) * math.comb(k, j) * values[j] for j in range(k + 1)) for k in range(len(shares))
    )
    return [Fraction(1, math.factorial(k)) * difference for k, difference in enumerate(differences)]


def by_generating_function(target: Expr, law: Law) -> Worked:
    """E(s^X) for a count, and otherwise E(e^(tX)), where s is e^t."""
    scale: Numbers = 1
    s: Numbers
    match target:
        case Call("*", (Const(number=scale), target)):
            pass
    match target:
        case Call("exp", (exponent,)):
            t, start = slope_and_start(exponent)
            s, scale = reals.exp(t), scale * reals.exp(start)
        case Call("^", (Const(number=base), exponent)) if base > 0 or (base and exponent == QUANTITY):
            slope, start = slope_and_start(exponent)
            s, scale = reals.power(base, slope), scale * reals.power(base, start)
            t = None if law.is_count else reals.log(s)
        case _:
            raise NotApplicable("what is asked is not an exponential")
    value: Numbers
    written: Callable[[Math], Math]
    match law.family, law.parameters, law.written:
        case "poisson", [rate], [mean]:
            how = "Its sum is an exponential series"
            value, written = reals.exp(rate * (s - 1)), lambda x: E ** product(mean, x - 1)
        case "geometric", [p], [chance] if (1 - p) * abs(s) < 1:
            how = "Its sum is a geometric series"
            value, written = p * s / (1 - (1 - p) * s), lambda x: chance * x / (1 - number(1 - p) * x)
        case "normal", [mu, sigma], [mean, sd]:
            how = "Complete the square in the exponent of the integrand"
            value = reals.exp(t * mu + t * t * sigma * sigma / 2)
            written = lambda x: E ** total([*[mean * x] * bool(mu), product(power(sd, number(2)), x**2) / 2])  # noqa: E731
        case "exponential" | "gamma", [*shape, rate], [*size, pace] if t < rate:
            how = "The two exponents in the integrand combine into one"
            value = reals.power(rate / (rate - t), *shape or [1])
            written = lambda x: power(pace / (pace - x), *size or [number(1)])  # noqa: E731
        case _:
            raise NotApplicable("no generating function is known, or it is infinite there")

    def told(label: Math) -> tuple[list[Inline], Lines]:
        x = m.Symbol("s" if law.is_count else "θ")
        general = x ** grouped(label) if law.is_count else E ** product(x, grouped(label), sign="")
        fact = m.Relation(_mean(general), "=", written(x))
        here = formula(settled(s if law.is_count else t))
        sentence = words("{}, which gives {}. Here {}.", how, fact, m.Relation(x, "=", here))
        return [sentence], [product(formula(settled(scale)), written(here))]

    title = "Generating function" if law.is_count else "Moment generating function"
    return Worked(scale * value, told, title)


def by_series(situation: Situation, target: Expr, law: Law) -> Worked:
    """The law of the unconscious statistician, for a count with endless values."""
    if not law.is_count or law.support.high < math.inf or law.family == "order":
        raise NotApplicable("the mean is not a series")

    index = free_symbol(situation.spec, "kjmi")

    def term(k: int | Math) -> Math:
        worth = substitute(target, {QUANTITY.name: Const(k) if isinstance(k, int) else Var(str(index))})
        return product(formula(worth), law.at(k)[0])

    def told(label: Math) -> tuple[list[Inline], Lines]:
        start = int(law.support.low)
        firsts = [term(k) for k in range(start, start + _FIRST_TERMS)]
        lines = [m.Summation(term(index), index, number(start), m.INFINITY), m.Addition([*firsts, m.DOTS])]
        return ["Weigh what is asked at each value by that value's probability."], lines

    return Worked(situation.summed(), told, "Sum over the values")
