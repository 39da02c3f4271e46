"""A network, or marginals side by side, as SVG. Classes and `data-` attributes let the workbench update
it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from textwrap import wrap
from typing import Any

from ponder.core.documents.pictures import Markup, Picture, document, element, text, text_width
from ponder.core.expressions import state_label
from ponder.limits import MAX_CHARTS
from ponder.render.networks.diagram import Diagram
from ponder.render.networks.layout import Box, Point
from ponder.render.networks.nodes import (
    FADED,
    INK,
    LINK,
    MUTED,
    PAPER,
    Board,
    Card,
    Node,
    card_size,
    cell_face,
    draw_board,
    draw_card,
    has_histogram,
    histogram_face,
)
from ponder.render.networks.readings import Readings

_NOTE_LINE = 17
_NOTE_MARGIN = 24
_LEAST_NOTE_LETTERS = 70
_ARROW = 6.5
_APPROACH = 8
_WIDTH = 900
_GAP = 10


def draw_network(diagram: Diagram, readings: Readings) -> Picture:
    layout = diagram.layout
    letters = max(_LEAST_NOTE_LETTERS, int(layout.width / 7))
    notes = [
        line for note in (readings.caption, *readings.notes) for line in wrap(note, letters, max_lines=4)
    ]
    width = max([layout.width, *(round(text_width(note, 12)) + 2 * _NOTE_MARGIN for note in notes)])
    height = layout.height + (_NOTE_LINE * len(notes) + 8 if notes else 0)
    lines = (text(note, _NOTE_MARGIN, layout.height + 6 + _NOTE_LINE * row) for row, note in enumerate(notes))
    nodes = (draw_node(node, box, readings) for node, box in zip(diagram.nodes, layout.boxes))
    return Picture(
        document(
            width,
            height,
            element("rect", class_="paper", width=width, height=height, fill=PAPER),
            element("g", _links(diagram), class_="links", fill="none", stroke=LINK, stroke_width=1.2),
            element("g", nodes, class_="nodes", fill=INK),
            element("g", lines, fill=MUTED),
        )
    )


def draw_node(node: Node, box: Box, readings: Readings) -> Markup:
    size, place = (box.width, box.height), f"translate({box.x} {box.y})"
    if isinstance(node, Board):
        return element("g", draw_board(node, size, readings), class_="node", transform=place)
    name = None if node.role == "utility" else node.name
    parts = draw_card(node, size, readings)
    opacity = FADED if name in readings.faded else None
    return element("g", parts, class_=f"node {node.role}", data_name=name, transform=place, opacity=opacity)


def _links(diagram: Diagram) -> Iterator[Markup]:
    for ((first, second), directed), points in zip(diagram.links.items(), diagram.layout.paths):
        path = link_path(points, diagram.layout.flowing, directed)
        yield element("path", d=path, data_ends=f"{first} {second}")


def faces(diagram: Diagram, readings: Readings) -> dict[str, Mapping[str, str | float]]:
    """What each histogram and each cell shows, for a page that holds the drawing and has new readings."""
    shown: dict[str, Mapping[str, str | float]] = {}
    for node in diagram.nodes:
        if isinstance(node, Board):
            shown |= {variable.name: cell_face(variable, readings) for variable in node.cells.values()}
        elif has_histogram(node):
            shown[node.name] = histogram_face(node, card_size(node)[0], readings)
    return shown


def link_path(points: Sequence[Point], flowing: bool, directed: bool) -> str:
    (before_x, before_y), (x, y) = points[-2:]
    if flowing:
        down = math.copysign(1, y - points[0][1])
        body = _curves([*points[:-1], (x, y - down * _APPROACH)]) + f"V{y:.1f}"
        heading = down * math.pi / 2
    else:
        body = f"L{x:.1f} {y:.1f}"
        heading = math.atan2(y - before_y, x - before_x)
    start = "M{:.1f} {:.1f}".format(*points[0])
    barbs = ((-_ARROW * math.cos(heading + turn), -_ARROW * math.sin(heading + turn)) for turn in (-0.5, 0.5))
    arrow = "".join(f"M{x:.1f} {y:.1f}l{across:.1f} {down:.1f}" for across, down in barbs)
    return start + body + arrow * directed


def _curves(points: Sequence[Point]) -> str:
    """S-shaped curves that pass each point upright."""
    pieces = []
    for (from_x, from_y), (x, y) in pairwise(points):
        middle = (from_y + y) / 2
        curve = f"C{from_x:.1f} {middle:.1f} {x:.1f} {middle:.1f} {x:.1f} {y:.1f}"
        pieces.append(f"V{y:.1f}" if x == from_x else curve)
    return "".join(pieces)


def draw_marginals(marginals: Mapping[str, Mapping[Any, Any]]) -> Picture:
    """The first `MAX_CHARTS` variables; a line counts the rest."""
    shown = islice(marginals.items(), MAX_CHARTS)
    cards = [Card(name, states=tuple(map(state_label, marginal))) for name, marginal in shown]
    sizes = [card_size(card) for card in cards]
    width = max((size[0] for size in sizes), default=0)
    across = max(1, min(len(cards), int(_WIDTH // (width + _GAP))))
    readings, parts, top = Readings(marginals), [], float(_GAP)
    for start in range(0, len(cards), across):
        row = list(zip(cards[start : start + across], sizes[start : start + across]))
        for column, (card, (_, height)) in enumerate(row):
            parts.append(draw_node(card, Box(_GAP + column * (width + _GAP), top, width, height), readings))
        top += max(height for _, (_, height) in row) + _GAP
    if len(marginals) > len(cards):
        parts.append(text(f"and {len(marginals) - len(cards):,} more", _GAP, top + 10, fill=MUTED))
        top += 20
    whole = across * (width + _GAP) + _GAP
    paper = element("rect", width=whole, height=top, fill=PAPER)
    return Picture(document(whole, top, paper, element("g", parts, fill=INK)))
