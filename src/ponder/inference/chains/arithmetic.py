"""The numbers in which a chain is worked, and the work that they cost."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NoReturn

import numpy as np

from ponder.core.numbers.decimals import as_float, exactly
from ponder.core.numbers.number_types import FRACTIONS, NumberType, Scalar
from ponder.core.numbers.reals import Real
from ponder.errors import QuestionError, TooLarge
from ponder.inference.backend import CANCELLED
from ponder.limits import MAX_CHAIN_WORK, MAX_EXACT_BITS

# If no state is visited more often than this, an underflow spoils no probability above `LEAST_SURE`.
MOST_VISITS, LEAST_SURE = 1e30, 1e-260

WIDE = Context(prec=150, Emin=MIN_EMIN, Emax=MAX_EMAX)

_FLOOR, _LIFT = 1e-295, 2.0**470  # two floors, each lifted, have a product above 0
_OBJECT_PRICE, _SAMPLE = 500, 64
_LONG_BITS = 2_000  # a fraction that is this long goes on growing at the same rate


class OutOfRange(Exception):
    """Floats have overflowed, underflowed or cancelled, so the work has to be done again in decimals."""


class Arithmetic:
    """Floats, or decimals if it `is_wide`; FLINT's fractions; or rational functions. One serves one question.

    Work is counted in products of floats, of about a nanosecond each.
    """

    def __init__(self, numbers: NumberType, is_wide: bool = False, work: float = MAX_CHAIN_WORK) -> None:
        self.numbers, self.is_float = numbers, not (numbers.is_exact or is_wide)
        self.dtype = float if self.is_float else object
        self.zero, self.one = self.convert(0), self.convert(1)
        self._work_left = work / (5 if is_wide else 1)  # decimals only refine an answer

    def convert(self, number: Scalar) -> Scalar:
        if not self.numbers.is_exact:
            if self.is_float:
                return as_float(number)
            return Decimal(number) if isinstance(number, (Decimal, float)) else _decimal(exactly(number))
        if type(number) is Real:
            raise QuestionError(
                f"the answer rests on {number}, which is not rational", hint="leave out exact"
            )
        number = exactly(number) if isinstance(number, float) else number
        if self.numbers is not FRACTIONS:
            return self.numbers.convert(number)
        from flint import fmpq

        return fmpq(*number.as_integer_ratio())

    def plain(self, number: Scalar) -> Scalar:
        """A number as the rest of Ponder has it."""
        if self.numbers is FRACTIONS:
            return Fraction(int(number.p), int(number.q))
        return float(number) if self.is_float else number

    def column(self, numbers: np.ndarray) -> np.ndarray:
        if self.is_float and numbers.dtype != object:
            return numbers.astype(float)
        return np.fromiter(map(cache(self.convert), numbers.tolist()), self.dtype)

    def zeros(self, shape: int | tuple[int, ...]) -> np.ndarray:
        return np.full(shape, self.zero, self.dtype)

    def sums(self, places: np.ndarray, terms: np.ndarray, count: int) -> np.ndarray:
        """The sum of the terms that belong in each of `count` places."""
        np.add.at(totals := self.zeros(count), places, terms)
        return totals

    def floored(self, chances: np.ndarray) -> np.ndarray:
        """Chances of things that are possible, of which none has underflowed to 0."""
        return np.maximum(chances, _FLOOR) if self.is_float else chances

    def multiplier(self, matrix: Any) -> Callable[[np.ndarray], np.ndarray]:
        """Multiplication by a dense or sparse matrix. In floats, what is possible stays above a floor."""
        if not self.is_float:
            return matrix.__matmul__
        lifted = matrix * _LIFT

        def product(other: np.ndarray) -> np.ndarray:
            found = lifted @ (other * _LIFT)
            return np.maximum(found, _FLOOR * _LIFT**2, out=found, where=found > 0) / _LIFT**2

        return product

    def cleaned(self, total: Scalar, size: Scalar) -> Scalar:
        """A sum of terms whose sizes add up to `size`. It is 0 if even in decimals only rounding is left."""
        if self.numbers.is_exact:
            return total
        if self.is_float and not max(CANCELLED * size, LEAST_SURE) < abs(total) < math.inf:
            raise OutOfRange
        return total if abs(total) * 10**135 > size else self.zero

    def price(self, values: np.ndarray | None = None, growth: float = 1) -> float:
        """What one product of such values costs. Fractions that would grow too long are refused."""
        if self.numbers is not FRACTIONS or values is None:
            return 1 if self.is_float else _OBJECT_PRICE
        sample = values.ravel()[:: values.size // _SAMPLE + 1]
        bits = max((number.height_bits() for number in sample), default=0)
        if bits > _LONG_BITS and bits * growth > MAX_EXACT_BITS:
            raise TooLarge("the fractions in this answer are too long to work out", hint="leave out exact")
        return 3 * _OBJECT_PRICE + bits**1.5 / 4

    def can_afford(self, work: float) -> bool:
        return work <= self._work_left

    def spend(self, work: float, job: str) -> None:
        if not self.can_afford(work):
            self.refuse(job)
        self._work_left -= work

    def refuse(self, job: str) -> NoReturn:
        if self.numbers.is_exact:
            raise TooLarge(f"it is too much work to {job} exactly", hint="floats are much quicker")
        raise TooLarge(f"it is too much work to {job}", hint="ask about fewer states or steps")


def _decimal(number: Fraction) -> Decimal:
    return Decimal(number.numerator) / number.denominator
