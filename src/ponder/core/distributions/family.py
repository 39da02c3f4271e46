"""What every family offers."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from ponder.core.numbers.extended import Extended, fits_float, floats, side_by_side
from ponder.core.numbers.number_types import NumberType
from ponder.core.numbers.weights import Log, Weight, is_rational
from ponder.errors import QuestionError, TooLarge
from ponder.limits import MAX_EXACT_BITS

Rule = tuple[str, Callable[[Any], Any], str]  # a parameter's name, its test, and the test in words

# Two tails that differ by less than this share lose too many digits when subtracted.
_NARROW = 1e-5


def finite(name: str) -> Rule:
    return name, np.isfinite, "finite"


def positive(name: str) -> Rule:
    return name, lambda value: value > 0, "above 0"


def special() -> Any:
    import scipy.special

    return scipy.special


def require_few_bits(base: Fraction | int, exponent: int) -> None:
    if (base.denominator.bit_length() - 1) * exponent > MAX_EXACT_BITS:
        raise TooLarge(f"the fraction would have more than {MAX_EXACT_BITS:,} bits", hint="leave out exact")


class Family:
    """Each method takes the distribution's parameters last.

    | method | gives |
    |---|---|
    | `draw(rng, count)` | a column of values |
    | `log_density(x)` | of the probability, for a count |
    | `support()` | the least and the greatest value, or infinities |
    | `mean()`, `variance()` | by arithmetic alone, so that they also work on a `Formula` |
    | `log_tails(x)` | the logarithms of P(X < x) and P(X >= x), for x inside the support |
    | `lever(x)` | E((X - mean) if X >= x else 0) / density(x), by Stein's identity |
    | `landmarks()` | where an integral is first cut up, from tail to tail, in warped terms |

    Integrals run over `warp(x)`, in which the density is smooth and bounded. Values and parameters may be
    floats or extended numbers, and those of the densities and warps may be enclosures too.
    """

    name: ClassVar[str]
    rules: ClassVar[tuple[Rule, ...]] = ()
    is_count: ClassVar[bool] = False
    may_pile: ClassVar[bool] = False
    is_listed: ClassVar[bool] = False  # it has few values, and no tails
    draw: Callable[..., np.ndarray]
    log_density: Callable[..., Any]
    mean: Callable[..., Any]
    variance: Callable[..., Any]
    log_tails: Callable[..., tuple[Any, Any]]
    lever: Callable[..., Any]
    landmarks: Callable[..., list[Any]]

    def check(self, *parameters: Any) -> None:
        for (name, holds, words), values in zip(self.rules, parameters):
            if not (passed := np.asarray(holds(values))).all():
                wrong = max(np.asarray(values)[~passed], key=abs)
                raise QuestionError(
                    f"{self.name} cannot have {name} = {float(wrong):.6g}, which the model allows",
                    hint=f"{name} must be {words} whatever it depends on; min, max or abs can bound it",
                )

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return 0, math.inf

    def warp(self, x: Any) -> Any:
        return x

    def unwarp(self, t: Any) -> Any:
        return t

    def log_warped(self, t: Any, *parameters: Any) -> Any:
        return self.log_density(t, *parameters)

    def blur(self, t: np.ndarray) -> np.ndarray | None:
        """The share of its distance from an end of the support that the float `unwarp(t)` may have lost."""
        return None

    def is_piled(self, *parameters: Any) -> bool:
        """Whether much of the distribution lies nearer to an end than floats can tell apart from it."""
        return False

    def exact_density(self, x: Any, *parameters: Any) -> Weight | None:
        """For rational arguments within the support; None unless it is a fraction, or one times e^x."""
        return None

    def exact_below(self, x: Any, *parameters: Any) -> Fraction | int | None:
        """P(X < x), as `exact_density`."""
        return None

    def exact_mass(self, left: Any, right: Any, *parameters: Any) -> Weight | None:
        """P(left <= X < right), as `exact_density`, in a family whose tails are not fractions."""
        return None

    def density(self, x: Any, parameters: list[Any], numbers: NumberType) -> Weight:
        """At one value. A fraction if the `numbers` are exact and there is one."""
        low, high = self.support(*parameters)
        if not low <= x <= high or (self.is_count and x != int(x)):
            return 0
        if (
            numbers.is_exact
            and is_rational(x, *parameters)
            and (found := self.exact_density(x, *parameters)) is not None
        ):
            return found
        with np.errstate(all="ignore"):
            return Log(float(floats(self.log_density(*as_arrays([x, *parameters])))))

    def log_pieces(self, edges: list[Any], parameters: list[Any]) -> np.ndarray:
        """`log_masses` for one distribution, from numbers that may have more digits than a float."""
        with np.errstate(all="ignore"):
            numbers = as_arrays([*edges, *parameters])
            return self.log_masses(side_by_side(numbers[: len(edges)], 1), *numbers[len(edges) :])[0]

    def log_masses(self, edges: Any, *parameters: Any) -> np.ndarray:
        """The log of P(left <= X < right) between neighbouring edges, which run along the last axis."""
        low, high = self.support(*parameters)
        is_first, is_last = edges <= low, edges >= high + self.is_count
        below, above = map(floats, self.log_tails(edges, *parameters))
        below = np.where(is_first, -np.inf, np.where(is_last, 0, below))
        above = np.where(is_last, -np.inf, np.where(is_first, 0, above))
        # The smaller tail keeps its digits.
        is_upper = above[..., :-1] < below[..., 1:]
        whole = np.where(is_upper, above[..., :-1], below[..., 1:])
        gap = np.where(is_upper, above[..., 1:], below[..., :-1]) - whole
        masses = np.where(whole > -np.inf, whole + np.log(-np.expm1(gap)), -np.inf)
        lefts, rights = edges[..., :-1], edges[..., 1:]
        is_narrow = ((gap > -_NARROW) | (self.is_count and rights == lefts + 1)) & (rights > lefts)
        if is_narrow.any():
            masses = np.where(is_narrow, self._log_narrow(lefts, rights, parameters), masses)
        return np.where(rights > lefts, masses, -np.inf)

    def _log_narrow(self, lefts: Any, rights: Any, parameters: tuple[Any, ...]) -> np.ndarray:
        """The mass of a piece over which the density, or else the warped density, is nearly level."""
        widths = rights - lefts
        middles = lefts + (np.floor(widths / 2) if self.is_count else widths / 2)
        logs = floats(self.log_density(middles, *parameters) + np.log(widths))
        start, end = floats(self.warp(lefts)), floats(self.warp(rights))
        if self.is_count or not (is_wide := (end - start > _NARROW) & (floats(lefts) != start)).any():
            return logs
        half = (end - start) / 2
        terms = [
            floats(self.log_warped(start + half * (1 + node), *parameters)) + np.log(half * weight)
            for node, weight in zip(*np.polynomial.legendre.leggauss(16))
        ]
        return np.where(is_wide, np.logaddexp.reduce(terms), logs)


def as_arrays(constants: list[Any]) -> list[Any]:
    """As floats, or all as extended numbers if floats would spoil any of them."""
    return list(map(floats if all(map(fits_float, constants)) else Extended.of, constants))


class OnRegion(Family):
    name = "point"

    def draw(self, rng: np.random.Generator, count: int, region: Any) -> np.ndarray:
        return region.sample(count, rng)

    def log_density(self, points: Any, region: Any) -> Any:
        return np.where(region.contains_many(points), -math.log(region.area), -np.inf)

    def density(self, x: Any, parameters: list[Any], numbers: NumberType) -> Weight:
        return Fraction(parameters[0].contains(x)) / parameters[0].area
