"""What a process model is, what all samplers share, and how an estimate becomes a rating."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from itertools import product
from numbers import Integral, Real
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ponder.errors import PonderError
from ponder.limits import MAX_PROCESS_SAMPLES
from ponder.study.process.tasks import RatingTask

_LARGEST_QUOTED = 10**30
Grid = dict[str, tuple[float | str, ...]]

PROCESSES: dict[str, type[Process]] = {}

# Ratings reveal m, so a strategy whose grid lacked an m would lose its users to any other that had it.
SAMPLE_COUNTS = (*range(1, 13), 20)

# Draws behind the distribution of an estimate that has no formula. They are seeded, so every run agrees.
_DRAWS = 5_000
_POINTS = 101


def check_range(name: str, value: float, low: float, high: float, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        given = "" if isinstance(value, int) and abs(value) > _LARGEST_QUOTED else f", not {value!r}"
        raise PonderError(f"{name} must be {kind} from {low:,} to {high:,}{given}")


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
    """An account of how a person estimates a probability: a frozen dataclass whose fields are its parameters.

    A subclass need only define `estimate`. Its `grid` lists the values of each parameter that `fit`
    considers, and a `name` makes it known to the commands.
    """

    name: ClassVar[str] = ""
    grid: ClassVar[Grid] = {}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PROCESSES[cls.name] = cls
        else:
            cls.name = cls.__name__

    @abstractmethod
    def estimate(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` independent estimates for the `task`, each from 0 to 1, drawing from `rng`."""

    def shortcut(self, task: RatingTask) -> Shortcut:
        return Shortcut()

    @property
    def estimator(self) -> Process:
        """The process that makes the estimates. If many share one, its distribution is computed once."""
        return self

    def distribution(self, task: RatingTask) -> EstimateDistribution:
        """The distribution of `estimate`."""
        return _empirical(self.estimate(task, _DRAWS, np.random.default_rng(task.seed)))

    def distance(self, task: RatingTask) -> float:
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
    """A process that averages `m` independent samples. A subclass need only define `draw`."""

    m: int = 3

    grid: ClassVar[Grid] = {"m": SAMPLE_COUNTS}

    def __post_init__(self) -> None:
        check_range("m", self.m, 1, MAX_PROCESS_SAMPLES, whole=True)

    @property
    def prior_weight(self) -> float:
        """Even in the logarithm of m: the step from 1 to 2 counts as much as that from 5 to 10."""
        return 1 / self.m

    @abstractmethod
    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return what each of `count` samples from `rng` says of the `task`'s conclusion, from 0 to 1."""

    def estimate(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.draw(task, count * self.m, rng).reshape(count, self.m).mean(axis=1)

    def one_draw(self, task: RatingTask) -> np.ndarray:
        """The probabilities of one draw's values, which are evenly spaced from 0 to 1."""
        single = replace(self, m=1)
        if single not in task.memory:
            draws = self.draw(task, _DRAWS, np.random.default_rng(task.seed))
            task.memory[single] = _empirical(draws).on_scale()
        return task.memory[single]

    def distribution(self, task: RatingTask) -> EstimateDistribution:
        """The distribution of one draw, convolved with itself `m` times."""
        single = self.one_draw(task)
        size = (len(single) - 1) * self.m + 1
        padded = 1 << size.bit_length()
        weights = np.fft.irfft(np.fft.rfft(single, padded) ** self.m, padded)[:size]
        return EstimateDistribution(np.arange(size) / (size - 1), np.maximum(weights, 0))


def _empirical(values: np.ndarray) -> EstimateDistribution:
    return EstimateDistribution(np.asarray(values, float), np.full(len(values), 1 / len(values)))


@dataclass(frozen=True)
class Style:
    """How a person turns an estimate into a rating. The default reports it just as it is.

    `noise` is the standard deviation, in points, added to an estimate, and `slip` that added to an answer
    seen outright. A rating is a guess with chance `lapse`, and a multiple of `rounding` unless that is 0.
    """

    noise: float = 0.0
    rounding: int = 0
    lapse: float = 0.0
    slip: float = 0.0

    def __post_init__(self) -> None:
        check_range("noise", self.noise, 0, 100)
        check_range("slip", self.slip, 0, 100)
        check_range("lapse", self.lapse, 0, 1)
        check_range("rounding", self.rounding, 0, 50, whole=True)
        if self.rounding and 100 % self.rounding:
            raise PonderError(f"rounding must divide 100, which {self.rounding} does not")

    def rate(self, process: Process, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` independent ratings from 0 to 100."""
        chance, answer = process.shortcut(task)
        estimated = rng.random(count) >= chance
        ratings = np.full(count, 100 * answer)
        if estimated.any():
            ratings[estimated] = 100 * process.estimate(task, int(estimated.sum()), rng)
        if self.noise or self.slip:
            ratings = np.clip(rng.normal(ratings, np.where(estimated, self.noise, self.slip)), 0, 100)
        if self.lapse:
            ratings = np.where(rng.random(count) < self.lapse, rng.uniform(0, 100, count), ratings)
        if self.rounding:
            # A tie goes either way, so that rounding leans neither up nor down.
            ratings = self.rounding * np.round(ratings / self.rounding + rng.uniform(-1e-9, 1e-9, count))
        return abs(ratings)  # Rounding can leave -0.


PLAIN = Style()
