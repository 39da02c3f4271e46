"""Ball arithmetic in floats: each operation's result, and a bound on how far that is from the truth.

A rule takes `math` or `numpy`, then the centre and the radius of each operand. Where a ball reaches outside
the operation's domain, `math` raises an error and `numpy` gives a radius that is not finite.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np

_Floats = TypeVar("_Floats", float, "np.ndarray")
Ball = tuple[_Floats, _Floats]  # a centre and a radius

UNKNOWN = math.nan, math.inf
TINY = 2.0**-1020  # more than any underflow loses
MARGIN = 1 + 2.0**-20  # for the rounding of the radii themselves
_ROUNDING = 2.0**-53
_LIBRARY_ROUNDING = 2.0**-50  # a library's functions are within four units of the last place
_LARGEST_EXACT = 2**53


def ball_of(number: int | Fraction | float) -> Ball[float]:
    """The ball around a rational number."""
    top, bottom = number.as_integer_ratio()
    if bottom == 1 and abs(top) <= _LARGEST_EXACT:
        return float(top), 0.0
    try:
        return _rounded(top / bottom, 0.0)
    except OverflowError:
        return UNKNOWN


def _rounded(centre: _Floats, radius: _Floats, rounding: float = _ROUNDING) -> Ball[_Floats]:
    return centre, radius + abs(centre) * rounding + TINY


def _room(centre: _Floats, radius: _Floats) -> _Floats:
    """How far above 0 the whole ball lies, or 0."""
    gap = centre - radius
    return (gap + abs(gap)) / 2


def _quotient(_: ModuleType, a: _Floats, r: _Floats, b: _Floats, s: _Floats) -> Ball[_Floats]:
    centre = a / b
    return _rounded(centre, (r + (abs(centre) + TINY) * s) / _room(abs(b), s))


def _power(xp: ModuleType, a: _Floats, r: _Floats, b: _Floats, s: _Floats) -> Ball[_Floats]:
    centre, drift = xp.pow(a, b), r / _room(abs(a), r)
    uncertainty = (
        xp.sqrt(xp.copysign(s, a)) ** 2
    )  # no number if the base is negative and the exponent uncertain
    growth = xp.expm1(abs(b) * drift + uncertainty * (abs(xp.log(abs(a))) + drift))
    return _rounded(centre, (abs(centre) + TINY) * growth, _LIBRARY_ROUNDING)


def _exp(xp: ModuleType, a: _Floats, r: _Floats) -> Ball[_Floats]:
    centre = xp.exp(a)
    return _rounded(centre, (centre + TINY) * xp.expm1(r), _LIBRARY_ROUNDING)


def _gentle(name: str) -> Callable[..., Ball]:
    """The rule for a function whose slope is never steeper than 1."""
    return lambda xp, a, r: _rounded(getattr(xp, name)(a), r, _LIBRARY_ROUNDING)


def _arc(name: str) -> Callable[..., Ball]:
    """The rule for `asin` or `acos`, whose slope is at most 1 / sqrt(1 - |a|)."""
    return lambda xp, a, r: _rounded(
        getattr(xp, name)(a), r / xp.sqrt(_room(1 - abs(a), r)), _LIBRARY_ROUNDING
    )


def complement_of_exp(a: float, r: float) -> Ball[float]:
    """1 - exp(a), for an `a` near 0."""
    return _rounded(-math.expm1(a), math.exp(a) * math.expm1(r), _LIBRARY_ROUNDING)


BALLS: dict[str, Callable[..., Ball]] = {
    "+": lambda _, a, r, b, s: _rounded(a + b, r + s),
    "-": lambda _, a, r, b, s: _rounded(a - b, r + s),
    "neg": lambda _, a, r: (-a, r),
    "abs": lambda _, a, r: (abs(a), r),
    "*": lambda _, a, r, b, s: _rounded(a * b, abs(a) * s + abs(b) * r + r * s),
    "/": _quotient,
    "^": _power,
    "sqrt": lambda xp, a, r: _rounded(xp.sqrt(a), r / (2 * xp.sqrt(_room(a, r)))),
    "exp": _exp,
    "log": lambda xp, a, r: _rounded(xp.log(a), r / _room(a, r), _LIBRARY_ROUNDING),
    **{name: _gentle(name) for name in ("sin", "cos", "atan")},
    **{name: _arc(name) for name in ("asin", "acos")},
    "tan": lambda xp, a, r: _quotient(xp, *BALLS["sin"](xp, a, r), *BALLS["cos"](xp, a, r)),
    "pi": lambda _: _rounded(math.pi, 0.0),
}
