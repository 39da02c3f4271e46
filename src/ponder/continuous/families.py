"""The families of laws, over arrays of values and of parameters."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ponder.errors import QuestionError

_LOG_ROOT_TAU = math.log(math.tau) / 2

Rule = tuple[str, Callable[[Any], Any], str]  # a parameter's name, its test, and the test in words


def _any(name: str) -> Rule:
    return name, np.isfinite, "finite"


def _positive(name: str) -> Rule:
    return name, lambda value: value > 0, "above 0"


_PROBABILITY: Rule = ("p", lambda p: (p >= 0) & (p <= 1), "between 0 and 1")


def special() -> Any:
    import scipy.special

    return scipy.special


def _whole(values: Any, least: int) -> Any:
    return (values >= least) & (values == np.floor(values))


class Family:
    name: ClassVar[str]
    rules: ClassVar[tuple[Rule, ...]] = ()
    draw: Callable[..., np.ndarray]
    log_density: Callable[..., Any]

    def check(self, *parameters: Any) -> None:
        for (name, holds, words), values in zip(self.rules, parameters):
            if not np.all(passed := holds(values)):
                wrong = np.asarray(values)[~np.asarray(passed)][0]
                raise QuestionError(
                    f"{self.name} cannot have {name} = {float(wrong):.6g}, which the model allows",
                    hint=f"{name} must be {words} whatever it depends on; min, max or abs can bound it",
                )


class Uniform(Family):
    name, rules = "uniform", (_any("low"), _any("high"))

    def check(self, *parameters: Any) -> None:
        if np.any(parameters[0] >= parameters[1]):
            raise QuestionError(
                "the model allows a uniform whose low is not below its high",
                hint="low must be less than high whatever they depend on",
            )

    def draw(self, rng: np.random.Generator, count: int, low: Any, high: Any) -> np.ndarray:
        return rng.uniform(low, high, count)

    def log_density(self, x: Any, low: Any, high: Any) -> Any:
        return np.where((low <= x) & (x <= high), -np.log(high - low), -np.inf)


class Normal(Family):
    name, rules = "normal", (_any("mean"), _positive("sd"))

    def draw(self, rng: np.random.Generator, count: int, mean: Any, sd: Any) -> np.ndarray:
        return rng.normal(mean, sd, count)

    def log_density(self, x: Any, mean: Any, sd: Any) -> Any:
        return -(((x - mean) / sd) ** 2) / 2 - np.log(sd) - _LOG_ROOT_TAU


class LogNormal(Family):
    name, rules = "lognormal", (_any("mu"), _positive("sigma"))

    def draw(self, rng: np.random.Generator, count: int, mu: Any, sigma: Any) -> np.ndarray:
        return rng.lognormal(mu, sigma, count)

    def log_density(self, x: Any, mu: Any, sigma: Any) -> Any:
        return np.where(x > 0, Normal().log_density(np.log(x), mu, sigma) - np.log(x), -np.inf)


class Exponential(Family):
    name, rules = "exponential", (_positive("rate"),)

    def draw(self, rng: np.random.Generator, count: int, rate: Any) -> np.ndarray:
        return rng.exponential(1 / rate, count)

    def log_density(self, x: Any, rate: Any) -> Any:
        return np.where(x >= 0, np.log(rate) - rate * x, -np.inf)


class Gamma(Family):
    name, rules = "gamma", (_positive("shape"), _positive("rate"))

    def draw(self, rng: np.random.Generator, count: int, shape: Any, rate: Any) -> np.ndarray:
        return np.maximum(rng.gamma(shape, 1 / rate, count), np.finfo(float).tiny)

    def log_density(self, x: Any, shape: Any, rate: Any) -> Any:
        inside = special().xlogy(shape - 1, rate * x) - rate * x + np.log(rate) - special().gammaln(shape)
        return np.where(x >= 0, inside, -np.inf)


class Beta(Family):
    name, rules = "beta", (_positive("alpha"), _positive("beta"))

    def draw(self, rng: np.random.Generator, count: int, alpha: Any, beta: Any) -> np.ndarray:
        return rng.beta(alpha, beta, count)

    def log_density(self, x: Any, alpha: Any, beta: Any) -> Any:
        inside = special().xlogy(alpha - 1, x) + special().xlog1py(beta - 1, -x)
        return np.where((x >= 0) & (x <= 1), inside - special().betaln(alpha, beta), -np.inf)


class Poisson(Family):
    name, rules = "poisson", (("rate", lambda rate: (rate >= 0) & (rate < 1e18), "between 0 and 1e18"),)

    def draw(self, rng: np.random.Generator, count: int, rate: Any) -> np.ndarray:
        return rng.poisson(rate, count)

    def log_density(self, k: Any, rate: Any) -> Any:
        return np.where(_whole(k, 0), special().xlogy(k, rate) - rate - special().gammaln(k + 1), -np.inf)


class Geometric(Family):
    name, rules = "geometric", (("p", lambda p: (p > 0) & (p <= 1), "above 0 and at most 1"),)

    def draw(self, rng: np.random.Generator, count: int, p: Any) -> np.ndarray:
        return rng.geometric(p, count)

    def log_density(self, k: Any, p: Any) -> Any:
        return np.where(_whole(k, 1), special().xlog1py(k - 1, -p) + np.log(p), -np.inf)


class Binomial(Family):
    name, rules = "binomial", (("n", lambda n: _whole(n, 0), "a whole number, 0 or more"), _PROBABILITY)

    def draw(self, rng: np.random.Generator, count: int, n: Any, p: Any) -> np.ndarray:
        return rng.binomial(n.astype(np.int64), p, count)

    def log_density(self, k: Any, n: Any, p: Any) -> Any:
        ways = -np.log1p(n) - special().betaln(n - k + 1, k + 1)
        inside = ways + special().xlogy(k, p) + special().xlog1py(n - k, -p)
        return np.where(_whole(k, 0) & (k <= n), inside, -np.inf)


class Chance(Family):
    name, rules = "chance", (_PROBABILITY,)

    def draw(self, rng: np.random.Generator, count: int, p: Any) -> np.ndarray:
        return rng.random(count) < p

    def log_density(self, truth: Any, p: Any) -> Any:
        return np.where(truth == 1, np.log(p), np.log1p(-p))


class OnRegion(Family):
    name = "point"

    def draw(self, rng: np.random.Generator, count: int, region: Any) -> np.ndarray:
        return region.sample(count, rng)

    def log_density(self, points: Any, region: Any) -> Any:
        return np.where(region.contains_many(points), -math.log(region.area), -np.inf)


FAMILIES: dict[str, Family] = {family.name: family() for family in Family.__subclasses__()}
