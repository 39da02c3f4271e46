"""Every pond of a study on one page, a category to a band."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.core.documents.pictures import Markup, Picture, document, element, shortened, text
from ponder.study.design.pictures import embedded
from ponder.study.design.ponds import CATEGORIES, Pond

_COLUMNS, _SIDE, _ACROSS, _DOWN, _MARGIN, _TOP = 7, 132, 148, 192, 32, 92
_WIDTH = 2 * _MARGIN + (_COLUMNS - 1) * _ACROSS + _SIDE
_INK, _MUTED = "#1f2933", "#5f6c7b"
_LEGEND = "Below each pond is its normative response, 100 × P(blue north of gold | blue east of gold)."


def contact_sheet(title: str, ponds: Sequence[Pond]) -> Picture:
    heading = shortened(title, 22, _WIDTH - 2 * _MARGIN)
    parts = [
        text(heading, _MARGIN, 46, font_size=22, font_weight=700),
        text(_LEGEND, _MARGIN, 68, fill=_MUTED),
    ]
    top = _TOP
    for category, label in CATEGORIES.items():
        members = [pond for pond in ponds if pond.category == category]
        if members:
            parts.append(text(label.capitalize(), _MARGIN, top + 16, font_size=14, font_weight=700))
        for start in range(0, len(members), _COLUMNS):
            for column, pond in enumerate(members[start : start + _COLUMNS]):
                parts += _card(pond, _MARGIN + column * _ACROSS, top + 26)
            top += _DOWN
    paper = element("rect", width=_WIDTH, height=top + 8, fill="white")
    return Picture(document(_WIDTH, top + 8, paper, parts, fill=_INK))


def _card(pond: Pond, x: int, y: int) -> Iterator[Markup]:
    yield element("image", x=x, y=y, width=_SIDE, height=_SIDE, href=embedded(pond.svg()))
    yield text(shortened(pond.name, 12, _SIDE - 36), x, y + _SIDE + 17, fill=_MUTED)
    if pond.category != "catch":
        yield text(f"{100 * pond.probability:.2f}", x + _SIDE, y + _SIDE + 17, text_anchor="end")
