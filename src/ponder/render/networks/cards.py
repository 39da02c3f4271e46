"""A variable as a card: its name over a bar for each state, or over a histogram."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.core.documents.pictures import Markup, element, shortened, text, text_width
from ponder.limits import MAX_BARS
from ponder.render.networks import colours
from ponder.render.networks.layout import Size
from ponder.render.networks.nodes import Card
from ponder.render.networks.readings import Readings, Spread, percent

HEAD = 24
TITLE_SIZE = 12.5
_SMALL = 11.5
_PAD = 5
_ROW = 18
_HISTOGRAM = 36
_VALUE_WIDTH = 54
_NARROWEST, _WIDEST = 124, 216
_CORNER = {"chance": 7, "definition": 7, "choice": 1, "utility": 15}


def has_histogram(card: Card) -> bool:
    return card.role != "utility" and not 0 < len(card.states) <= MAX_BARS


def card_size(card: Card, bars: bool = True) -> Size:
    width = 1.08 * text_width(card.name, TITLE_SIZE) + 24
    if not bars or card.role == "utility":
        return round(min(max(width, 64), _WIDEST)), HEAD + 6
    if has_histogram(card):
        return round(min(max(width, 164), _WIDEST)), HEAD + _HISTOGRAM + _ROW + 2 * _PAD
    width = max(width, *(text_width(state, _SMALL) + _VALUE_WIDTH + 2 * _PAD + 1 for state in card.states))
    return round(min(max(width, _NARROWEST), _WIDEST)), HEAD + _ROW * len(card.states) + 2 * _PAD - 2


def draw_card(card: Card, size: Size, readings: Readings) -> Iterator[Markup]:
    width, height = size
    observed = card.name in readings.observed
    corner, bare = _CORNER[card.role], height < HEAD + _ROW
    frame = {"width": width, "height": height, "rx": corner}
    yield element("title", f"{card.name}: {card.label}" if card.label else card.name)
    yield element(
        "rect",
        class_="head" if bare else "card",
        fill=colours.HEADS[card.role] if bare else colours.PAPER,
        **frame,
    )
    if not bare:
        yield element("path", class_="head", d=_top(width, corner), fill=colours.HEADS[card.role])
    yield element(
        "rect",
        class_="frame",
        fill="none",
        stroke=colours.OBSERVED_BORDER if observed else colours.BORDER,
        stroke_dasharray="4 2" if card.role == "definition" else None,
        **frame,
    )
    title = shortened(card.name, 1.08 * TITLE_SIZE, width - 14)
    yield text(
        title,
        width / 2,
        19.5 if bare else 16.5,
        class_="name",
        text_anchor="middle",
        font_weight="bold",
        font_size=TITLE_SIZE,
    )
    if not bare:
        paint = colours.OBSERVED_BAR if observed else colours.BAR
        body = (
            _histogram(card, width, readings, paint)
            if has_histogram(card)
            else _bars(card, width, readings, paint)
        )
        yield element("g", body, class_="body", font_size=_SMALL)


def _top(width: float, corner: float) -> str:
    return f"M0 {HEAD}V{corner}Q0 0 {corner} 0H{width - corner}Q{width} 0 {width} {corner}V{HEAD}Z"


def _bars(card: Card, width: float, readings: Readings, paint: str) -> Iterator[Markup]:
    chances = list(readings.marginals.get(card.name, {}).values())
    room = width - 2 * _PAD
    for index, state in enumerate(card.states):
        top = HEAD + _PAD + index * _ROW
        row = {"x": _PAD, "y": top, "height": _ROW - 2}
        yield element(
            "g",
            element("rect", class_="track", width=room, fill=colours.TRACK, **row),
            element(
                "rect", class_="bar", width=float(room * chances[index]) if chances else 0, fill=paint, **row
            ),
            text(shortened(state, _SMALL, room - _VALUE_WIDTH), _PAD + 4, top + 12),
            text(percent(chances[index]) if chances else "", width - _PAD - 3, top + 12, text_anchor="end"),
            class_="state",
            data_state=index,
        )


def spread_of(card: Card, readings: Readings) -> Spread:
    if card.name in readings.marginals:
        return Spread.of_states(readings.marginals[card.name])
    return readings.spreads.get(card.name, Spread((), ""))


def histogram_face(card: Card, width: float, readings: Readings) -> dict[str, str]:
    """The histogram's path and its caption, as they fit the card."""
    heights, caption, dots = spread_of(card, readings)
    room = width - 2 * _PAD
    outline = _scatter(dots, width) if dots else _outline(heights, room)
    return {"outline": outline, "caption": shortened(caption, _SMALL, room)}


def _outline(heights: Sequence[float], room: float) -> str:
    floor, tallest = HEAD + _PAD + _HISTOGRAM, max(heights, default=0) or 1
    steps = (f"V{floor - _HISTOGRAM * height / tallest:.1f}h{room / len(heights):.2f}" for height in heights)
    return f"M{_PAD} {floor}{''.join(steps)}V{floor}Z"


def _scatter(dots: Sequence[Sequence[float]], width: float) -> str:
    middle, side = HEAD + _PAD + _HISTOGRAM / 2 - 1, _HISTOGRAM - 4
    return "".join(f"M{width / 2 + side * x:.1f} {middle - side * y:.1f}h2v2h-2z" for x, y in dots)


def _histogram(card: Card, width: float, readings: Readings, paint: str) -> Iterator[Markup]:
    face = histogram_face(card, width, readings)
    area = {"x": _PAD, "y": HEAD + _PAD, "width": width - 2 * _PAD, "height": _HISTOGRAM}
    yield element("rect", class_="track", fill=colours.TRACK, **area)
    yield element("path", class_="bar", d=face["outline"], fill=paint)
    yield text(
        face["caption"], width / 2, HEAD + _PAD + _HISTOGRAM + 15, class_="caption", text_anchor="middle"
    )
