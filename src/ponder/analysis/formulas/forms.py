"""A rational function as sums and products, in the shortest of the forms that a person would try."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ponder.core.numbers.rational_functions import FunctionField, Polynomial, RationalFunction, terms_of
from ponder.core.numbers.rationals import Rational, bit_length
from ponder.errors import TooLarge
from ponder.limits import MAX_FORMULA_CHARACTERS, MAX_NUMBER_BITS

Function: TypeAlias = RationalFunction | Rational

_PLAINER = 0.75  # a sum of terms is kept unless another form is this much shorter
_MOST_FACTORED_TERMS, _MOST_FACTORED_DEGREE = 2_000, 60  # past these, only repeated factors are taken out
_HIGHEST_DEGREE_SEARCHED, _PRIME = 1_500, 2**61 - 1  # past it, only powers of p and 1 - p are
_LONG_FACTOR, _MOST_SIGNED_TERMS = 8, 50
_MOST_TERMS = MAX_FORMULA_CHARACTERS // 50
_FEWEST_SPLIT_TERMS, _MOST_SPLIT_SYMBOLS, _DEEPEST_SPLIT = 4, 5, 3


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
    weighed = (
        (_length(plain) * _bias(function.field.names), plain),
        (_length(factored), factored),
        (_length(complement) / _PLAINER, complement),
    )
    return min(weighed, key=lambda pair: pair[0])[1]


def _sign(polynomial: Polynomial, field: FunctionField) -> int:
    """At the written values, so that 1 - p and n - 1 each read as they should; or else of its first term."""
    value = field.at_written_values(polynomial) if len(polynomial) <= _MOST_SIGNED_TERMS else 0
    return 1 if (value or terms_of(polynomial)[0][0]) > 0 else -1


def _is_of_chances(form: Product) -> bool:
    """Whether it is like 3 p (1 - p)^2, which is how one would write it however short the expansion is."""
    sums = [base for base, _ in form.factors if isinstance(base, Sum)]
    return all(
        [(term.scale, len(term.factors)) for term in each.terms] == [(1, 0), (-1, 1)] for each in sums
    ) and all(power == 1 for each in sums for _, power in each.terms[1].factors)


def expanded_form(function: RationalFunction) -> Product:
    names, sign = function.field.names, _sign(function.bottom, function.field)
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
    top, bottom = (_factored(part, function.field, 0) for part in (function.top, function.bottom))
    return top.times(bottom, -1)


def _factors(polynomial: Polynomial) -> tuple[int, list[tuple[Polynomial, int]]]:
    if (degree := polynomial.total_degree()) > _HIGHEST_DEGREE_SEARCHED:
        number, factors = _plain_factors(polynomial)
    elif len(polynomial) <= _MOST_FACTORED_TERMS and degree <= _MOST_FACTORED_DEGREE:
        number, factors = polynomial.factor()
    else:
        number, factors = polynomial.factor_squarefree()
    return int(number), sorted(
        factors, key=lambda f: (len(f[0]), f[0].total_degree(), -f[1], [-d for d in f[0].degrees()])
    )


def _plain_factors(polynomial: Polynomial) -> tuple[int, list[tuple[Polynomial, int]]]:
    """The powers of each p and 1 - p alone. Remainders by a prime suggest the second, and a division
    decides."""
    import flint

    common, symbols = polynomial.term_content(), polynomial.context().gens()
    factors, rest = list(zip(symbols, common.degrees())), polynomial / common
    for place, symbol in enumerate(symbols):
        remainders = [0] * (rest.degrees()[place] + 1)
        for powers, number in rest.terms():  # each other symbol has some fixed value
            others = (
                pow(_PRIME // (at + 7), int(power), _PRIME) for at, power in enumerate(powers) if at != place
            )
            remainders[powers[place]] += int(number % _PRIME) * math.prod(others)
        shifted = flint.nmod_poly(remainders, _PRIME).compose(flint.nmod_poly([1, 1], _PRIME))
        power = next((power for power, number in enumerate(shifted.coeffs()) if number != 0), 0)
        quotient, remainder = divmod(rest, (1 - symbol) ** power)
        if not remainder:
            factors, rest = [*factors, (1 - symbol, power)], quotient
    number, more = (1, [(rest, 1)]) if rest.total_degree() > _HIGHEST_DEGREE_SEARCHED else _factors(rest)
    return number * int(common.leading_coefficient()), [
        (f, int(power)) for f, power in factors + more if power
    ]


def _factored(polynomial: Polynomial, field: FunctionField, depth: int) -> Product:
    """A long factor may be shorter with the powers of its symbols left in: p³ (...) is 1 - (1 - p)^198
    (...)."""
    number, factors = _factors(polynomial)
    options = [factors]
    if factors and len(longest := factors[-1][0]) > _LONG_FACTOR and factors[-1][1] == 1:
        own = [(f, power) for f, power in factors if len(f) == 1 and longest.degrees()[f.degrees().index(1)]]
        merged = math.prod((factor**power for factor, power in own), start=longest)
        options += [[*(pair for pair in factors[:-1] if pair not in own), (merged, 1)]] * bool(own)
    forms = []
    for option in options:
        form = Product(Fraction(number))
        for factor, power in option:
            sign = _sign(factor, field)
            form = form.times(_split(factor * sign, field, depth), power).times(
                Product(Fraction(sign)), power
            )
        forms.append(form)
    return min(forms, key=_length)


def _split(polynomial: Polynomial, field: FunctionField, depth: int) -> Product:
    """A polynomial with no factors may still be the sum of two that have some."""
    forms = [_expanded(polynomial, field.names)]
    if len(polynomial) >= _FEWEST_SPLIT_TERMS and depth < _DEEPEST_SPLIT:
        for parts in _partitions(polynomial):
            terms = [t for part in parts if part for t in _factored(part, field, depth + 1).spread().terms]
            constant = sum((term.scale for term in terms if not term.factors), Fraction(0))
            forms.append(sum_of([Product(constant)] * bool(constant) + [t for t in terms if t.factors]))
    return min(forms, key=lambda form: _length(form) * (_bias(field.names) if form is forms[0] else 1))


def _bias(names: Sequence[str]) -> float:
    return _PLAINER if len(names) == 1 else 1


def _partitions(whole: Polynomial) -> Iterator[tuple[Polynomial, Polynomial]]:
    degrees, symbols = whole.degrees(), whole.context().gens()
    # A short part and a product, as in 50 - 49 (1 - p)^40. The product's factors then divide a derivative.
    _, factors = _factors(whole.derivative(degrees.index(max(degrees))))
    sums = [(power, factor) for factor, power in factors if len(factor) > 1]
    if sums and (factors[1:] or sums[0][0] > 1):
        rest = whole % max(sums, key=lambda pair: pair[0])[1]
        if 0 < len(rest) <= len(whole) / 2:
            yield rest, whole - rest
    used = [place for place, degree in enumerate(degrees) if degree]
    for place in used if 1 < len(used) <= _MOST_SPLIT_SYMBOLS and len(whole) <= _MOST_FACTORED_TERMS else ():
        without = whole.subs({place: 0})
        if degrees[place] == 1:  # two cases, of probability p and 1 - p
            yield whole - (1 - symbols[place]) * without, (1 - symbols[place]) * without
        elif sum((whole - without).degrees()) == degrees[place]:  # a part in this symbol alone
            yield without, whole - without
            return


def _length(form: Product) -> float:
    """Roughly, in characters, whatever the symbols are called."""

    def digits(number: int) -> float:
        return math.log10(abs(number)) + 2 if abs(number) > 1 else 0

    def factor(base: str | Sum) -> float:
        return 2 if isinstance(base, str) else sum(3 + _length(term) for term in base.terms)

    scale = sum(map(digits, form.scale.as_integer_ratio()))
    return scale + sum(factor(base) + digits(power) for base, power in form.factors)
