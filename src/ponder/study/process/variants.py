"""The other ways of sampling a pond that the paper discusses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ponder.limits import MAX_PREFERENCE
from ponder.study.design.ponds import COMPASS
from ponder.study.process.base import Grid, Sampler, check_range
from ponder.study.process.samplers import CompleteSampling
from ponder.study.process.tasks import PondTask, RatingTask, by_rejection


@dataclass(frozen=True)
class PriorSampling(Sampler):
    """Partial sampling from the wrong distribution: P(gold), with no regard to the premise."""

    name = "prior"

    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        pond = task.as_pond(self.name)
        return pond.ratio(pond.rock.sample(count, rng))


@dataclass(frozen=True)
class FigureSampling(Sampler):
    """Partial sampling of the blue beetle, which is the premise's figure, in place of the gold."""

    name = "figure"

    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        pond = task.as_pond(self.name)
        blue, _ = pond.sample_pairs(count, rng)
        return pond.ratio(blue, known="blue")


@dataclass(frozen=True)
class LeftSampling(Sampler):
    """Complete sampling in which blue is e^`strength` times as likely at the far left as the far right."""

    m: int = 8
    strength: float = 2.0

    name = "left"
    side: ClassVar[str] = "west"
    grid: ClassVar[Grid] = {**CompleteSampling.grid, "strength": (1.0, 2.0, 4.0)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("strength", self.strength, 0, MAX_PREFERENCE)

    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        pond = task.as_pond(self.name)
        far, near = sorted(np.array(pond.rock.bounds, float).reshape(2, 2) @ COMPASS[self.side])

        def survivors(tries: int) -> np.ndarray:
            blue, gold = pond.sample_pairs(tries, rng)
            remoteness = (near - blue @ COMPASS[self.side]) / (near - far)
            kept = rng.random(tries) < np.exp(-self.strength * remoteness)
            return pond.concludes(blue, gold)[kept]

        return by_rejection(count, survivors)


@dataclass(frozen=True)
class TopSampling(LeftSampling):
    """Complete sampling in which blue is e^`strength` times as likely at the top as at the bottom."""

    name = "top"
    side = "north"


@dataclass(frozen=True)
class AxisSampling(Sampler):
    """Partial sampling that, with chance `preference`, puts gold on a mirror's axis, if any is on rock."""

    preference: float = 0.8

    name = "axis"
    grid: ClassVar[Grid] = {**Sampler.grid, "preference": (0.5, 0.8, 1.0)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("preference", self.preference, 0, 1)

    def draw(self, task: RatingTask, count: int, rng: np.random.Generator) -> np.ndarray:
        pond = task.as_pond(self.name)
        _, gold = pond.sample_pairs(count, rng)
        if len(stretches := _rock_on_axes(pond)):
            moved = rng.random(count) < self.preference
            gold[moved] = by_rejection(int(moved.sum()), lambda tries: _on_axes(pond, stretches, tries, rng))
        return pond.ratio(gold)


def _rock_on_axes(task: PondTask) -> np.ndarray:
    """The stretches of the mirrors' axes that are rock, as (stretch, end, coordinate)."""
    import shapely

    if "axes" not in task.memory:
        symmetries = task.pond.symmetries
        (x, y), (west, south, east, north) = map(float, symmetries.centre), map(float, task.rock.bounds)
        axes = [[(x, south), (x, north)]] * symmetries.vertical_mirror
        axes += [[(west, y), (east, y)]] * symmetries.horizontal_mirror
        rock = shapely.from_wkt(task.rock.wkt)
        parts = shapely.get_parts([rock.intersection(shapely.LineString(axis)) for axis in axes])
        task.memory["axes"] = np.array(
            [shapely.get_coordinates(part)[[0, -1]] for part in parts if part.length]
        )
    return task.memory["axes"]


def _on_axes(task: PondTask, stretches: np.ndarray, tries: int, rng: np.random.Generator) -> np.ndarray:
    """Even draws along the stretches, kept where a blue beetle drawn anywhere makes the premise true."""
    start, step = stretches[:, 0], stretches[:, 1] - stretches[:, 0]
    lengths = np.hypot(*step.T)
    chosen = rng.choice(len(lengths), tries, p=lengths / lengths.sum())
    gold = start[chosen] + rng.random((tries, 1)) * step[chosen]
    return gold[(task.rock.sample(tries, rng) - gold) @ COMPASS[task.pair.premise] > 0]
