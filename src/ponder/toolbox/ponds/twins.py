"""The twin proof: every placing that supports the conclusion has a twin that refutes it."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ponder.core.derivations import Step, write_number
from ponder.core.expressions import Point, Question
from ponder.core.regions import Region
from ponder.errors import NotApplicable
from ponder.inference.geometry.placements import setting_of
from ponder.inference.seeds import generator
from ponder.toolbox.moves import Context, Move
from ponder.toolbox.ponds.plane import plane_of
from ponder.toolbox.ponds.symmetry import PointArgument, argue

_TRIES = 400
_NUDGES = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])

Placing = dict[str, Point]


def propose(goal: Question, context: Context) -> Iterator[Move]:
    if not context.forced:
        raise NotApplicable("symmetry gives the same proof without an example")
    argument = argue(plane_of(setting_of(goal, context.spec)))
    if len(argument.images) > 1:
        raise NotApplicable(f"placings come in sets of {len(argument.images) + 1} here, not in pairs")
    placing = _example(argument)
    twin = _twin(argument, placing)
    written = (
        {name: list(map(write_number, place)) for name, place in each.items()} for each in (placing, twin)
    )
    witness = argument.witness() | dict(zip(("placing", "twin"), written))
    shown = {"argument": argument, "placing": placing, "twin": twin}
    yield Move(
        "twins.beetles",
        3,
        work=lambda: Step("twins.beetles", goal, Fraction(1, 2), witness=witness, shown=shown),
    )


def _twin(argument: PointArgument, placing: Placing) -> Placing:
    motion, swap = argument.images[0]
    moved = [motion.apply(place, argument.centre) for place in placing.values()]
    return dict(zip(placing, moved[::-1] if swap else moved))


def _supports(argument: PointArgument, placing: Placing) -> bool:
    plane = argument.plane
    (x, y), *other = placing.values()
    point = (x - other[0][0], y - other[0][1]) if other else (x, y)
    on_rock = all(plane.setting.rocks[name].contains(place) for name, place in placing.items())
    return on_rock and all(line.at(point) for line in plane.lines) and bool(plane.verdict_at(point))


def inland(rock: Region, places: np.ndarray, size: float) -> np.ndarray:
    """Whether a beetle drawn at each place, in a picture of something `size` across, has its feet dry."""
    return np.asarray(rock.contains_many(places[:, None] + size / 22 * _NUDGES).all(axis=1))


def _example(argument: PointArgument) -> Placing:
    """A placing that is easy to read and to see: short decimals, clear of the shore and of its twin."""
    names, rng = argument.plane.beetles, generator()
    rocks = [argument.plane.setting.rocks[name] for name in names]
    size = max(max(rock.extent) for rock in rocks)
    drawn = np.stack([rock.sample(_TRIES, rng) for rock in rocks], axis=1)
    dry = np.sum([inland(rock, drawn[:, index], size) for index, rock in enumerate(rocks)], axis=0)
    centre, motion = np.array(argument.centre, dtype=float), argument.images[0].motion
    marks = np.concatenate([drawn - centre, (drawn - centre) @ np.array(motion[1:]).reshape(2, 2).T], axis=1)
    gaps = np.linalg.norm(marks[:, :, None] - marks[:, None], axis=-1)
    clearance = np.where(gaps > 0, gaps, np.inf).min(axis=(1, 2))
    coarsest = -int(np.floor(np.log10(size / 20)))
    for places in drawn[np.lexsort((-clearance, -dry))].tolist():
        for digits in (coarsest, coarsest + 1, coarsest + 3, coarsest + 16):
            placing: Placing = {
                name: (round(Fraction(x), digits), round(Fraction(y), digits))
                for name, (x, y) in zip(names, places)
            }
            if _supports(argument, placing):
                return placing
    raise NotApplicable("no placing that meets the premise turned up to serve as the example")
