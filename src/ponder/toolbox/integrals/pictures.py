"""The picture of an integral: a region of the plane, stretches of a line, or the area under a curve."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ponder.core.derivations.narration import decimal, phrase
from ponder.core.documents.blocks import Figure
from ponder.core.documents.pictures import Markup, document, element, shortened, text, text_width
from ponder.errors import PonderError
from ponder.inference.continuous.closed_forms.antiderivatives import Limit
from ponder.inference.continuous.closed_forms.cylinders import Cell, Decomposition, height
from ponder.inference.continuous.closed_forms.elementary import Sum
from ponder.inference.continuous.closed_forms.integrands import integrand_of
from ponder.inference.continuous.closed_forms.zeros import Span
from ponder.inference.continuous.problems import Declined
from ponder.toolbox.families.notation import formula
from ponder.toolbox.integrals.settings import Setting

Place = tuple[float, float]
Window = tuple[float, float]

INK, PAPER = "#23272d", "#ffffff"
_SIDE, _LEFT, _TOP, _RIGHT, _BELOW, _LINE = 220, 52, 24, 70, 30, 17
_SIZE, _POINTS, _LONGEST_TICK = 11, 100, 7
_FAINT = 0.03  # of the greatest density; beyond it, an endless range is not drawn
_PROBES = 60


class Shade(NamedTuple):
    fill: str
    edge: str


NEITHER, GIVEN, ASKED = Shade(PAPER, "#8b9097"), Shade("#dfe3e8", "#8b9097"), Shade("#9cc0f2", "#2563c9")
Layers = list[tuple[Shade, Sequence[Cell]]]


def figure(draw: Callable[[], str]) -> Figure:
    """It is drawn later, if at all, but still in the spelling of the page that is being written now."""
    context = copy_context()

    def drawn() -> str:
        with suppress(ArithmeticError, PonderError):  # floats cannot tell the ends of its range apart
            return context.run(draw)
        return ""

    return Figure(drawn)


class Plot:
    """Marks are added from the bottom up, in the variables' own units."""

    def __init__(self, across: Window, up: Window, width: float = _SIDE, tall: float = _SIDE) -> None:
        self.across, self.up, self.width, self.tall = across, up, width, tall
        self.marks: list[Markup] = []
        self.key: list[tuple[Shade, str]] = []

    def pixel(self, x: float, y: float) -> Place:
        """What lies outside the window is drawn at its edge."""
        shares = (
            min(max((v - low) / (high - low), 0), 1) for v, (low, high) in ((x, self.across), (y, self.up))
        )
        return _LEFT + next(shares) * self.width, _TOP + (1 - next(shares)) * self.tall

    def _path(self, places: Iterable[Place]) -> str:
        return "M" + "L".join("{:.1f} {:.1f}".format(*self.pixel(*place)) for place in places)

    def shape(self, rings: Iterable[Iterable[Place]], shade: Shade) -> None:
        outline = "".join(self._path(ring) + "Z" for ring in rings)
        style = {"fill": shade.fill, "stroke": shade.edge, "fill_rule": "evenodd", "stroke_linejoin": "round"}
        self.marks.append(element("path", d=outline, **style))

    def band(
        self, span: Window, low: Callable[[float], float], high: Callable[[float], float], shade: Shade
    ) -> None:
        """The region between two curves. The points crowd at the ends, where a curve may be steep."""
        start, end = max(span[0], self.across[0]), min(span[1], self.across[1])
        shares = (1 - np.cos(np.linspace(1e-3, math.pi - 1e-3, _POINTS))) / 2
        slices = ((x, low(x), high(x)) for x in (start + (end - start) * shares).tolist())
        seen = [(x, bottom, top) for x, bottom, top in slices if bottom < self.up[1] and top > self.up[0]]
        if start < end and seen:
            self.shape([[*((x, y) for x, y, _ in seen), *((x, y) for x, _, y in reversed(seen))]], shade)

    def cells(self, cells: Iterable[Cell], shade: Shade) -> None:
        for (name, start, end), (_, low, high) in (cell.limits for cell in cells):
            span = height(start, {}), height(end, {})
            self.band(span, partial(_height_at, low, name), partial(_height_at, high, name), shade)

    def label(self, words: str, place: Place) -> None:
        x, y = self.pixel(*place)
        self.marks.append(text(words, x, y + 14, text_anchor="middle", fill=INK))

    def dot(self, place: Place) -> None:
        x, y = self.pixel(*place)
        self.marks.append(element("circle", cx=x, cy=y, r=2.2, fill=INK))

    def axis(self, name: str, ticks: Iterable[Limit], is_upright: bool = False) -> None:
        """Ticks that come first are kept where labels would collide."""
        base, (low, high) = _TOP + self.tall, self.up if is_upright else self.across
        strokes = [f"M{_LEFT} {base}" + (f"V{_TOP}" if is_upright else f"h{self.width}")]
        taken: list[Place] = []
        for tick in ticks:
            if isinstance(tick, float) or tick.names or not low <= (value := height(tick, {})) <= high:
                continue
            words, at = _tick(tick), self.pixel(value, value)[is_upright]
            reach = 6 if is_upright else text_width(words, _SIZE) / 2 + 3
            if all(abs(at - other) >= reach + its for other, its in taken):
                taken.append((at, reach))
                strokes.append(f"M{_LEFT} {at:.1f}h-4" if is_upright else f"M{at:.1f} {base}v4")
                x, y, anchor = (_LEFT - 7, at + 4, "end") if is_upright else (at, base + 17, "middle")
                self.marks.append(text(words, x, y, text_anchor=anchor, fill=INK))
        self.marks.append(element("path", d="".join(strokes), fill="none", stroke=INK))
        x, y = (_LEFT, _TOP - 10) if is_upright else (_LEFT + self.width + 10, base + 4)
        label = shortened(name, _SIZE, _RIGHT + 26 * is_upright - 12)
        self.marks.append(text(label, x, y, text_anchor="middle" if is_upright else "start", fill=INK))

    def svg(self) -> str:
        width, top = _LEFT + self.width + _RIGHT, _TOP + self.tall + _BELOW
        key = []
        for line, (shade, words) in enumerate(self.key):
            y = top + line * _LINE
            key.append(element("rect", x=_LEFT, y=y, width=11, height=11, fill=shade.fill, stroke=shade.edge))
            key.append(text(shortened(words, _SIZE, width - _LEFT - 22), _LEFT + 17, y + 10, fill=INK))
        tall = top + len(self.key) * _LINE + 4
        paper = element("rect", width=width, height=tall, fill=PAPER)
        return document(width, tall, paper, self.marks, key, font_size=_SIZE, role="img")


def _height_at(limit: Limit, name: str, x: float) -> float:
    return height(limit, {name: x})


def _tick(value: Sum) -> str:
    words = str(formula(value)).replace(" ", "")
    is_plain = len(words) <= _LONGEST_TICK and set(words) <= set("0123456789./-−π")
    return words if is_plain else str(decimal(float(f"{height(value, {}):.3g}")))


def ends_of(cells: Sequence[Cell], place: int) -> list[Limit]:
    """The limits of one variable. Those of an inner one are taken at the corners of each cell."""
    found: list[Limit] = []
    for cell in cells:
        (outer, *corners), (_, *ends) = cell.limits[0], cell.limits[place]
        for end, corner in product(ends, corners):
            if isinstance(end, float) or not end.names:
                found.append(end)
            elif isinstance(corner, Sum):
                with suppress(Declined):
                    found.append(Sum.of(end, {outer: corner}))
    return found


def key_of(setting: Setting, shades: Sequence[Shade]) -> list[tuple[Shade, str]]:
    asked = str(phrase(*setting.goal.targets))
    premise = str(phrase(setting.goal.premise)) or "what is observed"
    labels = {GIVEN: f"the premise: {premise}", ASKED: asked + " too" * (GIVEN in shades)}
    return [(shade, label) for shade, label in labels.items() if shade in shades]


def draw_integral(setting: Setting, spans: dict[str, Span], cells: Sequence[Cell]) -> str:
    """It is empty if no window on an endless range can be found."""
    everywhere = integrand_of(setting.problem._replace(conditions=setting.inside), setting.statistics)
    layers: Layers = []
    with suppress(Declined):
        layers.append((NEITHER, Decomposition(spans, [everywhere.weight], True).cells))
        if setting.has_premise:
            layers.append((GIVEN, Decomposition(spans, [setting.integrand.weight], True).cells))
    if not layers or not (windows := _windows(spans, layers[0][1], cells)):
        return ""
    layers += [(ASKED, cells)] * setting.is_event
    every, (name, *others) = [cell for _, own in layers for cell in own], spans
    if others:
        plot = Plot(windows[0], windows[1])
        for shade, own in layers:
            plot.cells(own, shade)
        plot.axis(others[0], ends_of(every, 1), is_upright=True)
    else:
        plot = _under_curve(name, windows[0], layers)
    plot.axis(name, ends_of(every, 0))
    plot.key = key_of(setting, [shade for shade, _ in layers])
    return plot.svg()


def _under_curve(name: str, window: Window, layers: Layers) -> Plot:
    def curve(cell: Cell, x: float) -> float:
        return height(cell.values[0], {name: x})

    probes = ((cell, x) for cell in layers[0][1] for x in _probes(cell, 0, {}))
    heights = [curve(cell, x) for cell, x in probes if window[0] < x < window[1]]
    tallest = float(np.percentile([each for each in heights if each > 0] or [1], 97))
    plot = Plot(window, (0, 1.1 * tallest), 300, 130)
    for shade, cells in layers:
        for cell in cells:
            plot.band(_ends(cell, 0, {}), lambda _: 0, partial(curve, cell), shade)
    plot.axis("density", [], is_upright=True)
    return plot


def _ends(cell: Cell, place: int, world: dict[str, float]) -> Window:
    _, low, high = cell.limits[place]
    return height(low, world), height(high, world)


def _probes(cell: Cell, place: int, world: dict[str, float]) -> list[float]:
    """Points of a variable's range. Towards an endless end they spread ever wider."""
    low, high = _ends(cell, place, world)
    if math.isfinite(high - low):
        return list(np.linspace(low, high, _PROBES // len(cell.limits))[1:-1].tolist())
    start = next(filter(math.isfinite, (low, high)), 0.0)
    steps = np.geomspace(1e-3, 1e4, 3 * _PROBES // len(cell.limits) ** 2).tolist()
    return [x for step in steps for x in (start - step, start + step) if low < x < high]


def _windows(spans: dict[str, Span], cells: Sequence[Cell], asked: Sequence[Cell]) -> list[Window]:
    """Each variable's range, cut off where the density has faded if it is endless."""
    windows = [(float(low), float(high)) for low, high in spans.values()]
    if all(math.isfinite(high - low) for low, high in windows):
        return windows
    found = []
    for cell in cells:
        worlds: list[dict[str, float]] = [{}]
        for place, name in enumerate(spans):
            worlds = [world | {name: x} for world in worlds for x in _probes(cell, place, world)]
        found += [(density, world) for world in worlds if (density := height(cell.values[0], world)) > 0]
    least = _FAINT * float(np.percentile([density for density, _ in found] or [0], 90))
    for place, name in enumerate(spans):
        seen = [world[name] for density, world in found if density > least] or [0.0]
        corners = [corner for end in ends_of(asked, place) if math.isfinite(corner := height(end, {}))]
        seen += [corner + (corner - seen[0]) / 5 for corner in corners]
        low, high = windows[place]
        windows[place] = low if math.isfinite(low) else min(seen), high if math.isfinite(high) else max(seen)
    return windows if all(low < high for low, high in windows) else []
