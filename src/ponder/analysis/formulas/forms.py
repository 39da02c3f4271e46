"""A rational function as sums and products, in the shortest of the forms that a person would try."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ponder.core.numbers.rational_functions import Polynomial, RationalFunction, terms_of
from ponder.core.numbers.rationals import Rational, bit_length
from ponder.errors import TooLarge
from ponder.limits import MAX_FORMULA_CHARACTERS, MAX_NUMBER_BITS

Function: TypeAlias = RationalFunction | Rational

_PLAINER = 0.75  # a sum of terms is kept unless another form is this much shorter
_MOST_FACTORED_TERMS, _MOST_FACTORED_DEGREE = 2_000, 60  # past these, only repeated factors are taken out
_MOST_TERMS = MAX_FORMULA_CHARACTERS // 50
_FEWEST_SPLIT_TERMS, _DEEPEST_SPLIT = 4, 2


class Sum(NamedTuple):
    terms: Sequence[Product]


class Product(NamedTuple):
    """A number times some powers of symbols and of sums. A negative power divides."""

    scale: Fraction
    factors: Sequence[tuple[str | Sum, int]] = ()

    def times(self, other: Product, power: int = 1) -> Product:
        factors = [*self.factors, *((base, own * power) for base, own in other.factors)]
        return Product(self.scale * other.scale**power, sorted(factors, key=lambda f: isinstance(f[0], Sum)))

    @property
    def lone_sum(self) -> Sum | None:
        base, power = self.factors[0] if len(self.factors) == 1 else ("", 0)
        return base if isinstance(base, Sum) and power == 1 else None

    def spread(self) -> Sum:
        """As a sum, with the scale multiplied in."""
        terms = self.lone_sum.terms if self.lone_sum else [self._replace(scale=Fraction(1))]
        return Sum([term._replace(scale=term.scale * self.scale) for term in terms])

    def parts(self) -> Iterator[Product]:
        yield self
        for base, _ in self.factors:
            for term in base.terms if isinstance(base, Sum) else ():
                yield from term.parts()


ONE = Product(Fraction(1))


def sum_of(terms: Sequence[Product]) -> Product:
    """It starts with a plus if it can, since 2p - 1 reads better than -1 + 2p."""
    if len(terms) < 2:
        return terms[0] if terms else Product(Fraction(0))
    first = next((place for place, term in enumerate(terms) if term.scale > 0), 0)
    return Product(Fraction(1), [(Sum([*terms[first:], *terms[:first]]), 1)])


def simplest_form(function: Function) -> Product:
    form = Product(Fraction(function)) if isinstance(function, Rational) else _simplest(function)
    if _length(form) > MAX_FORMULA_CHARACTERS or any(
        bit_length(p.scale) > MAX_NUMBER_BITS for p in form.parts()
    ):
        raise _too_long()
    return form


def _too_long() -> TooLarge:
    return TooLarge("the formula is too long to write out", hint="leave fewer constants as symbols")


def _simplest(function: RationalFunction) -> Product:
    if max(len(function.top), len(function.bottom)) > _MOST_TERMS:
        raise _too_long()
    plain, factored = expanded_form(function), factored_form(function)
    complement = factored_form(1 - function)
    complement = sum_of([ONE, *complement._replace(scale=-complement.scale).spread().terms])
    if _is_of_chances(factored):
        return factored
    bias = _PLAINER if len(function.field.names) == 1 else 1
    weighed = (
        (_length(plain) * bias, plain),
        (_length(factored), factored),
        (_length(complement) / _PLAINER, complement),
    )
    return min(weighed, key=lambda pair: pair[0])[1]


def _is_of_chances(form: Product) -> bool:
    """Whether it is like 3 p (1 - p)^2, which is how one would write it however short the expansion is."""
    sums = [base for base, _ in form.factors if isinstance(base, Sum)]
    return all(
        [(term.scale, len(term.factors)) for term in each.terms] == [(1, 0), (-1, 1)] for each in sums
    ) and all(power == 1 for each in sums for _, power in each.terms[1].factors)


def expanded_form(function: RationalFunction) -> Product:
    names, sign = function.field.names, 1 if terms_of(function.bottom)[0][0] > 0 else -1
    return _expanded(function.top * sign, names).times(_expanded(function.bottom * sign, names), -1)


def _expanded(polynomial: Polynomial, names: Sequence[str]) -> Product:
    terms = terms_of(polynomial)
    if len(terms) > 1 and all(number < 0 for number, _ in terms):
        return _expanded(-polynomial, names)._replace(scale=Fraction(-1))
    return sum_of(
        [Product(Fraction(c), [pair for pair in zip(names, powers) if pair[1]]) for c, powers in terms]
    )


def factored_form(function: Function) -> Product:
    if isinstance(function, Rational):
        return Product(Fraction(function))
    top, bottom = (_factored(part, function.field.names, 0) for part in (function.top, function.bottom))
    return top.times(bottom, -1)


def _factors(polynomial: Polynomial) -> tuple[int, list[tuple[Polynomial, int]]]:
    is_small = len(polynomial) <= _MOST_FACTORED_TERMS and polynomial.total_degree() <= _MOST_FACTORED_DEGREE
    number, factors = polynomial.factor() if is_small else polynomial.factor_squarefree()
    return int(number), sorted(
        factors,
        key=lambda pair: (len(pair[0]), pair[0].total_degree(), -pair[1], [-d for d in pair[0].degrees()]),
    )


def _factored(polynomial: Polynomial, names: Sequence[str], depth: int) -> Product:
    number, factors = _factors(polynomial)
    form = Product(Fraction(number))
    for factor, power in factors:
        sign = 1 if terms_of(factor)[0][0] > 0 else -1
        form = form.times(_split(factor * sign, names, depth), power).times(Product(Fraction(sign)), power)
    return form


def _split(polynomial: Polynomial, names: Sequence[str], depth: int) -> Product:
    """A polynomial with no factors may still be a short one plus a product, as 50 - 49 (1 - p)^40 is. The
    product's factors then divide a derivative."""
    plain, degrees = _expanded(polynomial, names), polynomial.degrees()
    if len(polynomial) < _FEWEST_SPLIT_TERMS or depth == _DEEPEST_SPLIT:
        return plain
    _, factors = _factors(polynomial.derivative(degrees.index(max(degrees))))
    sums = [(power, factor) for factor, power in factors if len(factor) > 1]
    if not sums or (len(factors) == 1 and sums[0][0] == 1):
        return plain
    rest = polynomial % max(sums, key=lambda pair: pair[0])[1]
    if not 0 < len(rest) <= len(polynomial) / 2:
        return plain
    parts = _expanded(rest, names), _factored(polynomial - rest, names, depth + 1)
    form = sum_of([term for part in parts for term in part.spread().terms])
    return form if _length(form) < _PLAINER * _length(plain) else plain


def _length(form: Product) -> float:
    """Roughly, in characters, whatever the symbols are called."""

    def digits(number: int) -> float:
        return math.log10(abs(number)) + 2 if abs(number) > 1 else 0

    def factor(base: str | Sum) -> float:
        return 2 if isinstance(base, str) else sum(3 + _length(term) for term in base.terms)

    scale = sum(map(digits, form.scale.as_integer_ratio()))
    return scale + sum(factor(base) + digits(power) for base, power in form.factors)
