"""Arrays of numbers that neither underflow nor overflow, and that keep a tiny part beside a large one.

A vague gamma prior puts a third of its mass below 1e-400, and `1 - exp(-x)` is 0 in floats when x is small.
These arrays are some thirty times slower than floats, so they are used only where floats have failed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from ponder.core.numbers.duck_arrays import DuckArray, Numbers, where
from ponder.core.numbers.rationals import magnitude
from ponder.core.numbers.reals import Real

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

EPSILON = 2.0**-52

_BEYOND, _FARTHEST = 1e305, 1e300  # the exponents of 0 and infinity, and the limit of all others
_SMALL_BITS = 10  # a part this many bits smaller than the head is kept apart from it
_SIMPLE_DENOMINATOR = 10**6
_LOG_2 = math.log(2)


class _Scaled(NamedTuple):
    """`mantissa * 2^exponent`: floats whose exponents have no practical limit."""

    mantissa: np.ndarray
    exponent: np.ndarray

    @classmethod
    def of(cls, mantissa: np.ndarray | float, exponent: np.ndarray | float = 0.0) -> _Scaled:
        mantissa, shift = np.frexp(mantissa)
        special = np.where(mantissa == 0, -_BEYOND, _BEYOND)
        is_ordinary = (mantissa != 0) & (np.abs(mantissa) < 1)
        return cls(mantissa, np.where(is_ordinary, np.minimum(exponent + shift, _FARTHEST), special))

    @classmethod
    def of_fraction(cls, number: Fraction) -> _Scaled:
        shift = number.numerator.bit_length() - number.denominator.bit_length()
        return cls.of(float(number / Fraction(2) ** shift), float(shift))

    @classmethod
    def exp(cls, power: np.ndarray) -> _Scaled:
        twos = np.where(np.abs(power) < 700, 0, np.rint(np.clip(power, -_FARTHEST, _FARTHEST) / _LOG_2))
        return cls.of(
            np.exp(np.where(np.isinf(power), power, np.clip(power - twos * _LOG_2, -700, 700))), twos
        )

    def floats(self) -> np.ndarray:
        return np.ldexp(self.mantissa, np.maximum(np.minimum(self.exponent, 4096), -4096).astype(np.int32))

    def log(self) -> np.ndarray:
        return np.log(2 * self.mantissa) + (self.exponent - 1) * _LOG_2

    def plus(self, other: _Scaled) -> _Scaled:
        top = np.maximum(self.exponent, other.exponent)
        mine, theirs = (
            part.mantissa * np.exp2(np.maximum(part.exponent - top, -99)) for part in (self, other)
        )
        return _Scaled.of(mine + theirs, top)

    def times(self, other: _Scaled) -> _Scaled:
        return _Scaled.of(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def over(self, other: _Scaled) -> _Scaled:
        return _Scaled.of(self.mantissa / other.mantissa, self.exponent - other.exponent)

    def negated(self) -> _Scaled:
        return _Scaled(-self.mantissa, self.exponent)

    def nearly(self, function: np.ufunc) -> _Scaled:
        """A function, such as `expm1`, that is nearly the identity on small numbers."""
        return self.where(self.exponent < -60, _Scaled.of(function(self.floats())))

    def where(self, condition: np.ndarray, otherwise: _Scaled) -> _Scaled:
        return _Scaled(*(np.where(condition, mine, other) for mine, other in zip(self, otherwise)))


_ZERO, _ONE = _Scaled.of(0.0), _Scaled.of(1.0)


def _comparison(function: np.ufunc) -> Callable[[Extended, Extended], np.ndarray]:
    def compare(self: Extended, other: Extended) -> np.ndarray:
        sign = (self - other).head.mantissa
        is_tie = np.isinf(self.head.mantissa) & (self.head.mantissa == other.head.mantissa)
        return function(np.where(is_tie, 0, sign), 0)

    return compare


class Extended(DuckArray):
    """`head + tail`, where the tail is far the smaller. When heads cancel, the tail keeps all its digits."""

    def __init__(self, head: _Scaled, tail: _Scaled = _ZERO) -> None:
        self.head, self.tail = head, tail

    @classmethod
    def of(cls, numbers: Numbers) -> Extended:
        """Floats, or one exact number of any size, such as 1 - 1e-400."""
        if isinstance(numbers, Extended):
            return numbers
        if isinstance(numbers, Real):
            return cls._of_real(numbers)
        if not isinstance(numbers, (int, Fraction)):
            return cls(_Scaled.of(np.asarray(numbers, float)))
        number = Fraction(numbers)
        simple = number.limit_denominator(_SIMPLE_DENOMINATOR)
        if abs(number - simple) * 2**_SMALL_BITS * simple.denominator**2 >= min(abs(simple), 1):
            simple = number
        return cls(_Scaled.of_fraction(simple), _Scaled.of_fraction(number - simple))

    @classmethod
    def _of_real(cls, number: Real) -> Extended:
        """A simple fraction that is near it, plus the rest."""
        is_moderate = 1 / _SIMPLE_DENOMINATOR < abs(number) < 2**53
        simple = Fraction(float(number)).limit_denominator(_SIMPLE_DENOMINATOR) if is_moderate else 0
        if magnitude(number - simple) * 2**_SMALL_BITS * simple.denominator**2 >= min(magnitude(simple), 1):
            simple = 0
        mantissa, exponent = cast(Real, number - simple).frexp()
        return cls.of(simple) + cls(_Scaled.of(mantissa, float(exponent)))

    @classmethod
    def _settled(cls, head: _Scaled, tail: _Scaled) -> Extended:
        is_finite = np.isfinite(head.mantissa)
        tail = tail.where(is_finite, _ZERO)
        is_apart = tail.exponent < head.exponent - _SMALL_BITS
        return cls(head.where(is_apart, head.plus(tail)), tail.where(is_apart, _ZERO))

    @classmethod
    def _of_parts(cls, parts: Sequence[np.ndarray]) -> Extended:
        return cls(_Scaled(*parts[:2]), _Scaled(*parts[2:]))

    def _parts(self) -> Sequence[np.ndarray]:
        return np.broadcast_arrays(*self.head, *self.tail)

    def _total(self) -> _Scaled:
        return self.head.plus(self.tail)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.asarray(self._total().floats(), dtype)

    @property
    def ndim(self) -> int:
        return self._parts()[0].ndim

    @property
    def shape(self) -> tuple[int, ...]:
        return self._parts()[0].shape

    def __getitem__(self, index: Numbers) -> Extended:
        return self._of_parts([part[index] for part in self._parts()])

    def __array_function__(
        self, function: Callable[..., object], types: object, operands: Sequence[Numbers], options: object
    ) -> Numbers:
        if function is np.hstack:
            return self._of_parts(
                [np.hstack(part) for part in zip(*(self.of(a)._parts() for a in operands[0]))]
            )
        return super().__array_function__(function, types, operands, options)

    def sort(self) -> Extended:
        """Along the last axis, as `np.sort` does."""
        total = self._total()
        signs = [(np.sign(part.mantissa), part) for part in ((self - Extended(total))._total(), total)]
        keys = (key for sign, part in signs for key in (part.mantissa, sign * part.exponent, sign))
        order = np.lexsort(np.broadcast_arrays(*keys))
        return self._of_parts([np.take_along_axis(part, order, -1) for part in self._parts()])

    def rounding(self) -> Extended:
        """A bound on the error of the operation that gave these numbers."""
        last = self.tail.where(self.tail.mantissa != 0, self.head)
        last = last.where(np.isfinite(last.mantissa), _ZERO)
        share = EPSILON * (4 + np.abs(np.where(last.mantissa != 0, last.exponent, 0)))
        return Extended(_Scaled.of(np.abs(last.mantissa) * np.minimum(share, 0.5), last.exponent))

    def add(self, other: Extended) -> Extended:
        gap = self.head.exponent - other.head.exponent
        large, small = self.head.where(gap >= 0, other.head), other.head.where(gap >= 0, self.head)
        is_apart = (np.abs(gap) > _SMALL_BITS) & ~np.isnan(small.mantissa)
        head = large.where(is_apart, large.plus(small))
        # Heads that agree but for their rounding, as 3 * 0.1 and 0.3 do, cancel exactly.
        head = _ZERO.where(head.exponent < large.exponent - 49, head)
        return self._settled(head, self.tail.plus(other.tail).plus(small.where(is_apart, _ZERO)))

    def negative(self) -> Extended:
        return Extended(self.head.negated(), self.tail.negated())

    def multiply(self, other: Extended) -> Extended:
        tail = self.head.times(other.tail).plus(self.tail.times(other._total()))
        return self._settled(self.head.times(other.head), tail)

    def divide(self, other: Extended) -> Extended:
        head = self.head.over(other.head)
        return self._settled(head, self.tail.plus(head.times(other.tail).negated()).over(other._total()))

    def exp(self) -> Extended:
        total = self._total()
        is_small, is_apart = total.exponent < -_SMALL_BITS, self.tail.exponent < -_SMALL_BITS
        head = _Scaled.exp(np.where(is_small, 0, self.head.where(is_apart, total).floats()))
        small = total.where(is_small, self.tail.where(is_apart, _ZERO))
        return self._settled(head, head.times(small.nearly(np.expm1)))

    def log(self) -> Extended:
        head = self.head.log()
        rest = self.tail.over(self.head).nearly(np.log1p).where(np.isfinite(head), _ZERO)
        return Extended.of(np.where(np.abs(head) < 4 * EPSILON, 0, head)) + Extended(rest)

    def power(self, exponent: Extended) -> Extended:
        powers = np.asarray(exponent)
        if not powers.ndim and powers in (2, 3):
            return self * self if powers == 2 else self * self * self
        size = np.where(powers == 0, 1, np.exp(np.log(abs(self)) * exponent))
        return size * where(self.head.mantissa < 0, np.power(-1.0, powers), 1)

    def sqrt(self) -> Extended:
        return self**0.5

    def _sines_and_cosines(self) -> Iterator[Extended]:
        """Of the head and of the tail. A cosine next to 1 keeps its distance from 1."""
        for part in (self.head, self.tail):
            sine = Extended(part.nearly(np.sin))
            cosine = np.cos(part.floats())
            yield sine
            yield where(part.exponent < -_SMALL_BITS, 1 - sine * sine / (1 + cosine), cosine)

    def sin(self) -> Extended:
        sine, cosine, small_sine, small_cosine = self._sines_and_cosines()
        return sine * small_cosine + cosine * small_sine

    def cos(self) -> Extended:
        sine, cosine, small_sine, small_cosine = self._sines_and_cosines()
        return cosine * small_cosine - sine * small_sine

    def arctan(self) -> Extended:
        return Extended(self._total().nearly(np.arctan))

    def expm1(self) -> Extended:
        return self.exp() - 1

    def log1p(self) -> Extended:
        return (self + 1).log()

    def logaddexp(self, other: Extended) -> Extended:
        return (self.exp() + other.exp()).log()

    def xlogy(self, other: Extended) -> Extended:
        return where(self.head.mantissa == 0, 0, self * other.log())

    def xlog1py(self, other: Extended) -> Extended:
        return self.xlogy(other + 1)

    def gammaln(self) -> Extended:
        from scipy.special import gammaln

        return where(self.head.exponent < -60, -self.log(), gammaln(np.asarray(self)))

    def floor(self) -> np.ndarray:
        whole = np.rint(np.asarray(self))
        return whole - (self < whole)

    def remainder(self, other: Extended) -> Extended:
        return self - other * np.floor(self / other)

    def absolute(self) -> Extended:
        return where(self.head.mantissa < 0, -self, self)

    def choose(self, otherwise: Extended, condition: np.ndarray) -> Extended:
        return Extended(
            self.head.where(condition, otherwise.head), self.tail.where(condition, otherwise.tail)
        )

    def isnan(self) -> np.ndarray:
        return np.isnan(self.head.mantissa)

    def isfinite(self) -> np.ndarray:
        return np.isfinite(self.head.mantissa)

    def minimum(self, other: Extended) -> Extended:
        return where((self < other) | self.isnan(), self, other)

    def maximum(self, other: Extended) -> Extended:
        return where((self > other) | self.isnan(), self, other)

    def fmin(self, other: Extended) -> Extended:
        return where((self < other) | other.isnan(), self, other)

    def fmax(self, other: Extended) -> Extended:
        return where((self > other) | other.isnan(), self, other)

    less, less_equal = _comparison(np.less), _comparison(np.less_equal)
    greater, greater_equal = _comparison(np.greater), _comparison(np.greater_equal)
    equal, not_equal = _comparison(np.equal), _comparison(np.not_equal)


def rounding(numbers: Numbers) -> Numbers:
    """A bound on the error of the operation that gave these numbers. It is finite even where they are not."""
    return numbers.rounding() if isinstance(numbers, Extended) else np.fmin(EPSILON * abs(numbers), 1e292)


def floats(numbers: Numbers) -> np.ndarray:
    return np.asarray(numbers, float)


def side_by_side(columns: Sequence[Numbers], count: int) -> Numbers:
    """`[row, column]`, of floats unless some column is extended. One number stands for `count` like ones."""
    if any(isinstance(column, Extended) for column in columns):
        parts = zip(*(Extended.of(column)._parts() for column in columns))
        return Extended._of_parts([side_by_side(part, count) for part in parts])
    table = np.empty((count, len(columns)))
    for place, column in enumerate(columns):
        table[:, place] = column
    return table


def fits_float(number: object) -> bool:
    """Whether a constant keeps its digits as a float, and so does its distance from 1."""
    if not isinstance(number, (int, float, Fraction, Real)) or number in (0, 1, -math.inf, math.inf):
        return True
    return 1e-290 < magnitude(number) < 1e290 and magnitude(number - 1) > 1e-4
