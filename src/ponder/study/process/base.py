"""What a process model is, and what all samplers share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ponder.limits import MAX_PROCESS_SAMPLES
from ponder.study.arguments import check_range
from ponder.study.process.tasks import Task

Grid = dict[str, tuple[Any, ...]]

PROCESSES: dict[str, type[Process]] = {}

# Ratings reveal m, so a strategy whose grid lacked an m would lose its users to any rival that had it.
SAMPLE_COUNTS = (*range(1, 13), 20)

# Draws behind the distribution of an estimate that has no formula. They are seeded, so every run agrees.
_DRAWS = 5_000
_POINTS = 101


class Shortcut(NamedTuple):
    """With this chance the person sees an answer outright, and estimates nothing."""

    chance: float = 0.0
    answer: float = 0.5


class EstimateDistribution(NamedTuple):
    """The values that an estimate can take, from 0 to 1, and their probabilities."""

    values: np.ndarray
    weights: np.ndarray

    def on_scale(self) -> np.ndarray:
        """The probability of each of the scale's 101 points. A value between two is shared between them."""
        position = np.clip(self.values, 0, 1) * (_POINTS - 1)
        below = np.minimum(position.astype(int), _POINTS - 2)
        upper = self.weights * (position - below)
        return np.bincount(below, self.weights - upper, _POINTS) + np.bincount(below + 1, upper, _POINTS)


@dataclass(frozen=True)
class Process(ABC):
    """A frozen dataclass whose fields are the parameters. A `name` makes it known to the commands.

    Only `estimate` is required. `grid` lists the values of each parameter that `fit` weighs.
    """

    name: ClassVar[str] = ""
    grid: ClassVar[Grid] = {}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PROCESSES[cls.name] = cls
        else:
            cls.name = cls.__name__

    @abstractmethod
    def estimate(self, task: Task, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` independent estimates of the probability, each from 0 to 1."""

    def shortcut(self, task: Task) -> Shortcut:
        return Shortcut()

    @property
    def estimator(self) -> Process:
        """The process that makes the estimates. Where many share one, `fit` works out its distribution
        once."""
        return self

    def distribution(self, task: Task) -> EstimateDistribution:
        """The distribution of `estimate`."""
        return _empirical(self.estimate(task, _DRAWS, np.random.default_rng(task.seed)))

    def distance(self, task: Task) -> float:
        """The expected distance of a rating from 50."""
        distribution, (chance, answer) = self.distribution(task), self.shortcut(task)
        return 100 * float(
            chance * abs(answer - 0.5)
            + (1 - chance) * (distribution.weights @ abs(distribution.values - 0.5))
        )

    @property
    def prior_weight(self) -> float:
        """The weight of these parameters among the others of the `grid`."""
        return 1.0

    @classmethod
    def candidates(cls) -> list[Self]:
        return [cls(**dict(zip(cls.grid, values))) for values in product(*cls.grid.values())]

    def __str__(self) -> str:
        parameters = ",".join(f"{name}={value}" for name, value in asdict(self).items())
        return f"{self.name}:{parameters}" if parameters else self.name


@dataclass(frozen=True)
class Sampler(Process):
    """Averages `m` independent draws. Only `draw` is required."""

    m: int = 3

    grid: ClassVar[Grid] = {"m": SAMPLE_COUNTS}

    def __post_init__(self) -> None:
        check_range("m", self.m, 1, MAX_PROCESS_SAMPLES, whole=True)

    @property
    def prior_weight(self) -> float:
        """Even in the logarithm of m: the step from 1 to 2 counts as much as that from 5 to 10."""
        return 1 / self.m

    @abstractmethod
    def draw(self, task: Task, count: int, rng: np.random.Generator) -> np.ndarray:
        """What each of `count` samples says of the conclusion, from 0 to 1."""

    def estimate(self, task: Task, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.draw(task, count * self.m, rng).reshape(count, self.m).mean(axis=1)

    def one_draw(self, task: Task) -> np.ndarray:
        """The probabilities of one draw's values, which are evenly spaced from 0 to 1."""
        single = replace(self, m=1)
        if single not in task.memory:
            draws = self.draw(task, _DRAWS, np.random.default_rng(task.seed))
            task.memory[single] = _empirical(draws).on_scale()
        return task.memory[single]

    def distribution(self, task: Task) -> EstimateDistribution:
        """The distribution of one draw, convolved with itself `m` times."""
        single = self.one_draw(task)
        size = (len(single) - 1) * self.m + 1
        padded = 1 << size.bit_length()
        weights = np.fft.irfft(np.fft.rfft(single, padded) ** self.m, padded)[:size]
        return EstimateDistribution(np.arange(size) / (size - 1), np.maximum(weights, 0))


def _empirical(values: np.ndarray) -> EstimateDistribution:
    return EstimateDistribution(np.asarray(values, float), np.full(len(values), 1 / len(values)))
