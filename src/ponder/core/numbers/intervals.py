"""Interval arithmetic at any precision, for the numbers that floats cannot settle."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from mpmath.libmp import libmpf as mpf
from mpmath.libmp import libmpi as mpi

from ponder.core.numbers.computations import Computation, Operand, bottom_up

_Raw = tuple[int, int, int, int]  # a float of mpmath: its sign, mantissa, exponent and length in bits
_Ends = tuple[_Raw, _Raw]

_EVERYTHING = mpf.fninf, mpf.finf
_ONE, _UNIT = (mpf.fone, mpf.fone), (mpf.fnone, mpf.fone)
_LARGEST_LOG = mpf.from_man_exp(1, 4_000)  # beyond it, not even the exponent of a power of e is worked out
_LONGEST_WHOLE_POWER = 64  # in bits


class Interval(NamedTuple):
    low: _Raw
    high: _Raw

    @property
    def sign(self) -> int:
        """0 unless the whole interval lies on one side of 0."""
        return 1 if mpf.mpf_sign(self.low) > 0 else -1 if mpf.mpf_sign(self.high) < 0 else 0

    def beside(self, other: Interval) -> int:
        """1 if it lies above the other, -1 if below, and 0 if they meet."""
        return 1 if mpf.mpf_gt(self.low, other.high) else -1 if mpf.mpf_lt(self.high, other.low) else 0

    def is_below(self, exponent: int) -> bool:
        """Whether all of it is smaller in size than 2^exponent."""
        return all(mpf.mpf_lt(mpf.mpf_abs(end), mpf.from_man_exp(1, exponent)) for end in self)

    def is_narrower_than(self, exponent: int) -> bool:
        return mpf.mpf_lt(mpi.mpi_delta(self, 20), mpf.from_man_exp(1, exponent))

    def digits(self, bits: int) -> tuple[int, int] | None:
        """(m, e), if everything in the interval rounds to m * 2^e, where m has so many bits."""
        low, high = (mpf.mpf_pos(end, bits, mpf.round_nearest) for end in self)
        negative, mantissa, exponent, _ = low
        if low != high or (exponent and not mantissa):
            return None
        return int(-mantissa if negative else mantissa), exponent

    def whole_number(self) -> int:
        return int(mpf.to_int(self.high, mpf.round_floor))

    def decimal(self, digits: int) -> str:
        return mpf.to_str(self.low, digits, min_fixed=0, max_fixed=0)


def _widened(interval: _Ends, bits: int) -> _Ends:
    """By a few units of the last place, since mpmath's functions do not promise to round outwards."""
    slack = mpf.from_man_exp((1 << bits) - 4, -bits), mpf.from_man_exp((1 << bits) + 4, -bits)
    return mpi.mpi_mul(interval, slack, bits)


def _exp(power: _Ends, bits: int) -> _Ends:
    least = mpf.mpf_neg(_LARGEST_LOG)
    ends = [
        _LARGEST_LOG if mpf.mpf_gt(e, _LARGEST_LOG) else least if mpf.mpf_lt(e, least) else e for e in power
    ]
    low, high = _widened(mpi.mpi_exp(ends, bits), bits)
    return mpf.fzero if ends[0] is least else low, mpf.finf if ends[1] is _LARGEST_LOG else high


def _not_negative(interval: _Ends) -> _Ends:
    return interval if mpf.mpf_sign(interval[0]) >= 0 else (mpf.fzero, interval[1])


def _log(number: _Ends, bits: int) -> _Ends:
    return _widened(mpi.mpi_log(_not_negative(number), bits), bits)


def _power(base: _Ends, exponent: _Ends, bits: int) -> _Ends:
    """A base that may be negative has a whole number as its exponent."""
    negative, mantissa, twos, length = exponent[0]
    if exponent[0] == exponent[1] and twos >= 0 and twos + length <= _LONGEST_WHOLE_POWER:
        return mpi.mpi_pow_int(base, (-1) ** negative * (int(mantissa) << twos), bits)
    return _exp(mpi.mpi_mul(exponent, _log(base, bits), bits), bits)


def _cosine_and_sine(angle: _Ends, bits: int) -> tuple[_Ends, _Ends]:
    """An angle with more whole digits than are worked out may lie anywhere on the circle."""
    if not Interval(*angle).is_below(bits):
        return _UNIT, _UNIT
    cosine, sine = mpi.mpi_cos_sin(angle, bits)
    return _widened(cosine, bits), _widened(sine, bits)


def _atan(number: _Ends, bits: int) -> _Ends:
    return _widened(mpi.mpi_atan(number, bits), bits)


def _asin(sine: _Ends, bits: int) -> _Ends:
    """By the tangent of half the angle, which is finite."""
    square = mpi.mpi_sub(_ONE, mpi.mpi_pow_int(sine, 2, bits), bits)
    cosine = mpi.mpi_sqrt(_not_negative(square), bits)
    return mpi.mpi_shift(_atan(mpi.mpi_div(sine, mpi.mpi_add(_ONE, cosine, bits), bits), bits), 1)


_RULES: dict[str, Callable[..., _Ends]] = {
    "+": lambda *parts: reduce(lambda total, term: mpi.mpi_add(total, term, parts[-1]), parts[:-1]),
    "-": mpi.mpi_sub,
    "neg": mpi.mpi_neg,
    "abs": mpi.mpi_abs,
    "*": mpi.mpi_mul,
    "/": mpi.mpi_div,
    "^": _power,
    "sqrt": lambda square, bits: mpi.mpi_sqrt(_not_negative(square), bits),
    "exp": _exp,
    "log": _log,
    "sin": lambda angle, bits: _cosine_and_sine(angle, bits)[1],
    "cos": lambda angle, bits: _cosine_and_sine(angle, bits)[0],
    "tan": lambda angle, bits: mpi.mpi_div(*reversed(_cosine_and_sine(angle, bits)), bits),
    "asin": _asin,
    "acos": lambda cosine, bits: mpi.mpi_sub(_asin(_ONE, bits), _asin(cosine, bits), bits),
    "atan": _atan,
    "pi": lambda bits: _widened(mpi.mpi_pi(bits), bits),
}


def interval_of(number: Operand, bits: int) -> Interval:
    """An interval that holds the number, from arithmetic on at least so many bits."""

    def is_done(part: Computation) -> bool:
        return part.interval is not None and part.interval[0] >= bits

    for part in bottom_up(number, is_done) if isinstance(number, Computation) and not is_done(number) else ():
        found = _RULES[part.op](*[_known(operand, bits) for operand in part.operands], bits)
        part.interval = bits, Interval(*(_EVERYTHING if mpf.fnan in found else found))
    return _known(number, bits)


def _known(number: Operand, bits: int) -> Interval:
    if isinstance(number, Computation):
        assert number.interval
        return number.interval[1]
    top, bottom = number.as_integer_ratio()
    if bottom == 1:
        return Interval(exact := mpf.from_int(top), exact)
    return Interval(
        *(mpf.from_rational(top, bottom, bits, way) for way in (mpf.round_floor, mpf.round_ceiling))
    )
