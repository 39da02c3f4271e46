"""The hypergeometric distribution, of the successes among draws without replacement."""

from __future__ import annotations

import math
import operator
from fractions import Fraction

import numpy as np

from ponder.core.distributions.binomial import Binomial
from ponder.core.distributions.family import WHOLE, Constraint, Family, Parameter
from ponder.core.distributions.masses import require_few_bits
from ponder.core.expressions import Rational, State
from ponder.core.expressions.polynomials import Formula
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import floats
from ponder.core.numbers.weights import is_rational
from ponder.errors import TooLarge
from ponder.limits import MAX_HYPERGEOMETRIC_SD, MAX_SAMPLED_POPULATION

_NEGLIGIBLE = 1e-24  # a term so far below its sum ends a tail, however slowly the terms fall
_TERMS_AT_ONCE = 1_000_000


class Hypergeometric(Family):
    """Of `total` things, `good` are successes, and `n` are drawn."""

    name, kind, spellings = "hypergeometric", "count", ("hypergeom",)
    parameters = (
        Parameter("population", WHOLE, ("N", "total")),
        Parameter("successes", WHOLE, ("K",), is_bound=True),
        Parameter("draws", WHOLE, ("n", "sample"), is_bound=True),
    )
    constraints = (
        Constraint(
            ("population", "successes"),
            operator.ge,
            "the population, which comes first, must include the successes",
        ),
        Constraint(
            ("population", "draws"), operator.ge, "the population, which comes first, must include the draws"
        ),
    )
    is_log_concave = True

    def row(self, total: Rational, good: Rational, n: Rational) -> dict[State, Fraction]:
        total, good, n = int(total), int(good), int(n)
        low, high = self.support(total, good, n)
        chances: dict[State, Fraction] = {low: self.exact_density(low, total, good, n)}
        for k in range(low, high):
            chances[k + 1] = chances[k] * Fraction(*_next_ratio(k, total, good, n))
        return chances

    def support(self, total: Numbers, good: Numbers, n: Numbers) -> tuple[Numbers, Numbers]:
        return _extreme("max", n + good - total, 0), _extreme("min", good, n)

    def log_density(self, k: Numbers, total: Numbers, good: Numbers, n: Numbers) -> Numbers:
        """As three binomials with any one p, which keep their digits for a p that makes n the mean."""
        p, binomial = n / np.maximum(total, 1), Binomial().log_density
        return binomial(k, good, p) + binomial(n - k, total - good, p) - binomial(n, total, p)

    def log_tails(self, k: Numbers, total: Numbers, good: Numbers, n: Numbers) -> tuple[Numbers, Numbers]:
        """The tail away from the mean is added up. A lower one is an upper tail of the failures."""
        k, total, good, n = np.broadcast_arrays(*map(floats, (k, total, good, n)))
        if np.any(self.variance(total, good, n) > MAX_HYPERGEOMETRIC_SD**2):
            message = (
                f"a hypergeometric count may have a standard deviation of {MAX_HYPERGEOMETRIC_SD:,} at most"
            )
            raise TooLarge(message, hint="a normal distribution is very close to one so wide")
        is_upper = k > self.mean(total, good, n)
        k, good = np.where(is_upper, k, n - k + 1), np.where(is_upper, good, total - good)
        first = self.log_density(k, total, good, n)
        tail = first + np.log(_relative_tail(k, total, good, n, first > -np.inf))
        rest = np.log1p(-np.exp(tail))
        return np.where(is_upper, rest, tail), np.where(is_upper, tail, rest)

    def draw(
        self, rng: np.random.Generator, count: int, total: Numbers, good: Numbers, n: Numbers
    ) -> Numbers:
        if np.any(total >= MAX_SAMPLED_POPULATION):
            message = (
                f"a hypergeometric count that is sampled needs a population below {MAX_SAMPLED_POPULATION:,}"
            )
            raise TooLarge(
                message, hint="for few draws from so many, binomial(draws, successes / population) is close"
            )
        good, bad, n = (floats(size).astype(np.int64) for size in (good, total - good, n))
        return rng.hypergeometric(good, bad, n, count)

    def mean(self, total: Numbers, good: Numbers, n: Numbers) -> Numbers:
        return n * good / _extreme("max", total, 1)

    def variance(self, total: Numbers, good: Numbers, n: Numbers) -> Numbers:
        pairs = _extreme("max", total * (total - 1), 1)
        return self.mean(total, good, n) * (total - good) * (total - n) / pairs

    def stein_kernel(self, k: Numbers, total: Numbers, good: Numbers, n: Numbers) -> Numbers:
        return k * (total - good - n + k) / total

    def exact_density(self, k: Rational, total: Rational, good: Rational, n: Rational) -> Fraction:
        return self._between(int(k), int(k) + 1, int(total), int(good), int(n))

    def exact_below(self, k: Rational, total: Rational, good: Rational, n: Rational) -> Fraction:
        return self._between(max(int(n + good - total), 0), int(k), int(total), int(good), int(n))

    def _between(self, start: int, stop: int, total: int, good: int, n: int) -> Fraction:
        n, good = sorted((n, good))  # the two may change places, and the fewer draws make the shorter numbers
        require_few_bits(Fraction(1, total + 1), n)
        ways, term = 0, math.comb(good, start) * math.comb(total - good, n - start)
        for k in range(start, stop):
            top, bottom = _next_ratio(k, total, good, n)
            ways, term = ways + term, term * top // bottom
        return Fraction(ways, math.comb(total, n))


def _next_ratio(k: Numbers, total: Numbers, good: Numbers, n: Numbers) -> tuple[Numbers, Numbers]:
    """P(k + 1) / P(k), as a numerator and a denominator."""
    return (good - k) * (n - k), (k + 1) * (total - good - n + k + 1)


def _relative_tail(k: Numbers, total: Numbers, good: Numbers, n: Numbers, is_open: np.ndarray) -> np.ndarray:
    """P(X >= k) / P(X = k), for a k above the mean, wherever `is_open`."""
    sums, terms, done = np.ones(k.shape), np.ones(k.shape), 0
    while count := int(np.count_nonzero(is_open)):
        steps = np.arange(done, done + max(min(done, _TERMS_AT_ONCE // count), 16))
        start, *parameters = (column[is_open][:, None] for column in (k, total, good, n))
        top, bottom = _next_ratio(start + steps, *parameters)
        following = terms[is_open][:, None] * np.cumprod(top / bottom, axis=1)
        sums[is_open] += following.sum(axis=1)
        terms[is_open], done = following[:, -1], done + len(steps)
        is_open = is_open & (terms > _NEGLIGIBLE * sums)
    return sums


def _extreme(op: str, one: Numbers, other: Numbers) -> Numbers:
    """The `min` or the `max` of two formulas, exact numbers or arrays."""
    if Formula in (type(one), type(other)):
        return Formula.of(op, one, other)
    if is_rational(one, other):
        return one if (one < other) == (op == "min") else other
    return np.minimum(one, other) if op == "min" else np.maximum(one, other)
