"""A family on a grid as a board, each cell shaded by the chance that it is true."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ponder.core.documents.pictures import Markup, element, shortened, text
from ponder.core.expressions import state_label
from ponder.core.model import Variable
from ponder.render.networks import colours
from ponder.render.networks.cards import HEAD, TITLE_SIZE
from ponder.render.networks.layout import Size
from ponder.render.networks.nodes import Board
from ponder.render.networks.readings import Readings

_CELL = 44
_AXIS = 22
_PAD = 8


def board_size(board: Board) -> Size:
    return _AXIS + _CELL * len(board.columns) + _PAD, HEAD + 4 + _CELL * len(board.rows) + _AXIS


def cell_face(variable: Variable, readings: Readings) -> dict[str, Any]:
    """A proposition shows its chance; anything else its likeliest state, with a ? unless it is certain."""
    marginal = readings.marginals.get(variable.name)
    if not marginal:
        return {"shade": 0.0, "caption": ""}
    chances = [float(chance) for chance in marginal.values()]
    if variable.true_state is None:
        peak = max(chances)
        likeliest = shortened(state_label(variable.states[chances.index(peak)]), 12, _CELL - 12)
        return {"shade": 0.35 * (peak == 1), "caption": likeliest + "?" * (peak < 1)}
    chance = chances[variable.states.index(variable.true_state)]
    rounded = "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
    return {"shade": chance, "caption": {0.0: "no", 1.0: "yes"}.get(chance, rounded)}


def draw_board(board: Board, size: Size, readings: Readings) -> Iterator[Markup]:
    width, height = size
    left = {x: _AXIS + _CELL * place for place, x in enumerate(board.columns)}
    top = {y: HEAD + 4 + _CELL * place for place, y in enumerate(reversed(board.rows))}
    yield element(
        "rect", class_="board", width=width, height=height, rx=7, fill=colours.PAPER, stroke=colours.BORDER
    )
    title = shortened(board.name, 1.08 * TITLE_SIZE, width - 14)
    yield text(
        title, width / 2, 18.5, class_="name", text_anchor="middle", font_weight="bold", font_size=TITLE_SIZE
    )
    ticks = [text(str(x), edge + _CELL / 2, height - 8) for x, edge in left.items()]
    ticks += [text(str(y), _AXIS / 2 + 1, edge + _CELL / 2 + 3.5) for y, edge in top.items()]
    yield element("g", ticks, class_="ticks", fill=colours.MUTED, font_size=10, text_anchor="middle")
    for (x, y), variable in board.cells.items():
        place = f"translate({left[x] + 1} {top[y] + 1})"
        opacity = colours.FADED if variable.name in readings.faded else None
        parts = _cell(variable, readings)
        yield element("g", parts, class_="cell", data_name=variable.name, transform=place, opacity=opacity)


def _cell(variable: Variable, readings: Readings) -> Iterator[Markup]:
    face, observed = cell_face(variable, readings), variable.name in readings.observed
    square = {"width": _CELL - 3, "height": _CELL - 3, "rx": 4}
    paint = colours.OBSERVED_BAR if observed else colours.BAR
    yield element("title", variable.name)
    yield element("rect", class_="track", fill=colours.TRACK, **square)
    yield element("rect", class_="bar", fill=paint, fill_opacity=face["shade"], **square)
    yield element(
        "rect", class_="frame", fill="none", stroke=colours.OBSERVED_BORDER if observed else None, **square
    )
    yield text(face["caption"], _CELL / 2 - 1.5, _CELL / 2 + 2.5, class_="caption", text_anchor="middle")
