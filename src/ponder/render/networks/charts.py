"""Marginals as cards side by side, with no network between them."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import Any

from ponder.core.documents.pictures import Picture, document, element, text
from ponder.core.expressions import state_label
from ponder.limits import MAX_CHARTS
from ponder.render.networks import colours
from ponder.render.networks.cards import card_size
from ponder.render.networks.layout import Box
from ponder.render.networks.nodes import Card
from ponder.render.networks.readings import Readings
from ponder.render.networks.svg import draw_node

_WIDTH = 900
_GAP = 10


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
        parts.append(text(f"and {len(marginals) - len(cards):,} more", _GAP, top + 10, fill=colours.MUTED))
        top += 20
    whole = across * (width + _GAP) + _GAP
    paper = element("rect", width=whole, height=top, fill=colours.PAPER)
    return Picture(document(whole, top, paper, element("g", parts, fill=colours.INK)))
