"""The pictures of a pond: a step of a derivation, the rocks alone, or a heat map of the answer."""

from __future__ import annotations

import math
import struct
import zlib
from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ponder.core.derivations import Step
from ponder.core.derivations.narration import is_exactly, numeral
from ponder.core.documents.mathematics import Math
from ponder.core.documents.pictures import Markup, Picture, element, text
from ponder.core.expressions import Premise, Question, names_in, show_name
from ponder.core.expressions.questions import DERIVED_KINDS
from ponder.core.model import Spec
from ponder.core.regions import Region, as_region
from ponder.core.regions.points import as_point
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.geometry.placements import Setting, rocks_in, setting_of
from ponder.toolbox.ponds.canvas import (
    INK,
    SHORE,
    WATER,
    Canvas,
    Frame,
    Illustrated,
    Place,
    PondPicture,
    beetle_colours,
    captioned,
    frame_around,
)
from ponder.toolbox.ponds.cases import Case, RockCases
from ponder.toolbox.ponds.partial import answers_at, chosen_beetle
from ponder.toolbox.ponds.plane import Plane, plane_of

_SIZE = 420
_INLINE_SIZE = 280
_GAP = 8
_MOST_PANELS = 36
_KEY_HEIGHT = 38

# Purple through a light middle to orange, which people with any colour vision can tell apart.
_STOPS = np.array([(84, 39, 136), (153, 142, 195), (247, 244, 238), (241, 163, 64), (166, 74, 6)])
_NO_ANSWER = (150, 150, 150)
_FINEST, _COARSEST = 180, 24
_MOST_STRIPS = 100_000_000  # cells times corners


def illustration(step: Step, spec: Spec) -> str:
    """For a derivation: the SVG of a step, which is empty unless the step speaks of beetles."""
    if isinstance(step.claim, str) or step.claim.kind in DERIVED_KINDS or not rocks_in(spec):
        return ""
    if step.method == "integrate":  # it draws its own picture
        return ""
    setting = _setting(step.claim, spec)
    names = (*step.claim.premise.names(), *names_in(*step.claim.targets))
    if setting is None and not any(spec[name].kind == "point" for name in spec.ancestors(names)):
        return ""
    return _draw(step, spec, setting, None, _INLINE_SIZE, []).svg


def draw_step(step: Step, spec: Spec, frame: Frame | None = None) -> Picture:
    """A picture that stands alone, with the question and its answer below."""
    heading = str(step.claim)
    if not isinstance(step.value, Mapping):
        number = numeral(step.value)
        heading += f" {'=' if step.kind == 'exact' and is_exactly(step.value, number) else '≈'} {number}"
    return _draw(step, spec, _setting(step.question, spec), frame, _SIZE, [heading])


def _setting(question: Question, spec: Spec) -> Setting | None:
    if question.kind in DERIVED_KINDS:
        return None
    with suppress(NotApplicable):
        setting = setting_of(question, spec)
        return setting if setting.homes else None
    return None


def _pond(rocks: Collection[Region], frame: Frame | None, size: float) -> Canvas:
    canvas = Canvas(frame or frame_around(rocks), size)
    for rock in rocks:
        canvas.rock(rock)
    return canvas


def _scene(setting: Setting, spec: Spec, frame: Frame | None, size: float) -> PondPicture:
    canvas = _pond(dict.fromkeys(setting.homes.values()), frame, size)
    return PondPicture(canvas, setting, beetle_colours(v.name for v in spec.variables if v.kind == "point"))


def _draw(
    step: Step, spec: Spec, setting: Setting | None, frame: Frame | None, size: float, heading: list[str]
) -> Picture:
    if setting is None:
        return draw_rocks(spec, frame, size, heading)
    if isinstance(step.rule, RockCases) and not frame and len(step.rule.cases) <= _MOST_PANELS:
        return _case_panels(step.rule.answered(step), spec, setting, heading)
    scene = _scene(setting, spec, frame, size)
    with suppress(NotApplicable):
        if len({*setting.homes.values(), *setting.rocks.values()}) > 1:
            scene.tint(setting.rocks)
    if isinstance(step.rule, Illustrated):
        heading = heading + step.rule.mark(scene)
    else:
        scene.beetles(scene.example())
    scene.beetles(setting.places)
    return scene.canvas.picture([] if frame else heading)


def _case_panels(
    cases: list[tuple[Case, Math | None]], spec: Spec, setting: Setting, heading: list[str]
) -> Picture:
    panels = []
    columns = math.ceil(math.sqrt(len(cases))) if len(cases) > 3 else len(cases)
    for number, (case, answer) in enumerate(cases, 1):
        scene = _scene(setting, spec, None, max(_SIZE / max(columns, 2), 130))
        scene.tint(case.pieces)
        scene.beetles(scene.example(case.pieces) | setting.places)
        caption = [f"{number}: weight {numeral(case.weight)}", f"answer {answer}" if answer else "ruled out"]
        panels.append(scene.canvas.picture(caption))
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


def draw_rock(
    rock: Region, *, frame: Frame | None = None, beetles: Mapping[str, Place] | None = None, size: float = 360
) -> Picture:
    """Water and rock within `frame` (west, south, east, north), with any beetles at their places."""
    rock = as_region(rock)
    canvas = Canvas(frame or frame_around([rock]), size)
    canvas.rock(rock, role="rock")
    places = beetles or {}
    for name, colour in beetle_colours(places).items():
        canvas.beetle(as_point(places[name]), colour)
    return canvas.picture()


def draw_rocks(
    spec: Spec, frame: Frame | None = None, size: float = _SIZE, caption: Sequence[str] = ()
) -> Picture:
    """Every rock that a beetle may be on, side by side unless they must share a frame."""
    rocks = rocks_in(spec)[:_MOST_PANELS]
    if frame or len(rocks) == 1:
        return _pond(rocks, frame, size).picture(() if frame else caption)
    names = {value: name for name, value in spec.constants.items() if isinstance(value, Region)}
    columns = math.ceil(math.sqrt(len(rocks)))
    frame, size = frame_around(rocks), max(size / columns, 130)
    panels = [_pond([rock], frame, size).picture([names.get(rock, "")]) for rock in rocks]
    return _tiled(panels, columns, caption)


def draw_heat(question: Question, spec: Spec, frame: Frame | None = None) -> Picture:
    """The answer by the place of the ground beetle, or of the beetle whose place the premise gives."""
    try:
        setting = setting_of(question, spec)
        plane = plane_of(replace(setting, places={}))
        known = chosen_beetle(plane, [name for name in setting.places if name in plane.beetles][-1:])
        scene = _scene(setting, spec, frame, _SIZE)
        _paint_heat(scene.canvas, plane, known)
    except NotApplicable as reason:
        raise QuestionError(f"there is no heat map of this question: {reason.message}") from None
    scene.beetles(setting.places)
    if frame:
        return scene.canvas.picture()
    asked = Question("probability", (setting.conclusion,), Premise(setting.findings))
    return scene.canvas.picture(
        [str(asked), f"by the place of {show_name(known)}"], _heat_key(scene.canvas), _KEY_HEIGHT
    )


def _colours(values: np.ndarray) -> np.ndarray:
    shades = [np.interp(values, np.linspace(0, 1, len(_STOPS)), channel) for channel in _STOPS.T]
    return (
        np.where(np.isnan(values)[..., None], _NO_ANSWER, np.stack(shades, axis=-1)).round().astype(np.uint8)
    )


def _image(values: np.ndarray, **placement: float) -> Markup:
    """A grid of values as an embedded PNG, which viewers smooth as they enlarge it."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in _colours(values)))
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    return element(
        "image",
        href=f"data:image/png;base64,{b64encode(png).decode()}",
        preserveAspectRatio="none",
        **placement,
    )


def _paint_heat(canvas: Canvas, plane: Plane, known: str) -> None:
    """Colour the bounds of the known beetle's rock, and flood all that is not that rock."""
    rock = plane.setting.rocks[known]
    corners = max(each.corners for each in plane.setting.rocks.values())
    cells = int(np.clip(np.sqrt(_MOST_STRIPS / corners), _COARSEST, _FINEST))
    west, south, east, north = rock.bounds
    steps = (np.arange(cells) + 0.5) / cells
    places = np.stack(
        np.meshgrid(float(west) + steps * rock.extent[0], float(north) - steps * rock.extent[1]), axis=-1
    )
    values = answers_at(plane, known, places.reshape(-1, 2)).reshape(cells, cells)
    (left, top), (right, bottom) = canvas.pixel((west, north)), canvas.pixel((east, south))
    canvas.marks.append(_image(values, x=left, y=top, width=right - left, height=bottom - top))
    flood = f"M0 0H{canvas.width:.2f}V{canvas.height:.2f}H0Z{canvas.path(rock)}"
    canvas.add("path", d=flood, fill=WATER, fill_rule="evenodd")
    for each in dict.fromkeys(plane.setting.homes.values()):
        canvas.rock(each, fill="none", stroke=SHORE)


def _heat_key(canvas: Canvas) -> list[Markup]:
    left, width, top = canvas.width * 0.2, canvas.width * 0.6, canvas.height + 10
    ticks = ((0, "0"), (0.25, "1/4"), (0.5, "1/2"), (0.75, "3/4"), (1, "1"))
    return [
        _image(np.linspace(0, 1, 64)[None], x=left, y=top, width=width, height=10),
        element("rect", x=left, y=top, width=width, height=10, fill="none", stroke=SHORE, stroke_width=0.6),
        *(
            text(words, left + width * share, top + 24, text_anchor="middle", fill=INK, font_size=11)
            for share, words in ticks
        ),
    ]
