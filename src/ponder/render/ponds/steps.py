"""The picture of a step on a pond, and of a pond alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ponder.core.derivations import Step
from ponder.core.documents.pictures import Markup, Picture, element
from ponder.core.expressions import Premise, Question, names_in, show_name
from ponder.core.model import Spec
from ponder.core.regions import Region
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.geometry.placements import Setting, rocks_in, setting_of
from ponder.render.numbers import is_shown_exactly, show_number
from ponder.render.ponds.heat import KEY_HEIGHT, heat_key, paint_heat
from ponder.render.ponds.marks import MARKS, PondPicture, example, plain
from ponder.toolbox.ponds.canvas import Canvas, Frame, beetle_colours, captioned, frame_around
from ponder.toolbox.ponds.partial import chosen_beetle
from ponder.toolbox.ponds.plane import plane_of

SIZE = 420
_INLINE_SIZE = 280
_GAP = 8
_MOST_PANELS = 36


def picture(step: Step, spec: Spec) -> str | None:
    """For a derivation: the SVG of a step that speaks of beetles."""
    if isinstance(step.claim, str) or not rocks_in(spec):
        return None
    setting = _setting(step.claim, spec)
    names = (*step.claim.premise.names(), *names_in(*step.claim.targets))
    if setting is None and not any(spec[name].kind == "point" for name in spec.ancestors(names)):
        return None
    return _draw(step, spec, setting, None, _INLINE_SIZE, []).svg


def draw_step(step: Step, spec: Spec, frame: Frame | None = None) -> Picture:
    """A picture that stands alone, with the question and its answer below."""
    assert not isinstance(step.claim, str)
    heading = str(step.claim)
    if not isinstance(step.value, dict):
        number = show_number(step.value)
        heading += (
            f" {'=' if step.kind == 'exact' and is_shown_exactly(step.value, number) else '≈'} {number}"
        )
    return _draw(step, spec, _setting(step.claim, spec), frame, SIZE, [heading])


def _setting(question: Question, spec: Spec) -> Setting | None:
    with suppress(NotApplicable):
        setting = setting_of(question, spec)
        return setting if setting.homes else None
    return None


def _scene(setting: Setting, spec: Spec, frame: Frame | None, size: float) -> PondPicture:
    canvas = Canvas(frame or frame_around(setting.homes.values()), size)
    for rock in dict.fromkeys(setting.homes.values()):
        canvas.rock(rock)
    return PondPicture(canvas, setting, beetle_colours(v.name for v in spec.variables if v.kind == "point"))


def _draw(
    step: Step, spec: Spec, setting: Setting | None, frame: Frame | None, size: float, heading: list[str]
) -> Picture:
    if setting is None:
        return draw_rocks(spec, frame, size, heading)
    if step.rule == "cases.rocks" and not frame and len(step.shown["cases"]) <= _MOST_PANELS:
        return _case_panels(step, spec, setting, heading)
    scene = _scene(setting, spec, frame, size)
    with suppress(NotApplicable):
        if len({*setting.homes.values(), *setting.rocks.values()}) > 1:
            scene.tint(setting.rocks)
    caption = MARKS.get(step.rule, plain)(scene, step)
    scene.beetles(setting.places)
    return scene.canvas.picture([] if frame else heading + caption)


def _case_panels(step: Step, spec: Spec, setting: Setting, heading: list[str]) -> Picture:
    cases, answers, panels = step.shown["cases"], iter(step.uses), []
    columns = math.ceil(math.sqrt(len(cases))) if len(cases) > 3 else len(cases)
    for number, case in enumerate(cases, 1):
        scene = _scene(setting, spec, None, max(SIZE / max(columns, 2), 130))
        scene.tint(case.pieces)
        scene.beetles(example(setting, setting.rocks | case.pieces) | setting.places)
        answer = f"answer {show_number(next(answers).value)}" if case.weight else "ruled out"
        panels.append(scene.canvas.picture([f"{number}: weight {show_number(case.weight)}", answer]))
    return _tiled(panels, columns, heading)


def _tiled(panels: Sequence[Picture], columns: int, caption: Sequence[str]) -> Picture:
    width, height = (max(sides) + _GAP for sides in zip(*(panel.size for panel in panels)))
    tiles = [
        element(
            "g",
            Markup(panel.svg),
            transform=f"translate({index % columns * width:.1f} {index // columns * height:.1f})",
        )
        for index, panel in enumerate(panels)
    ]
    return captioned(columns * width - _GAP, math.ceil(len(panels) / columns) * height - _GAP, tiles, caption)


def draw_rocks(
    spec: Spec, frame: Frame | None = None, size: float = SIZE, caption: Sequence[str] = ()
) -> Picture:
    """Every rock that a beetle may be on, side by side unless they must share a frame."""
    rocks = rocks_in(spec)[:_MOST_PANELS]
    if frame or len(rocks) == 1:
        canvas = Canvas(frame or frame_around(rocks), size)
        for rock in rocks:
            canvas.rock(rock)
        return canvas.picture(() if frame else caption)
    names = {value: name for name, value in spec.constants.items() if isinstance(value, Region)}
    columns = math.ceil(math.sqrt(len(rocks)))
    panels = []
    for rock in rocks:
        canvas = Canvas(frame_around(rocks), max(size / columns, 130))
        canvas.rock(rock)
        panels.append(canvas.picture([names.get(rock, "")]))
    return _tiled(panels, columns, caption)


def draw_heat(question: Question, spec: Spec, frame: Frame | None = None) -> Picture:
    """The answer by the place of the ground beetle, or of the beetle whose place the premise gives."""
    try:
        setting = setting_of(question, spec)
        plane = plane_of(replace(setting, places={}))
        known = chosen_beetle(plane, [name for name in setting.places if name in plane.beetles][-1:])
        scene = _scene(setting, spec, frame, SIZE)
        paint_heat(scene.canvas, plane, known)
    except NotApplicable as reason:
        raise QuestionError(f"there is no heat map of this question: {reason.message}") from None
    scene.beetles(setting.places)
    if frame:
        return scene.canvas.picture()
    asked = Question("probability", (setting.conclusion,), Premise(setting.findings))
    return scene.canvas.picture(
        [str(asked), f"by the place of {show_name(known)}"], heat_key(scene.canvas), KEY_HEIGHT
    )
