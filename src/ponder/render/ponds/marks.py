"""What each method adds to the picture of a pond. Each function draws, and returns lines for the caption."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ponder.core.derivations import Step
from ponder.core.expressions.columns import evaluate_columns
from ponder.core.regions import Region
from ponder.errors import NotApplicable
from ponder.inference.geometry.atoms import PointTest
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.placements import Setting
from ponder.render.numbers import show_number
from ponder.render.ponds.narration import action
from ponder.toolbox.ponds.canvas import AXIS, INK, PAPER, SHORE, Canvas
from ponder.toolbox.ponds.symmetry import PointArgument
from ponder.toolbox.ponds.twins import inland

_SHOWN_PAIRS, _SHOWN_PLACES = 30, 150
_TRIES = 300


class PondPicture(NamedTuple):
    canvas: Canvas
    setting: Setting
    colours: dict[str, str]

    def beetles(self, places: Mapping[str, Any], ghost: bool = False) -> None:
        for name, place in places.items():
            self.canvas.beetle(place, self.colours[name], ghost)

    def tint(self, pieces: Mapping[str, Region]) -> None:
        """Show where each beetle can be, in its own colour; where both can, the rock is only made darker."""
        for piece in dict.fromkeys(pieces.values()):
            owners = [name for name, own in pieces.items() if own == piece]
            self.canvas.rock(piece, self.colours[owners[0]] if len(owners) == 1 else SHORE, opacity=0.45)


def example(setting: Setting, rocks: Mapping[str, Region]) -> dict[str, Any]:
    """One placing to look at: if it can be, true to the question, with the beetles inland and apart."""
    rng = np.random.default_rng(0)
    columns = {name: rock.sample(_TRIES, rng) for name, rock in rocks.items()}
    size = max((max(rock.extent) for rock in setting.homes.values()), default=1)
    score = sum((inland(rock, columns[name], size) for name, rock in rocks.items()), np.zeros(_TRIES))
    for one, other in combinations(columns.values(), 2):
        score = score + np.minimum(np.abs(one - other).min(axis=1) / size, 0.15)
    known = {
        name: np.full((_TRIES, 2), np.array(place, dtype=float)) for name, place in setting.places.items()
    }
    meets = (evaluate_columns(part, columns | known) for part in (setting.premise, setting.conclusion))
    best = np.argmax(score + sum(weight * truths for weight, truths in zip((10, 0.5), meets)))
    return {name: column[best] for name, column in columns.items()}


def _rocks(setting: Setting) -> dict[str, Region]:
    with suppress(NotApplicable):
        return setting.rocks
    return {name: setting.homes[name] for name in setting.free}


def plain(scene: PondPicture, step: Step) -> list[str]:
    if "worlds" in step.shown:
        return _complete_samples(scene, step)
    scene.beetles(example(scene.setting, _rocks(scene.setting)))
    return []


def _axes(canvas: Canvas, argument: PointArgument) -> None:
    x, y = argument.centre
    for motion, _ in argument.images:
        if motion.is_mirror:
            a, b = (1 - motion.a, -motion.b) if motion.a != 1 else (0, 1)
            canvas.line(Line(a, b, -a * x - b * y), AXIS, 1.8)
        elif motion.name:
            canvas.turn(argument.centre, 180 if motion.a else 90 * motion.c)


def _symmetry(scene: PondPicture, step: Step) -> list[str]:
    argument: PointArgument = step.shown["argument"]
    _axes(scene.canvas, argument)
    scene.beetles(example(scene.setting, scene.setting.rocks))
    return [f"Nothing changes on {action(argument, argument.images[0])}."] * (len(argument.images) == 1)


def _twins(scene: PondPicture, step: Step) -> list[str]:
    argument, placing, twin = (step.shown[key] for key in ("argument", "placing", "twin"))
    _axes(scene.canvas, argument)
    for places, dashes in ((twin, "2 3"), (placing, None)):
        if len(places) == 2:
            scene.canvas.link(*places.values(), stroke_dasharray=dashes)
        scene.beetles(places, ghost=places is twin)
    return ["The solid beetles meet the conclusion; their hollow twins do not."]


def _other_axis(scene: PondPicture, step: Step) -> list[str]:
    """Each beetle's shadow on the axis that matters."""
    canvas, across = scene.canvas, step.witness["axis"] == "x"
    places = example(scene.setting, scene.setting.rocks)
    west, south = (min(rock.bounds[side] for rock in scene.setting.homes.values()) for side in (0, 1))
    edge = (south if across else west) - Fraction(12 / canvas.scale)
    canvas.line(Line(0, 1, -edge) if across else Line(1, 0, -edge), AXIS, 1.8)
    for name, (x, y) in (places | scene.setting.places).items():
        shadow = (x, edge) if across else (edge, y)
        canvas.link((x, y), shadow, stroke_dasharray="2 3")
        canvas.dot(shadow, scene.colours[name], 4.5)
    scene.beetles(places)
    return [f"Only {step.witness['axis']} matters."]


def _areas(scene: PondPicture, step: Step) -> list[str]:
    setting, (name,) = scene.setting, scene.setting.free
    for findings, upright in ((setting.findings, True), ((*setting.findings, setting.conclusion), False)):
        with suppress(NotApplicable):
            scene.canvas.hatch(setting.confined(name, findings), upright)
    for test in setting.tests.values():
        if isinstance(test, PointTest) and isinstance(test.against, Line):
            scene.canvas.line(test.against)
    both, premise = map(show_number, step.shown["areas"])
    return [
        f"Vertical lines: the premise, area {premise}.",
        f"Horizontal lines: the conclusion too, area {both}.",
    ]


def _cases(scene: PondPicture, step: Step) -> list[str]:
    """All the pieces in one picture."""
    for piece in dict.fromkeys(piece for case in step.shown["cases"] for piece in case.pieces.values()):
        scene.canvas.rock(piece, "none", INK)
    return plain(scene, step)


def _partial_samples(scene: PondPicture, step: Step) -> list[str]:
    name, places = step.shown["beetle"], step.shown["places"][:_SHOWN_PLACES]
    for place in places.tolist():
        scene.canvas.dot(place, scene.colours[name], stroke=INK)
    return [f"{_some(len(places), step.shown['count'])} places of {name}, drawn given the premise."]


def _complete_samples(scene: PondPicture, step: Step) -> list[str]:
    worlds = step.shown["worlds"]
    names = [name for name in scene.setting.free if name in worlds]
    outcomes: Sequence[Any] = step.shown["outcomes"][: _SHOWN_PAIRS if len(names) > 1 else _SHOWN_PLACES]
    for index, outcome in enumerate(outcomes):
        places = [worlds[name][index] for name in names]
        for other in places[1:]:
            scene.canvas.link(
                places[0], other, stroke_opacity=0.6, stroke_dasharray=None if outcome else "2 3"
            )
        for name, place in zip(names, places):
            colour = scene.colours[name]
            scene.canvas.dot(place, colour if outcome else PAPER, stroke=INK if outcome else colour)
    return [
        f"{_some(len(outcomes), step.witness['tally']['samples'])} samples; solid ones meet the conclusion."
    ]


def _some(shown: int, count: int) -> str:
    return f"The first {shown} of {count:,}" if shown < count else f"All {count}"


MARKS: dict[str, Callable[[PondPicture, Step], list[str]]] = {
    "sample-partial.beetle": _partial_samples,
    "twins.beetles": _twins,
    "symmetry.rock": _symmetry,
    "symmetry.directions": _symmetry,
    "ignore.axis": _other_axis,
    "ratio.areas": _areas,
    "cases.rocks": _cases,
}
