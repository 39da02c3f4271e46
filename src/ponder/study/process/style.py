"""How an estimate becomes a rating: noise, clipping, rounding and lapses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ponder.errors import PonderError
from ponder.study.arguments import check_range
from ponder.study.process.base import Process
from ponder.study.process.tasks import Task


@dataclass(frozen=True)
class Style:
    """The default reports an estimate just as it is.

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

    def rate(self, process: Process, task: Task, count: int, rng: np.random.Generator) -> np.ndarray:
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
