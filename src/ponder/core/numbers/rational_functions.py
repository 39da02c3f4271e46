"""Quotients of polynomials in some of a model's constants, which stand where fractions otherwise would.

>>> (p,) = FunctionField({"p": Fraction(9, 10)}).symbols
>>> print(p**3 + 3 * p**2 * (1 - p), (1 - p**2) / (1 - p) - p)
(3 * p^2 - 2 * p^3) 1
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias, final

from ponder.core.numbers.numerals import fraction_text
from ponder.core.numbers.rationals import Rational
from ponder.errors import QuestionError, TooLarge, listing
from ponder.limits import MAX_FORMULA_WORK

Polynomial: TypeAlias = Any  # FLINT's, with whole coefficients; the library is imported late
Term = tuple[int, tuple[int, ...]]  # a coefficient, and the power of each symbol

_WORK_PER_CALL, _WORK_OF_A_DIVISOR = 12, 8
_BITS_PER_WORK, _SYMBOLS_PER_WORK = 512, 12


class FunctionField:
    """The rational functions of some symbols, each with the value that was written for it.

    It counts the work that is done on them, since a formula can double in length at every step.
    """

    def __init__(self, written: Mapping[str, Rational], show: Callable[[str], str] = str) -> None:
        import flint

        self.names, self.shown = tuple(written), tuple(map(show, written))
        self.ring = flint.fmpz_mpoly_ctx.get(("x", len(written)), "deglex")
        self.one = self.ring.constant(1)
        self.symbols = tuple(RationalFunction(self, symbol, self.one) for symbol in self.ring.gens())
        self._point = [flint.fmpq(*value.as_integer_ratio()) for value in written.values()]
        self._work_left = MAX_FORMULA_WORK / (1 + len(written) / _SYMBOLS_PER_WORK)

    def spend(self, terms: float, bits: float = 0) -> None:
        """Count the work of making so many terms, with coefficients of so many bits."""
        self._work_left -= _WORK_PER_CALL + terms * (1 + bits / _BITS_PER_WORK)
        if self._work_left < 0:
            raise TooLarge(
                f"the formula in terms of {listing(self.names, 6)} is too long to work out",
                hint="leave fewer constants as symbols, or ask about a smaller model",
            )

    def times(self, one: Polynomial, other: Polynomial) -> Polynomial:
        if one is self.one or other is self.one:
            return other if one is self.one else one
        (terms, bits), (other_terms, other_bits) = _size(one), _size(other)
        self.spend(terms * other_terms, bits + other_bits + bits * other_bits / _BITS_PER_WORK)
        return one * other

    def power(self, base: Polynomial, exponent: int) -> Polynomial:
        if base is self.one or not exponent:
            return self.one
        if len(base) == 1 or len(base) == 2:  # it has few terms, which the library finds at once
            terms, bits = _size(base)
            self.spend(1 + (terms - 1) * exponent, exponent * (bits + terms - 2))
            return base**exponent
        root = self.power(base, exponent // 2)
        return self.times(self.times(root, root), base if exponent % 2 else self.one)

    def quotient(self, top: Polynomial, bottom: Polynomial) -> RationalFunction | Rational:
        """In lowest terms, and a plain number if it is one."""
        if bottom is not self.one:
            if not bottom:
                raise ZeroDivisionError("division by zero")
            top, bottom = top * self.one, bottom * self.one
            for part in (top, bottom):
                terms, bits = _size(part)
                self.spend(terms * (1 if bottom.is_constant() else _WORK_OF_A_DIVISOR), bits)
            common = top.gcd(bottom) * (1 if bottom.leading_coefficient() > 0 else -1)
            top, bottom = top / common, bottom / common
            bottom = self.one if bottom.is_one() else bottom
        if not (top.is_constant() and bottom.is_constant()):
            return RationalFunction(self, top, bottom)
        number = int(top.leading_coefficient())
        return number if bottom is self.one else Fraction(number, int(bottom.leading_coefficient()))

    def at_written_values(self, polynomial: Polynomial) -> Fraction:
        import flint

        value = flint.fmpq_mpoly_ctx.get(("x", len(self.names))).from_dict(polynomial.to_dict())(*self._point)
        return Fraction(int(value.p), int(value.q))


def _size(polynomial: Polynomial) -> tuple[int, int]:
    """How many terms it has, and the bits of the middle one, which is usually among the longest."""
    if isinstance(polynomial, int):
        return 1, polynomial.bit_length()
    terms = len(polynomial)
    return terms, terms and polynomial.coefficient(terms // 2).bit_length()


def terms_of(polynomial: Polynomial) -> list[Term]:
    """By rising degree, and then in the order of the symbols."""
    terms = [(int(coefficient), tuple(map(int, powers))) for powers, coefficient in polynomial.terms()]
    return sorted(terms, key=lambda term: sum(term[1]))


Parts = tuple[Polynomial, Polynomial]


def _sum(combine: Callable[..., Polynomial]) -> Callable[[FunctionField, Parts, Parts], Parts]:
    def add(field: FunctionField, one: Parts, other: Parts) -> Parts:
        (a, b), (c, d) = one, other
        if b is not d and b != d:
            a, c, b = field.times(a, d), field.times(c, b), field.times(b, d)
        field.spend(*max(_size(a), _size(c)))
        return combine(a, c), b

    return add


def _product(field: FunctionField, one: Parts, other: Parts) -> Parts:
    return field.times(one[0], other[0]), field.times(one[1], other[1])


def _arithmetic(work: Callable[[FunctionField, Parts, Parts], Parts]) -> tuple[Callable[..., Any], ...]:
    """An operator and its reflection."""

    def operate(self: RationalFunction, other: object, is_reflected: bool = False) -> Any:
        field, own = self.field, (self.top, self.bottom)
        if type(other) is RationalFunction:
            parts = other.top, other.bottom
        elif isinstance(other, (int, Fraction)):
            parts = other.numerator, field.one if other.denominator == 1 else other.denominator
        elif hasattr(other, "__array__") or not hasattr(other, "__float__"):
            return NotImplemented
        else:
            raise QuestionError(f"{self} meets the number {other}, which is not rational")
        top, bottom = work(field, parts, own) if is_reflected else work(field, own, parts)
        return field.quotient(top * field.one if isinstance(top, int) else top, bottom)

    return operate, lambda self, other: operate(self, other, True)


def _order(holds: Callable[[Any, Any], bool]) -> Callable[[RationalFunction, Any], bool]:
    return lambda self, other: holds(self.written, other.written if type(other) is type(self) else other)


@final
class RationalFunction:
    """A quotient in lowest terms that is not constant: arithmetic gives an int or a fraction where it can.

    It equals only the same function, so it is never 0, whatever values were written. It is ordered by its
    `written` value, so that a model's weights can be validated as usual. No answer may rest on that order.
    """

    __slots__ = ("_written", "bottom", "field", "top")

    def __init__(self, field: FunctionField, top: Polynomial, bottom: Polynomial) -> None:
        self.field, self.top, self.bottom = field, top, bottom
        self._written: Fraction | None = None

    @property
    def written(self) -> Fraction:
        """Its value where the symbols have the values that were written for them."""
        if self._written is None:
            top, bottom = map(self.field.at_written_values, (self.top, self.bottom))
            if not bottom:
                raise QuestionError(f"{self} divides by zero at the written values")
            self._written = top / bottom
        return self._written

    def as_ratio(self) -> tuple[Any, Any]:
        """The numerator and the denominator, each a polynomial or a whole number."""
        field = self.field
        return field.quotient(self.top, field.one), field.quotient(self.bottom, field.one)

    _add, _ = _arithmetic(_sum(operator.add))
    __sub__, __rsub__ = _arithmetic(_sum(operator.sub))
    _multiply, _ = _arithmetic(_product)
    __truediv__, __rtruediv__ = _arithmetic(lambda field, one, other: _product(field, one, other[::-1]))
    __floordiv__, __rfloordiv__ = __truediv__, __rtruediv__  # the engine divides only by a factor
    __lt__, __le__, __gt__, __ge__ = map(_order, (operator.lt, operator.le, operator.gt, operator.ge))

    def __add__(self, other: object) -> Any:
        return self if type(other) is int and not other else self._add(other)

    def __mul__(self, other: object) -> Any:
        """Most entries of the engine's tables are 0 or 1."""
        if type(other) is int and 0 <= other <= 1:
            return self if other else 0
        return self._multiply(other)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: Rational) -> Any:
        if not isinstance(exponent, (int, Fraction)) or exponent.denominator != 1:
            raise QuestionError(f"{self} is raised to the power {exponent}, which is not a whole number")
        top, bottom = (self.field.power(part, abs(int(exponent))) for part in (self.top, self.bottom))
        return self.field.quotient(top, bottom) if exponent >= 0 else self.field.quotient(bottom, top)

    def __pos__(self) -> RationalFunction:
        return self

    def __neg__(self) -> RationalFunction:
        return RationalFunction(self.field, -self.top, self.bottom)

    def __eq__(self, other: object) -> bool:
        return type(other) is RationalFunction and self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        top = self.top
        return hash((top.degrees(), self.bottom.degrees(), top.coefficient(0), top.coefficient(len(top) - 1)))

    def __str__(self) -> str:
        """In the question language, and in brackets unless it is one symbol."""
        names = self.field.shown

        def term(coefficient: int, powers: tuple[int, ...]) -> str:
            factors = [name + f"^{power}" * (power > 1) for name, power in zip(names, powers) if power]
            size = [fraction_text(abs(coefficient))] * (abs(coefficient) != 1 or not factors)
            return f"{'-' if coefficient < 0 else '+'} {' * '.join(size + factors)}"

        top, bottom = (
            " ".join(term(*each) for each in terms_of(part)).removeprefix("+ ")
            for part in (self.top, self.bottom)
        )
        return top if (top, bottom) in zip(names, "1" * len(names)) else f"({_over(top, bottom)})"

    __repr__ = __str__


def _over(top: str, bottom: str) -> str:
    return (
        top if bottom == "1" else " / ".join(f"({side})" if " " in side else side for side in (top, bottom))
    )


def common_multiple(one: Any, other: Any) -> Any:
    """The least common multiple of two polynomials, either of which may be a whole number."""
    if isinstance(one, int) and isinstance(other, int):
        return math.lcm(one, other)
    ratio = one / other
    return one * (ratio.as_ratio()[1] if type(ratio) is RationalFunction else ratio.denominator)
