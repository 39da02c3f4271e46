"""The twin proof: every placing that supports the conclusion has a twin that refutes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.documents.blocks import Grid
from ponder.core.documents.mathematics import Phrase
from ponder.core.expressions import Point, Question, show_name
from ponder.core.model import Spec
from ponder.core.regions.points import where
from ponder.errors import NotApplicable
from ponder.inference.geometry.placements import setting_of
from ponder.inference.seeds import generator
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.ponds.canvas import PondPicture, inland
from ponder.toolbox.ponds.plane import plane_of
from ponder.toolbox.ponds.symmetry import RockSymmetry, argue

_TRIES = 400

Placing = dict[str, Point]


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    if not context.forced:
        raise NotApplicable("symmetry gives the same proof without an example")
    argument = argue(plane_of(setting_of(goal, context.spec)))
    if len(argument.images) > 1:
        raise NotApplicable(f"placings come in sets of {len(argument.images) + 1} here, not in pairs")
    placing = _example(argument)
    rule = TwinPlacings(argument, placing, _twin(argument, placing))
    yield Finish(lambda: Step(rule, goal, Fraction(1, 2)), effort=3)


@dataclass
class TwinPlacings(Rule):
    """P(A | E) = 1/2, where a symmetry pairs the placings of A and E with those of not A and E."""

    name = "twins.beetles"
    symmetry: RockSymmetry
    placing: Placing
    twin: Placing

    def witness(self) -> Witness:
        placing, twin = ({n: list(map(write_number, p[n])) for n in p} for p in (self.placing, self.twin))
        return {**self.symmetry.witness(), "placing": placing, "twin": twin}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        start = "Take any placing that meets the premise and the conclusion, such as the one below. "
        end = " Twins are equally likely, so those for and against cancel out."
        conclusion = Phrase(str(self.symmetry.plane.setting.conclusion))
        placing, twin = (map(where, each.values()) for each in (self.placing, self.twin))
        rows = [["placing", *placing, "yes"], ["twin", *twin, "no"]]
        grid = Grid(["", *map(show_name, self.placing), conclusion], rows)
        return Narration("Twins", (start, self.symmetry.pairing(), end), grid)

    def mark(self, pond: PondPicture) -> list[str]:
        self.symmetry.mark_axes(pond)
        for places, dashes in ((self.twin, "2 3"), (self.placing, None)):
            if len(places) == 2:
                one, other = places.values()
                pond.canvas.link(one, other, stroke_dasharray=dashes)
            pond.beetles(places, ghost=places is self.twin)
        return ["The solid beetles meet the conclusion; their hollow twins do not."]


def _twin(argument: RockSymmetry, placing: Placing) -> Placing:
    motion, swap = argument.images[0]
    moved = [motion.apply(place, argument.centre) for place in placing.values()]
    return dict(zip(placing, moved[::-1] if swap else moved))


def _supports(argument: RockSymmetry, placing: Placing) -> bool:
    plane = argument.plane
    (x, y), *other = placing.values()
    point = (x - other[0][0], y - other[0][1]) if other else (x, y)
    on_rock = all(plane.setting.rocks[name].contains(place) for name, place in placing.items())
    return on_rock and all(line.at(point) for line in plane.lines) and bool(plane.verdict_at(point))


def _example(argument: RockSymmetry) -> Placing:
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
