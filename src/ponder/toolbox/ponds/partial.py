"""Partial sampling: draw one beetle given the premise, and apply the ratio rule to the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.estimates import tally
from ponder.core.documents.labels import counted
from ponder.core.expressions import Const, Intervention, Premise, Question, names_in, show_name
from ponder.core.model import Draw, Spec, Variable
from ponder.core.numbers.number_types import FLOATS
from ponder.errors import NotApplicable, TooLarge, listing
from ponder.inference.geometry.chances import from_quadrants
from ponder.inference.geometry.compass import quadrant_areas
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.placements import setting_of
from ponder.inference.geometry.quadrants import Quadrants
from ponder.inference.sampling.forward import ForwardSampler
from ponder.inference.sampling.sampler import accepted
from ponder.limits import MAX_POINT_DRAWS, MAX_STRIPS
from ponder.toolbox.estimates import SampleRule
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.ponds.canvas import PondPicture
from ponder.toolbox.ponds.plane import Plane, plane_of

if TYPE_CHECKING:
    from ponder.inference.solver import Solver

DEFAULT_SAMPLES = 1000
_BATCH = 500_000
_SHOWN_PLACES, _SHOWN_ANSWERS = 150, 5


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    setting = setting_of(goal, context.spec)
    if not context.possible(goal.premise):
        context.solver.refuse(goal.premise)
    plane = plane_of(setting)
    drawn = chosen_beetle(plane, context.on)

    def sample() -> Step:
        places = draw_given_premise(plane, drawn, context.samples or DEFAULT_SAMPLES, context.rng)
        outcomes = answers_at(plane, drawn, places, sampled=True)
        first = places[:_SHOWN_PLACES], outcomes[:_SHOWN_ANSWERS]
        return SampledBeetle(tally(outcomes), "forward", drawn, *first).conclude(goal)

    yield Finish(sample, effort=10)


@dataclass
class SampledBeetle(SampleRule):
    """P(A | E) ≈ the mean of P(A | E, place), over places of one beetle that are drawn given E."""

    name = "sample-partial.beetle"
    beetle: str
    places: np.ndarray  # the first few
    answers: np.ndarray

    def narrate(self, step: Step, spec: Spec) -> Narration:
        count = self.weakest.samples
        first = listing(f"{answer:.3f}" for answer in self.answers) + ", ..." * (count > _SHOWN_ANSWERS)
        return Narration(
            "Sample partial models",
            f"Draw {counted(count, 'place')} for {show_name(self.beetle)}, given the premise. At each, the "
            f"ratio of areas gives the answer over all places of the other beetle ({first}). "
            "Take their mean.",
        )

    def mark(self, pond: PondPicture) -> list[str]:
        for place in self.places.tolist():
            pond.sample({self.beetle: place})
        some = pond.some(len(self.places), self.weakest.samples)
        return [f"{some} places of {self.beetle}, drawn given the premise."]


def partial_outcomes(
    solver: Solver, question: Question, on: tuple[str, ...], count: int, rng: np.random.Generator
) -> np.ndarray | None:
    """P(conclusion | premise, the drawn beetle) for `count` draws, or None if this is no such question."""
    try:
        plane = plane_of(setting_of(question, solver.spec))
        drawn = chosen_beetle(plane, on)
        return answers_at(plane, drawn, draw_given_premise(plane, drawn, count, rng), sampled=True)
    except NotApplicable:
        return None


def chosen_beetle(plane: Plane, on: Sequence[str] = ()) -> str:
    """Unless one is named, the ground: the beetle that the other is said to be north of."""
    if len(plane.beetles) != 2:
        raise NotApplicable("it needs two beetles whose places are not known")
    if not on:
        named = names_in(plane.setting.premise, plane.setting.conclusion)
        return [name for name in named if name in plane.beetles][-1]
    if len(on) != 1 or on[0] not in plane.beetles:
        raise NotApplicable(f"it draws one beetle, {' or '.join(plane.beetles)}")
    return on[0]


def draw_given_premise(plane: Plane, drawn: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """Both beetles are drawn until the premise holds, and one is kept."""
    setting = plane.setting
    chance = float(sum(setting.chances(FLOATS)))
    if count > chance * MAX_POINT_DRAWS:
        raise NotApplicable(f"the premise has probability {chance:.2g}, too little for {count:,} samples")
    if count * max(rock.corners for rock in setting.rocks.values()) > MAX_STRIPS:
        raise TooLarge(f"{count:,} partial samples are too many for a rock with so many corners")
    rocks = setting.homes | setting.rocks
    spec = Spec(tuple(Variable(name, (), Draw("point", (Const(rocks[name]),)), "point") for name in rocks))
    premise = Premise(setting.relations, (), tuple(starmap(Intervention, setting.places.items())))
    batches = accepted(ForwardSampler(spec, premise, [drawn]), chance, count, _BATCH, rng)
    kept, missing = [np.empty((0, 2))], count
    while missing:
        worlds, rows = next(batches)
        kept.append(worlds[drawn][rows[:missing]])
        missing -= len(kept[-1])
    return np.concatenate(kept)


def answers_at(plane: Plane, known: str, places: np.ndarray, sampled: bool = False) -> np.ndarray:
    """P(conclusion | premise) with one beetle at each place; NaN where the premise leaves the other no rock.

    At a `sampled` place the premise is possible, even if rounding leaves it no area.
    """
    way = 1 if known == plane.beetles[1] else -1
    rock = plane.setting.rocks[plane.beetles[way < 0]]

    def quadrants(first: Line, second: Line) -> Quadrants:
        apex = places + way * np.array(first.meet(second), dtype=float)
        areas = quadrant_areas(rock, apex, *((way * line.a, way * line.b) for line in (first, second)))
        return Quadrants([list(row) for row in areas.transpose(1, 2, 0) / float(rock.area)], 0)

    sums: dict[bool | None, np.ndarray | int] = dict.fromkeys((True, False, None), 0)
    for sides, chance in from_quadrants(plane.lines, quadrants)[0].items():
        sums[plane.verdict(sides)] += np.where(chance > 1e-14, chance, 0)
    premise = np.broadcast_to(sums[True] + sums[False], len(places))
    return np.divide(
        sums[True], premise, out=np.full(len(places), 0.5 if sampled else np.nan), where=premise > 0
    )
