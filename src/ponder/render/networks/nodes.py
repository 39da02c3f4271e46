"""The nodes of a drawing: a card for a variable or a utility, and a board for a family on a grid.

A card has a bar for each state, or a histogram. A board shades each cell by the chance that it is true.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ponder.core.documents.pictures import Markup, element, shortened, text, text_width
from ponder.core.expressions import state_label
from ponder.core.model import Spec, Variable
from ponder.language import grid_families
from ponder.limits import MAX_BARS, MAX_DRAWN_NODES
from ponder.render.networks.layout import Point, Size
from ponder.render.networks.readings import Readings, Spread, is_estimate, percent

Role = Literal["chance", "definition", "choice", "utility"]
Cell = tuple[int, int]
HEAD = 24
TITLE_SIZE = 12.5
_SMALL = 11.5
_PAD = 5
_ROW = 18
_HISTOGRAM = 36
_VALUE_WIDTH = 54
_NARROWEST, _WIDEST = 124, 216
_CORNER = {"chance": 7, "definition": 7, "choice": 1, "utility": 15}
_CELL = 44
_AXIS = 22
_MARGIN = 8
# The colours of files and notebooks. The workbench's style sheet repaints the same shapes by class.
PAPER = "#ffffff"
INK = "#1d2733"
MUTED = "#5d6b7a"
BORDER = "#c5ced8"
LINK = "#8d9aa9"
TRACK = "#f1f4f7"
BAR = "#9cc3ee"
OBSERVED_BAR = "#f4c877"
OBSERVED_BORDER = "#c2830e"
FADED = 0.3  # the opacity of what a derivation ignores
HEADS = {"chance": "#e9eef4", "definition": "#e9eef4", "choice": "#d5eedd", "utility": "#ebdff6"}


@dataclass(frozen=True, eq=False)
class Card:
    name: str
    role: Role = "chance"
    states: tuple[str, ...] = ()
    label: str = ""
    position: Point | None = None


@dataclass(frozen=True, eq=False)
class Board:
    """`name[x,y]` stands in column x from the left and row y from the bottom."""

    name: str
    columns: range
    rows: range
    cells: dict[Cell, Variable]

    @property
    def first(self) -> Variable:
        """The variable whose position is the board's."""
        return next(iter(self.cells.values()))

    @property
    def position(self) -> Point | None:
        return self.first.position


Node = Card | Board


def find_boards(spec: Spec) -> list[Board]:
    boards = []
    for name, grid in grid_families(spec).items():
        columns, rows = range(1, grid.width + 1), range(1, grid.height + 1)
        if len(columns) * len(rows) <= MAX_DRAWN_NODES:
            members = {(x, y): spec.by_name.get(f"{name}[{x},{y}]") for x in columns for y in rows}
            cells = {cell: variable for cell, variable in members.items() if variable and not variable.hidden}
            if cells and all(variable.states for variable in cells.values()):
                boards.append(Board(name, columns, rows, cells))
    return boards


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
        fill=HEADS[card.role] if bare else PAPER,
        **frame,
    )
    if not bare:
        yield element("path", class_="head", d=_top(width, corner), fill=HEADS[card.role])
    yield element(
        "rect",
        class_="frame",
        fill="none",
        stroke=OBSERVED_BORDER if observed else BORDER,
        stroke_dasharray="4 2" if card.role == "definition" else None,
        **frame,
    )
    yield _title(card.name, width, 19.5 if bare else 16.5)
    if not bare:
        draw_body = _histogram if has_histogram(card) else _bars
        body = draw_body(card, width, readings, OBSERVED_BAR if observed else BAR)
        yield element("g", body, class_="body", font_size=_SMALL)


def _title(name: str, width: float, y: float) -> Markup:
    title = shortened(name, 1.08 * TITLE_SIZE, width - 14)
    return text(
        title, width / 2, y, class_="name", text_anchor="middle", font_weight="bold", font_size=TITLE_SIZE
    )


def _top(width: float, corner: float) -> str:
    return f"M0 {HEAD}V{corner}Q0 0 {corner} 0H{width - corner}Q{width} 0 {width} {corner}V{HEAD}Z"


def _bars(card: Card, width: float, readings: Readings, paint: str) -> Iterator[Markup]:
    marginal = readings.marginals.get(card.name, {})
    chances = list(marginal.values())
    room = width - 2 * _PAD
    for index, state in enumerate(card.states):
        top = HEAD + _PAD + index * _ROW
        value = percent(chances[index], is_estimate(marginal)) if chances else ""
        row = {"x": _PAD, "y": top, "height": _ROW - 2}
        yield element(
            "g",
            element("rect", class_="track", width=room, fill=TRACK, **row),
            element(
                "rect", class_="bar", width=float(room * chances[index]) if chances else 0, fill=paint, **row
            ),
            text(shortened(state, _SMALL, room - _VALUE_WIDTH), _PAD + 4, top + 12),
            text(value, width - _PAD - 3, top + 12, text_anchor="end"),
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
    yield element("rect", class_="track", fill=TRACK, **area)
    yield element("path", class_="bar", d=face["outline"], fill=paint)
    yield text(
        face["caption"], width / 2, HEAD + _PAD + _HISTOGRAM + 15, class_="caption", text_anchor="middle"
    )


def board_size(board: Board) -> Size:
    return _AXIS + _CELL * len(board.columns) + _MARGIN, HEAD + 4 + _CELL * len(board.rows) + _AXIS


def cell_face(variable: Variable, readings: Readings) -> dict[str, str | float]:
    """A proposition shows its chance; anything else its likeliest state, with a ? unless it is certain."""
    marginal = readings.marginals.get(variable.name)
    if not marginal:
        return {"shade": 0.0, "caption": ""}
    chances = [float(chance) for chance in marginal.values()]
    if variable.true_state is None:
        peak = max(chances)
        likeliest = shortened(state_label(variable.states[chances.index(peak)]), 12, _CELL - 12)
        is_certain = peak == 1 and not is_estimate(marginal)
        return {"shade": 0.35 * is_certain, "caption": likeliest + "?" * (not is_certain)}
    chance = chances[variable.states.index(variable.true_state)]
    rounded = "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
    caption = f"≈{rounded}" if is_estimate(marginal) else {0.0: "no", 1.0: "yes"}.get(chance, rounded)
    return {"shade": chance, "caption": caption}


def draw_board(board: Board, size: Size, readings: Readings) -> Iterator[Markup]:
    width, height = size
    left = {x: _AXIS + _CELL * place for place, x in enumerate(board.columns)}
    top = {y: HEAD + 4 + _CELL * place for place, y in enumerate(reversed(board.rows))}
    yield element("rect", class_="board", width=width, height=height, rx=7, fill=PAPER, stroke=BORDER)
    yield _title(board.name, width, 18.5)
    ticks = [text(str(x), edge + _CELL / 2, height - 8) for x, edge in left.items()]
    ticks += [text(str(y), _AXIS / 2 + 1, edge + _CELL / 2 + 3.5) for y, edge in top.items()]
    yield element("g", ticks, class_="ticks", fill=MUTED, font_size=10, text_anchor="middle")
    for (x, y), variable in board.cells.items():
        place = f"translate({left[x] + 1} {top[y] + 1})"
        opacity = FADED if variable.name in readings.faded else None
        parts = _cell(variable, readings)
        yield element("g", parts, class_="cell", data_name=variable.name, transform=place, opacity=opacity)


def _cell(variable: Variable, readings: Readings) -> Iterator[Markup]:
    face, observed = cell_face(variable, readings), variable.name in readings.observed
    square = {"width": _CELL - 3, "height": _CELL - 3, "rx": 4}
    paint = OBSERVED_BAR if observed else BAR
    yield element("title", variable.name)
    yield element("rect", class_="track", fill=TRACK, **square)
    yield element("rect", class_="bar", fill=paint, fill_opacity=face["shade"], **square)
    yield element("rect", class_="frame", fill="none", stroke=OBSERVED_BORDER if observed else None, **square)
    yield text(str(face["caption"]), _CELL / 2 - 1.5, _CELL / 2 + 2.5, class_="caption", text_anchor="middle")
