"""The numbers in which this backend works: fractions, or decimals whose exponents cannot run out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

import numpy as np

from ponder.core.numbers.decimals import holds_reals, scaled
from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.solutions import Solution, Weight
from ponder.limits import MAX_LOG_WEIGHT, MAX_PLAIN_PRODUCTS
from ponder.runtime.budget import current
from ponder.runtime.memory import budget, show_size

WIDE = Context(Emin=MIN_EMIN, Emax=MAX_EMAX)
NEAR_UNDERFLOW = 1e-280  # a sum of products in floats that is above this has lost nothing
SURE_SHARE = 1e-3  # what is left of a probability by a subtraction keeps its digits if it is this much of it
_QUICK_BITS, _OBJECT_BYTES, _SURE_BYTES = 100, 60, 2**27


def rows_of(weights: np.ndarray, numbers: NumberType) -> list[tuple[Scalar, ...]]:
    """A model's weights along their last axis. They are not normalised."""
    if not numbers.is_exact:
        return [tuple(map(_decimal, row)) for row in weights.reshape(-1, weights.shape[-1]).tolist()]
    if holds_reals(weights):
        raise NotApplicable("the answer is not rational")
    rows = numbers.table(weights).reshape(-1, weights.shape[-1]).tolist()
    return [tuple(map(numbers.convert, row)) for row in rows]


def _decimal(number: Scalar) -> Decimal:
    mantissa, exponent = scaled(number)
    if abs(exponent) > MAX_LOG_WEIGHT:
        raise NotApplicable("a weight is too far from 1")
    return Decimal(mantissa) * Decimal(2) ** exponent if exponent else Decimal(mantissa)


def as_weight(number: Scalar, numbers: NumberType) -> Weight:
    return Weight.of(numbers.convert(number)) if numbers.is_exact else Weight(float(Decimal(number).ln()))


def as_share(part: Scalar, whole: Scalar, numbers: NumberType) -> Solution:
    if numbers.is_exact:
        return Solution.of(part / whole)
    share = min(part / whole, Decimal(1))
    return Solution(float(share), float(share.ln()))


def require_plain_room(products: float, chances: Iterable[Sequence[Scalar]], numbers: NumberType) -> None:
    """Refuse too many products in numbers that no kernel is compiled for. Fractions grow with every
    chance."""
    bits = sum(row[0].denominator.bit_length() for row in chances) if numbers.is_exact else 0
    if products * (1 + bits / _QUICK_BITS) > MAX_PLAIN_PRODUCTS:
        raise TooLarge(
            "this question is too large to answer in " + ("fractions" if bits else "numbers beyond floats"),
            hint="floats are much quicker than exact fractions" * bool(bits),
        )
    require_room(products * (_OBJECT_BYTES + bits / 8))


def require_room(size: float) -> None:
    """Refuse to take more bytes than the budget allows."""
    memory = current().memory
    if (memory or size > _SURE_BYTES) and size > (room := budget(memory)):
        message = f"this question is too large to answer exactly in {show_size(room)} of memory"
        raise TooLarge(message, hint="allow more with --memory", cost=size, suggests_sampling=True)
