"""Real numbers, held exactly as the formulas that made them.

Arithmetic only records a step and its value in floats, with a bound on the error. What that bound leaves open
is settled by algebra (`normal_forms`) and by intervals of growing precision (`intervals`), or else refused.

A new function needs an entry in `FUNCTIONS`, and a rule each in `balls` and `intervals`; `normal_forms` takes
it for an unknown number until it is given identities.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast, final, overload

from ponder.core.numbers.balls import MARGIN, Ball, ball_of, complement_of_exp
from ponder.core.numbers.computations import PRECISIONS, Computation, bottom_up
from ponder.core.numbers.numerals import SIGN, Written, rational_text, write_formula
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.core.numbers.rationals import Rational, bit_length, check_bits, rational_root, whole
from ponder.errors import TooLarge
from ponder.limits import MAX_FRACTION_BITS

if TYPE_CHECKING:
    from ponder.core.numbers.intervals import Interval

FULL_PRECISION = 2.0**-47  # the relative error of `float`

_RATIONALS = (int, Fraction, bool)
_FLOAT_BITS, _FLOAT_RANGE = 53, 1_000
_BELOW_FLOATS = -1_075
_HASHED_BITS = 32
_NEAR_ONE = 2.0**-4
_PROOFS = (128, 2_048)  # the precisions after which algebra is tried, first briefly and then at length
_ROUND_DIGITS = 11  # a decimal so short would be taken for the number itself

_Item = TypeVar("_Item")


class Undecidable(TooLarge):
    """Two numbers agree in every digit that is worked out, and no known identity makes them equal."""


class _Operator(Protocol):
    @overload
    def __call__(self, other: ExactNumber, /) -> ExactNumber: ...
    @overload
    def __call__(self, other: float, /) -> Number: ...


def _arithmetic(op: str, plain: Callable[[float, float], float]) -> tuple[_Operator, _Operator]:
    """An operator and its reflection. As with a `Fraction`, a float among the operands makes a float."""

    def forward(self: Real, other: Any) -> Any:
        if type(other) is Real or type(other) in _RATIONALS:
            return _OPERATORS[op](self, other)
        return plain(float(self), other) if isinstance(other, float) else NotImplemented

    def reflected(self: Real, other: Any) -> Any:
        if type(other) in _RATIONALS:
            return _OPERATORS[op](other, self)
        return plain(other, float(self)) if isinstance(other, float) else NotImplemented

    return cast(_Operator, forward), cast(_Operator, reflected)


def _comparison(holds: Callable[[float, float], bool]) -> Callable[[Real, object], bool]:
    def compared(self: Real, other: Any) -> bool:
        if isinstance(other, float) and not math.isfinite(other):
            return holds(0.0, other)
        if type(other) is Real or type(other) in _RATIONALS:
            return holds(_order(self, other), 0)
        return holds(_order(self, Fraction(other)), 0) if isinstance(other, float) else NotImplemented

    return compared


@final
class Real(Computation):
    """An irrational number, held as the computation that gives it.

    It mixes with ints and fractions, and equal numbers hash alike however they are written. It may be a
    rational number in disguise, such as sqrt(2) * sqrt(2), unless it `is_settled`; see `settled`.
    """

    __slots__ = ("_hash", "has_twin", "is_settled")
    operands: tuple[ExactNumber, ...]

    def __init__(self, op: str, operands: tuple[ExactNumber, ...], is_settled: bool = False) -> None:
        Computation.__init__(self, op, operands)
        self.is_settled = is_settled
        self.has_twin = False  # whether another number in the same list reads the same in decimals
        self._hash: int | None = None

    __add__, __radd__ = _arithmetic("+", operator.add)
    __sub__, __rsub__ = _arithmetic("-", operator.sub)
    __mul__, __rmul__ = _arithmetic("*", operator.mul)
    __truediv__, __rtruediv__ = _arithmetic("/", operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic("//", operator.floordiv)
    __mod__, __rmod__ = _arithmetic("%", operator.mod)
    __pow__, __rpow__ = _arithmetic("^", math.pow)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __pos__(self) -> Real:
        return self

    def __neg__(self) -> Real:
        return cast(Real, self.operands[0]) if self.op == "neg" else Real("neg", (self,), self.is_settled)

    def __abs__(self) -> Real:
        with suppress(Undecidable):
            return -self if self < 0 else self
        return Real("abs", (self,))

    def __bool__(self) -> bool:
        return _order(self, 0) != 0

    def __floor__(self) -> int:
        if self.radius < 0.25:
            near = round(self.centre)
        else:
            near = next(each for each in self.intervals() if each.is_narrower_than(-1)).whole_number()
        return near - (self < near)

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __int__(self) -> int:
        return math.ceil(self) if self < 0 else math.floor(self)

    def __round__(self, digits: int | None = None) -> float:
        return math.floor(self + Fraction(1, 2)) if digits is None else round(float(self), digits)

    def __float__(self) -> float:
        if self.radius <= FULL_PRECISION * abs(self.centre) < math.inf:
            return self.centre
        if any(each.is_below(_BELOW_FLOATS) for each in self._intervals_until(_FLOAT_BITS)):
            return 0.0
        return math.ldexp(*self.digits(_FLOAT_BITS))

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = _hash_of(settled(self))
        return self._hash

    def __str__(self) -> str:
        """A decimal, unless that would mislead."""
        if type(rational := settled(self)) is not Real:
            return rational_text(rational)
        text = self.decimal()
        is_round = len(text.partition("e")[0].replace(".", "").strip("-0")) <= _ROUND_DIGITS
        return self.written()[0] if is_round or self.has_twin else text

    __repr__ = __str__

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def __reduce__(self) -> tuple[object, ...]:
        """As a flat list of steps, since a formula may be thousands deep."""
        places: dict[int, int] = {}
        steps: list[_Step] = []
        for part in cast(Iterator[Real], bottom_up(self, lambda part: id(part) in places)):
            places[id(part)] = len(steps)
            steps.append(
                (part.op, [[places[id(o)]] if type(o) is Real else o for o in part.operands], part.is_settled)
            )
        return _rebuilt, (steps, self.has_twin)

    def written(self) -> Written:
        """Its formula, or forty digits if that is too long."""
        return write_formula(self) or (self._many_digits(40), SIGN)

    def decimal(self) -> str:
        """The nearest float as Python prints it, or as many digits beyond the range of floats."""
        if self.op == "sqrt" and type(square := self.operands[0]) is int and square < 2**_FLOAT_BITS:
            return repr(math.sqrt(square))
        mantissa, exponent = self.digits(_FLOAT_BITS)
        fits_a_float = abs(exponent + mantissa.bit_length()) <= 1_020
        return repr(math.ldexp(mantissa, exponent)) if fits_a_float else self._many_digits(16)

    def _many_digits(self, digits: int) -> str:
        return next(each for each in self.intervals() if each.digits(5 * digits)).decimal(digits)

    def is_within(self, error: float) -> bool:
        """Whether `centre` has at most this relative error."""
        return self.radius <= error * abs(self.centre) < math.inf

    def intervals(self) -> Iterator[Interval]:
        """Ever narrower intervals around it. Past the last precision, it raises `Undecidable`."""
        from ponder.core.numbers.intervals import interval_of
        from ponder.core.numbers.normal_forms import is_zero, simplified

        yield (found := interval_of(self, PRECISIONS[0]))
        number = self if found.digits(PRECISIONS[0] // 2) else simplified(self)
        for bits in PRECISIONS:
            yield (found := interval_of(number, bits))
            if not found.sign and bits in _PROOFS and is_zero(self, tries_hard=bits == _PROOFS[-1]):
                number = 0
        raise self._undecidable()

    def _intervals_until(self, bits: int) -> Iterator[Interval]:
        for interval in self.intervals():
            yield interval
            if interval.digits(bits):
                return

    def digits(self, bits: int) -> tuple[int, int]:
        """(m, e) such that m * 2^e is the nearest number of so many bits, however large or small."""
        return next(digits for interval in self.intervals() if (digits := interval.digits(bits)))

    def frexp(self, error: float = FULL_PRECISION) -> tuple[float, int]:
        """As `math.frexp`, within a relative error, and with an exponent of any size."""
        if self.is_within(error):
            return math.frexp(self.centre)
        mantissa, exponent = self.digits(_FLOAT_BITS)
        fraction, twos = math.frexp(mantissa)
        return fraction, twos + exponent

    def fraction(self, bits: int | None = None) -> Fraction:
        """The nearest fraction of so many bits; by default, one as near as `float` comes."""
        if bits is None and self.is_within(FULL_PRECISION):
            return Fraction(self.centre)
        mantissa, exponent = self.digits(bits or _FLOAT_BITS)
        if abs(exponent) > MAX_FRACTION_BITS:
            raise TooLarge(f"{self} is too {'large' if exponent > 0 else 'small'} to be worked as a fraction")
        return Fraction(mantissa << exponent) if exponent >= 0 else Fraction(mantissa, 1 << -exponent)

    def _undecidable(self) -> Undecidable:
        digits = f"{PRECISIONS[-1] * math.log10(2):,.0f} digits"
        texts = (each.written()[0] if type(each) is Real else rational_text(each) for each in self.operands)
        sides = [text if len(text) <= 80 else f"{text[:77]}..." for text in texts]
        if self.op == "-":
            message = f"cannot tell whether {sides[0]} equals {sides[1]}: {digits} do not tell them apart"
        else:
            message = f"cannot work out {self.written()[0][:160]}: {digits} are not enough"
        return Undecidable(
            f"{message}, and no known identity settles it",
            hint="write equal numbers in the same way, or allow a tolerance: abs(a - b) < 1e-12",
        )


ExactNumber = Rational | Real
Number = ExactNumber | float
_Step = tuple[
    str, list[ExactNumber | list[int]], bool
]  # an operand in a list is the place of an earlier step


def _rebuilt(steps: list[_Step], has_twin: bool) -> Real:
    made: list[Real] = []
    for op, operands, is_settled in steps:
        made.append(Real(op, tuple(made[o[0]] if isinstance(o, list) else o for o in operands), is_settled))
    made[-1].has_twin = has_twin
    return made[-1]


def settled(value: _Item) -> _Item | Rational:
    """An int or a fraction in place of a `Real` that can be shown to be one; anything else as it is."""
    if not isinstance(value, Real) or value.is_settled:
        return value
    from ponder.core.numbers.normal_forms import rational_value

    if (rational := rational_value(value)) is not None:
        return whole(rational)
    value.is_settled = True
    return value


def told_apart(numbers: Iterable[ExactNumber]) -> list[ExactNumber]:
    """The different numbers in rising order. Those that would read the same in decimals read as formulas."""
    ordered = sorted(map(settled, dict.fromkeys(numbers)))
    for place, (one, other) in enumerate(pairwise(list(ordered)) if Real in map(type, ordered) else ()):
        if _read_alike(one, other):
            ordered[place : place + 2] = map(_with_twin, (one, other))
    return ordered


def _read_alike(one: ExactNumber, other: ExactNumber) -> bool:
    if Real not in (type(one), type(other)):
        return False
    (a, r), (b, s) = _ball(one), _ball(other)
    if b - a > 2 * (r + s) + FULL_PRECISION * abs(a):
        return False
    reals = (n if type(n) is Real else Real("+", (n, 0)) for n in (one, other))
    return len({real.digits(_FLOAT_BITS) for real in reals}) == 1


def _with_twin(number: ExactNumber) -> ExactNumber:
    if type(number) is Real:
        number = Real(number.op, number.operands, number.is_settled)
        number.has_twin = True
    return number


def _order(one: Real, other: ExactNumber) -> int:
    """The sign of one - other."""
    centre, radius = (other.centre, other.radius) if type(other) is Real else ball_of(other)
    gap = one.centre - centre
    if abs(gap) > (one.radius + radius) * MARGIN:
        return 1 if gap > 0 else -1
    if _are_alike(one, other):
        return 0
    if type(other) is Real and one._hash is not None and other._hash is not None:
        from ponder.core.numbers.normal_forms import form_of

        if (form := form_of(one)) is not None and form == form_of(other):
            return 0
        if sign := _order_by_intervals(one, other):
            return sign
    if _is(other, 1):
        return -_sign(_minus(1, one))
    return _sign(_minus(one, other))


def _order_by_intervals(one: Real, other: Real) -> int:
    """Numbers that hash alike are compared again and again, so the intervals that they keep go first."""
    from ponder.core.numbers.intervals import interval_of

    signs = (interval_of(one, bits).beside(interval_of(other, bits)) for bits in PRECISIONS[:3])
    return next(filter(None, signs), 0)


def _sign(number: ExactNumber) -> int:
    if _is_positive(number):
        return 1
    if type(number) is not Real:
        return -1 if number else 0
    if -number.centre > number.radius * MARGIN:
        return -1
    from ponder.core.numbers.normal_forms import evident_sign

    if (sign := evident_sign(number)) is not None:
        return sign
    return next(each.sign for each in number.intervals() if each.sign or each.digits(1))


def _ball(number: ExactNumber) -> Ball[float]:
    return (number.centre, number.radius) if type(number) is Real else ball_of(number)


def _are_alike(one: ExactNumber, other: ExactNumber, depth: int = 4) -> bool:
    """Whether two short formulas are the same."""
    if type(one) is not Real or type(other) is not Real:
        return Real not in (type(one), type(other)) and one == other
    if one is other:
        return True
    if not depth or one.op != other.op or len(one.operands) != len(other.operands):
        return False
    return all(_are_alike(*pair, depth - 1) for pair in zip(one.operands, other.operands))


def _is_positive(number: ExactNumber, depth: int = 4) -> bool:
    """Whether it is evidently positive, although it may be too small for a float."""
    if type(number) is not Real:
        return number > 0
    if number.centre > number.radius * MARGIN or number.op in ("exp", "sqrt", "^"):
        return True
    return (
        bool(depth) and number.op in "+*/" and all(_is_positive(part, depth - 1) for part in number.operands)
    )


def _hash_of(number: ExactNumber, peels: bool = True) -> int:
    """A hash of the leading digits. Many numbers lie very near one short decimal, as 1 - exp(-n) does, so
    there the distance from that decimal counts instead."""
    if type(number) is not Real:
        return hash(number)
    low, high = _leading(number.centre - 2 * number.radius), _leading(number.centre + 2 * number.radius)
    try:
        if low != high or not number.is_within(1):
            mantissa, exponent = number.digits(_HASHED_BITS)
            if abs(exponent) > _FLOAT_RANGE - _FLOAT_BITS:
                return hash((mantissa, exponent))
            low = math.ldexp(mantissa, exponent)
    except Undecidable:
        return 0
    if peels and abs(float(short := f"{low:.4e}") - low) <= abs(low) * 2.0 ** (1 - _HASHED_BITS):
        return hash(Fraction(short)) ^ _hash_of(number - Fraction(short), peels=False)
    return hash(low)


def _leading(number: float) -> float:
    """Rounded to the bits that are hashed; not a number near the ends of the floats' range."""
    if not 1e-250 < abs(number) < 1e250:
        return math.nan
    scaled = number * (2.0 ** (_FLOAT_BITS - _HASHED_BITS) + 1)
    return scaled - (scaled - number)


def _step(op: str, one: ExactNumber, other: ExactNumber) -> Real:
    """An irrational number stays irrational under arithmetic with a rational one."""
    if type(one) is Real:
        return Real(op, (one, other), type(other) is not Real and one.is_settled)
    return Real(op, (one, other), type(other) is Real and other.is_settled)


def _is(number: Number, rational: int) -> bool:
    return type(number) is not Real and number == rational


def _plus(one: ExactNumber, other: ExactNumber) -> ExactNumber:
    return other if _is(one, 0) else one if _is(other, 0) else _step("+", one, other)


def _minus(one: ExactNumber, other: ExactNumber) -> ExactNumber:
    if _is(one, 0) or _is(other, 0):
        return -other if _is(one, 0) else one
    if _is(one, 1) and type(other) is Real and other.operands and not abs(1 - other.centre) > _NEAR_ONE:
        return _complement(other)
    return _step("-", one, other)


def _complement(chance: Real) -> ExactNumber:
    """1 minus the formulas that usually give a probability, in a form that keeps its digits in floats."""
    first, last = chance.operands[0], chance.operands[-1]
    if chance.op == "-" and _is(first, 1):
        return last
    if chance.op == "/" and type(last) is Real and last.op == "+" and len(last.operands) == 2:
        for part, rest in (last.operands, last.operands[::-1]):
            if _are_alike(part, first):
                return Real("/", (rest, last), chance.is_settled)
    result = _step("-", 1, chance)
    if chance.op == "exp" and chance.radius < 1:
        result.centre, result.radius = complement_of_exp(*_ball(first))
    return result


def _times(one: ExactNumber, other: ExactNumber) -> ExactNumber:
    if _is(one, 0) or _is(other, 0):
        return 0
    return other if _is(one, 1) else one if _is(other, 1) else _step("*", one, other)


def _over(top: ExactNumber, bottom: ExactNumber) -> ExactNumber:
    if not bottom:
        raise ZeroDivisionError("division by zero")
    return 0 if _is(top, 0) else top if _is(bottom, 1) else _step("/", top, bottom)


def total(terms: Iterable[ExactNumber]) -> ExactNumber:
    """The sum of exact numbers, as one step however many they are."""
    reals: list[Real] = []
    rational: Rational = 0
    for term in terms:
        if type(term) is Real:
            reals.append(term)
        else:
            rational += term
    return (Real("+", tuple(reals)) if len(reals) > 1 else reals[0] if reals else 0) + rational


def power(base: Number, exponent: Number) -> Number:
    exponent = settled(exponent)
    if isinstance(base, RationalFunction):
        return base**exponent
    if isinstance(base, float) or isinstance(exponent, float):
        return math.pow(base, exponent)
    if type(exponent) is not Real and exponent.denominator == 1 and type(base) is not Real:
        check_bits((bit_length(base) - 1) * abs(exponent.numerator))
        result = whole(Fraction(base) ** exponent.numerator)
        check_bits(bit_length(result))
        return result
    if _is(exponent, 0) or _is(base, 1):
        return 1
    if not base > 0:
        if not base:
            return 0 if exponent > 0 else _over(1, 0)
        if exponent != math.floor(exponent):
            raise ValueError("a negative number has no fractional power")
        return power(-base, exponent) * (-1 if exponent % 2 else 1)
    if type(base) is not Real and type(exponent) is not Real:
        root = rational_root(base, exponent.denominator)
        return Real("^", (base, exponent), True) if root is None else power(root, exponent.numerator)
    return base if _is(exponent, 1) else Real("^", (base, exponent))


def sqrt(square: Number) -> Number:
    if type(square) is int and square >= 0:
        return _root_of(square)
    if square < 0:
        raise ValueError("a negative number has no square root")
    if type(square) is Real:
        return Real("sqrt", (square,), square.is_settled) if square else 0
    if isinstance(square, float):
        return math.sqrt(square)
    root = rational_root(square, 2)
    return Real("sqrt", (square,), True) if root is None else root


@lru_cache(4096)
def _root_of(square: int) -> int | Real:
    root = math.isqrt(square)
    return root if root * root == square else Real("sqrt", (square,), True)


def exp(exponent: Number) -> Number:
    if type(exponent) is Real:
        return Real("exp", (exponent,))
    if isinstance(exponent, float):
        return math.exp(exponent)
    return _power_of_e(*exponent.as_integer_ratio()) if exponent else 1


@lru_cache(4096)
def _power_of_e(top: int, bottom: int) -> Real:
    """The cells of a table often share one, and so share the work on it."""
    return Real("exp", (top if bottom == 1 else Fraction(top, bottom),), True)


def log(number: Number) -> Number:
    if number <= 0:
        raise ValueError("only a positive number has a logarithm")
    if isinstance(number, float):
        return math.log(number)
    return 0 if _is(number, 1) else Real("log", (number,), type(number) is not Real)


def _trigonometric(name: str, number: Number) -> Number:
    """Angles are in radians. At a rational number, each function is irrational but for one whole value."""
    if name in ("asin", "acos") and not -1 <= number <= 1:
        raise ValueError(f"only a number from -1 to 1 has an {name}")
    if isinstance(number, float):
        return cast(float, getattr(math, name)(number))
    if name == "tan" and not _trigonometric("cos", number):
        raise ValueError("an odd multiple of pi/2 has no tangent")
    if _is(number, name == "acos"):
        return int(name == "cos")
    return Real(name, (number,), type(number) is not Real)


PI = Real("pi", (), True)
TRIGONOMETRIC = ("sin", "cos", "tan", "asin", "acos", "atan")
FUNCTIONS: dict[str, Callable[[Number], Number]] = {
    "sqrt": sqrt,
    "exp": exp,
    "log": log,
    **{name: partial(_trigonometric, name) for name in TRIGONOMETRIC},
}

_OPERATORS: dict[str, Callable[[ExactNumber, ExactNumber], Number]] = {
    "+": _plus,
    "-": _minus,
    "*": _times,
    "/": _over,
    "//": lambda one, other: math.floor(one / other),
    "%": lambda one, other: one - other * math.floor(one / other),
    "^": power,
}
