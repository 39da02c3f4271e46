"""The probability of a value or of an interval, from a family's densities and tails."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ponder.core.distributions.family import Family
from ponder.core.expressions import Number, Rational
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import Extended, fits_float, floats, side_by_side
from ponder.core.numbers.number_types import NumberType
from ponder.core.numbers.weights import Log, Weight, is_rational
from ponder.errors import TooLarge
from ponder.limits import MAX_EXACT_BITS

HIGHEST_DEGREE = 200  # of a density that is integrated as a polynomial

_NARROW = 1e-5  # two tails that differ by less than this share lose too many digits when subtracted
_LARGEST_COUNT = 1e18


def density_at(family: Family, x: Numbers, parameters: Sequence[Numbers], numbers: NumberType) -> Weight:
    """At one value. It is a fraction if the `numbers` are exact and there is one."""
    if family.kind == "point":
        return family.exact_density(x, *parameters) or 0
    low, high = family.support(*parameters)
    if not low <= x <= high or (family.is_count and x != int(x)):
        return 0
    is_exact = numbers.is_exact and is_rational(x, *parameters)
    if is_exact and (found := family.exact_density(x, *parameters)) is not None:
        return found
    with np.errstate(all="ignore"):
        return Log(float(floats(family.log_density(*_as_arrays([x, *parameters])))))


def log_pieces(family: Family, edges: Sequence[Number], parameters: Sequence[Number]) -> np.ndarray:
    """`log_masses` for one distribution, from numbers that may have more digits than a float."""
    if family.location is not None:
        edges = [edge - parameters[family.location] for edge in edges]
        parameters = [0 if place == family.location else value for place, value in enumerate(parameters)]
    with np.errstate(all="ignore"):
        numbers = _as_arrays([*edges, *parameters])
        return log_masses(family, side_by_side(numbers[: len(edges)], 1), *numbers[len(edges) :])[0]


def log_masses(family: Family, edges: Numbers, *parameters: Numbers) -> np.ndarray:
    """The log of P(left <= X < right) between neighbouring edges, which run along the last axis."""
    low, high = family.support(*parameters)
    is_first, is_last = edges <= low, edges >= high + family.is_count
    below, above = map(floats, family.log_tails(edges, *parameters))
    below = np.where(is_first, -np.inf, np.where(is_last, 0, below))
    above = np.where(is_last, -np.inf, np.where(is_first, 0, above))
    # The smaller tail keeps its digits.
    is_upper = above[..., :-1] < below[..., 1:]
    whole = np.where(is_upper, above[..., :-1], below[..., 1:])
    gap = np.where(is_upper, above[..., 1:], below[..., :-1]) - whole
    masses = np.where(whole > -np.inf, whole + np.log(-np.expm1(gap)), -np.inf)
    lefts, rights = edges[..., :-1], edges[..., 1:]
    is_narrow = ((gap > -_NARROW) | (family.is_count and rights == lefts + 1)) & (rights > lefts)
    if is_narrow.any():
        masses = np.where(is_narrow, _log_narrow(family, lefts, rights, parameters), masses)
    return np.where(rights > lefts, masses, -np.inf)


def _log_narrow(
    family: Family, lefts: Numbers, rights: Numbers, parameters: tuple[Numbers, ...]
) -> np.ndarray:
    """The mass of a piece over which the density, or else the warped density, is nearly level."""
    widths = rights - lefts
    middles = lefts + (np.floor(widths / 2) if family.is_count else widths / 2)
    logs = floats(family.log_density(middles, *parameters) + np.log(widths))
    start, end = floats(family.warp(lefts)), floats(family.warp(rights))
    if family.is_count or not (is_wide := (end - start > _NARROW) & (floats(lefts) != start)).any():
        return logs
    half = (end - start) / 2
    terms = [
        floats(family.log_warped(start + half * (1 + node), *parameters)) + np.log(half * weight)
        for node, weight in zip(*np.polynomial.legendre.leggauss(16))
    ]
    return np.where(is_wide, np.logaddexp.reduce(terms), logs)


def _as_arrays(constants: list[Number]) -> list[Numbers]:
    """As floats, or all as extended numbers if floats would spoil any of them."""
    return list(map(floats if all(map(fits_float, constants)) else Extended.of, constants))


def binomial_sum(trials: int, p: Rational, start: int, stop: int) -> Fraction:
    """The probability of `start` or more successes, but fewer than `stop`."""
    require_few_bits(p, trials)
    wins, losses = p.numerator, p.denominator - p.numerator
    if not losses:
        return Fraction(start <= trials < stop)
    total, term = 0, math.comb(trials, start) * wins**start * losses ** (trials - start)
    for successes in range(start, stop):
        total += term
        term = term * (trials - successes) * wins // ((successes + 1) * losses)
    return Fraction(total, p.denominator**trials)


def require_few_bits(base: Rational, exponent: int) -> None:
    if (base.denominator.bit_length() - 1) * exponent > MAX_EXACT_BITS:
        raise TooLarge(f"the fraction would have more than {MAX_EXACT_BITS:,} bits", hint="leave out exact")


def require_drawable(sizes: Numbers) -> None:
    if np.any(sizes > _LARGEST_COUNT):
        raise TooLarge(f"a count that is sampled must stay below {_LARGEST_COUNT:.0e}")
