"""The paper's two samplers, and the reasoner who has symmetry in the toolbox as well."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ponder.errors import PonderError
from ponder.limits import MAX_PROCESS_SAMPLES
from ponder.study.process.base import EstimateDistribution, Grid, Process, Sampler, Shortcut, check_range
from ponder.study.process.tasks import RatingTask


@dataclass(frozen=True)
class CompleteSampling(Sampler):
    """Imagines `m` worlds in which the premise holds, and counts those in which the conclusion does."""

    m: int = 8

    name = "complete"

    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return task.sample_complete(count, rng)

    def one_draw(self, task: RatingTask) -> np.ndarray:
        return np.array([1 - task.probability, task.probability])


@dataclass(frozen=True)
class PartialSampling(Sampler):
    """Imagines `m` places for the gold beetle, given the premise, and applies the ratio rule at each."""

    name = "partial"

    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return task.sample_partial(count, rng)


@dataclass(frozen=True)
class Toolbox(Process):
    """Notices one mirror with chance `single` and two with chance `double`, and otherwise samples."""

    m: int = 6
    single: float = 0.25
    double: float = 0.9
    sampler: str = "complete"

    name = "toolbox"
    grid: ClassVar[Grid] = {
        **Sampler.grid,
        "single": (0.05, 0.3, 0.6, 0.95),
        "double": (0.6, 0.8, 0.98),
        "sampler": ("complete", "partial"),
    }

    def __post_init__(self) -> None:
        check_range("single", self.single, 0, 1)
        check_range("double", self.double, 0, 1)
        if self.sampler not in ("complete", "partial"):
            raise PonderError(f"sampler must be complete or partial, not {self.sampler!r}")
        check_range("m", self.m, 1, MAX_PROCESS_SAMPLES, whole=True)

    @cached_property
    def estimator(self) -> Sampler:
        return CompleteSampling(self.m) if self.sampler == "complete" else PartialSampling(self.m)

    @property
    def prior_weight(self) -> float:
        return self.estimator.prior_weight

    def shortcut(self, task: RatingTask) -> Shortcut:
        return Shortcut((0, self.single, self.double)[task.mirrors], task.probability)

    def estimate(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.estimator.estimate(task, count, rng)

    def distribution(self, task: RatingTask) -> EstimateDistribution:
        return self.estimator.distribution(task)
