"""Distributions with known parameters: their numbers, from the backend, and their formulas as a textbook has
them."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from operator import add
from typing import ClassVar, NamedTuple

from ponder.core.derivations import rounded, write_number
from ponder.core.derivations.narration import numeral
from ponder.core.distributions import FAMILIES
from ponder.core.distributions.masses import density_at
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import FALSE, Const, Var, evaluate, evaluate_number, settled
from ponder.core.model import Density, Draw, exactly
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import NumberType
from ponder.core.numbers.reals import log
from ponder.core.numbers.weights import Weight, exact_or_log, is_rational
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.integrands import density_of
from ponder.inference.continuous.closed_forms.thresholds import Line
from ponder.inference.continuous.problems import fixed_parameters
from ponder.toolbox.families.notation import formula
from ponder.toolbox.families.wording import (
    MOST_WRITTEN,
    E,
    Lines,
    complement,
    minus,
    number,
    series,
    shown,
    side_by_side,
)
from ponder.toolbox.wording import power, product, total, words


class Span(NamedTuple):
    """The values from `low` up to, but not including, `high`."""

    low: Numbers
    high: Numbers


class Law:
    """The distribution of one quantity. A formula takes a number or a symbol as its argument.

    A continuous law has `below` or `above`, or else is integrated. A count has `at`, whose values are added.
    """

    family: str
    symbols: ClassVar[str] = ""  # the textbook's names for the parameters

    def __init__(self, *parameters: Numbers) -> None:
        self.parameters = [Fraction(p) if is_rational(p) else p for p in parameters]

    @property
    def written(self) -> list[Math]:
        return list(map(number, self.parameters))

    @property
    def draw(self) -> Draw:
        parameters = (int(p) if is_rational(p) and not p % 1 else p for p in self.parameters)
        return Draw(self.family, tuple(map(Const, parameters)))

    def witness(self) -> list[str]:
        texts = [write_number(p if is_rational(p) else rounded(exactly(p))) for p in self.parameters]
        return texts and [self.family, *texts]

    # Numbers

    @property
    def is_count(self) -> bool:
        return FAMILIES[self.family].is_count

    @property
    def support(self) -> Span:
        low, high = FAMILIES[self.family].support(*self.parameters)
        return Span(low, high + self.is_count)

    def chance(self, span: Span, numbers: NumberType) -> Weight:
        line = Line(FAMILIES[self.family], self.parameters, list(span), numbers)
        inside = [mass for edge, mass in zip(line.edges, line.masses()) if span.low <= edge < span.high]
        return reduce(add, inside, 0)

    def density(self, x: Numbers, numbers: NumberType) -> Weight:
        return density_at(FAMILIES[self.family], x, self.parameters, numbers)

    def moment(self, order: int) -> Numbers:
        """The mean, or for order 2 the variance."""
        family = FAMILIES[self.family]
        found = (family.mean, family.variance)[order - 1](*self.parameters)
        if found is None or family.tail_index(*self.parameters) <= order:
            raise NotApplicable(f"this {self.family} has no {('mean', 'variance')[order - 1]} in closed form")
        return settled(found)

    # Words and formulas

    @property
    def application(self) -> Math:
        return m.Application(self.family, self.written)

    def described(self) -> Inline:
        return self.application

    def moment_lines(self, order: int) -> Lines:
        """In the textbook's symbols, and then in numbers."""
        formula = self.mean if order == 1 else self.variance
        return [formula(*each) for each in (list(map(m.Symbol, self.symbols.split())), self.written) if each]

    mean: Callable[..., Math]
    variance: Callable[..., Math]

    def at(self, x: Numbers) -> Lines:
        """The mass or the density."""
        raise NotImplementedError

    def below(self, x: Numbers) -> Lines | None:
        """P(X < x)."""
        return None

    def above(self, x: Numbers) -> Lines | None:
        """P(X ≥ x)."""
        return None

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        """The general formula from which an answer follows, as a sentence without its full stop."""
        edge = x + 1 if self.is_count else x
        tails = {} if is_point else {">": self.above(edge), "≤": self.below(edge)}
        sign, lines = next(((sign, lines) for sign, lines in tails.items() if lines), ("=", self.at(x)))
        if sign == "=" and not self.is_count:
            return "Its density at ", x, " is ", lines[0]
        return "In general, ", m.Relation(m.Claim(m.Relation(label, sign, x)), "=", lines[0])

    def within(self, span: Span) -> Lines:
        """The probability of a span that is not the whole support."""
        is_first, is_last = span.low == self.support.low, span.high == self.support.high
        if self.is_count and span.high == span.low + 1:
            return self.at(span.low)
        if upper := self.above(span.high if is_first else span.low):
            if is_first or is_last:
                return upper if is_last else complement(upper)
            return side_by_side(Math.__sub__, upper, self.above(span.high) or [])
        if lower := self.below(span.low if is_last else span.high):
            if is_first or is_last:
                return lower if is_first else complement(lower)
            return side_by_side(Math.__sub__, lower, self.below(span.low) or [])
        if not self.is_count:
            return [m.Integral(self.at(x := m.Symbol("x"))[0], x, *map(number, span))]
        rest = Span(self.support.low, span.low) if is_last else Span(span.high, self.support.high)
        if (is_first or is_last) and rest.high - rest.low < span.high - span.low:
            return complement(self.summed(rest))
        return self.summed(span)

    def summed(self, span: Span) -> Lines:
        return [series(lambda k: self.at(k)[0], *span)]


class Poisson(Law):
    family, symbols = "poisson", "λ"
    mean = variance = staticmethod(lambda rate: rate)

    def described(self) -> Inline:
        return "Poisson with mean ", *self.written

    def _term(self, k: Numbers) -> Math:
        top = power(self.written[0], shown(k))
        return top if k in (0, 1) else top / m.Factorial(shown(k))

    def at(self, x: Numbers) -> Lines:
        return [product(E ** -self.written[0], self._term(x))]

    def summed(self, span: Span) -> Lines:
        return [product(E ** -self.written[0], series(self._term, *span))]


class Binomial(Law):
    family, symbols = "binomial", "n p"
    mean = staticmethod(lambda n, p: n * p)
    variance = staticmethod(lambda n, p: n * p * (1 - p))

    def at(self, x: Numbers) -> Lines:
        n, p = self.parameters
        ways = [m.BinomialCoefficient(number(n), shown(x))] * (x not in (0, n))
        return [product(*ways, power(number(p), shown(x)), power(number(1 - p), minus(n, x)))]


class Geometric(Law):
    family, symbols = "geometric", "p"
    mean = staticmethod(lambda p: 1 / p)
    variance = staticmethod(lambda p: (1 - p) / p**2)

    def at(self, x: Numbers) -> Lines:
        return [product(*self.above(x), *self.written)]

    def above(self, x: Numbers) -> Lines:
        return [power(number(1 - self.parameters[0]), minus(x, 1))]


class NegativeBinomial(Law):
    family, symbols = "negative_binomial", "r p"
    mean = staticmethod(lambda r, p: r / p)
    variance = staticmethod(lambda r, p: r * (1 - p) / p**2)

    def at(self, x: Numbers) -> Lines:
        r, p = self.parameters
        ways = m.BinomialCoefficient(minus(x, 1), number(r - 1))
        return [product(ways, power(number(p), number(r)), power(number(1 - p), minus(x, r)))]


class Uniform(Law):
    family, symbols = "uniform", "a b"
    mean = staticmethod(lambda low, high: (low + high) / 2)
    variance = staticmethod(lambda low, high: (high - low) ** 2 / 12)

    def at(self, x: Numbers) -> Lines:
        return [1 / (self.written[1] - self.written[0])]

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if is_point:
            return "Its density is 1 over the length of its range"
        return "A probability is a share of the length of its range"

    def within(self, span: Span) -> Lines:
        return [(number(span.high) - number(span.low)) / (self.written[1] - self.written[0])]


class Triangular(Law):
    family, symbols = "triangular", "a c b"
    mean = staticmethod(lambda a, c, b: (a + c + b) / 3)
    variance = staticmethod(lambda a, c, b: ((c - a) ** 2 + (b - c) ** 2 + (b - a) ** 2) / 36)

    def _corner(self, x: Numbers) -> tuple[bool, Math, Math]:
        """Whether x lies on the rising side, its distance from that end, and the side's width times the
        base."""
        (low, mode, _), (a, c, b) = self.parameters, self.written
        if is_rising := x <= mode and low < mode:
            return is_rising, number(x) - a, (c - a) * (b - a)
        return False, b - number(x), (b - c) * (b - a)

    def at(self, x: Numbers) -> Lines:
        _, distance, size = self._corner(x)
        return [2 * distance / size]

    def below(self, x: Numbers) -> Lines:
        is_rising, distance, size = self._corner(x)
        return [distance**2 / size if is_rising else 1 - distance**2 / size]

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if is_point:
            return "Its density rises and falls in straight lines, with an area of 1 beneath it"
        return "The probability of each tail is the area of a triangle"


class Exponential(Law):
    family, symbols = "exponential", "λ"
    mean = staticmethod(lambda rate: 1 / rate)
    variance = staticmethod(lambda rate: 1 / rate**2)

    def described(self) -> Inline:
        return "exponential with rate ", *self.written

    def at(self, x: Numbers) -> Lines:
        return [product(*self.written, line) for line in self.above(x)]

    def above(self, x: Numbers) -> Lines:
        if isinstance(x, Math):
            return [E ** -product(*self.written, x, sign="×" if "/" in str(self.written[0]) else "")]
        return [E ** -product(*self.written, number(x)), E ** -number(self.parameters[0] * x)]


class Gamma(Law):
    family, symbols = "gamma", "α β"
    mean = staticmethod(lambda shape, rate: shape / rate)
    variance = staticmethod(lambda shape, rate: shape / rate**2)

    def at(self, x: Numbers) -> Lines:
        (shape, rate), x = self.written, shown(x)
        top = product(power(rate, shape), power(x, number(self.parameters[0] - 1)), E ** -product(rate, x))
        return [top / m.Application("Γ", [shape])]

    def above(self, x: Numbers) -> Lines | None:
        shape, rate = self.parameters
        return None if shape % 1 else Poisson(settled(rate * x)).summed(Span(0, shape))

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if is_point or self.parameters[0] % 1:
            return super().fact(label, x, True)
        shape, rate = self.written
        count = "a Poisson count with mean ", product(rate, x, sign="")
        return "It exceeds ", x, " just when ", count, " is below ", shape


class Beta(Law):
    family, symbols = "beta", "α β"
    mean = staticmethod(lambda a, b: a / (a + b))
    variance = staticmethod(lambda a, b: a * b / ((a + b) ** 2 * (a + b + 1)))

    def at(self, x: Numbers) -> Lines:
        a, b = self.parameters
        kernel = power(shown(x), number(a - 1)), power(minus(1, x), number(b - 1))
        if a % 1 or b % 1 or a + b > 2 * MOST_WRITTEN**2:
            return [product(*kernel) / m.Application("B", self.written)]
        size = number(a * math.comb(int(a + b) - 1, int(a)))
        return [product(size, *kernel, sign="" if isinstance(x, Math) else "×")]

    def within(self, span: Span) -> Lines:
        """A density that expands into a few powers is integrated term by term."""
        (a, b), x, lines = self.parameters, m.Symbol("x"), super().within(span)
        if not isinstance(lines[0], m.Integral) or a % 1 or b % 1 or b > MOST_WRITTEN:
            return lines
        size = a * math.comb(int(a + b) - 1, int(a))
        terms = [
            product(number(size * math.comb(int(b) - 1, j) / (a + j)), x ** number(a + j), sign="")
            for j in range(int(b))
        ]
        signed = total([-term if j % 2 else term for j, term in enumerate(terms)])
        return [*lines, m.Evaluation(signed, *map(number, span))]

    def below(self, x: Numbers) -> Lines | None:
        return [power(shown(x), self.written[0])] if self.parameters[1] == 1 else None

    def above(self, x: Numbers) -> Lines | None:
        is_falling = self.parameters[0] == 1 != self.parameters[1]
        return [power(minus(1, x), self.written[1])] if is_falling else None


class Normal(Law):
    family = "normal"
    mean = staticmethod(lambda mean, sd: mean)
    variance = staticmethod(lambda mean, sd: sd**2)

    def described(self) -> Inline:
        return "normal with mean ", self.written[0], " and sd ", self.written[1]

    def score(self, x: Numbers) -> Lines:
        (mean, sd), gap = self.parameters, shown(x) - self.written[0] if self.parameters[0] else shown(x)
        first = gap if sd == 1 else gap / self.written[1]
        # A table of Φ is read at decimals.
        return [first] if isinstance(x, Math) else [first, numeral(float(settled((x - mean) / sd)))]

    def at(self, x: Numbers) -> Lines:
        scale = product(self.written[1], m.Root(m.Multiplication([2, m.Symbol("π")], "")))
        return [E ** -(score**2 / 2) / scale for score in self.score(x)]

    def below(self, x: Numbers) -> Lines:
        return [m.Application("Φ", [score]) for score in self.score(x)]

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if is_point:
            return super().fact(label, x, True)
        scoring = "Subtract the mean and divide by the sd to get a z-score, whose"
        return "Its" if self.parameters == [0, 1] else scoring, " distribution function is ", m.Symbol("Φ")


class LogNormal(Normal):
    family, symbols = "lognormal", "μ σ"
    mean = staticmethod(lambda mean, sd: E ** (mean + sd**2 / 2))
    variance = staticmethod(lambda mean, sd: (E**sd**2 - 1) * E ** (2 * mean + sd**2))

    def described(self) -> Inline:
        return self.application

    def score(self, x: Numbers) -> Lines:
        first = super().score(m.Application("log", [shown(x)]))
        return first if isinstance(x, Math) else [*first, super().score(log(x))[-1]]

    def at(self, x: Numbers) -> Lines:
        return [line / shown(x) for line in super().at(x)]

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if is_point:
            return Law.fact(self, label, x, True)
        logarithm = Normal(*self.parameters)
        return words("Its logarithm is {}. {}", logarithm.described(), logarithm.fact(label, x, False))


class Weibull(Law):
    family, symbols = "weibull", "k λ"
    mean = staticmethod(lambda shape, scale: scale * m.Application("Γ", [1 + 1 / shape]))

    def moment(self, order: int) -> Numbers:
        mean, square = super().moment(1), FAMILIES[self.family].mean_square(*self.parameters)
        return mean if order == 1 else square - mean * mean

    def variance(self, shape: Math, scale: Math) -> Math:
        return scale**2 * (m.Application("Γ", [1 + 2 / shape]) - m.Application("Γ", [1 + 1 / shape]) ** 2)

    def at(self, x: Numbers) -> Lines:
        shape, scale = self.written
        rise = power(shown(x) / scale, number(self.parameters[0] - 1))
        return [product(shape / scale, rise, *self.above(x))]

    def above(self, x: Numbers) -> Lines:
        return [E ** -power(shown(x) / self.written[1], self.written[0])]


class StudentT(Law):
    family, symbols = "student_t", "ν μ σ"
    mean = staticmethod(lambda df, location, scale: location)
    variance = staticmethod(lambda df, location, scale: scale**2 * df / (df - 2))

    def _score(self, x: Numbers) -> Lines:
        return Normal(*self.parameters[1:]).score(x)

    def at(self, x: Numbers) -> Lines:
        df, _, scale = self.written
        size = product(scale, m.Root(df), m.Application("B", [m.Ratio(1, 2), df / 2]))
        return [(1 + score**2 / df) ** -((df + 1) / 2) / size for score in self._score(x)]

    def below(self, x: Numbers) -> Lines:
        return [m.Application("F", [score]) for score in self._score(x)]

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if is_point:
            return super().fact(label, x, True)
        text = "Then {} has the distribution function {} of Student's t with {} degrees of freedom"
        return words(text, *self._score(label), m.Symbol("F"), self.written[0])


class Stated(Law):
    """One whose density the model gives as a formula. Only that density is read."""

    family, is_count, support = "stated", False, Span(-math.inf, math.inf)

    def __init__(self, draw: Draw) -> None:
        super().__init__()
        if type(draw.family) is not Density or len(draw.family.names) > 1 or draw.parents:
            raise NotApplicable("the variable has no density of its own")
        self.own = draw

    def described(self) -> Inline:
        return "continuous"

    def at(self, x: Numbers) -> Lines:
        height, support, _ = density_of(self.own, Var(str(x)) if type(x) is m.Symbol else Const(x))
        return [formula(height) if support != FALSE else number(0)]

    def density(self, x: Numbers, numbers: NumberType) -> Weight:
        height, support, _ = density_of(self.own, Const(x))
        return exact_or_log(evaluate_number(height, {})) if evaluate(support, {}) else 0


_COUNTS = Poisson, Binomial, Geometric, NegativeBinomial
_CONTINUOUS = Uniform, Triangular, Exponential, Gamma, Beta, Normal, LogNormal, Weibull, StudentT
_LAWS = {law.family: law for law in (*_COUNTS, *_CONTINUOUS)}


def law_of(draw: Draw) -> Law:
    if draw.family == "chance":
        draw = Draw("binomial", (Const(1), *draw.parameters))
    if draw.family not in _LAWS or (parameters := fixed_parameters(draw)) is None:
        raise NotApplicable(f"no formula is known for this {draw.family} distribution")
    FAMILIES[draw.family].check(*map(float, parameters))
    return _LAWS[draw.family](*(exactly(p) if isinstance(p, float) else p for p in parameters))
