"""Bounds on the special functions that tails need, from arithmetic with many more digits than they claim."""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from typing import Any

from ponder.checker.bounds import Bounds
from ponder.checker.objections import Spend, Unchecked
from ponder.core.expressions import ExactNumber, Real, settled

Value = ExactNumber | Bounds
Tails = tuple[Value, Value]  # P(X < x) and P(X >= x)

_BITS, _ERROR = 240, Fraction(1, 2**130)
_LARGEST_EXPONENT, _LARGEST_PARAMETER = 200_000, 10**12


def enclosed(value: Value) -> Bounds:
    if isinstance(value, Bounds):
        return value
    value = settled(value)
    return Bounds.around(value.fraction(_BITS), _ERROR) if isinstance(value, Real) else Bounds.around(value)


@cache
def _arithmetic() -> Any:
    """A context of our own, since mpmath's shared one has a precision that any thread may change."""
    from mpmath import MPContext

    context = MPContext()
    context.prec = _BITS
    return context


def _long(number: ExactNumber) -> Any:
    near = number.fraction(_BITS) if isinstance(number, Real) else Fraction(number)
    return _arithmetic().mpf(near.numerator) / near.denominator


def _bounds(number: Any) -> Bounds:
    mantissa, exponent = int(number.man), int(number.exp)
    if abs(exponent) > _LARGEST_EXPONENT:
        raise Unchecked("it is too far out in a tail for the checker")
    return Bounds.around(mantissa * Fraction(2) ** exponent, _ERROR)


def _require_moderate(*numbers: ExactNumber) -> None:
    if not all(Fraction(1, _LARGEST_PARAMETER) < number < _LARGEST_PARAMETER for number in numbers):
        raise Unchecked("a parameter is too large or too small for the checker's special functions")


def log_gamma_ratio(tops: list[ExactNumber], bottoms: list[ExactNumber]) -> Any:
    _require_moderate(*tops, *bottoms)
    above, below = (sum(_arithmetic().loggamma(_long(x)) for x in side) for side in (tops, bottoms))
    return above - below


def gamma_ratio(
    tops: list[ExactNumber],
    bottoms: list[ExactNumber],
    *powers: tuple[ExactNumber, ExactNumber],
    exponent: ExactNumber = 0,
) -> Bounds:
    """Π Γ(top) / Π Γ(bottom), times each base to its power, times a power of e."""
    mp = _arithmetic()
    if any(not base and power for base, power in powers):
        if any(not base and power < 0 for base, power in powers):
            raise Unchecked("the density is infinite there")
        return Bounds.around(0)
    logs = sum(_long(power) * mp.log(_long(base)) for base, power in powers if power)
    return _bounds(mp.exp(log_gamma_ratio(tops, bottoms) + logs + _long(exponent)))


def normal_tails(score: ExactNumber) -> Tails:
    if not score:
        return Fraction(1, 2), Fraction(1, 2)
    small = _bounds(_arithmetic().ncdf(-abs(_long(score))))
    return (small, 1 - small) if score < 0 else (1 - small, small)


def _series(ratio: Any, spend: Spend) -> Bounds:
    """1 + r(0) + r(0) r(1) + ..., where the ratios stay below 1 and so the terms fall."""
    term = total = _arithmetic().mpf(1)
    small, n = total / 2**180, 0
    while term > small:
        spend(25)
        term *= ratio(n)
        total, n = total + term, n + 1
    return _bounds(total)


def gamma_tails(shape: ExactNumber, x: ExactNumber, spend: Spend) -> Tails:
    """The regularised incomplete gamma functions."""
    a, z, front = _long(shape), _long(x), gamma_ratio([], [shape + 1], (x, shape), exponent=-x)
    if x < shape + 1:
        below = front * _series(lambda n: z / (a + n + 1), spend)
        return below, 1 - below
    if shape == int(shape):
        above = front * enclosed(shape * (Fraction(1) / x)) * _series(lambda n: (a - n - 1) / z, spend)
    else:
        spend(200 * float(shape) ** 0.5)
        above = _bounds(_arithmetic().gammainc(a, z, regularized=True))
    return 1 - above, above


def beta_tails(a: ExactNumber, b: ExactNumber, x: ExactNumber, spend: Spend) -> Tails:
    """The regularised incomplete beta function, and 1 less it."""
    if x * (a + b + 2) > a + 1:
        above, below = beta_tails(b, a, 1 - x, spend)
        return below, above
    first, both, z = _long(a), _long(a + b), _long(x)
    front = gamma_ratio([a + b], [a + 1, b], (x, a), (1 - x, b))
    lower = front * _series(lambda n: z * (both + n) / (first + 1 + n), spend)
    return lower, 1 - lower
