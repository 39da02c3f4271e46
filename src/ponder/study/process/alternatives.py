"""Alternative hypotheses from outside the paper. None is spatial, so each takes any model and question."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ponder.limits import MAX_PROCESS_SAMPLES
from ponder.study.process.base import EstimateDistribution, Grid, Process, Shortcut, check_range
from ponder.study.process.samplers import CompleteSampling
from ponder.study.process.tasks import RatingTask


@dataclass(frozen=True)
class BayesianSampler(CompleteSampling):
    """Finds the conclusion true in k of `m` worlds, and hedges: (k + beta) / (m + 2 beta)."""

    beta: float = 1.0

    name = "bayesian"
    grid: ClassVar[Grid] = {**CompleteSampling.grid, "beta": (0.5, 1.0, 2.0)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("beta", self.beta, 0, MAX_PROCESS_SAMPLES)

    def _hedged(self, share: np.ndarray) -> np.ndarray:
        return (share * self.m + self.beta) / (self.m + 2 * self.beta)

    def estimate(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._hedged(super().estimate(task, count, rng))

    def distribution(self, task: RatingTask) -> EstimateDistribution:
        shares, weights = super().distribution(task)
        return EstimateDistribution(self._hedged(shares), weights)


@dataclass(frozen=True)
class TheoryPlusNoise(CompleteSampling):
    """Probability theory plus noise: counts `m` worlds, but misreads each with chance `d`."""

    d: float = 0.15

    name = "noisy"
    grid: ClassVar[Grid] = {**CompleteSampling.grid, "d": (0.1, 0.2, 0.3)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("d", self.d, 0, 0.5)

    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return super().draw(task, count, rng) != (rng.random(count) < self.d)

    def one_draw(self, task: RatingTask) -> np.ndarray:
        return (1 - 2 * self.d) * super().one_draw(task) + self.d


@dataclass(frozen=True)
class AlwaysFifty(CompleteSampling):
    """Says 50 whatever the question. With `chance` below 1, samples the rest of the time."""

    chance: float = 1.0

    name = "fifty"
    grid: ClassVar[Grid] = {**CompleteSampling.grid, "chance": (0.5, 0.7, 0.9, 1.0)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("chance", self.chance, 0, 1)

    @cached_property
    def estimator(self) -> Process:
        return CompleteSampling(self.m)

    def shortcut(self, task: RatingTask) -> Shortcut:
        return Shortcut(self.chance, 0.5)


@dataclass(frozen=True)
class Guessing(Process):
    """Picks any point of the scale."""

    name = "guess"
    GUESSES: ClassVar[EstimateDistribution] = EstimateDistribution(
        (np.arange(100) + 0.5) / 100, np.full(100, 0.01)
    )

    def estimate(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random(count)

    def distribution(self, task: RatingTask) -> EstimateDistribution:
        return self.GUESSES


@dataclass(frozen=True)
class BaseRateNeglect(Process):
    """Bayes' rule without the prior: P(e | h) / (P(e | h) + P(e | not h))."""

    name = "neglect"

    def estimate(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.full(count, task.probability_at_even_odds)
