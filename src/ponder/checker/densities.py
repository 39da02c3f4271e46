"""The laws that no table holds, by way of SciPy."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ponder.checker.nodes import Unchecked
from ponder.checker.scenes import World
from ponder.logic import evaluate
from ponder.model import Branch, Draw

# SciPy's name for each family, and its arguments.
_FAMILIES: dict[str, tuple[str, Any]] = {
    "uniform": ("uniform", lambda low, high: (low, high - low)),
    "normal": ("norm", lambda mean, sd: (mean, sd)),
    "exponential": ("expon", lambda rate: (0, 1 / rate)),
    "beta": ("beta", lambda alpha, beta: (alpha, beta)),
    "gamma": ("gamma", lambda shape, rate: (shape, 0, 1 / rate)),
    "lognormal": ("lognorm", lambda mu, sigma: (sigma, 0, math.exp(mu))),
    "poisson": ("poisson", lambda rate: (rate,)),
    "geometric": ("geom", lambda p: (p,)),
    "chance": ("bernoulli", lambda p: (p,)),
    "binomial": ("binom", lambda n, p: (n, p)),
}


class Law(NamedTuple):
    family: Any
    arguments: tuple[float, ...]

    def __call__(self, function: str, values: Any) -> Any:
        return getattr(self.family, function)(values, *self.arguments)


def leaf(law: Draw | Branch, world: World) -> Draw:
    while isinstance(law, Branch):
        law = law.then if evaluate(law.condition, world) else law.otherwise
    return law


def law_in(law: Draw | Branch, world: World) -> Law:
    from scipy import stats

    drawn = leaf(law, world)
    name, arguments = _FAMILIES[drawn.family]
    return Law(getattr(stats, name), arguments(*(float(evaluate(each, world)) for each in drawn.parameters)))


def log_density(law: Draw | Branch, value: Any, world: World) -> float:
    if (drawn := leaf(law, world)).family == "point":
        region = evaluate(drawn.parameters[0], world)
        return -math.log(region.area) if region.contains(value) else -math.inf
    found = law_in(drawn, world)
    log = float(found("logpmf" if hasattr(found.family, "pmf") else "logpdf", float(value)))
    if math.isnan(log) or log == math.inf:
        raise Unchecked(f"{drawn.family} has no finite density in one of the worlds")
    return log


def random_value(law: Draw | Branch, world: World, rng: Any) -> Any:
    if (drawn := leaf(law, world)).family == "point":
        return tuple(evaluate(drawn.parameters[0], world).sample(1, rng)[0].tolist())
    found = law_in(drawn, world)
    value = float(found("ppf", rng.random()))
    return int(value) if hasattr(found.family, "pmf") else value
