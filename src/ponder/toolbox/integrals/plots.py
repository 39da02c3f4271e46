"""The picture of an iterated integral: its region, or the area under its density."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from ponder.inference.continuous.closed_forms.cylinders import Cell, Decomposition, height
from ponder.inference.continuous.closed_forms.integrands import integrand_of
from ponder.inference.continuous.closed_forms.zeros import Span
from ponder.inference.continuous.problems import Declined
from ponder.toolbox.integrals.pictures import ASKED, GIVEN, NEITHER, Plot, Shade, Window, ends_of, key_of
from ponder.toolbox.integrals.settings import Setting

_FAINT = 0.03  # of the greatest density; beyond it, an endless range is not drawn
_PROBES = 60

Layers = list[tuple[Shade, Sequence[Cell]]]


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

    heights = [
        curve(cell, x) for cell in layers[0][1] for x in _probes(cell, 0, {}) if window[0] < x < window[1]
    ]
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
        low, high = (
            own if math.isfinite(own) else end for own, end in zip(windows[place], (min(seen), max(seen)))
        )
        windows[place] = low, high
    return windows if all(low < high for low, high in windows) else []
