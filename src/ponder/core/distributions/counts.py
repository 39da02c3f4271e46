"""The distributions of whole numbers."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from ponder.core.distributions.family import Family, Rule, finite, require_few_bits, special
from ponder.core.distributions.reals import Beta, Gamma, binomial_sum
from ponder.core.numbers.enclosures import Enclosure, log_of_factor
from ponder.core.numbers.extended import floats
from ponder.core.numbers.weights import Weight, power_of_e
from ponder.errors import TooLarge

_PROBABILITY: Rule = ("p", lambda p: (p >= 0) & (p <= 1), "between 0 and 1")
_STIRLING_FROM = 40
_LARGEST_COUNT = 1e18
_LARGEST_EXACT_COUNT = 1_000
_LONGEST_WAIT = 40  # in means


def _whole(values: Any, least: Any) -> Any:
    return (values >= least) & (values == np.floor(values))


def _require_drawable(sizes: Any) -> None:
    if np.any(sizes > _LARGEST_COUNT):
        raise TooLarge(f"a count that is sampled must stay below {_LARGEST_COUNT:.0e}")


def _log_poisson(k: Any, rate: Any) -> Any:
    """For large k, Loader's saddle-point form, in which no large terms cancel."""
    small = special().xlogy(k, rate) - rate - special().gammaln(k + 1)
    if isinstance(small, Enclosure) or np.all(k < _STIRLING_FROM):
        return small
    stirling = (1 / 12 - (1 / 360 - 1 / (1260 * k * k)) / (k * k)) / k
    large = (k - rate) - special().xlog1py(k, (k - rate) / rate) - np.log(math.tau * k) / 2 - stirling
    return np.where((k < _STIRLING_FROM) | (k < rate * 1e-9), small, large)


class _Count(Family):
    is_count = True

    def unwarp(self, t: Any) -> Any:
        return t.astype(np.int64)

    def landmarks(self, *parameters: Any) -> list[Any]:
        mean, sd = self.mean(*parameters), np.sqrt(self.variance(*parameters))
        return [np.floor(mean + z * (sd + abs(z) / 3)) for z in (-11, -9, 0, 9, 11)]


class Poisson(_Count):
    name, rules = "poisson", (("rate", lambda rate: rate >= 0, "0 or more"),)

    def draw(self, rng: np.random.Generator, count: int, rate: Any) -> np.ndarray:
        _require_drawable(rate)
        return rng.poisson(floats(rate), count)

    def log_density(self, k: Any, rate: Any) -> Any:
        return np.where(_whole(k, 0), _log_poisson(k, rate), -np.inf)

    def mean(self, rate: Any) -> Any:
        return rate

    variance = mean

    def log_tails(self, k: Any, rate: Any) -> tuple[Any, Any]:
        return Gamma().log_tails(rate, k, 1.0)[::-1]

    def lever(self, k: Any, rate: Any) -> Any:
        return k

    def exact_density(self, x: Any, *parameters: Any) -> Weight | None:
        return self.exact_mass(x, x + 1, *parameters)

    def exact_mass(self, left: Any, right: Any, *parameters: Any) -> Weight | None:
        if right > _LARGEST_EXACT_COUNT:
            return None
        rate = Fraction(parameters[0])
        require_few_bits(rate, right)
        return power_of_e(-rate, sum(rate**k / math.factorial(k) for k in range(int(left), int(right))))


class Geometric(_Count):
    name, rules = "geometric", (("p", lambda p: (p > 0) & (p <= 1), "above 0 and at most 1"),)

    def draw(self, rng: np.random.Generator, count: int, p: Any) -> np.ndarray:
        _require_drawable(_LONGEST_WAIT / p)
        return rng.geometric(floats(p), count)

    def log_density(self, k: Any, p: Any) -> Any:
        return np.where(_whole(k, 1), special().xlog1py(k - 1, -p) + log_of_factor(p), -np.inf)

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return 1, math.inf

    def mean(self, p: Any) -> Any:
        return 1 / p

    def variance(self, p: Any) -> Any:
        return (1 - p) / p**2

    def log_tails(self, k: Any, p: Any) -> tuple[Any, Any]:
        above = (k - 1) * np.log1p(-p)
        return np.log(-np.expm1(above)), above

    def lever(self, k: Any, p: Any) -> Any:
        return (k - 1) / p

    def exact_density(self, x: Any, *parameters: Any) -> Fraction:
        return (1 - self.exact_below(x, *parameters)) * parameters[0]

    def exact_below(self, x: Any, *parameters: Any) -> Fraction:
        require_few_bits(parameters[0], int(x))
        return 1 - Fraction(1 - parameters[0]) ** (int(x) - 1)


class Binomial(_Count):
    name, rules = "binomial", (("n", lambda n: _whole(n, 0), "a whole number, 0 or more"), _PROBABILITY)

    def draw(self, rng: np.random.Generator, count: int, n: Any, p: Any) -> np.ndarray:
        _require_drawable(n)
        return rng.binomial(floats(n).astype(np.int64), floats(p), count)

    def log_density(self, k: Any, n: Any, p: Any) -> Any:
        inside = _log_poisson(k, n * p) + _log_poisson(n - k, n * (1 - p)) - _log_poisson(n, n)
        return np.where(_whole(k, 0) & (k <= n), inside, -np.inf)

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return 0, parameters[0]

    def mean(self, n: Any, p: Any) -> Any:
        return n * p

    def variance(self, n: Any, p: Any) -> Any:
        return n * p * (1 - p)

    def log_tails(self, k: Any, n: Any, p: Any) -> tuple[Any, Any]:
        return Beta().log_tails(p, k, n - k + 1)[::-1]

    def lever(self, k: Any, n: Any, p: Any) -> Any:
        return k * (1 - p)

    def exact_density(self, x: Any, *parameters: Any) -> Fraction:
        return binomial_sum(int(parameters[0]), parameters[1], int(x), int(x) + 1)

    def exact_below(self, x: Any, *parameters: Any) -> Fraction:
        return binomial_sum(int(parameters[0]), parameters[1], 0, int(x))


class Pascal(_Count):
    """The trials up to a given number of successes: a sum of geometric counts."""

    name, rules = "waiting", (finite("successes"), *Geometric.rules)

    def draw(self, rng: np.random.Generator, count: int, wins: Any, p: Any) -> np.ndarray:
        _require_drawable(_LONGEST_WAIT * wins / p)
        return rng.negative_binomial(floats(wins), floats(p), count) + floats(wins).astype(np.int64)

    def log_density(self, k: Any, wins: Any, p: Any) -> Any:
        return np.where(_whole(k, wins), Binomial().log_density(wins, k, p) + np.log(wins / k), -np.inf)

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return parameters[0], math.inf

    def mean(self, wins: Any, p: Any) -> Any:
        return wins / p

    def variance(self, wins: Any, p: Any) -> Any:
        return wins * (1 - p) / p**2

    def log_tails(self, k: Any, wins: Any, p: Any) -> tuple[Any, Any]:
        return Binomial().log_tails(wins, k - 1, p)[::-1]

    def lever(self, k: Any, wins: Any, p: Any) -> Any:
        return (k - wins) / p

    def exact_density(self, x: Any, *parameters: Any) -> Fraction:
        return Binomial().exact_density(parameters[0], x, parameters[1]) * parameters[0] / x

    def exact_below(self, x: Any, *parameters: Any) -> Fraction:
        return 1 - Binomial().exact_below(parameters[0], x - 1, parameters[1])


class Categorical(_Count):
    """An index from 0, given the probability of each."""

    name, is_listed = "choice", True

    def draw(self, rng: np.random.Generator, count: int, *chances: Any) -> np.ndarray:
        sums = np.cumsum(np.stack(np.broadcast_arrays(*map(floats, chances)), axis=-1), axis=-1)
        drawn = rng.random(count) * sums[..., -1]
        return sums.searchsorted(drawn, "right") if sums.ndim == 1 else (drawn[:, None] >= sums).sum(axis=1)

    def log_density(self, k: Any, *chances: Any) -> Any:
        return log_of_factor(sum(np.where(k == index, chance, 0) for index, chance in enumerate(chances)))

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return 0, len(parameters) - 1

    def landmarks(self, *parameters: Any) -> list[Any]:
        return [0, self.support(*parameters)[1] + 1]

    def exact_density(self, x: Any, *parameters: Any) -> Fraction:
        return parameters[int(x)]


class Chance(Categorical):
    name, rules = "chance", (_PROBABILITY,)

    def draw(self, rng: np.random.Generator, count: int, *chances: Any) -> np.ndarray:
        return rng.random(count) < floats(chances[0])

    def log_density(self, k: Any, *chances: Any) -> Any:
        if not isinstance(k, Enclosure) and not floats(k).ndim:
            return log_of_factor(chances[0] if floats(k) else 1 - chances[0])
        return log_of_factor(np.where(k == 1, chances[0], 1 - chances[0]))

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return 0, 1

    def unwarp(self, t: Any) -> Any:
        return t == 1

    def exact_density(self, x: Any, *parameters: Any) -> Fraction:
        return parameters[0] if x else 1 - parameters[0]
