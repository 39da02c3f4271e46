"""A whole network as SVG. Classes and `data-` attributes let the workbench update it in place."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import wrap
from typing import Any

from ponder.core.documents.pictures import Markup, Picture, document, element, text, text_width
from ponder.render.networks import colours
from ponder.render.networks.boards import cell_face, draw_board
from ponder.render.networks.cards import card_size, draw_card, has_histogram, histogram_face
from ponder.render.networks.diagram import Diagram
from ponder.render.networks.layout import Box
from ponder.render.networks.links import link_path
from ponder.render.networks.nodes import Board, Node
from ponder.render.networks.readings import Readings

_NOTE_LINE = 17
_NOTE_MARGIN = 24
_LEAST_NOTE_LETTERS = 70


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
            element("rect", class_="paper", width=width, height=height, fill=colours.PAPER),
            element("g", _links(diagram), class_="links", fill="none", stroke=colours.LINK, stroke_width=1.2),
            element("g", nodes, class_="nodes", fill=colours.INK),
            element("g", lines, fill=colours.MUTED),
        )
    )


def draw_node(node: Node, box: Box, readings: Readings) -> Markup:
    size, place = (box.width, box.height), f"translate({box.x} {box.y})"
    if isinstance(node, Board):
        return element("g", draw_board(node, size, readings), class_="node", transform=place)
    name = None if node.role == "utility" else node.name
    parts = draw_card(node, size, readings)
    opacity = colours.FADED if name in readings.faded else None
    return element("g", parts, class_=f"node {node.role}", data_name=name, transform=place, opacity=opacity)


def _links(diagram: Diagram) -> Iterator[Markup]:
    for ((first, second), directed), points in zip(diagram.links.items(), diagram.layout.paths):
        path = link_path(points, diagram.layout.flowing, directed)
        yield element("path", d=path, data_ends=f"{first} {second}")


def faces(diagram: Diagram, readings: Readings) -> dict[str, dict[str, Any]]:
    """What each histogram and each cell shows, for a page that holds the drawing and has new readings."""
    shown: dict[str, dict[str, Any]] = {}
    for node in diagram.nodes:
        if isinstance(node, Board):
            shown |= {variable.name: cell_face(variable, readings) for variable in node.cells.values()}
        elif has_histogram(node):
            shown[node.name] = histogram_face(node, card_size(node)[0], readings)
    return shown
