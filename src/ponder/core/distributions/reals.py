"""The distributions of real numbers."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from ponder.core.distributions.family import Family, finite, positive, require_few_bits, special
from ponder.core.numbers.duck_arrays import DuckArray
from ponder.core.numbers.enclosures import Enclosure, log_of_factor
from ponder.core.numbers.extended import EPSILON, Extended, floats
from ponder.core.numbers.weights import Weight, power_of_e
from ponder.errors import QuestionError

_LOG_ROOT_TAU = math.log(math.tau) / 2
_SMALLEST_TAIL = 1e-280
_LARGEST_LOG = 690
_BELOW_ONE = 1 - 2**-53
_POWER_LAW_BELOW = -200  # the logarithm of a distance from an end, within which the density is a pure power
_PILED_SHAPE = 0.45  # with less, over 1e-7 of a distribution may lie within a float's rounding of an end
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
        return low + (high - low) * rng.random(count)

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
    score = (x - mean) / sd
    return score if isinstance(score, Enclosure) else np.clip(score, -_FARTHEST_SCORE, _FARTHEST_SCORE)


class Normal(Family):
    name, rules = "normal", (finite("mean"), positive("sd"))

    def draw(self, rng: np.random.Generator, count: int, mean: Any, sd: Any) -> np.ndarray:
        return mean + sd * rng.standard_normal(count)

    def log_density(self, x: Any, mean: Any, sd: Any) -> Any:
        return -0.5 * _score(x, mean, sd) ** 2 - (np.log(sd) + _LOG_ROOT_TAU)

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return -math.inf, math.inf

    def mean(self, mean: Any, sd: Any) -> Any:
        return mean

    def variance(self, mean: Any, sd: Any) -> Any:
        return sd**2

    def log_tails(self, x: Any, mean: Any, sd: Any) -> tuple[Any, Any]:
        score = floats(_score(x, mean, sd))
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
        return rng.standard_exponential(count) / rate

    def log_density(self, x: Any, rate: Any) -> Any:
        return np.where(x >= 0, log_of_factor(rate) - rate * x, -np.inf)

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
        """The logarithms of two tails, of which one may have underflowed.

        Near 0 the lower tail is a power of x, whose exponent is the first parameter.
        """
        start = floats(self.warp(x))
        logs = np.log(np.minimum(below, above))
        if (is_tiny := start < _POWER_LAW_BELOW).any():
            lower = floats(self.log_warped(start, *parameters)) - floats(np.log(parameters[0]))
            is_tiny = is_tiny & (lower < 0)
            below, above = np.where(is_tiny, np.exp(lower), below), np.where(is_tiny, -np.expm1(lower), above)
            logs = np.where(is_tiny & (below < above), lower, np.log(np.minimum(below, above)))
        is_far = (np.minimum(below, above) < _SMALLEST_TAIL) & np.isfinite(start) & ~is_tiny
        if is_far.any():
            columns = (start, *map(floats, parameters))
            logs = np.array(logs)
            logs[is_far] = self._log_far_tail(
                *(np.broadcast_to(c, is_far.shape)[is_far][:, None] for c in columns)
            )
        rest = np.log1p(-np.exp(logs))
        return np.where(below < above, logs, rest), np.where(below < above, rest, logs)

    def _log_far_tail(self, start: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
        """So far out the density falls almost as an exponential, which Gauss-Laguerre nodes integrate."""
        nodes, weights = np.polynomial.laguerre.laggauss(12)
        step = 1e-6
        slope = (self.log_warped(start + step, *parameters) - self.log_warped(start - step, *parameters)) / 2
        logs = self.log_warped(start - nodes * step / slope, *parameters) + nodes
        return special().logsumexp(logs, axis=1, b=weights) - np.log(np.abs(slope[:, 0]) / step)


class _Positive(_Warped):
    def warp(self, x: Any) -> Any:
        return np.log(x)

    def unwarp(self, t: Any) -> Any:
        return np.exp(t if isinstance(t, DuckArray) else np.clip(t, -_LARGEST_LOG, _LARGEST_LOG))

    def blur(self, t: np.ndarray) -> np.ndarray:
        return np.minimum(EPSILON * np.exp(np.maximum(-t, t / 8)), 1)


class LogNormal(_Positive):
    name, rules = "lognormal", (finite("mu"), positive("sigma"))

    def draw(self, rng: np.random.Generator, count: int, mu: Any, sigma: Any) -> np.ndarray:
        return np.exp(Normal().draw(rng, count, mu, sigma))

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
    may_pile = True

    def draw(self, rng: np.random.Generator, count: int, shape: Any, rate: Any) -> np.ndarray:
        if isinstance(shape, Extended):
            # A gamma variable is a larger one times a power of a uniform one, and that power cannot
            # underflow.
            return rng.standard_gamma(floats(shape) + 1, count) * rng.random(count) ** (1 / shape) / rate
        return np.maximum(rng.standard_gamma(shape, count) / rate, np.finfo(float).tiny)

    def is_piled(self, *parameters: Any) -> bool:
        return bool(np.any(parameters[0] < _PILED_SHAPE))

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
        scaled = rate * x
        tails = (tail(floats(shape), floats(scaled)) for tail in (special().gammainc, special().gammaincc))
        return self.log_tails_from(scaled, *tails, shape, 1.0)

    def lever(self, x: Any, shape: Any, rate: Any) -> Any:
        return x / rate

    def landmarks(self, shape: Any, rate: Any) -> list[Any]:
        left = [np.log(shape / rate) - reach for reach in _reaches(shape)]
        return left + [np.log((shape + z * np.sqrt(shape) + z * z / 2) / rate) for z in (0, 3, 7, 9)]


class Beta(_Warped):
    name, rules = "beta", (positive("alpha"), positive("beta"))
    may_pile = True

    def draw(self, rng: np.random.Generator, count: int, alpha: Any, beta: Any) -> np.ndarray:
        if isinstance(alpha, Extended):
            return 1 / (1 + Gamma().draw(rng, count, beta, 1) / Gamma().draw(rng, count, alpha, 1))
        return np.clip(rng.beta(alpha, beta, count), np.finfo(float).tiny, _BELOW_ONE)

    def is_piled(self, *parameters: Any) -> bool:
        return any(np.any(parameter < _PILED_SHAPE) for parameter in parameters)

    def log_density(self, x: Any, alpha: Any, beta: Any) -> Any:
        inside = special().xlogy(alpha - 1, x) + special().xlog1py(beta - 1, -x)
        return np.where((x >= 0) & (x <= 1), inside - special().betaln(alpha, beta), -np.inf)

    def support(self, *parameters: Any) -> tuple[Any, Any]:
        return 0, 1

    def warp(self, x: Any) -> Any:
        return np.log(x) - np.log1p(-x)

    def unwarp(self, t: Any) -> Any:
        if isinstance(t, DuckArray):
            return 1 / (1 + np.exp(-t))
        return np.minimum(special().expit(np.maximum(t, -_LARGEST_LOG)), _BELOW_ONE)

    def blur(self, t: np.ndarray) -> np.ndarray:
        return np.minimum(EPSILON * np.exp(np.abs(t)), 1)

    def log_warped(self, t: Any, *parameters: Any) -> Any:
        alpha, beta = parameters
        return -alpha * np.logaddexp(0, -t) - beta * np.logaddexp(0, t) - special().betaln(alpha, beta)

    def mean(self, alpha: Any, beta: Any) -> Any:
        return alpha / (alpha + beta)

    def variance(self, alpha: Any, beta: Any) -> Any:
        return alpha * beta / ((alpha + beta) ** 2 * (alpha + beta + 1))

    def log_tails(self, x: Any, alpha: Any, beta: Any) -> tuple[Any, Any]:
        """Floats are too coarse near 1, so the tails of an upper x are those of the mirrored distribution."""
        is_upper = np.asarray(x > 0.5)
        near = np.where(is_upper, 1 - x, x)
        shapes = floats(np.where(is_upper, beta, alpha)), floats(np.where(is_upper, alpha, beta))
        tails = (tail(*shapes, floats(near)) for tail in (special().betainc, special().betaincc))
        inside, outside = self.log_tails_from(near, *tails, *shapes)
        return np.where(is_upper, outside, inside), np.where(is_upper, inside, outside)

    def lever(self, x: Any, alpha: Any, beta: Any) -> Any:
        return x * (1 - x) / (alpha + beta)

    def landmarks(self, alpha: Any, beta: Any) -> list[Any]:
        peak = np.log(alpha / beta)
        widen = np.sqrt(1 / alpha + 1 / beta)
        left = [peak - reach for reach in _reaches(alpha, widen)]
        return [*left, peak, *(peak + reach for reach in reversed(_reaches(beta, widen)))]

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
