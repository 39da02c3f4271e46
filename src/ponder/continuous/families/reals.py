"""The laws of real numbers."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from ponder.continuous.families.base import Family, finite, positive, require_few_bits, special
from ponder.continuous.weights import Weight, power_of_e
from ponder.errors import QuestionError

_LOG_ROOT_TAU = math.log(math.tau) / 2
_SMALLEST_TAIL = 1e-280
_LARGEST_LOG = 690
_BELOW_ONE = 1 - 2**-53
_FARTHEST_SCORE = 1e140  # its square is still a float, so that what is far is not taken for impossible


class Uniform(Family):
    name, rules = "uniform", (finite("low"), finite("high"))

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

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return parameters[0], parameters[1]

    def mean(self, low: Any, high: Any) -> Any:
        return (low + high) / 2

    def variance(self, low: Any, high: Any) -> Any:
        return (high - low) ** 2 / 12

    def log_tails(self, x: Any, low: Any, high: Any) -> tuple[Any, Any]:
        return np.log((x - low) / (high - low)), np.log((high - x) / (high - low))

    def lever(self, x: Any, low: Any, high: Any) -> Any:
        return (x - low) * (high - x) / 2

    def landmarks(self, low: Any, high: Any) -> list[Any]:
        return [low, (low + high) / 2, high]

    def exact_density(self, x: Any, *parameters: Any) -> Fraction:
        return Fraction(1, parameters[1] - parameters[0])

    def exact_below(self, x: Any, *parameters: Any) -> Fraction:
        return Fraction(x - parameters[0], parameters[1] - parameters[0])


def _score(x: Any, mean: Any, sd: Any) -> Any:
    return np.clip((x - mean) / sd, -_FARTHEST_SCORE, _FARTHEST_SCORE)


class Normal(Family):
    name, rules = "normal", (finite("mean"), positive("sd"))

    def draw(self, rng: np.random.Generator, count: int, mean: Any, sd: Any) -> np.ndarray:
        return rng.normal(mean, sd, count)

    def log_density(self, x: Any, mean: Any, sd: Any) -> Any:
        return -(_score(x, mean, sd) ** 2) / 2 - np.log(sd) - _LOG_ROOT_TAU

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return -math.inf, math.inf

    def mean(self, mean: Any, sd: Any) -> Any:
        return mean

    def variance(self, mean: Any, sd: Any) -> Any:
        return sd**2

    def log_tails(self, x: Any, mean: Any, sd: Any) -> tuple[Any, Any]:
        score = _score(x, mean, sd)
        return special().log_ndtr(score), special().log_ndtr(-score)

    def lever(self, x: Any, mean: Any, sd: Any) -> Any:
        return sd**2

    def landmarks(self, mean: Any, sd: Any) -> list[Any]:
        return [mean + steps * sd for steps in (-9, -7, -3, 0, 3, 7, 9)]

    def log_pieces(self, edges: list[Any], parameters: list[Any]) -> np.ndarray:
        return super().log_pieces([edge - parameters[0] for edge in edges], [0, parameters[1]])

    def exact_below(self, x: Any, *parameters: Any) -> Fraction | None:
        return Fraction(1, 2) if x == parameters[0] else None


class Exponential(Family):
    name, rules = "exponential", (positive("rate"),)

    def draw(self, rng: np.random.Generator, count: int, rate: Any) -> np.ndarray:
        return rng.exponential(1 / rate, count)

    def log_density(self, x: Any, rate: Any) -> Any:
        return np.where(x >= 0, np.log(rate) - rate * x, -np.inf)

    def mean(self, rate: Any) -> Any:
        return 1 / rate

    def variance(self, rate: Any) -> Any:
        return 1 / rate**2

    def log_tails(self, x: Any, rate: Any) -> tuple[Any, Any]:
        return np.log(-np.expm1(-rate * x)), -rate * x

    def lever(self, x: Any, rate: Any) -> Any:
        return x / rate

    def landmarks(self, rate: Any) -> list[Any]:
        return [steps / rate for steps in (0, 4, 12, 30, 40)]

    def exact_density(self, x: Any, *parameters: Any) -> Weight:
        return power_of_e(-parameters[0] * x, parameters[0])

    def exact_mass(self, left: Any, right: Any, *parameters: Any) -> Weight | None:
        return power_of_e(-parameters[0] * left) if right == math.inf else None


class _Warped(Family):
    def log_tails_from(self, x: Any, below: Any, above: Any, *parameters: Any) -> tuple[Any, Any]:
        """The logarithms of two tails, of which one may have underflowed."""
        low, high = self.support()
        is_far = (np.minimum(below, above) < _SMALLEST_TAIL) & (x > low) & (x < high)
        logs = np.log(np.minimum(below, above) * np.ones(is_far.shape))
        if is_far.any():
            far = (np.broadcast_to(column, is_far.shape)[is_far][:, None] for column in (x, *parameters))
            logs[is_far] = self._log_far_tail(*far)
        rest = np.log1p(-np.exp(logs))
        return np.where(below < above, logs, rest), np.where(below < above, rest, logs)

    def _log_far_tail(self, x: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
        """So far out the density falls almost as an exponential, which Gauss-Laguerre nodes integrate."""
        nodes, weights = np.polynomial.laguerre.laggauss(12)
        start, step = self.warp(x), 1e-6
        slope = (self.log_warped(start + step, *parameters) - self.log_warped(start - step, *parameters)) / 2
        logs = self.log_warped(start - nodes * step / slope, *parameters) + nodes
        return special().logsumexp(logs, axis=1, b=weights) - np.log(np.abs(slope[:, 0]) / step)


class _Positive(_Warped):
    def warp(self, x: Any) -> Any:
        return np.log(x)

    def unwarp(self, t: Any) -> Any:
        return np.exp(np.clip(t, -_LARGEST_LOG, _LARGEST_LOG))


class LogNormal(_Positive):
    name, rules = "lognormal", (finite("mu"), positive("sigma"))

    def draw(self, rng: np.random.Generator, count: int, mu: Any, sigma: Any) -> np.ndarray:
        return rng.lognormal(mu, sigma, count)

    def log_density(self, x: Any, mu: Any, sigma: Any) -> Any:
        return np.where(x > 0, self.log_warped(np.log(x), mu, sigma) - np.log(x), -np.inf)

    def log_warped(self, t: Any, *parameters: Any) -> Any:
        return Normal().log_density(t, *parameters)

    def mean(self, mu: Any, sigma: Any) -> Any:
        return math.e ** (mu + sigma**2 / 2)

    def variance(self, mu: Any, sigma: Any) -> Any:
        return (math.e ** (sigma**2) - 1) * self.mean(mu, sigma) ** 2

    def log_tails(self, x: Any, mu: Any, sigma: Any) -> tuple[Any, Any]:
        return Normal().log_tails(np.log(x), mu, sigma)

    def landmarks(self, mu: Any, sigma: Any) -> list[Any]:
        return Normal().landmarks(mu, sigma)


class Gamma(_Positive):
    name, rules = "gamma", (positive("shape"), positive("rate"))

    def draw(self, rng: np.random.Generator, count: int, shape: Any, rate: Any) -> np.ndarray:
        return np.maximum(rng.gamma(shape, 1 / rate, count), np.finfo(float).tiny)

    def log_density(self, x: Any, shape: Any, rate: Any) -> Any:
        inside = special().xlogy(shape - 1, rate * x) - rate * x + np.log(rate) - special().gammaln(shape)
        return np.where(x >= 0, inside, -np.inf)

    def log_warped(self, t: Any, *parameters: Any) -> Any:
        shape, scaled = parameters[0], t + np.log(parameters[1])
        return shape * scaled - np.exp(scaled) - special().gammaln(shape)

    def mean(self, shape: Any, rate: Any) -> Any:
        return shape / rate

    def variance(self, shape: Any, rate: Any) -> Any:
        return shape / rate**2

    def log_tails(self, x: Any, shape: Any, rate: Any) -> tuple[Any, Any]:
        tails = special().gammainc(shape, rate * x), special().gammaincc(shape, rate * x)
        return self.log_tails_from(x, *tails, shape, rate)

    def lever(self, x: Any, shape: Any, rate: Any) -> Any:
        return x / rate

    def landmarks(self, shape: Any, rate: Any) -> list[Any]:
        left = [np.log(shape / rate) - reach for reach in _reaches(shape)]
        return left + [np.log((shape + z * np.sqrt(shape) + z * z / 2) / rate) for z in (0, 3, 7, 9)]


class Beta(_Warped):
    name, rules = "beta", (positive("alpha"), positive("beta"))

    def draw(self, rng: np.random.Generator, count: int, alpha: Any, beta: Any) -> np.ndarray:
        return np.clip(rng.beta(alpha, beta, count), np.finfo(float).tiny, _BELOW_ONE)

    def log_density(self, x: Any, alpha: Any, beta: Any) -> Any:
        inside = special().xlogy(alpha - 1, x) + special().xlog1py(beta - 1, -x)
        return np.where((x >= 0) & (x <= 1), inside - special().betaln(alpha, beta), -np.inf)

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return 0, 1

    def warp(self, x: Any) -> Any:
        return special().logit(x)

    def unwarp(self, t: Any) -> Any:
        return np.minimum(special().expit(np.maximum(t, -_LARGEST_LOG)), _BELOW_ONE)

    def log_warped(self, t: Any, *parameters: Any) -> Any:
        alpha, beta = parameters
        return -alpha * np.logaddexp(0, -t) - beta * np.logaddexp(0, t) - special().betaln(alpha, beta)

    def mean(self, alpha: Any, beta: Any) -> Any:
        return alpha / (alpha + beta)

    def variance(self, alpha: Any, beta: Any) -> Any:
        return alpha * beta / ((alpha + beta) ** 2 * (alpha + beta + 1))

    def log_tails(self, x: Any, alpha: Any, beta: Any) -> tuple[Any, Any]:
        tails = special().betainc(alpha, beta, x), special().betaincc(alpha, beta, x)
        return self.log_tails_from(x, *tails, alpha, beta)

    def lever(self, x: Any, alpha: Any, beta: Any) -> Any:
        return x * (1 - x) / (alpha + beta)

    def landmarks(self, alpha: Any, beta: Any) -> list[Any]:
        peak = np.log(alpha / beta)
        widen = np.sqrt(1 / alpha + 1 / beta)
        left = [peak - reach for reach in _reaches(alpha, widen)]
        return [*left, peak, *(peak + reach for reach in reversed(_reaches(beta, widen)))]

    def log_pieces(self, edges: list[Any], parameters: list[Any]) -> np.ndarray:
        """Floats are too coarse near 1, so the upper pieces are taken from the mirrored law."""
        mirrored = super().log_pieces([1 - edge for edge in reversed(edges)], parameters[::-1])[::-1]
        return np.where(np.array(edges[:-1]) > 0.5, mirrored, super().log_pieces(edges, parameters))

    def exact_density(self, x: Any, *parameters: Any) -> Fraction | None:
        alpha, beta = parameters
        if alpha % 1 or beta % 1:
            return None
        trials = int(alpha + beta) - 2
        return (trials + 1) * binomial_sum(trials, x, int(alpha) - 1, int(alpha))

    def exact_below(self, x: Any, *parameters: Any) -> Fraction | None:
        alpha, beta = parameters
        return None if alpha % 1 or beta % 1 else 1 - binomial_sum(int(alpha + beta) - 1, x, 0, int(alpha))


def _reaches(shape: Any, width: Any = None) -> list[Any]:
    """Distances from the peak, farthest first, along a tail that ends as exp(-shape * distance)."""
    width = 1 / np.sqrt(shape) if width is None else width
    return [z * width + z * z / (2 * shape) for z in (9, 7, 3)]


def binomial_sum(trials: int, p: Any, start: int, stop: int) -> Fraction:
    """The chance of `start` or more successes, but fewer than `stop`."""
    require_few_bits(p, trials)
    wins, losses = p.numerator, p.denominator - p.numerator
    if not losses:
        return Fraction(start <= trials < stop)
    total, term = 0, math.comb(trials, start) * wins**start * losses ** (trials - start)
    for successes in range(start, stop):
        total += term
        term = term * (trials - successes) * wins // ((successes + 1) * losses)
    return Fraction(total, p.denominator**trials)
