"""The charts of reports, as SVG: horizontal bars around a centre line, and curves in the unit square."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from ponder.core.documents.blocks import Chart, Grid, plain
from ponder.core.documents.pictures import Markup, document, element, shortened, text, text_width

_WIDTH, _MARGIN, _FONT, _SMALL_FONT = 680, 28, 12, 10
_WIDEST_LABEL = 360
_ROW, _BAR, _AXIS, _LEGEND = 26, 14, 42, 24
_COLOURS = ("#2f7fc1", "#e08a2c", "#3a9e6b", "#c4508f", "#8a6fc9", "#8c8c8c")
_SIDE, _INSET, _WIDEST_DOT = 280, 52, 9
MOST_CURVES = len(_COLOURS)


def _ticks(low: float, high: float, most: int) -> Iterator[tuple[float, str]]:
    """Round values between two ends, each with as many digits as tell it from the next."""
    power = math.floor(math.log10((high - low) / most))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if (high - low) / (size * 10.0**power) <= most)
    digits = max(1, math.floor(math.log10(max(abs(low), abs(high)))) - power + 1)
    for count in range(math.ceil(low / step), math.floor(high / step) + 1):
        yield count * step, f"{count * step:.{max(digits, 6)}g}"


def _axis(chart: Chart, x_of: Callable[[float], float], span: tuple[float, float], top: int) -> list[Markup]:
    bottom = top + _ROW * len(chart.bars)
    parts = []
    for value, label in _ticks(*span, most=5):
        x = x_of(value)
        parts.append(element("path", d=f"M{x:.1f} {top}V{bottom + 3}", stroke="currentColor", opacity=0.15))
        parts.append(text(label, x, bottom + 16, text_anchor="middle", font_size=11))
    middle = (x_of(span[0]) + x_of(span[1])) / 2
    parts.append(text(shortened(chart.axis, _FONT, 320), middle, bottom + 35, text_anchor="middle"))
    return parts


def _legend(chart: Chart, left: float) -> Iterator[Markup]:
    for colour, words in zip(_COLOURS, chart.legend):
        yield element("rect", x=left, y=4, width=11, height=11, rx=2, fill=colour)
        yield text(words, left + 16, 14)
        left += text_width(words, _FONT) + 34


def _label(words: str, x: float, y: float) -> list[Markup]:
    """A long one takes two lines of smaller type."""
    spaces = [place for place, letter in enumerate(words) if letter == " " and words[place - 1] in ",|"]
    if text_width(words, _FONT) <= _WIDEST_LABEL or not spaces:
        return [text(shortened(words, _FONT, _WIDEST_LABEL), x, y, text_anchor="end")]
    middle = min(spaces, key=lambda place: abs(place - len(words) / 2))
    return [
        text(
            shortened(line, _SMALL_FONT, _WIDEST_LABEL), x, y + drop, text_anchor="end", font_size=_SMALL_FONT
        )
        for line, drop in ((words[:middle], -6), (words[middle + 1 :], 5))
    ]


def draw_chart(grid: Grid) -> str:
    """Empty if the grid has no chart, or its bars have no length."""
    if not (chart := grid.chart):
        return ""
    labels = [plain(row[0]) for row in grid.rows]
    low, high = chart.reach
    if high - low <= 1e-12 * abs(high) or high - low < 1e-300:
        return ""
    left = min(_WIDEST_LABEL, max(text_width(label, _FONT) for label in labels)) + _MARGIN
    top = _LEGEND if chart.legend else 4

    def x_of(value: float) -> float:
        return left + (value - low) / (high - low) * (_WIDTH - _MARGIN - left)

    parts = [*_axis(chart, x_of, (low, high), top), *_legend(chart, left)]
    for place, (label, bars) in enumerate(zip(labels, chart.bars)):
        y = top + _ROW * place + (_ROW - _BAR) / 2
        row = [element("title", label), *_label(label, left - 12, y + _BAR - 3)]
        for bar in bars:
            start, end = sorted(map(x_of, bar[:2]))
            row.append(
                element("rect", x=start, y=y, width=end - start, height=_BAR, fill=_COLOURS[bar.second])
            )
        parts.append(element("g", row))
    bottom = top + _ROW * len(labels)
    parts.append(element("path", d=f"M{x_of(chart.centre):.1f} {top}V{bottom + 3}", stroke="currentColor"))
    return document(_WIDTH, bottom + _AXIS, parts, fill="currentColor", role="img", aria_label=chart.axis)


def draw_curves(
    curves: Mapping[str, Sequence[tuple[float, float]]], across: str, up: str, sizes: Sequence[float] = ()
) -> str:
    """Named curves in the unit square, with its diagonal. `sizes` gives each point a dot of that area."""

    def place(x: float, y: float) -> tuple[float, float]:
        return _INSET + x * float(_SIDE), _ROW / 2 + (1 - y) * _SIDE

    def line(*points: tuple[float, float], **looks: object) -> Markup:
        path = " ".join("{:.1f},{:.1f}".format(*place(*point)) for point in points)
        return element("polyline", points=path, fill="none", **looks)

    (left, bottom), (right, top), (middle, halfway) = place(0, 0), place(1, 1), place(0.5, 0.5)
    parts = [line((0, 0), (1, 1), stroke="currentColor", stroke_dasharray="4 4", opacity=0.5)]
    for tick, label in _ticks(0, 1, most=5):
        x, y = place(tick, tick)
        parts += [
            line((tick, 0), (tick, 1), stroke="currentColor", opacity=0.15),
            line((0, tick), (1, tick), stroke="currentColor", opacity=0.15),
            text(label, x, bottom + 18, text_anchor="middle", font_size=11),
            text(label, left - 10, y + 4, text_anchor="end", font_size=11),
        ]
    parts.append(text(across, middle, bottom + 37, text_anchor="middle"))
    parts.append(text(up, 12, halfway, text_anchor="middle", transform=f"rotate(-90 12 {halfway:.1f})"))
    for row, (colour, (name, points)) in enumerate(zip(_COLOURS, curves.items())):
        parts.append(line(*points, stroke=colour, stroke_width=1 if sizes else 2, stroke_linejoin="round"))
        for point, size in zip(points, sizes):
            (x, y), radius = place(*point), max(2.0, _WIDEST_DOT * math.sqrt(size / max(sizes)))
            parts.append(element("circle", cx=x, cy=y, r=radius, fill=colour))
        y = top + _LEGEND * row
        parts.append(element("rect", x=right + _MARGIN, y=y, width=11, height=11, rx=2, fill=colour))
        parts.append(text(shortened(name, _FONT, _SIDE), right + _MARGIN + 16, y + 10))
    return document(
        _WIDTH, bottom + _AXIS, parts, fill="currentColor", role="img", aria_label=f"{up} by {across}"
    )
